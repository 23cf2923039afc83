package expr

import (
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// How functions read an argument that is a time.

// readsTimes reports whether argument i is read as its type and format say. Pinot reads everything as milliseconds.
func (c *call) readsTimes(i int) bool {
	return c.scope.Dialect.TypedTimes || pinotLacks(c.args[i].Type)
}

// time returns argument i as epoch milliseconds. Text may spell a date and time. A date is its midnight in UTC.
func (c *call) time(i int) *Expr {
	switch x := c.single(i); {
	case c.readsTimes(i) && (x.isTime() || isText(x.Type)):
		t := c.typedTime(x)
		if t.Type != format.Date {
			t = c.toInstant(t, c.sessionZone())
		}
		return c.retype(t, format.Timestamp)
	case isText(x.Type):
		return c.as(i, format.Timestamp)
	}
	return c.long(i)
}

// timeInZone is time, with the zone whose calendar applies: that of another argument, or else the query's.
func (c *call) timeInZone(i, zoneAt int) (*Expr, *time.Location) {
	zone := c.zone(zoneAt)
	if x := c.single(i); c.readsTimes(i) && (x.isTime() || isText(x.Type)) {
		t := c.typedTime(x)
		if t.Type == format.Date || t.isWall() && !c.has(zoneAt) {
			return c.retype(t, format.Timestamp), time.UTC
		}
		return c.retype(c.toInstant(t, c.sessionZone()), format.Timestamp), zone
	}
	return c.time(i), zone
}

// counted returns argument i as a count of a unit that the call states. It refuses a column that has another.
func (c *call) counted(i int, step timefmt.Granularity) *Expr {
	x, length := c.single(i), step.Unit.Convert(step.Size, timefmt.Nanoseconds)
	switch {
	case c.readsTimes(i) && x.Type.IsTime() && step.Unit < timefmt.Months:
		if x.Type != format.Date {
			x = c.toInstant(x, c.sessionZone())
		}
		return c.recountTimes(format.Long, x, x.tick(), length)
	case x.hasColumnFormat() && x.tick() != length && (x.tick() > 0 || x.timeFormat.Pattern != nil):
		c.refusePinotReading("the time has the format " + x.TimeFormat() + ", but the call says " + step.Unit.String())
	}
	return c.long(i)
}
