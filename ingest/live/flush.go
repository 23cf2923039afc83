package live

import (
	"cmp"
	"math"
	"time"

	"github.com/gamaydb/gamay/ingest/completion"
)

const (
	// minConsuming keeps a restart from sealing an old segment before it has been read again.
	minConsuming = 10 * time.Minute
	// maxExtension is the most by which the deadline of an empty segment moves at a time.
	maxExtension = time.Hour
)

// flushRules says when a segment has enough rows or has been open for long enough.
type flushRules struct {
	rows       int
	time, idle time.Duration
	began      time.Time
	deadline   time.Time
	idleAt     time.Time // zero until there is a message, or if idleness seals nothing
}

func newFlushRules(s *Segment, now time.Time) flushRules {
	flush := s.Spec.Config.Stream.Flush
	f := flushRules{rows: cmp.Or(s.Stream.FlushRows, math.MaxInt32), time: flush.Time, idle: flush.Idle, began: now}
	f.deadline = now.Add(max(s.Created.Add(f.time).Sub(now), min(f.time, minConsuming)))
	return f
}

// active notes that messages have arrived.
func (f *flushRules) active(now time.Time) {
	if f.idle > 0 {
		f.idleAt = now.Add(f.idle)
	}
}

// due returns the rule of time that ends the segment now, if any. One that has read nothing is given longer.
func (f *flushRules) due(now time.Time, moved bool) completion.Reason {
	switch {
	case !f.idleAt.IsZero() && !now.Before(f.idleAt):
		return completion.IdleLimit
	case now.Before(f.deadline):
	case moved:
		return completion.TimeLimit
	default:
		f.deadline = now.Add(min(f.time, maxExtension))
	}
	return ""
}

// next returns when due may change its answer.
func (f *flushRules) next() time.Time {
	if !f.idleAt.IsZero() && f.idleAt.Before(f.deadline) {
		return f.idleAt
	}
	return f.deadline
}
