package controller

import (
	"context"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/cluster/backup"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// manifest describes the first view in which no segment of an upsert or dedup table is being deleted or restored.
func (b *Backups) manifest(ctx context.Context, stored sealed) (*backup.Manifest, error) {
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
	if slices.ContainsFunc(view.FilledTables(), stored.lacks) {
		return nil, errUnsealed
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
