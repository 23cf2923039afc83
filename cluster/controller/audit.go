package controller

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/repair"
	"github.com/gamaydb/gamay/format"
)

const (
	auditInterval    = 15 * time.Minute
	suspectsInterval = 5 * time.Second
	// recheckAfter keeps a replica's lasting trouble from having its file read over and over.
	recheckAfter = time.Minute
)

// auditDeepStore finds the segments whose files the deep store lacks, and the files that belong to no segment.
func (c *Controller) auditDeepStore(ctx context.Context) error {
	// The view is older than each listing, so every file that it names was stored by then.
	return c.eachTable(func(t *meta.Table) error {
		keys, err := c.opts.Deep.List(ctx, t.ID)
		if err != nil {
			return err
		}
		stored, missing := setOf(keys), map[string]bool{}
		for s := range t.Segments() {
			if s.Location != "" && !stored[s.Location] {
				missing[s.Location] = true
			}
		}
		return errors.Join(c.forgetCopies(ctx, t, missing), c.purgeOrphans(ctx, t, keys))
	})
}

// newSuspectsCheck returns a task that reads the files which some replica has trouble with, as they may be the cause.
func (c *Controller) newSuspectsCheck() func(context.Context) error {
	checked := map[string]time.Time{}
	return func(ctx context.Context) error {
		maps.DeleteFunc(checked, func(_ string, at time.Time) bool { return time.Since(at) > recheckAfter })
		return c.eachTable(func(t *meta.Table) error {
			bad := map[string]bool{}
			for name := range t.Troubled() {
				s := t.Segment(name)
				if s == nil || s.Location == "" || !checked[s.Location].IsZero() {
					continue
				}
				intact, err := c.intact(ctx, s)
				if err != nil {
					return err
				}
				checked[s.Location] = time.Now()
				if !intact {
					bad[s.Location] = true
				}
			}
			return c.forgetCopies(ctx, t, bad)
		})
	}
}

// intact reports whether the deep store has a segment's file, undamaged. It fails if the store does not say.
func (c *Controller) intact(ctx context.Context, s *meta.Segment) (bool, error) {
	r, _, err := c.opts.Deep.Get(ctx, s.Location)
	if errors.Is(err, deepstore.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer r.Close()
	path, err := c.spool(r)
	if err != nil {
		return false, err
	}
	defer c.discard(path)
	err = deepstore.Verify(path, s.Hash)
	return err == nil || errors.Is(err, format.ErrTooNew), nil // only the release that wrote it can tell
}

func (c *Controller) forgetCopies(ctx context.Context, t *meta.Table, bad map[string]bool) error {
	if len(bad) > 0 {
		c.log.Warn("files are missing or damaged in the deep store", "table", t.Name(), "files", len(bad))
	}
	return c.updateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		repair.ForgetCopies(t, bad, change)
		for name := range change.Segments {
			delete(bad, t.Segment(name).Location)
		}
		return nil
	})
}
