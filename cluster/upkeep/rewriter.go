package upkeep

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/deepstore"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/lineage"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/repair"
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest/deletes"
	"github.com/gamaydb/gamay/internal/metrics"
)

// RewriteFailed is the alert of a rewrite in the background. docs/monitoring.md says what to do about it.
const RewriteFailed = "rewriteFailed"

const (
	// planInterval is how often a table that changes is looked at, and idleInterval how often one that does not.
	planInterval = time.Second
	idleInterval = 5 * time.Second
	// retryAfter is how long the inputs of a job that failed are left alone, so that the table's others get their turn.
	retryAfter = time.Minute
	// retiredFor is how long servers keep the inputs of a job, for the queries that were routed to them.
	retiredFor = 5 * time.Second
)

// DeletedRows reads the rows that DELETE has taken from a table.
type DeletedRows interface {
	Load(ctx context.Context, t *meta.Table) (*deletes.Set, error)
}

// RewriterOptions are the parts of a controller that a Rewriter works with.
type RewriterOptions struct {
	Leader       *leader.Leader
	Replacements *lineage.Replacements
	Purger       *Purger
	Mirror       *Mirror
	Deleted      DeletedRows
	Staging      *deepstore.Staging
	Budget       *budget.Pool
	Metrics      *metrics.Registry
	// Observe says which servers are down.
	Observe func(*meta.View) repair.Observed
}

// Rewriter carries out the jobs of package compaction on the lead controller, one at a time. A job goes in five steps:
//
//  1. It builds its outputs from the inputs' files in the deep store, and stores them there.
//  2. It records them behind a lineage that hides them, and waits until their servers have loaded them.
//  3. It flips that lineage, provided that no input has changed. Queries now see the outputs in place of the inputs.
//  4. A moment later, it deletes the records of the inputs, and then the lineage.
//  5. It deletes their files, which nobody can ask to have back.
//
// Only the third step changes what queries see, and it is one write. A job that broke off before it is undone by the
// next leader's tidy, and one that broke off after it is finished by the same.
type Rewriter struct {
	RewriterOptions
	tasks *taskList

	// turn is held from planning a job to its end. It guards what follows.
	turn        chan struct{}
	checkpoints checkpointCache
	failed      map[deletes.Key]time.Time // when each segment was last the input of a job that failed

	callers sync.Map // each key is a *caller

	// commits is held to flip a lineage, and shared by those who must not have one flipped under them.
	commits sync.RWMutex
}

// NewRewriter returns the rewriter of a controller.
func NewRewriter(options RewriterOptions) *Rewriter {
	return &Rewriter{
		RewriterOptions: options, tasks: newTaskList(options.Metrics, options.Leader),
		turn: make(chan struct{}, 1), checkpoints: checkpointCache{}, failed: map[deletes.Key]time.Time{},
	}
}

// Suspend keeps every job from committing until resume is called.
func (r *Rewriter) Suspend() (resume func()) {
	r.commits.RLock()
	return r.commits.RUnlock
}

func (r *Rewriter) inTurn(ctx context.Context, work func() error) error {
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-r.turn }()
	return work()
}

// inShape is the state in which a table last needed nothing.
type inShape struct {
	table *meta.Table
	at    time.Time
}

// Run keeps every table in shape while this controller leads, until ctx ends. The tables take turns, a job each.
func (r *Rewriter) Run(ctx context.Context) {
	idle := map[string]inShape{}
	for pause := planInterval; ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		view := r.Leader.View()
		maps.DeleteFunc(idle, func(id string, was inShape) bool {
			return view.TableByID(id) != was.table || time.Since(was.at) > idleInterval
		})
		worked, busy := false, time.Duration(0)
		for _, t := range view.Tables() {
			if idle[t.ID].table != nil || !r.Leader.Leading() {
				continue
			}
			found, took := r.maintain(ctx, t)
			busy += took
			if found {
				worked = true
			} else {
				idle[t.ID] = inShape{t, time.Now()}
			}
		}
		const restPerPlan = 20 // so that looking at large tables takes little of a core
		pause = min(max(planInterval, restPerPlan*busy), time.Minute)
		if worked {
			pause = 0
		}
	}
}

// maintain does a table's next job, and reports whether it had one that succeeded. If it had none, idle is how long
// it took to find that out.
func (r *Rewriter) maintain(ctx context.Context, t *meta.Table) (worked bool, idle time.Duration) {
	err := r.inTurn(ctx, func() (err error) {
		if r.givesWay(t) {
			return nil
		}
		if err := r.tidy(ctx, t, retiredFor); err != nil {
			return err
		}
		maps.DeleteFunc(r.failed, func(_ deletes.Key, at time.Time) bool { return time.Since(at) > retryAfter })
		hasFailed := func(s *meta.Segment) bool { return !r.failed[s.DeletesKey()].IsZero() }
		began := time.Now()
		if worked, err = r.step(ctx, t, compaction.Observed{Skip: hasFailed}, compaction.Plan); !worked {
			idle = time.Since(began)
		}
		return err
	})
	switch {
	case ctx.Err() != nil || errors.Is(err, compaction.ErrOvertaken) || !r.Leader.Leading():
	case err != nil || worked || !r.tasks.failedWithin(t, 2*retryAfter):
		r.Leader.Alert(RewriteFailed, t, err)
	}
	return worked && err == nil, idle
}

// A planFunc chooses a table's next job.
type planFunc func(*meta.View, *meta.Table, compaction.Observed) *compaction.Job

// step does the job that plan chooses. If there is none, it requests the checkpoints that may lead to one.
// It reports whether it found either to do. The caller holds the turn.
func (r *Rewriter) step(ctx context.Context, table *meta.Table, seen compaction.Observed, plan planFunc) (found bool, err error) {
	view := r.Leader.View()
	t := view.TableByID(table.ID)
	if t == nil {
		return false, meta.NoSuchTable(table.Name())
	}
	dropped, err := r.loadDropped(ctx, t)
	if err != nil {
		return false, err
	}
	seen.Now, seen.Memory, seen.Dropped = r.Leader.Now(), r.Budget.Share(budget.Loads)/2, dropped.count
	job := plan(view, t, seen)
	if job == nil {
		partitions := compaction.Checkpoints(view, t, seen)
		return len(partitions) > 0, r.requestCheckpoints(ctx, t, partitions)
	}
	err = r.execute(ctx, view, t, job, dropped)
	if err != nil && !errors.Is(err, compaction.ErrOvertaken) && ctx.Err() == nil {
		for _, s := range job.Inputs {
			r.failed[s.DeletesKey()] = time.Now()
		}
	}
	return true, err
}

func (r *Rewriter) requestCheckpoints(ctx context.Context, t *meta.Table, partitions []int) error {
	for _, id := range partitions {
		err := r.Leader.UpdateTable(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
			if !t.Partition(id).AwaitsCheckpoint() {
				t.RequestCheckpoint(id, change)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// tidy undoes the jobs that broke off, clears away the inputs of those that committed at least grace ago, and deletes
// the files of both. The caller holds the turn, so no job is under way.
func (r *Rewriter) tidy(ctx context.Context, table *meta.Table, grace time.Duration) error {
	t := r.Leader.View().TableByID(table.ID)
	if t == nil {
		return nil
	}
	if err := r.Replacements.ClearRewrites(ctx, t, grace); err != nil {
		return err
	}
	if t = r.Leader.View().TableByID(table.ID); t == nil {
		return nil
	}
	return r.Purger.purgeDiscarded(ctx, t)
}
