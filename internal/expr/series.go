package expr

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func series(inclusive bool) func(*call) *Expr {
	return func(c *call) *Expr {
		if c.has(2) && (c.args[2].Type == format.Interval || isText(c.args[2].Type) && !c.args[2].untyped) {
			return c.seriesOfTimes(inclusive)
		}
		first, end, step := Constant(longValue(0)), c.whole(0), Constant(longValue(1))
		if c.has(1) {
			first, end = end, c.whole(1)
		}
		if c.has(2) {
			step = c.whole(2)
		}
		return seriesOf(format.Long, inclusive, func(r *row, n int64) (int64, bool) { return operateOnLongs(simd.Add, n, r.int(2)) }, first, end, step)
	}
}

// seriesOfTimes adds the step to each time in turn, on the calendar of their zone.
func (c *call) seriesOfTimes(inclusive bool) *Expr {
	ends := c.commonTimes([]*Expr{c.asTimestamp(c.typedTime(c.single(0))), c.asTimestamp(c.typedTime(c.single(1)))})
	step, zone, t := c.spanOf(c.args[2]), c.zoneOf(ends[0]), ends[0].Type
	if step.factor != nil || step.Micros%1000 != 0 {
		c.failf("the step must be a constant INTERVAL of whole milliseconds")
	}
	later := func(ms int64) int64 { return timefmt.SaturatingAdd(step.AddCalendar(ms, zone), step.Micros/1000) }
	return seriesOf(t, inclusive, func(_ *row, n int64) (int64, bool) {
		if t == format.TimestampMicros {
			return timefmt.InMicros(n, later), true
		}
		return later(n), true
	}, ends...).withFormat(ends[0].timeFormat)
}

// seriesOf returns a call that goes from its first operand to its second, for as long as there is a next value.
func seriesOf(t format.Type, inclusive bool, next func(r *row, n int64) (int64, bool), operands ...*Expr) *Expr {
	e := arrayPerRow(t, func(r *row) {
		for n, end, more := r.int(0), r.int(1), true; more && r.err == nil; {
			var following int64
			following, more = next(r, n)
			rising := following > n == more // a sum that has overflowed has wrapped around
			switch {
			case following == n:
				r.failf("the step cannot be 0")
			case n == end && inclusive, n != end && rising == (n < end):
				r.add(format.Value{Type: t, Int: n})
			default:
				return
			}
			n = following
		}
	}, operands...)
	e.fallible = true
	return e
}
