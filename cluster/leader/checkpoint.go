package leader

import (
	"context"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
)

// keyChangeTimeout allows for a forced commit and a checkpoint.
const keyChangeTimeout = 20 * time.Second

// AwaitKeyChanges waits a while for a table's segments to be deleted or restored in full, and reports whether they are.
// If they are not, that goes on by itself.
func (l *Leader) AwaitKeyChanges(ctx context.Context, table *meta.Table) bool {
	ctx, cancel := context.WithTimeout(ctx, keyChangeTimeout)
	defer cancel()
	done := true
	_, err := l.Cache.Await(ctx, func(v *meta.View) bool {
		t := v.TableByID(table.ID)
		done = t == nil || !t.ChangingKeys()
		return done || len(v.Instances(meta.RoleServer)) == 0
	})
	return done && err == nil
}
