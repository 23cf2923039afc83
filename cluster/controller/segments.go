package controller

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// DownloadSegment opens a segment's committed file in the deep store, and returns its size.
func (c *Controller) DownloadSegment(ctx context.Context, table, segment string) (io.ReadCloser, int64, error) {
	tables, err := c.cache.View().Named(table)
	if err != nil {
		return nil, 0, err
	}
	for _, t := range tables {
		if s := t.Segment(segment); s != nil && s.Location == "" {
			return nil, 0, refusal.NotReady.Errorf("segment %s is %s, and has no file in the deep store yet", segment, s.Status)
		} else if s != nil {
			r, size, err := c.opts.Deep.Get(ctx, s.Location)
			return r, size, refusal.Unavailable.Wrap(err)
		}
	}
	return nil, 0, noSuchSegment(table, segment)
}

// DeleteSegments deletes the named segments, or all if there are no names, and returns how many there were.
// Their files stay in the deep store for keep, or if that is nil for as long as the table's config says.
// A partition whose consuming segment is deleted reads those messages again.
func (c *Controller) DeleteSegments(ctx context.Context, table string, names []string, keep *time.Duration) (int, error) {
	chosen := setOf(names)
	return c.deleteWhere(ctx, table, keep, func(s *meta.Segment) bool { return len(names) == 0 || chosen[s.Name] })
}

// DeleteSegmentsByTime deletes the complete segments with rows from start up to, and not including, end. With
// onlyWithin, it spares those that also have rows outside that range.
func (c *Controller) DeleteSegmentsByTime(ctx context.Context, table string, start, end int64, onlyWithin bool,
	keep *time.Duration) (int, error) {
	if start >= end {
		return 0, refusal.Invalid.Errorf("startTimestamp %d must come before endTimestamp %d", start, end)
	}
	return c.deleteWhere(ctx, table, keep, func(s *meta.Segment) bool { return s.InRange(start, end, onlyWithin) })
}

func (c *Controller) deleteWhere(ctx context.Context, table string, keep *time.Duration,
	chosen func(*meta.Segment) bool) (n int, err error) {
	tables, err := c.cache.View().Named(table)
	for _, t := range tables {
		var names []string
		for s := range t.Segments() {
			if chosen(s) {
				names = append(names, s.Name)
			}
		}
		n += len(names)
		err = errors.Join(err, c.deleteNamed(ctx, t, names, keep))
	}
	if err == nil && keep != nil && *keep == 0 {
		c.purgeNow(ctx)
	}
	return n, c.settle(ctx, err)
}

// deleteNamed deletes segments at one stroke. If they are more than one change can hold, a lineage hides them first.
func (c *Controller) deleteNamed(ctx context.Context, t *meta.Table, names []string, keep *time.Duration) error {
	const maxHidden = 2000 // names of any length that fit in one change
	for group := range slices.Chunk(names, maxHidden) {
		hiding := &meta.Lineage{ID: newID(), State: meta.Replaced}
		err := c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
			if len(group) <= t.BatchSize() {
				c.deleteBatch(t, group, keep, change)
			} else {
				hiding.From, change.Lineages[hiding.ID] = group, hiding
			}
			return nil
		})
		if err == nil {
			err = c.clearLineage(ctx, t, hiding, keep)
		}
		if err != nil {
			return err
		}
	}
	return c.repair(ctx, t.ID, c.observe(c.cache.View()))
}

// deleteBatch deletes as many of the named segments as one change can hold.
func (c *Controller) deleteBatch(t *meta.Table, names []string, keep *time.Duration, change *meta.TableChange) {
	for _, name := range names {
		if s := t.Segment(name); s != nil && len(change.Segments) < t.BatchSize() {
			change.Delete(s, c.purgeTime(t, keep))
		}
	}
}

// RestoreSegment brings back the latest deleted segment of a name, while its file is still in the deep store.
func (c *Controller) RestoreSegment(ctx context.Context, table, segment string) error {
	tables, err := c.cache.View().Named(table)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if latestDeleted(t, segment) != nil {
			return c.settle(ctx, c.restore(ctx, t, segment))
		}
	}
	return refusal.NotFound.Errorf("table %s has no deleted segment %s whose file is still kept", table, segment)
}

func latestDeleted(t *meta.Table, name string) (latest *meta.Deleted) {
	for d := range t.Trash() {
		if d.Segment.Name == name && d.Segment.Location != "" && (latest == nil || d.Segment.Created > latest.Segment.Created) {
			latest = d
		}
	}
	return latest
}

func (c *Controller) restore(ctx context.Context, t *meta.Table, name string) error {
	c.files.RLock()
	view, err := c.update(ctx, func(v *meta.View, change *meta.Change) error {
		latest := v.TableByID(t.ID)
		if latest == nil || latestDeleted(latest, name) == nil {
			return noSuchSegment(t.Name(), name)
		}
		if latest.Segment(name) != nil {
			return refusal.Conflict.Errorf("table %s has another segment %s by now: delete that first", t.Name(), name)
		}
		deleted := latestDeleted(latest, name)
		s := deleted.Segment.Edit()
		s.Arriving, s.Servers, s.Leaving = "", s.Staying(), nil
		if s.Stream != nil {
			s.Servers = latest.Partition(s.Stream.Partition).Servers
		}
		change.Table(t.ID).Segments[name], change.Table(t.ID).Trash[deleted.Key()] = s, nil
		return nil
	})
	c.files.RUnlock()
	if err != nil {
		return err
	}
	seen := c.observe(view)
	seen.Thorough = true
	return errors.Join(c.repair(ctx, t.ID, seen), c.awaitLoaded(ctx, t, []string{name}))
}

// StoreFile writes a file to the deep store for a server that cannot reach it, after checking it against its hash.
func (c *Controller) StoreFile(ctx context.Context, tableID, segment, hash string, r io.Reader) (location string, err error) {
	if t := c.cache.View().TableByID(tableID); t == nil || t.Segment(segment) == nil {
		return "", noSuchSegment(tableID, segment)
	}
	return c.storeVerified(ctx, tableID, segment, hash, r)
}

func (c *Controller) storeVerified(ctx context.Context, tableID, segment, hash string, r io.Reader) (location string, err error) {
	path, err := c.spool(r)
	if err != nil {
		return "", err
	}
	defer c.discard(path)
	if err := deepstore.Verify(path, hash); err != nil {
		return "", refusal.Invalid.Wrap(err)
	}
	location = deepstore.Key(tableID, segment, hash)
	return location, refusal.Unavailable.Wrap(deepstore.Upload(ctx, c.opts.Deep, location, path))
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
