package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
)

// purgeNow is purge for a call that has already succeeded. What it cannot do, retention does later.
func (c *Controller) purgeNow(ctx context.Context) {
	if err := c.purge(ctx); err != nil {
		c.log.Warn("cannot purge deleted files yet", "error", err)
	}
}

// purge removes the files, and then the records, of deleted segments and tables whose grace period is over.
func (c *Controller) purge(ctx context.Context) error {
	err := c.eachTable(func(t *meta.Table) error { return c.emptyTrash(ctx, t) })
	for _, t := range c.cache.View().DroppedTables() {
		if t.Restoring {
			err = errors.Join(err, c.purgeAbandoned(ctx, t.ID))
		} else if t.Purge <= c.opts.Now().UnixMilli() {
			err = errors.Join(err, c.purgeTable(ctx, t.ID))
		}
	}
	return err
}

func (c *Controller) emptyTrash(ctx context.Context, t *meta.Table) error {
	now := c.opts.Now().UnixMilli()
	due := slices.DeleteFunc(slices.Collect(t.Trash()), func(d *meta.Deleted) bool { return d.Purge > now })
	for batch := range slices.Chunk(due, t.BatchSize()) {
		if err := c.purgeSegments(ctx, t, batch); err != nil {
			return err
		}
	}
	return nil
}

// purgeSegments spares a file that a segment has come to use again.
func (c *Controller) purgeSegments(ctx context.Context, t *meta.Table, batch []*meta.Deleted) error {
	c.files.Lock()
	defer c.files.Unlock()
	// A deposed leader may know nothing of such a segment, so it must get a write through before it touches a file.
	view, err := c.fence(ctx)
	if err != nil || view.TableByID(t.ID) == nil {
		return err
	}
	for _, d := range batch {
		latest := view.TableByID(t.ID)
		s, kept := latest.Segment(d.Segment.Name), latest.Deleted(d.Segment.Name, d.Segment.Hash)
		if d.Segment.Location == "" || kept == nil || kept.Purge != d.Purge || s != nil && s.Hash == d.Segment.Hash {
			continue
		}
		if err := c.opts.Deep.Delete(ctx, d.Segment.Location); err != nil {
			return err
		}
	}
	return c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		for _, d := range batch {
			if kept := t.Deleted(d.Segment.Name, d.Segment.Hash); kept != nil && kept.Purge == d.Purge {
				change.Trash[d.Key()] = nil
			}
		}
		return nil
	})
}

// purgeTable needs no such care, since a dropped table's id is never used again. But a file may still be on its way, and
// without the records nobody would look for it: so they stay, for another purge, while a server is at work on the table.
func (c *Controller) purgeTable(ctx context.Context, id string) error {
	timeout, cancel := context.WithTimeout(ctx, barrierTimeout)
	defer cancel()
	_, held := c.cache.Await(timeout, func(v *meta.View) bool { return !v.Held(id) })
	c.files.Lock()
	c.files.Unlock() //nolint:staticcheck // this waits for the uploads under way; later ones find the table gone
	err := deepstore.DeleteTable(ctx, c.opts.Deep, id)
	for more := held == nil; more && err == nil; {
		_, err = c.update(ctx, func(v *meta.View, change *meta.Change) error {
			more = v.Erase(id, change)
			return nil
		})
	}
	return err
}
