package upkeep

import (
	"context"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/meta"
)

// AwaitsFill reports whether queries see values of a table that a reload has filled in, and that only servers have.
func AwaitsFill(t *meta.Table) bool { return findShown(t, (*meta.Table).AwaitsFill) != nil }

// StoreFilled returns once the deep store has those values.
func (r *Rewriter) StoreFilled(ctx context.Context, table *meta.Table) error {
	t := r.Leader.View().TableByID(table.ID)
	if t == nil || !AwaitsFill(t) {
		return nil
	}
	return r.rewriteEach(ctx, t, compaction.Fill, nil, (*meta.Table).AwaitsFill)
}
