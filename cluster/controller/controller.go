// Package controller changes a cluster's metadata: for users, for committing replicas, and to repair it.
//
// Any number of controllers run, and one leads. The others refuse every call that writes. Errors carry a
// refusal.Kind. A table is named with or without its type; where a call suits both halves, a raw name means both.
package controller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/ingest/stream/sources"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/metrics"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/vfs"
)

// ErrNotLeader refuses a write that was sent to another controller than the leader.
var ErrNotLeader = refusal.Unavailable.Errorf("this controller is not the leader")

// Options are a controller's parts and settings. Cache, Self, Deep and TempDir are required.
type Options struct {
	Cache *meta.Cache
	Self  meta.Instance
	Deep  deepstore.Store
	// TempDir holds files on their way to the deep store. It belongs to the controller, which empties it.
	TempDir string
	// Lookup resolves ${NAME} in stream settings.
	Lookup func(name string) (string, bool)
	// ReplaceAfter is how long a server may be down before its replicas are made again elsewhere. Zero means 5 minutes.
	ReplaceAfter time.Duration
	Metrics      *metrics.Registry
	Log          *slog.Logger

	// FS, OpenSource and Now stand in for vfs.OS, sources.Open and time.Now.
	FS         vfs.FS
	OpenSource func(settings map[string]string) (stream.Source, error)
	Now        func() time.Time
}

func (o *Options) setDefaults() {
	if o.Lookup == nil {
		o.Lookup = func(string) (string, bool) { return "", false }
	}
	if o.ReplaceAfter == 0 {
		o.ReplaceAfter = 5 * time.Minute
	}
	if o.Log == nil {
		o.Log = slog.Default()
	}
	if o.FS == nil {
		o.FS = vfs.OS
	}
	if o.OpenSource == nil {
		o.OpenSource = sources.Open
	}
	if o.Now == nil {
		o.Now = time.Now
	}
}

