package expr

import (
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// The buckets that keep the type and the format of their argument.

var standardBuckets = []Function{{
	Signature: "time_bucket(width, time[, origin[, zone]])", Returns: "as time", bind: bindTimeBucket,
	Doc: "The start of a bucket of any width. Buckets count from Monday 2000-01-03, or from 2000-01-01 for months. " +
		"The third argument is another origin, an INTERVAL to shift them by, or a zone. Days and months follow the zone's calendar.",
	Examples: []Example{
		{"time_bucket(INTERVAL '90 minutes', TIMESTAMP '2024-03-05 10:29:00')", "2024-03-05 09:00:00.0"},
		{"time_bucket('6 months', DATE '2024-08-15')", "2024-07-01"},
	},
}, {
	Signature: "date_bin(width, time, origin)", Returns: "as time", bind: bindDateBin,
	Doc:      "The same, with days of 24 hours and without months.",
	Examples: []Example{{"date_bin('15 minutes', TIMESTAMP '2024-03-05 10:29:00', '2024-01-01 00:05')", "2024-03-05 10:20:00.0"}},
}}

// flooring is a time that is being put into buckets.
type flooring struct {
	*call
	held, typed *Expr          // as the argument holds it, and as a DATE or a timestamp
	zone        *time.Location // whose calendar applies to typed
}

// flooring reads the second argument, and a zone in another.
func (c *call) flooring(zoneAt int) flooring {
	held := c.single(1)
	switch {
	case held.isTime():
	case isWhole(held.Type):
		held = held.withFormat(epochFormat(timefmt.Milliseconds))
	default:
		held = c.typedTime(held)
	}
	typed, zone := c.typedTime(held), c.zone(zoneAt)
	switch {
	case typed.Type == format.Date || typed.isWall() && !c.has(zoneAt):
		zone = time.UTC
	case typed.isWall():
		typed = c.toInstant(typed, c.sessionZone())
		held = typed
	}
	return flooring{c, held, typed, zone}
}

// evenly floors to buckets of one width. It works on the argument's own counts if they allow it.
func (f flooring) evenly(widthMicros, originMicros int64) *Expr {
	x := f.held
	tick := x.tick() / 1000
	direct := tick > 0 && x.tick()%1000 == 0 && widthMicros%tick == 0 && originMicros%tick == 0
	if !direct {
		x, tick = f.retype(f.typed, format.TimestampMicros), 1
	}
	g := grid{length: widthMicros / tick}
	g.shift = g.into(-originMicros / tick)
	floor := f.part(g.floorAs(x.Type, x)).withFormat(x.timeFormat)
	if direct {
		return floor
	}
	return f.heldLike(floor, f.held)
}

// byCalendar floors to the buckets that a function of milliseconds gives.
func (f flooring) byCalendar(floor func(int64, *time.Location) timefmt.Bucket) *Expr {
	ms, zone := f.retype(f.typed, format.Timestamp), f.zone
	starts := stepwise(format.Timestamp, ms, func(ms int64) timefmt.Bucket { return floor(ms, zone) }).risingIn(zone)
	return f.heldLike(f.part(starts), f.held)
}

func (f flooring) truncate(unit timefmt.Unit) *Expr {
	size := timefmt.Granularity{Size: 1, Unit: unit}
	if unit >= timefmt.Months || unit > timefmt.Seconds && !timefmt.IsFixed(f.zone) {
		return f.byCalendar(size.Ruler().Floor)
	}
	return f.evenly(max(unit.Interval().Length(), 1), size.Floor(0, f.zone).Start*1000)
}

// width reads the first argument.
func (c *call) width() timefmt.Interval {
	s := span{}
	if x := c.single(0); x.Type == format.Interval || isText(x.Type) {
		s = c.spanOf(x)
	}
	if s.factor != nil || min(s.Months, s.Length()) < 0 || (s.Months > 0) == (s.Length() > 0) {
		c.failf("the width must be a constant INTERVAL above 0, either of months or of days and less")
		return timefmt.Interval{Days: 1}
	}
	return s.Interval
}

// origin returns the third argument as the zone's clocks show it, in microseconds.
func (f flooring) origin() int64 {
	t := f.toWall(f.typedTime(f.single(2)), f.zone)
	if t.isNull() {
		f.failf("the origin cannot be null")
	}
	return f.constantOf(f.retype(t, format.TimestampMicros)).Int
}

func (f flooring) evenlyFromWall(width, origin int64) *Expr {
	return f.evenly(width, timefmt.Literal{Wall: origin}.In(f.zone))
}

func bindTimeBucket(c *call) *Expr {
	const year2000, itsFirstMonday = 10957 * timefmt.DayMicros, 10959 * timefmt.DayMicros
	zoneAt := 3
	if len(c.args) == 3 && isText(c.args[2].Type) && !isTimeText(c.args[2]) {
		zoneAt = 2
	}
	f, width, origin := c.flooring(zoneAt), c.width(), int64(itsFirstMonday)
	if width.Months > 0 {
		origin = year2000
	}
	var shift span
	switch {
	case !c.has(2) || zoneAt == 2:
	case c.args[2].Type == format.Interval:
		shift = c.spanOf(c.args[2])
		origin = timefmt.InMicros(origin, func(ms int64) int64 { return timefmt.Months.Add(ms, shift.Months) }) + shift.Length()
	default:
		origin = f.origin()
	}
	if shift.factor != nil {
		c.failf("the shift must be a constant")
	}
	if width.Months == 0 && (width.Days == 0 || timefmt.IsFixed(f.zone)) {
		return f.evenlyFromWall(width.Length(), origin)
	}
	ruler := timefmt.Ruler{Months: width.Months, Length: width.Length() / 1000, Origin: timefmt.FloorDiv(origin, 1000)}
	if width.Months > 0 {
		ruler.Origin, ruler.Shift = ruler.Origin-shift.Length()/1000, shift.Length()/1000
	}
	return f.byCalendar(ruler.Floor)
}

func bindDateBin(c *call) *Expr {
	f, width := c.flooring(3), c.width()
	if width.Months > 0 {
		c.failf("months have no fixed length: use time_bucket")
		return f.held
	}
	return f.evenlyFromWall(width.Length(), f.origin())
}
