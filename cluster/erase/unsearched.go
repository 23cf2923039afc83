package erase

import (
	"context"

	"github.com/gamaydb/gamay/cluster/meta"
)

// findAndMark finds the rows to delete, and marks the segments that the search could not see but that could come back.
// It does so even if no row matches, since the only matches may lie in those segments.
func (d *deletion) findAndMark(ctx context.Context) error {
	if err := d.refresh(); err != nil {
		return err
	}
	unsearched := d.table.Restorable()
	if err := d.find(ctx); err != nil {
		return err
	}
	return d.leader.UpdateInBatches(ctx, d.table, func(t *meta.Table, change *meta.TableChange) error {
		for _, old := range unsearched {
			s := t.Segment(old.Name)
			if s != nil && s.DeletesKey() == old.DeletesKey() && isBack(t, s) {
				return conflict("segment " + s.Name + " is being brought back")
			}
		}
		t.MarkMissedDelete(change)
		return nil
	})
}

func isBack(t *meta.Table, s *meta.Segment) bool {
	return !t.Hidden(s.Name) || s.Pending != nil && s.Pending.Restore
}
