package controller

import (
	"context"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// checkKeyedHalves refuses to make a hybrid table of one with upsert or dedup. One that exists can still be updated.
func checkKeyedHalves(v *meta.View, realtime *config.Table) error {
	if offline, existing := v.Halves(realtime.Name); !realtime.Keyed() || offline != nil && existing != nil {
		return nil
	}
	return refusal.Invalid.Errorf("table %s cannot have both an offline half and upsert or dedup: offline rows bypass the "+
		"primary keys, so a key could count twice. Send the rows through the table's stream, or use another table", realtime.Name)
}

// deleteLost deletes at once those of the named segments of an upsert or dedup table that no server can load.
func (sg *Segments) deleteLost(ctx context.Context, t *meta.Table, names []string, keep *time.Duration) error {
	if !t.Config.Keyed() {
		return nil
	}
	return sg.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for _, name := range names {
			s := t.Segment(name)
			switch {
			case s == nil || change.Len() >= t.BatchSize():
			case lostEverywhere(t, s):
				t.Abandon(s, sg.leader.Now(), sg.leader.PurgeTime(t, keep), change)
			case s.Pending != nil && s.Pending.Restore:
				return refusal.Conflict.Errorf("segment %s is still being restored: delete it once that is done", name)
			}
		}
		return nil
	})
}

// lostEverywhere reports whether each server of a closed segment says that it has no file and cannot get one.
func lostEverywhere(t *meta.Table, s *meta.Segment) bool {
	hopeful := func(r meta.Replica) bool { return r.State == meta.Online || r.Problem == "" }
	replicas := t.Replicas(s.Name)
	return s.Status != meta.InProgress && len(replicas) > 0 && !slices.ContainsFunc(replicas, hopeful)
}

// awaitRestoredKeys waits until a restored segment of an upsert or dedup table is shown.
func (sg *Segments) awaitRestoredKeys(ctx context.Context, t *meta.Table, name string) error {
	if sg.leader.AwaitKeyChanges(ctx, t) {
		return nil
	}
	return refusal.NotReady.Errorf("segment %s is restored, but stays hidden until a server has taken in its keys", name)
}
