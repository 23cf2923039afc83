package meta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/backoff"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Cache keeps a View current by watching a store. One serves all the roles of a process, and what any of them
// writes or reports is in the view by the time the call returns. While the store is unreachable the view stands still,
// and Staleness says for how long.
type Cache struct {
	store store.Store
	log   *slog.Logger

	current atomic.Pointer[published]
	swap    sync.Mutex
	lease   atomic.Pointer[lease]
	// turn is held to write or to read the journal. Waiters are served in order, so that no partition starves.
	turn  chan struct{}
	peers peers

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

type published struct {
	view     *View
	replaced chan struct{}
}

// Open loads the records and the running nodes, and follows them until Close. The caller closes the store after that.
func Open(ctx context.Context, s store.Store, log *slog.Logger) (*Cache, error) {
	if err := s.Sync(ctx); err != nil { // or a node could start from before what it wrote when it last ran
		return nil, err
	}
	view, err := Load(ctx, s)
	if err != nil {
		return nil, err
	}
	c := &Cache{store: s, log: log, turn: make(chan struct{}, 1), peers: peers{known: map[string]*peer{}}}
	c.current.Store(&published{view, make(chan struct{})})
	c.ctx, c.stop = context.WithCancel(context.Background())
	if err := c.readPeers(ctx); err != nil {
		c.Close()
		return nil, err
	}
	c.running.Go(func() { c.follow(c.ctx, headPath, s.Watch, c.refresh) })
	c.running.Go(func() { c.follow(c.ctx, livePath, s.WatchChildren, c.readPeers) })
	return c, nil
}

// Close stops following the store.
func (c *Cache) Close() {
	c.stop()
	c.running.Wait()
}

// View returns the latest view. It costs one atomic load.
func (c *Cache) View() *View { return c.current.Load().view }

// Watch returns the latest view, and a channel that is closed once there is a later one.
func (c *Cache) Watch() (*View, <-chan struct{}) {
	p := c.current.Load()
	return p.view, p.replaced
}

// Await returns the first view that satisfies ready or, with ctx's error, the last one that did not.
func (c *Cache) Await(ctx context.Context, ready func(*View) bool) (*View, error) {
	for {
		view, replaced := c.Watch()
		if ready(view) {
			return view, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return view, ctx.Err()
		}
	}
}

func (c *Cache) publish(edit func(*View) *View) *View {
	c.swap.Lock()
	defer c.swap.Unlock()
	old := c.current.Load()
	view := edit(old.view)
	c.current.Store(&published{view, make(chan struct{})})
	close(old.replaced)
	return view
}

// follow calls refresh at first and after each firing of the watch on path, until ctx ends.
func (c *Cache) follow(ctx context.Context, path string, watch func(context.Context, string) (<-chan struct{}, error),
	refresh func(context.Context) error) {
	for failures := 0; ctx.Err() == nil; {
		fired, err := watch(ctx, path)
		if err == nil {
			err = refresh(ctx)
		}
		if err != nil {
			failures = c.backOff(ctx, failures, "cannot follow the metadata", err)
			continue
		}
		failures = 0
		select {
		case <-fired:
		case <-ctx.Done():
		}
	}
}

// backOff waits before another attempt, and returns the new count of failures in a row.
func (c *Cache) backOff(ctx context.Context, failures int, message string, err error) int {
	if failures%30 == 0 && ctx.Err() == nil {
		c.log.Warn(message, "error", err)
	}
	backoff.Exponential{Max: time.Second}.Wait(ctx, failures, nil)
	return failures + 1
}

func (c *Cache) takeTurn(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Cache) endTurn() { <-c.turn }

// Sync catches up with the stored records now, without waiting for a watch.
func (c *Cache) Sync(ctx context.Context) error {
	if err := c.store.Sync(ctx); err != nil {
		return err
	}
	return c.refresh(ctx)
}

func (c *Cache) refresh(ctx context.Context) error {
	if err := c.takeTurn(ctx); err != nil {
		return err
	}
	defer c.endTurn()
	return c.catchUp(ctx)
}

func (c *Cache) catchUp(ctx context.Context) error {
	changes, err := changesSince(ctx, c.store, c.View())
	if errors.Is(err, errBehind) {
		var loaded *View
		if loaded, err = Load(ctx, c.store); err == nil {
			c.publish(loaded.withRunning)
		}
	}
	if len(changes) > 0 {
		c.publish(func(v *View) *View {
			for _, change := range changes {
				v = v.Apply(change)
			}
			return v
		})
	}
	return err
}

// withRunning returns v's records together with other's running nodes and their replicas.
func (v *View) withRunning(other *View) *View {
	tables := map[string]*Table{}
	for id, t := range other.tables {
		tables[id] = copyOf(v.tables[id])
		tables[id].replicas = t.replicas
		tables[id] = tables[id].orNil()
	}
	next := *v
	next.live, next.tables = other.live, patched(v.tables, tables)
	return &next
}

// Update lets decide fill in a change, given the latest view, then stores it and returns the view that follows.
// It calls decide again if someone else wrote first. An error from decide is returned as it is, with nothing written.
func (c *Cache) Update(ctx context.Context, decide func(*View, *Change) error) (*View, error) {
	if err := c.takeTurn(ctx); err != nil {
		return nil, unavailable(err)
	}
	defer c.endTurn()
	for {
		view, change := c.View(), &Change{}
		if err := decide(view, change); err != nil || change.Empty() {
			return view, err
		}
		err := c.writeOnce(ctx, view, change)
		if err == nil {
			return c.publish(func(v *View) *View { return v.Apply(change) }), nil
		}
		if errors.Is(err, ErrStale) {
			err = c.catchUp(ctx)
		}
		if err != nil {
			return nil, unavailable(err)
		}
	}
}

// writeOnce is Write that survives lost replies. Repeating a write is safe, since only one can follow the view,
// and the journal then tells whether that one was ours.
func (c *Cache) writeOnce(ctx context.Context, view *View, change *Change) error {
	const attempts = 6
	entry := encode(change)
	for failures := 0; ; {
		_, err := write(ctx, c.store, view, change, entry)
		if errors.Is(err, ErrStale) && failures > 0 {
			var stored store.Node
			if stored, err = c.store.Get(ctx, entryPath(view.Revision+1)); err == nil && !bytes.Equal(stored.Data, entry) {
				err = ErrStale
			}
		}
		if err == nil || errors.Is(err, ErrStale) || store.Refused(err) || failures == attempts || ctx.Err() != nil {
			return err
		}
		failures = c.backOff(ctx, failures, "cannot write the metadata", err)
	}
}

func unavailable(err error) error {
	if errors.Is(err, store.ErrTooLarge) {
		return refusal.TooLarge.Errorf("the change needs more than %d KiB of metadata: split it", store.MaxWrite>>10)
	}
	return refusal.Unavailable.Wrap(fmt.Errorf("metadata store: %w", err))
}

// Barrier waits until the running nodes have seen all that this one has, so that what a call has just done shows
// in a query to any broker. It gives up on those that have not answered when ctx ends.
func (c *Cache) Barrier(ctx context.Context) {
	self := c.peers.selfID()
	caughtUp := func(v *View, revision int64) bool {
		for id, instance := range v.live {
			if id != self && instance.Seen < revision {
				return false
			}
		}
		return true
	}
	if view := c.View(); caughtUp(view, view.Revision+1) {
		return // there is nobody else
	}
	after, err := c.Update(ctx, func(_ *View, change *Change) error {
		change.Barrier = true
		return nil
	})
	if err == nil {
		_, _ = c.Await(ctx, func(v *View) bool { return caughtUp(v, after.Revision) })
	}
}
