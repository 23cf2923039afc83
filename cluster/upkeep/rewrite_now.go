package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/compaction"
	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/refusal"
)

// stallTimeout is how long a caller waits for a commit, a checkpoint or a move that its next job depends on.
const stallTimeout = time.Minute

// Optimize merges and compacts a table's committed segments as far as they go, and runs its tasks. It returns once the
// old files are gone. Segments that are added meanwhile are left to the background.
func (r *Rewriter) Optimize(ctx context.Context, t *meta.Table) error {
	// The rows that are being consumed have replaced others, which only a checkpoint after them shows.
	consumed := slices.DeleteFunc(t.Partitions(), func(p *meta.Partition) bool {
		return !t.Config.Keyed() || p.Consuming == "" && p.Keys.Checkpoint.Before >= p.Opened
	})
	if err := r.requestCheckpoints(ctx, t, idsOf(consumed)); err != nil {
		return err
	}
	newest := int64(0)
	for s := range t.Segments() {
		newest = max(newest, s.Created)
	}
	isLater := func(s *meta.Segment) bool { return s.Created > newest }
	awaited := func(t *meta.Table) *meta.Segment {
		for s := range t.Unsettled() {
			if s.Status == meta.Committing && !isLater(s) {
				return s
			}
		}
		return nil
	}
	return r.hurry(ctx, t, isLater, compaction.Plan, awaited)
}

func idsOf(partitions []*meta.Partition) (ids []int) {
	for _, p := range partitions {
		ids = append(ids, p.ID)
	}
	return ids
}

// Rewrite writes again each segment that queries see now and that needs chooses, without its deleted rows and dropped
// columns. One that its user named keeps its name. It returns once the old files are gone.
func (r *Rewriter) Rewrite(ctx context.Context, t *meta.Table, needs func(*meta.Segment) bool) error {
	chosen := map[string]*meta.Segment{}
	for s := range t.Segments() {
		if s.Status != meta.InProgress && !t.Hidden(s.Name) && needs(s) {
			chosen[s.Name] = s
		}
	}
	return r.rewriteEach(ctx, t, compaction.Purge, nil, func(_ *meta.Table, s *meta.Segment) bool {
		was := chosen[s.Name]
		return was != nil && was.Created == s.Created && was.Origin().Task == s.Origin().Task
	})
}

// SplitAt cuts the merged segments that have rows both inside and outside a range of time, which excludes its end.
// It returns with commits suspended, so that none does until resume is called.
func (r *Rewriter) SplitAt(ctx context.Context, table string, start, end int64) (resume func(), err error) {
	straddles := func(t *meta.Table, s *meta.Segment) bool {
		return s.Origin().Merged && t.InRange(s, start, end, false) && !t.InRange(s, start, end, true)
	}
	for {
		resume = r.Suspend()
		halves, _ := r.Leader.View().Named(table)
		i := slices.IndexFunc(halves, func(t *meta.Table) bool { return findShown(t, straddles) != nil })
		if i < 0 {
			return resume, nil
		}
		resume()
		t := halves[i]
		if t.Config.Keyed() || t.Config.IsDimTable {
			return nil, refusal.Conflict.Errorf("segment %s was merged from others, and has rows both inside and outside the range: "+
				"use DELETE FROM %s WHERE …", findShown(t, straddles).Name, t.RawName)
		}
		if err := r.rewriteEach(ctx, t, compaction.Split, []int64{start, end}, straddles); err != nil {
			return nil, err
		}
	}
}

// findShown returns a segment that queries see and that meets a condition, or nil.
func findShown(t *meta.Table, condition func(*meta.Table, *meta.Segment) bool) *meta.Segment {
	for s := range t.Segments() {
		if !t.Hidden(s.Name) && condition(t, s) {
			return s
		}
	}
	return nil
}

// rewriteEach rewrites segments one by one, until none is left that needs it.
func (r *Rewriter) rewriteEach(ctx context.Context, t *meta.Table, kind compaction.Kind, cuts []int64,
	needs func(*meta.Table, *meta.Segment) bool) error {
	plan := func(v *meta.View, t *meta.Table, seen compaction.Observed) *compaction.Job {
		job := compaction.PlanAlone(v, t, seen, kind)
		if job != nil {
			job.Cuts = cuts
		}
		return job
	}
	skip := func(s *meta.Segment) bool { return !needs(t, s) }
	return r.hurry(ctx, t, skip, plan, func(t *meta.Table) *meta.Segment { return findShown(t, needs) })
}

// hurry does jobs for a caller who waits, until there is none and awaited names no segment.
func (r *Rewriter) hurry(ctx context.Context, table *meta.Table, skip func(*meta.Segment) bool, plan planFunc,
	awaited func(*meta.Table) *meta.Segment) error {
	if !r.Leader.Leading() {
		return leader.ErrNotLeader
	}
	waiting := &caller{table.ID, time.Now()}
	r.callers.Store(waiting, nil)
	defer r.callers.Delete(waiting)
	for progressed := time.Now(); ; {
		view, changed := r.Leader.Cache.Watch()
		var found bool
		err := r.inTurn(ctx, func() (err error) {
			if err = r.tidy(ctx, table, retiredFor); err == nil {
				found, err = r.step(ctx, table, compaction.Observed{Urgent: true, Skip: skip}, plan)
			}
			return err
		})
		if err != nil && (!errors.Is(err, compaction.ErrOvertaken) || time.Since(progressed) > stallTimeout) {
			return err
		}
		if found && err == nil {
			progressed = time.Now()
		}
		if found {
			continue
		}
		obstacle := describeObstacle(view.TableByID(table.ID), r.Leader.View().TableByID(table.ID), awaited)
		if obstacle == nil {
			return r.Leader.Settle(ctx, r.inTurn(ctx, func() error { return r.tidy(ctx, table, 0) }))
		}
		if time.Since(progressed) > stallTimeout {
			return obstacle
		}
		select {
		case <-changed:
		case <-time.After(planInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// caller is someone who waits for the jobs of a table.
type caller struct {
	tableID string
	since   time.Time
}

// givesWay reports whether the background is to leave a table alone for now. A caller has the rewriter to itself at first.
// It has its table for good, or the checkpoints that are requested for newer rows could keep it waiting for ever.
func (r *Rewriter) givesWay(t *meta.Table) bool {
	const priorityFor = time.Minute
	for key := range r.callers.Range {
		waiting := key.(*caller)
		if waiting.tableID == t.ID || time.Since(waiting.since) < priorityFor {
			return true
		}
	}
	return false
}

// describeObstacle says what may have kept a job from being found, between two states of a table, if anything did.
func describeObstacle(before, after *meta.Table, awaited func(*meta.Table) *meta.Segment) error {
	for _, t := range []*meta.Table{after, before} {
		if t == nil {
			continue
		}
		if t.ChangingKeys() {
			return refusal.NotReady.Errorf("no server of table %s has put its dead rows on record: see /tables/%s/health", t.Name(), t.RawName)
		}
		s := awaited(t)
		if s != nil {
			return refusal.NotReady.Errorf("segment %s cannot be rewritten while it is being committed, moved or replaced", s.Name)
		}
	}
	return nil
}
