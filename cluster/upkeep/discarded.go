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

// spare keeps some files from being purged until release is called, although they are listed as discarded.
func (p *Purger) spare(files []*meta.Segment) (release func()) {
	for _, s := range files {
		p.pending.Store(s.Location, nil)
	}
	return func() {
		for _, s := range files {
			p.pending.Delete(s.Location)
		}
	}
}

func (p *Purger) isPending(d *meta.Deleted) bool {
	_, pending := p.pending.Load(d.Segment.Location)
	return pending
}

// purgeDiscarded deletes the files that rewrites have left behind.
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
