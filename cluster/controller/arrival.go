package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/assign"
	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// loadTimeout is how long an upload waits for servers to fetch its segments.
const loadTimeout = 10 * time.Minute

// upload is segments that join a table together.
type upload struct {
	table       *meta.Table
	segments    []*meta.Segment
	paths       []string // of temporary files
	overwrite   bool
	replacement string
	// overwritten holds the records that it took the place of.
	overwritten map[string]*meta.Segment
}

func (u *upload) names() (names []string) {
	for _, s := range u.segments {
		names = append(names, s.Name)
	}
	return names
}

// add stores the files, records them as arriving, and shows them to queries once servers have them.
// If it fails, it puts the table back as it was.
func (c *Controller) add(ctx context.Context, u upload) error {
	// What is going to be refused is refused before its bytes are stored.
	u.overwritten = map[string]*meta.Segment{}
	if err := c.record(c.cache.View(), u, &meta.Change{}); err != nil {
		return err
	}
	err := c.storeAndRecord(ctx, u)
	if err == nil {
		// Brokers must know of the replicas before they route to them.
		err = c.settle(ctx, c.awaitLoaded(ctx, u.table, u.names()))
	}
	if err == nil {
		err = c.updateTable(context.WithoutCancel(ctx), u.table, u.show)
	}
	if err != nil {
		undo := func(t *meta.Table, change *meta.TableChange) error { u.withdraw(t, c.opts.Now(), change); return nil }
		if failure := c.updateTable(context.WithoutCancel(ctx), u.table, undo); failure != nil {
			c.log.Warn("cannot withdraw an upload that failed", "table", u.table.Name(), "error", failure)
		}
	}
	return c.settle(ctx, err)
}

func (u *upload) show(t *meta.Table, change *meta.TableChange) error {
	for _, name := range u.names() {
		s := t.Segment(name)
		if s == nil {
			return refusal.Conflict.Errorf("segment %s was deleted while it was being added", name)
		}
		if s.Arriving != "" {
			change.Segments[name] = s.Edit()
			change.Segments[name].Arriving = ""
		}
	}
	return nil
}

func (u *upload) withdraw(t *meta.Table, now time.Time, change *meta.TableChange) {
	for _, added := range u.segments {
		switch s, old := t.Segment(added.Name), u.overwritten[added.Name]; {
		case s == nil || s.Hash != added.Hash:
		case s.Arriving != "":
			change.Delete(s, now)
		case old != nil && t.Deleted(old.Name, old.Hash) != nil && old.Hash != s.Hash:
			change.Delete(s, now)
			old = old.Edit()
			old.Servers, old.Leaving = s.Servers, s.Leaving
			change.Segments[old.Name], change.Trash[t.Deleted(old.Name, old.Hash).Key()] = old, nil
		}
	}
}

func (c *Controller) storeAndRecord(ctx context.Context, u upload) error {
	c.files.RLock()
	defer c.files.RUnlock()
	if c.cache.View().TableByID(u.table.ID) == nil { // and perhaps purged already
		return meta.NoSuchTable(u.table.Name())
	}
	for i, s := range u.segments {
		if err := deepstore.Move(ctx, c.opts.Deep, s.Location, u.paths[i]); err != nil {
			return refusal.Unavailable.Errorf("cannot write to the deep store: %w", err)
		}
	}
	// A write that is given up halfway could land after the upload has been withdrawn.
	_, err := c.update(context.WithoutCancel(ctx), func(v *meta.View, change *meta.Change) error { return c.record(v, u, change) })
	return err
}

func (c *Controller) record(v *meta.View, u upload, into *meta.Change) error {
	t := v.TableByID(u.table.ID)
	if t == nil {
		return meta.NoSuchTable(u.table.Name())
	}
	change := into.Table(t.ID)
	if err := errors.Join(checkQuota(t, u), joinReplacement(t, u, change)); err != nil {
		return err
	}
	seen := c.observe(v)
	pool := assign.NewPool(v, t, seen.Lost)
	for _, s := range u.segments {
		s, old := s.Edit(), t.Segment(s.Name)
		s.Created, u.overwritten[s.Name] = c.opts.Now().UnixMilli(), old
		switch {
		case old == nil:
			s.Arriving, s.Servers = c.self.Run, pool.Place(assign.OfSegment(t, s))
		case !u.overwrite:
			return refusal.Conflict.Errorf("table %s already has a segment %s", t.Name(), s.Name)
		default:
			if old.Hash != s.Hash {
				change.Delete(old, c.purgeTime(t, nil))
			}
			s.Arriving, s.Servers, s.Leaving = old.Arriving, old.Servers, old.Leaving
		}
		if !slices.ContainsFunc(s.Servers, func(server string) bool { return v.Instance(server) != nil }) {
			return refusal.Unavailable.Errorf("no server is running that could hold segment %s", s.Name)
		}
		change.Segments[s.Name] = s
	}
	return nil
}

// awaitLoaded waits until each segment is served, and none of its running servers is still loading it.
func (c *Controller) awaitLoaded(ctx context.Context, table *meta.Table, names []string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	if _, gaveUp := c.cache.Await(ctx, func(v *meta.View) bool {
		t := v.TableByID(table.ID)
		for t != nil && len(names) > 0 {
			var done bool
			if done, err = loaded(v, t, t.Segment(names[0])); !done || err != nil {
				return done
			}
			names = names[1:]
		}
		return true
	}); gaveUp != nil {
		err = fmt.Errorf("no server has loaded segment %s: %w", names[0], gaveUp)
	}
	return refusal.Unavailable.Wrap(err)
}

func loaded(v *meta.View, t *meta.Table, s *meta.Segment) (done bool, err error) {
	if s == nil {
		return true, nil
	}
	served, err := false, fmt.Errorf("the servers of segment %s have stopped", s.Name)
	for _, server := range s.Servers {
		switch r := t.Replica(s.Name, server); {
		case r.State == meta.Online && r.Hash == s.Hash:
			served = true
		case r.Problem != "":
			err = fmt.Errorf("server %s cannot load segment %s: %s", server, s.Name, r.Problem)
		case v.Instance(server) != nil:
			return false, nil
		}
	}
	if served {
		return true, nil
	}
	return true, err
}
