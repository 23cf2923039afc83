// Package upkeep holds the lead controller's periodic tasks: retention, purging, storage quotas and the audit of the deep store.
package upkeep

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
)

// Purger removes files from the deep store once nothing needs them.
type Purger struct {
	leader *leader.Leader
	deep   deepstore.Store
	// files is held shared from storing a file until its record is written, and exclusively to purge files.
	files     sync.RWMutex
	restoring sync.Map // the ids of the tables that restores are writing
	orphans   orphans
	pending   sync.Map     // the locations of the files that a rewrite has stored, and may yet commit
	backups   atomic.Int64 // that are being read
}

// NewPurger returns the purger of a deep store.
func NewPurger(l *leader.Leader, deep deepstore.Store) *Purger { return &Purger{leader: l, deep: deep} }

// Suspend keeps every file from being purged until resume is called.
func (p *Purger) Suspend() (resume func()) {
	p.files.RLock()
	return p.files.RUnlock
}

// BeginRestore keeps a table that a restore is writing from being taken for abandoned, until EndRestore.
func (p *Purger) BeginRestore(tableID string) { p.restoring.Store(tableID, nil) }

// EndRestore undoes BeginRestore.
func (p *Purger) EndRestore(tableID string) { p.restoring.Delete(tableID) }

// TryPurge is Purge for a call that has already succeeded. What it cannot do, retention does later.
func (p *Purger) TryPurge(ctx context.Context) {
	if err := p.Purge(ctx); err != nil {
		p.leader.Log.Warn("cannot purge deleted files yet", "error", err)
	}
}

// Purge removes the files, and then the records, of deleted segments and tables whose grace period is over.
func (p *Purger) Purge(ctx context.Context) error {
	err := p.leader.EachTable(func(t *meta.Table) error { return p.emptyTrash(ctx, t) })
	for _, t := range p.leader.View().DroppedTables() {
		if t.Restoring {
			err = errors.Join(err, p.purgeAbandoned(ctx, t.ID))
		} else if t.Purge <= p.leader.Now().UnixMilli() {
			err = errors.Join(err, p.purgeTable(ctx, t.ID))
		}
	}
	return err
}

func (p *Purger) emptyTrash(ctx context.Context, t *meta.Table) error {
	now := p.leader.Now().UnixMilli()
	due := slices.DeleteFunc(slices.Collect(t.Trash()), func(d *meta.Deleted) bool { return d.Purge > now || d.Discarded })
	for batch := range slices.Chunk(due, t.BatchSize()) {
		if err := p.purgeSegments(ctx, t, batch); err != nil {
			return err
		}
	}
	return nil
}

// purgeSegments spares a file that a segment has come to use again.
func (p *Purger) purgeSegments(ctx context.Context, t *meta.Table, batch []*meta.Deleted) error {
	p.files.Lock()
	defer p.files.Unlock()
	// A deposed leader may know nothing of such a segment, so it must get a write through before it touches a file.
	view, err := p.leader.Fence(ctx)
	if err != nil || view.TableByID(t.ID) == nil {
		return err
	}
	batch = slices.DeleteFunc(slices.Clone(batch), p.isPending)
	for _, d := range batch {
		latest := view.TableByID(t.ID)
		s, kept := latest.File(d.Segment.Name), latest.Deleted(d.Segment.Name, d.Segment.Hash)
		if d.Segment.Location == "" || kept == nil || kept.Purge != d.Purge || s != nil && s.Hash == d.Segment.Hash {
			continue
		}
		if err := p.deep.Delete(ctx, d.Segment.Location); err != nil {
			return err
		}
	}
	if err := deepstore.SyncDeletions(p.deep, t.ID); err != nil {
		return err
	}
	return p.leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for _, d := range batch {
			kept := t.Deleted(d.Segment.Name, d.Segment.Hash)
			if kept != nil && kept.Purge == d.Purge {
				change.Trash[d.Key()] = nil
			}
		}
		return nil
	})
}

// purgeTable needs no such care, since a dropped table's id is never used again. But a file may still be on its way, and
// without the records nobody would look for it: so they stay, for another purge, while a server is at work on the table.
func (p *Purger) purgeTable(ctx context.Context, id string) error {
	timeout, cancel := context.WithTimeout(ctx, leader.BarrierTimeout)
	defer cancel()
	_, held := p.leader.Cache.Await(timeout, func(v *meta.View) bool { return !v.Held(id) })
	p.files.Lock()
	p.files.Unlock() //nolint:staticcheck // this waits for the uploads under way; later ones find the table gone
	err := deepstore.DeleteTable(ctx, p.deep, id)
	for more := held == nil; more && err == nil; {
		_, err = p.leader.Update(ctx, func(v *meta.View, change *meta.Change) error {
			more = v.Erase(id, change)
			return nil
		})
	}
	return err
}

// purgeAbandoned purges a table that a restore began, unless that still runs, or published the table after all.
func (p *Purger) purgeAbandoned(ctx context.Context, tableID string) error {
	_, running := p.restoring.Load(tableID)
	if running {
		return nil
	}
	view, err := p.leader.Fence(ctx)
	if err != nil || !slices.ContainsFunc(view.DroppedTables(), func(t *meta.Table) bool { return t.ID == tableID && t.Restoring }) {
		return err
	}
	return p.purgeTable(ctx, tableID)
}
