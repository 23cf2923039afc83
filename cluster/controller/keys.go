package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/backup"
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

// manifest describes the first view in which no segment of an upsert or dedup table is being deleted or restored.
func (b *Backups) manifest(ctx context.Context) (*backup.Manifest, error) {
	ctx, cancel := context.WithTimeout(ctx, sealTimeout)
	defer cancel()
	deletes := func(l *meta.Lineage) bool { return !l.Rewrite }
	changing := func(t *meta.Table) bool {
		return t.Config.Keyed() && (t.ChangingKeys() || slices.ContainsFunc(t.Lineages(), deletes))
	}
	view, err := b.leader.Cache.Await(ctx, func(v *meta.View) bool { return !slices.ContainsFunc(v.Tables(), changing) })
	if err != nil {
		return nil, refusal.NotReady.Errorf("cannot back up while segments with primary keys are being deleted or restored: %w", err)
	}
	if slices.ContainsFunc(view.Tables(), func(t *meta.Table) bool { return t.Switching != nil }) {
		return nil, refusal.NotReady.Wrap(errSwitched)
	}
	manifest := backup.Of(view)
	if err := manifest.CheckRewrites(view); err != nil {
		return nil, refusal.NotReady.Wrap(err)
	}
	for _, t := range manifest.Tables {
		for _, p := range t.Partitions {
			if p.Keys.Checkpoint.Missing || p.Keys.Checkpoint.Before > p.Opened {
				return nil, refusal.NotReady.Errorf("cannot back up table %s: the deep store lacks files of partition %d",
					t.Config.NameWithType(), p.ID)
			}
		}
	}
	return manifest, b.addDeletes(ctx, view, manifest)
}

// stageCheckpoints stores the files that follow a table's segments in a backup.
func (r *restoration) stageCheckpoints(ctx context.Context, record *meta.TableRecord, t *backup.Table) error {
	for _, p := range t.Checkpointed() {
		p = new(*p)
		file, err := r.reader.Next()
		if err == nil {
			described := p.CheckpointFile()
			p.Keys.Checkpoint.Location, err = r.staging.StoreVerified(ctx, r.deep, record.ID, described.Name, described.Hash, file)
		}
		if err != nil {
			return refusal.Invalid.Wrap(fmt.Errorf("the dead rows of partition %d: %w", p.ID, err))
		}
		if err := r.write(ctx, record, func(change *meta.TableChange) { change.Partitions[p.ID] = p }); err != nil {
			return err
		}
	}
	return nil
}
