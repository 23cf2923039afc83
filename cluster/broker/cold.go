package broker

import (
	"context"
	"math"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
)

// skippedCold is what an attempt that leaves out the cold segments knows of them.
type skippedCold struct {
	any  bool
	last int64 // the latest of their times
}

// skips reports whether a segment is left out, and notes it if so. c is nil for an attempt that leaves out none.
func (c *skippedCold) skips(s *segmentRoute) bool {
	if c == nil || !s.Cold() {
		return false
	}
	c.any, c.last = true, max(c.last, s.span.Last)
	return true
}

// scanHotSegments tries to answer a scan for any few rows, or for the latest ones, without the cold segments.
// A server can pass over its own once it has enough rows, but it may have been asked for nothing else.
func (t *table) scanHotSegments(ctx context.Context, scan *engine.Scan) (_ engine.Gathered, answered bool, _ error) {
	if !t.hasColdTier() {
		return engine.Gathered{}, false, nil
	}
	time := t.either().route().time
	byTime := time != nil && time.exact && scan.WantsLargest(time.name)
	if !byTime && !scan.WantsAnyRows() || t.Info().Local {
		return engine.Gathered{}, false, nil
	}
	s := newScatter(t.broker, scan)
	defer s.release()
	s.cold = new(skippedCold)
	if err := t.plan(ctx, scan, s); err != nil || !s.cold.any {
		return engine.Gathered{}, false, err
	}
	memory := scan.MemoryUsed()
	hot, err := s.run(ctx)
	if err != nil {
		return engine.Gathered{}, false, err
	}
	bound, known := format.Value{Null: true}, true
	if byTime {
		bound, known = time.ceiling(s.cold.last)
	}
	if known && len(hot.Exceptions) == 0 && scan.HasEnoughAbove(hot.Partials, bound) {
		return hot.Gathered, true, nil
	}
	scan.RewindMemory(memory)
	return engine.Gathered{}, false, nil
}

func (t *table) hasColdTier() bool {
	return t.offline.Table != nil && t.offline.Config.ColdTier != nil || t.realtime.Table != nil && t.realtime.Config.ColdTier != nil
}

// ceiling returns a value that no row exceeds whose time is at most ms, if one is known.
func (c *timeColumn) ceiling(ms int64) (_ format.Value, known bool) {
	if ms <= 0 || ms >= math.MaxInt64/1_000_000 {
		return format.Value{}, false
	}
	value, err := c.value(ms + 1)
	return value, err == nil
}
