package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
)

// PurgeNow empties a table's trash, and deletes the files in the deep store that no record names, however new they are.
func (p *Purger) PurgeNow(ctx context.Context, table *meta.Table) error {
	t := p.leader.View().TableByID(table.ID)
	if t == nil {
		return meta.NoSuchTable(table.Name())
	}
	for batch := range slices.Chunk(slices.Collect(t.Trash()), t.BatchSize()) {
		if err := p.purgeSegments(ctx, t, batch); err != nil {
			return err
		}
	}
	keys, err := p.deep.List(ctx, t.ID)
	if err != nil {
		return err
	}
	if err := p.deleteOrphans(ctx, t, keys); err != nil {
		return err
	}
	p.files.Lock()
	defer p.files.Unlock()
	return deepstore.Scrub(p.deep, t.ID)
}

// PurgeCopies deletes the files of a table that no record names from a deep store that is this controller's own.
func (m *Mirror) PurgeCopies(ctx context.Context, tableID string) error {
	if !m.running.Load() || m.leader.Leading() {
		return nil
	}
	keys, err := m.purger.deep.List(ctx, tableID)
	if err == nil {
		err = m.leader.Cache.Sync(ctx)
	}
	t := m.leader.View().TableByID(tableID)
	if err != nil || t == nil {
		return err
	}
	for _, key := range keys {
		if isOrphan(t, key) {
			err = errors.Join(err, m.delete(ctx, t, key))
		}
	}
	return errors.Join(err, deepstore.Scrub(m.purger.deep, tableID))
}
