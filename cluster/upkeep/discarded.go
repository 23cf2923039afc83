package upkeep

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
)

// KeepDiscarded keeps the files that rewrites leave behind until release is called, for a backup that may name them.
func (p *Purger) KeepDiscarded() (release func()) {
	p.backups.Add(1)
	return func() { p.backups.Add(-1) }
}

// purgeDiscarded deletes the files that rewrites have left behind. Only the holder of the rewriter's turn may call it,
// since a job under way lists its new files as discarded too.
func (p *Purger) purgeDiscarded(ctx context.Context, t *meta.Table) error {
	if p.backups.Load() > 0 {
		return nil
	}
	discarded := slices.DeleteFunc(slices.Collect(t.Trash()), func(d *meta.Deleted) bool { return !d.Discarded })
	for batch := range slices.Chunk(discarded, t.BatchSize()) {
		if err := p.purgeSegments(ctx, t, batch); err != nil {
			return err
		}
	}
	return nil
}