// Controller is one node's controller role.
type Controller struct {
	opts  Options
	cache *meta.Cache
	self  meta.Leader
	log   *slog.Logger

	// machine is only touched inside cache.Update, which lets in one caller at a time.
	machine *commit.Machine
	// files is held shared from storing a file until its record is written, and exclusively to purge files.
	files     sync.RWMutex
	restoring sync.Map // the ids of the tables that restores are writing
	orphans   orphans
	downtimes downtimes
	alerts    alerts
	counters  counters
	// campaigned is how the latest attempt to take the lead ended.
	campaigned atomic.Pointer[error]
	// clockDoubted is when retention first saw the clock jump, by the monotonic clock.
	clockDoubted time.Time
	retaining    sync.Mutex

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start returns a running controller, which leads already if no other does.
func Start(opts Options) (*Controller, error) {
	opts.setDefaults()
	if err := resetDir(opts.FS, opts.TempDir); err != nil {
		return nil, err
	}
	c := &Controller{
		opts: opts, cache: opts.Cache, log: opts.Log,
		self:    meta.Leader{ID: opts.Self.ID, Run: opts.Self.Run},
		machine: commit.New(commit.CompareOffsets),
	}
	c.registerMetrics(opts.Metrics)
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	if err := c.campaign(ctx); err != nil {
		c.log.Warn("cannot take the lead yet", "error", err)
	}
	c.running.Go(func() { c.supervise(ctx) })
	c.running.Go(func() { c.watchStreams(ctx) })
	c.running.Go(func() { c.every(ctx, suspectsInterval, "check files that replicas cannot fetch", c.newSuspectsCheck()) })
	c.running.Go(func() { c.every(ctx, quotaInterval, "enforce storage quotas", c.enforceQuotas) })
	c.running.Go(func() { c.every(ctx, auditInterval, "audit the deep store", c.auditDeepStore) })
	c.running.Go(func() { c.every(ctx, retentionInterval, "apply retention", c.retain) })
	return c, nil
}

// Close stops the controller's background work.
func (c *Controller) Close() {
	c.stop()
	c.running.Wait()
}

// Leading reports whether this controller is the leader, as far as it knows.
func (c *Controller) Leading() bool { return c.cache.View().Leader == c.self }

// WhyNotLeading returns what kept the controller from taking a lead that was free, if anything did.
func (c *Controller) WhyNotLeading() error {
	if err := c.campaigned.Load(); err != nil {
		return *err
	}
	return nil
}

// update writes a change as the leader. The write only succeeds on the view that decide saw, so the check fences it.
func (c *Controller) update(ctx context.Context, decide func(*meta.View, *meta.Change) error) (*meta.View, error) {
	return c.cache.Update(ctx, func(v *meta.View, change *meta.Change) error {
		if v.Leader != c.self {
			return ErrNotLeader
		}
		return decide(v, change)
	})
}

// fence returns a view that was the latest after the call began, in which this controller leads.
// No write that it gave up on earlier can land after that.
func (c *Controller) fence(ctx context.Context) (*meta.View, error) {
	return c.update(ctx, func(_ *meta.View, change *meta.Change) error {
		change.Leader = &c.self
		return nil
	})
}

// updateTable is update for one table, which fails if that has been dropped meanwhile.
func (c *Controller) updateTable(ctx context.Context, t *meta.Table, decide func(*meta.Table, *meta.TableChange) error) error {
	_, err := c.update(ctx, func(v *meta.View, change *meta.Change) error {
		latest := v.TableByID(t.ID)
		if latest == nil {
			return meta.NoSuchTable(t.Name())
		}
		return decide(latest, change.Table(t.ID))
	})
	return err
}

// updateInBatches calls updateTable until decide has nothing more to write.
func (c *Controller) updateInBatches(ctx context.Context, t *meta.Table, decide func(*meta.Table, *meta.TableChange) error) error {
	for more := true; more; {
		err := c.updateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
			err := decide(t, change)
			more = change.Len() > 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachTable does a task for every table. That it fails for one which was dropped meanwhile is no error.
func (c *Controller) eachTable(task func(*meta.Table) error) (err error) {
	for _, t := range c.cache.View().Tables() {
		if failure := task(t); c.cache.View().TableByID(t.ID) != nil {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// barrierTimeout is how long a call waits for a node that may be frozen.
const barrierTimeout = 3 * time.Second

// settle returns err, after letting the other nodes see what a call has done if it succeeded.
func (c *Controller) settle(ctx context.Context, err error) error {
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, barrierTimeout)
		defer cancel()
		c.cache.Barrier(ctx)
	}
	return err
}

// Complete answers a message of the segment completion protocol.
func (c *Controller) Complete(ctx context.Context, req completion.Request) (completion.Reply, error) {
	var reply completion.Reply
	_, err := c.update(ctx, func(v *meta.View, change *meta.Change) error {
		aborts := c.machine.Aborts
		reply = c.machine.Step(v, req, c.opts.Now(), change)
		if c.machine.Aborts > aborts {
			c.counters.aborts.WithLabelValues(req.Table).Inc()
		}
		return nil
	})
	switch {
	case errors.Is(err, ErrNotLeader):
		return completion.Reply{Status: completion.NotLeader}, nil
	case err != nil:
		return completion.Reply{Status: completion.Failed, Cause: err.Error()}, err
	}
	return reply, nil
}

// half returns the table of the given type that a name stands for.
func (c *Controller) half(name string, want config.TableType) (*meta.Table, error) {
	raw, given := config.SplitName(name)
	if given != "" && given != want {
		return nil, refusal.Invalid.Errorf("table %s is not of type %s, which this call needs", name, want)
	}
	if t := c.cache.View().Table(config.JoinName(raw, want)); t != nil {
		return t, nil
	}
	return nil, meta.NoSuchTable(config.JoinName(raw, want))
}
