package upkeep

import (
	"context"
	"fmt"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
)

// EnforceQuotas pauses the realtime tables that have outgrown their storage quota, and resumes them once they fit again.
func EnforceQuotas(ctx context.Context, l *leader.Leader) error {
	return l.EachTable(func(t *meta.Table) error {
		if !t.Realtime() || t.Config.StorageQuota == 0 && t.Pause == nil {
			return nil
		}
		total := int64(0)
		for s := range t.Segments() {
			if t.RewriteHiding(s.Name) == nil {
				total += s.Bytes
			}
		}
		return l.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
			record := *t.TableRecord
			over := t.Config.StorageQuota > 0 && total > t.Config.StorageQuota
			switch {
			case over && t.Pause == nil:
				change.Record, record.Pause = &record, &meta.Pause{Since: l.Now().UnixMilli(), Automatic: true, OverQuota: true,
					Comment: fmt.Sprintf("the table holds %d bytes, and its storage quota is %d", total, t.Config.StorageQuota)}
			case !over && t.Pause != nil && t.Pause.OverQuota:
				change.Record, record.Pause = &record, nil
			}
			return nil
		})
	})
}
