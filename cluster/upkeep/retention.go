package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/lineage"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// The alerts of retention. docs/operations.md says what to do about each.
const (
	RetentionHalted   = "retentionHalted"
	RetentionHeldBack = "retentionHeldBack"
)

// Retention deletes the segments and replacements that have expired.
type Retention struct {
	leader       *leader.Leader
	replacements *lineage.Replacements
	purger       *Purger

	running sync.Mutex
	// clockDoubted is when retention first saw the clock jump, by the monotonic clock.
	clockDoubted time.Time
}

// NewRetention returns the retention of a controller.
func NewRetention(l *leader.Leader, replacements *lineage.Replacements, purger *Purger) *Retention {
	return &Retention{leader: l, replacements: replacements, purger: purger}
}

const (
	// clockJump is how far the clock may move between two runs of retention before it is doubted. That leaves room for
	// a node that was off for some days. It is believed again after clockTrial, or when an operator runs retention.
	clockJump  = 7 * 24 * time.Hour
	clockTrial = 24 * time.Hour

	day  int64 = timefmt.Day
	hour int64 = timefmt.Hour
)

// Run deletes what has expired, unless the clock has jumped.
func (r *Retention) Run(ctx context.Context) error {
	r.running.Lock()
	last, now := time.UnixMilli(r.leader.View().Clock), r.leader.Now()
	jumped := last.UnixMilli() > 0 && now.Sub(last) > clockJump
	if !jumped || r.clockDoubted.IsZero() {
		r.clockDoubted = time.Now()
	}
	halted := jumped && time.Since(r.clockDoubted) < clockTrial
	r.running.Unlock()
	if halted {
		r.leader.Alert(RetentionHalted, nil, fmt.Errorf("the clock says %s, but retention last ran at %s: if the clock is right, "+
			"run /periodictask/run?taskname=RetentionManager", now.UTC().Format(time.RFC3339), last.UTC().Format(time.RFC3339)))
		return nil
	}
	return r.RunNow(ctx)
}

// RunNow deletes what has expired, and believes the clock.
func (r *Retention) RunNow(ctx context.Context) error {
	r.running.Lock()
	defer r.running.Unlock()
	r.leader.Alert(RetentionHalted, nil, nil)
	_, err := r.leader.Update(ctx, func(_ *meta.View, change *meta.Change) error {
		change.Clock = r.leader.Now().UnixMilli()
		return nil
	})
	if err != nil {
		return err
	}
	err = r.leader.EachTable(func(t *meta.Table) error { return errors.Join(r.replacements.Expire(ctx, t), r.expireSegments(ctx, t)) })
	return errors.Join(err, r.purger.Purge(ctx))
}

// expireSegments decides afresh for each batch, so that a segment which was uploaded again meanwhile is safe.
func (r *Retention) expireSegments(ctx context.Context, t *meta.Table) error {
	var held int
	err := r.leader.UpdateInBatches(ctx, t, func(t *meta.Table, change *meta.TableChange) error {
		var names []string
		names, held = expired(r.leader.View(), t, r.leader.Now())
		r.leader.DeleteBatch(t, names, nil, change)
		return nil
	})
	var problem error
	if held > 0 {
		problem = fmt.Errorf("%d segments are past their retention, but are kept because the offline half lacks their time range", held)
	}
	r.leader.Alert(RetentionHeldBack, t, problem)
	return err
}

// expired returns the segments that are past their retention, and counts those that must stay all the same.
func expired(v *meta.View, t *meta.Table, now time.Time) (names []string, held int) {
	if t.Config.Retention == 0 || t.Config.Refresh {
		return nil, 0
	}
	cutoff := now.Add(-t.Config.Retention).UnixMilli()
	replaceable := func(*meta.Segment) bool { return true }
	if offline, _ := v.Halves(t.RawName); offline != nil && t.Realtime() {
		replaceable = coverageOf(offline, now).covers
	}
	for s := range t.Segments() {
		switch {
		case !s.Complete() || t.Hidden(s.Name):
		case s.Rows == 0:
			if s.Created < cutoff {
				names = append(names, s.Name)
			}
		case s.Times == nil || s.Times.Max >= cutoff:
		case replaceable(s):
			names = append(names, s.Name)
		default:
			held++
		}
	}
	return names, held
}

// coverage is the times for which the offline half of a hybrid table answers.
type coverage struct {
	// period is the time between pushes. An offline segment stands for every period that it touches.
	period int64
	spans  [][2]int64 // of periods, merged, with both ends included
	// boundary is no later than the one that brokers use.
	boundary int64
	// before is where the offline half's own retention begins.
	before int64
}

func coverageOf(offline *meta.Table, now time.Time) *coverage {
	c := &coverage{period: day}
	if offline.Config.HourlyPush {
		c.period = hour
	}
	if offline.Config.Retention > 0 && !offline.Config.Refresh {
		c.before = now.Add(-offline.Config.Retention).UnixMilli()
	}
	var spans [][2]int64
	trailing := offline.Config.PushPeriod(offline.Schema)
	for s := range offline.Segments() {
		// A time far in the future is a mistake, and says nothing of what has been loaded.
		if s.Times != nil && s.Rows > 0 && !offline.Hidden(s.Name) && s.Times.Max <= s.Created+2*day {
			spans = append(spans, [2]int64{s.Times.Min / c.period, s.Times.Max / c.period})
			c.boundary = max(c.boundary, s.Times.Max-trailing)
		}
	}
	if pinned := offline.Boundary.Pinned; pinned != nil {
		c.boundary = *pinned
	}
	slices.SortFunc(spans, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	for _, span := range spans {
		if n := len(c.spans) - 1; n >= 0 && span[0] <= c.spans[n][1]+1 {
			c.spans[n][1] = max(c.spans[n][1], span[1])
		} else {
			c.spans = append(c.spans, span)
		}
	}
	return c
}

// covers reports whether queries would miss nothing without a realtime segment.
func (c *coverage) covers(s *meta.Segment) bool {
	if s.Times.Max < c.before {
		return true
	}
	first, last := max(s.Times.Min, c.before)/c.period, s.Times.Max/c.period
	return s.Times.Max <= c.boundary &&
		slices.ContainsFunc(c.spans, func(span [2]int64) bool { return span[0] <= first && last <= span[1] })
}
