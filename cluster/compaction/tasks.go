package compaction

import (
	"math"
	"slices"
	"time"

	"github.com/gamaydb/gamay/cluster/hybrid"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
	"github.com/gamaydb/gamay/internal/timespan"
)

// levelsPassed returns how many levels of the MergeRollupTask a segment has been through.
func (p *planner) levelsPassed(s *meta.Segment) int {
	return 1 + slices.IndexFunc(p.tasks.Levels, func(l config.Level) bool { return l.Name == s.Origin().Level })
}

// levelOf returns the last level that a segment has been through, or nil.
func (p *planner) levelOf(s *meta.Segment) *config.Level {
	passed := p.levelsPassed(s)
	if passed == 0 {
		return nil
	}
	return &p.tasks.Levels[passed-1]
}

// bucketOf returns the length of the buckets that a task has cut a segment into, or is going to. It is 0 without a task.
func (p *planner) bucketOf(s *meta.Segment) time.Duration {
	switch {
	case len(p.tasks.Levels) > 0:
		return p.tasks.Levels[max(0, p.levelsPassed(s)-1)].Bucket
	case p.tasks.Move != nil:
		return p.tasks.Move.Bucket
	}
	return 0
}

// endsBy reports whether the last bucket in which a segment has rows is over at a time.
func (p *planner) endsBy(s *meta.Segment, bucket time.Duration, ms int64) bool {
	times, width := p.table.TimesOf(s), bucket.Milliseconds()
	if times == nil {
		return p.table.Config.TimeColumn == ""
	}
	return timefmt.FloorDiv(times.Max, width) < timefmt.FloorDiv(ms, width)
}

// taskLimit is limit for a task, which cuts its output to size by itself.
func (p *planner) taskLimit() cost {
	limit := p.limit()
	limit.rows = math.MaxInt
	return limit
}

// move takes whole segments of a realtime table to its offline half. Those without rows simply go.
func (p *planner) move() *Job {
	level := p.tasks.Move
	offline, _ := p.view.Halves(p.table.RawName)
	if level == nil || offline == nil {
		return nil
	}
	due := slices.DeleteFunc(slices.Clone(p.segments), func(s *meta.Segment) bool {
		return s.Rows > 0 && !p.endsBy(s, level.Bucket, p.Now.Add(-level.Buffer).UnixMilli()) || !p.available(s, 0)
	})
	if len(due) == 0 {
		return nil
	}
	slices.SortStableFunc(due, p.byStart)
	inputs, _ := p.fitting(due, p.taskLimit())
	job := p.job(Move, inputs...)
	job.Level = level
	return job
}

// rollUp takes segments through the next level of the MergeRollupTask, or else aggregates one as its table ingests.
func (p *planner) rollUp() *Job {
	for i := range p.tasks.Levels {
		job := p.passLevel(i)
		if job != nil {
			return job
		}
	}
	if p.table.Config.Rollup(p.table.Schema) == nil {
		return nil
	}
	for _, s := range p.segments {
		if s.Stream != nil && s.Rewritten == nil && s.Rows > 1 && p.available(s, 0) {
			return p.job(Rollup, s)
		}
	}
	return nil
}

func (p *planner) passLevel(i int) *Job {
	level := &p.tasks.Levels[i]
	deadline, boundary := p.Now.Add(-level.Buffer).UnixMilli(), p.hybridBoundary()
	due := func(s *meta.Segment) bool {
		return p.levelsPassed(s) == i && p.endsBy(s, level.Bucket, deadline) && p.available(s, 0) &&
			(!p.keepsPeriods(s) || p.endsBy(s, level.Bucket, boundary))
	}
	runs := p.grouped(due, p.placeOf)
	if len(runs) == 0 {
		return nil
	}
	slices.SortStableFunc(runs[0], p.byStart)
	inputs, _ := p.fitting(runs[0], p.taskLimit())
	job := p.job(Rollup, p.withEarlierOutputs(inputs, i)...)
	job.Level = level
	return job
}

// hybridBoundary returns the time from which the halves of a hybrid table are chosen by their counts of rows, which
// a rollup would upset.
func (p *planner) hybridBoundary() int64 {
	if !p.hybrid {
		return math.MaxInt64
	}
	boundary, known := hybrid.CoverageOf(p.table).Boundary()
	if !known {
		return math.MinInt64
	}
	return boundary + 1
}

// withEarlierOutputs adds to some late inputs what a level has already made of their buckets. It leaves out a segment
// that is much larger than they are: a merge joins them once there are more.
func (p *planner) withEarlierOutputs(inputs []*meta.Segment, level int) []*meta.Segment {
	const alwaysJoined = 1 << 16 // rows
	_, late := p.fitting(inputs, p.taskLimit())
	width, buckets := p.tasks.Levels[level].Bucket.Milliseconds(), timespan.Set(nil)
	for _, s := range inputs {
		span := p.table.SpanOf(s)
		buckets = append(buckets, timespan.Span{First: timefmt.FloorDiv(span.First, width), Last: timefmt.FloorDiv(span.Last, width)})
	}
	buckets = timespan.Merge(buckets, 0)
	for _, s := range p.segments {
		inBucket := buckets.Contains(timefmt.FloorDiv(p.table.SpanOf(s).Last, width))
		modest := s.Rows <= max(alwaysJoined, growth*late.rows) && s.Rows < p.tasks.Levels[level].MaxRows
		if p.levelsPassed(s) == level+1 && inBucket && modest && p.placeOf(s) == p.placeOf(inputs[0]) && p.available(s, 0) {
			inputs = append(inputs, s)
		}
	}
	inputs, _ = p.fitting(inputs, p.taskLimit())
	return inputs
}
