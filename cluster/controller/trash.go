package controller

import (
	"context"
	"errors"

	"github.com/gamaydb/gamay/cluster/lineage"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Restore brings back the latest deleted segment of a name, while its file is still in the deep store. Unless
// ignoreDeletes is set, it refuses one that a DELETE has missed.
func (sg *Segments) Restore(ctx context.Context, table, segment string, ignoreDeletes bool) error {
	tables, err := sg.leader.View().Named(table)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if latestDeleted(t, segment) != nil {
			return sg.leader.Settle(ctx, sg.restore(ctx, t, segment, ignoreDeletes))
		}
	}
	return refusal.NotFound.Errorf("table %s has no deleted segment %s whose file is still kept", table, segment)
}

func latestDeleted(t *meta.Table, name string) (latest *meta.Deleted) {
	for d := range t.Trash() {
		if d.Segment.Name == name && d.Segment.Location != "" && !d.Discarded && (latest == nil || d.Segment.Created > latest.Segment.Created) {
			latest = d
		}
	}
	return latest
}

func (sg *Segments) restore(ctx context.Context, t *meta.Table, name string, ignoreDeletes bool) error {
	resume := sg.purger.Suspend()
	view, err := sg.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
		latest := v.TableByID(t.ID)
		if latest == nil || latestDeleted(latest, name) == nil {
			return noSuchSegment(t.Name(), name)
		}
		if latest.Segment(name) != nil {
			return refusal.Conflict.Errorf("table %s has another segment %s by now: delete that first", t.Name(), name)
		}
		if err := lineage.CheckRestore(latest, name); err != nil {
			return err
		}
		deleted := latestDeleted(latest, name)
		if deleted.Segment.MissedDelete && !ignoreDeletes {
			return lineage.RefuseMissedDelete("segment " + name + " was deleted")
		}
		s := deleted.Segment.Edit()
		s.Arriving, s.Servers, s.Leaving = "", s.Staying(), nil
		if s.Stream != nil {
			s.Servers = latest.Partition(s.Stream.Partition).Servers
		}
		latest.Undelete(s, change.Table(t.ID))
		return nil
	})
	resume()
	if err != nil {
		return err
	}
	seen := sg.supervisor.observe(view)
	seen.FullScan = true
	return errors.Join(sg.supervisor.repair(ctx, t.ID, seen), sg.leader.AwaitLoaded(ctx, t, []string{name}),
		sg.awaitRestoredKeys(ctx, t, name))
}
