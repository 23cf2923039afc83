package expr

import (
	"cmp"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Calls that turn one way of holding a time into another.

// sessionZone returns the zone that the query has set.
func (c *call) sessionZone() *time.Location { return cmp.Or(c.scope.Zone, time.UTC) }

// zoneOf returns the zone whose calendar applies to a value of a type of time.
func (c *call) zoneOf(t *Expr) *time.Location {
	if t.isWall() {
		return time.UTC
	}
	return c.sessionZone()
}

// mapTimes returns a finished call of fn on each element of x. If rises, fn never decreases.
func (c *call) mapTimes(t format.Type, x *Expr, rises bool, fn func(int64) int64) *Expr {
	return c.mapAllTimes(t, x, rises, func(out, in []int64) {
		for i, n := range in[:len(out)] {
			out[i] = fn(n)
		}
	})
}

// mapAllTimes is mapTimes for a function of all the elements of a batch.
func (c *call) mapAllTimes(t format.Type, x *Expr, rises bool, fn func(out, in []int64)) *Expr {
	e := newCall(t, func(f *frame) error {
		resizeLike(&f.dst, f.args[0], t)
		fn(f.dst.Ints, f.args[0].Ints)
		return nil
	}, x)
	e.Multi, e.monotonic = x.Multi, rises && x.monotonic
	return c.part(e)
}

// recountTimes returns x, which counts one length, as a type t that counts another. It rounds down.
func (c *call) recountTimes(t format.Type, x *Expr, from, to int64) *Expr {
	switch {
	case from == to && x.Type == t:
		return x
	case from == to:
		e := newCall(t, relabel, x).rising()
		e.Multi = x.Multi
		return c.part(e)
	case from%to == 0:
		return c.mapAllTimes(t, x, true, func(out, in []int64) { scaleAll(out, in, from/to) })
	case to%from == 0:
		return c.mapAllTimes(t, x, true, newDivisor(to/from).floorAll)
	}
	return c.mapTimes(t, x, true, func(n int64) int64 { return timefmt.FloorDiv(timefmt.Scale(n, from), to) })
}

// retype gives a time another type of time, without regard to zones.
func (c *call) retype(t *Expr, to format.Type) *Expr {
	e := c.recountTimes(to, t, microsIn(t.Type), microsIn(to))
	if t.isWall() {
		return e.withFormat(wallFormat)
	}
	return e
}

// asTimestamp returns a DATE as its midnight, and any other time as it is.
func (c *call) asTimestamp(t *Expr) *Expr { return c.retype(t, finerTime(t.Type, format.Timestamp)) }

// shiftTimes moves each time by a function of milliseconds, and keeps any microseconds.
func (c *call) shiftTimes(t *Expr, rises bool, shift func(ms int64) int64) *Expr {
	t = c.asTimestamp(t)
	if t.Type == format.Timestamp {
		return c.mapTimes(t.Type, t, rises, shift)
	}
	return c.mapTimes(t.Type, t, rises, func(micros int64) int64 { return timefmt.InMicros(micros, shift) })
}

// toWall returns what a zone's clocks show at each instant.
func (c *call) toWall(t *Expr, zone *time.Location) *Expr {
	if t.isWall() {
		return t
	}
	if zone != time.UTC {
		t = c.shiftTimes(t, timefmt.IsFixed(zone), func(ms int64) int64 { return timefmt.ToWall(ms, zone) })
	}
	return t.withFormat(wallFormat)
}

// toInstant undoes toWall.
func (c *call) toInstant(t *Expr, zone *time.Location) *Expr {
	if t.isWall() && zone != time.UTC {
		return c.shiftTimes(t, timefmt.IsFixed(zone), func(ms int64) int64 { return timefmt.FromWall(ms, zone) })
	}
	return c.asTimestamp(t).withFormat(nil)
}

// typedTime returns any value that can stand for a time as a DATE or a timestamp. A bare number counts milliseconds.
func (c *call) typedTime(e *Expr) *Expr {
	switch f := e.timeFormat; {
	case e.Type.IsTime():
		return e
	case e.untyped:
		return Constant(null(format.Timestamp))
	case f != nil && f.Pattern != nil:
		return c.timeByPattern(c.convert(e, format.String), f.Pattern)
	case isText(e.Type) && (f == nil || f.Timestamp):
		return c.timeOfText(e)
	case f == nil:
		return c.convert(e, format.Timestamp)
	case isText(e.Type):
		return c.typedTime(c.convert(e, format.Long).withFormat(f))
	case f.Step.Unit >= timefmt.Months:
		return c.mapTimes(format.Date, c.convert(e, format.Long), true, func(n int64) int64 {
			return f.Step.Unit.Convert(timefmt.Scale(n, f.Step.Size), timefmt.Days)
		})
	case !isWhole(e.Type):
		micros := Constant(doubleValue(float64(f.Step.Unit.Convert(f.Step.Size, timefmt.Nanoseconds)) / 1000))
		return c.roundedMicros(format.TimestampMicros, c.apply(sql.Times, c.convert(e, format.Double).withFormat(nil), micros))
	}
	t := format.TimestampMicros
	for _, coarser := range []format.Type{format.Timestamp, format.Date} {
		if e.tick()%(microsIn(coarser)*1000) == 0 {
			t = coarser
		}
	}
	return c.recountTimes(t, e, e.tick(), microsIn(t)*1000)
}

func (c *call) roundedMicros(t format.Type, micros *Expr) *Expr {
	return c.part(tryPerRow(t, func(r *row) int64 {
		n, err := roundMicros(r.float(0))
		r.check(err)
		return n
	}, micros))
}

func (c *call) timeByPattern(text *Expr, pattern *timefmt.Pattern) *Expr {
	if dates := pattern.Dates(); dates != nil {
		return c.recountTimes(format.Date, c.part(parseTimes(text, dates.Parse)), 1, timefmt.Day)
	}
	return c.recountTimes(format.Timestamp, c.part(parseTimes(text, pattern.Parse)), 1, 1)
}

// timeOfText reads a constant as its text says, and other texts as instants, since some may have offsets.
func (c *call) timeOfText(text *Expr) *Expr {
	literal, err := timefmt.ParseLiteral(text.value.Text)
	if !isPlainConstant(text) || err != nil {
		zone := c.sessionZone()
		return c.parseLiterals(format.TimestampMicros, text, func(l timefmt.Literal) int64 { return l.In(zone) })
	}
	t := Constant(format.Value{Type: format.TimestampMicros, Int: literal.In(time.UTC)})
	if !literal.HasOffset {
		t = t.withFormat(wallFormat)
	}
	if t.value.Int%1000 == 0 {
		return c.retype(t, format.Timestamp)
	}
	return t
}

// parseLiterals returns a call that reads each element of text, and takes a value of type t from it.
func (c *call) parseLiterals(t format.Type, text *Expr, value func(timefmt.Literal) int64) *Expr {
	e := newCall(t, convertEach(func(v format.Value, _ format.Type) (format.Value, error) {
		literal, err := timefmt.ParseLiteral(v.Text)
		return format.Value{Type: t, Int: value(literal)}, err
	}), text)
	e.Multi, e.fallible = text.Multi, true
	return c.part(e)
}

// heldLike undoes typedTime: it returns the times t in the type and the format of model, rounded down.
func (c *call) heldLike(t, model *Expr) *Expr {
	f := model.timeFormat
	if model.Type.IsTime() {
		return c.retype(t, model.Type).withFormat(f)
	}
	if tick := model.tick(); tick > 0 {
		return c.recountTimes(model.Type, t, t.tick(), tick).withFormat(f)
	}
	ms := c.retype(t, format.Timestamp)
	held := c.mapTimes(format.Long, ms, true, f.FromMillis)
	if f.Pattern != nil {
		held = c.part(printTimes(ms, cmp.Or(f.Pattern.Dates(), f.Pattern).Append))
	}
	return c.convert(held, model.Type).withFormat(f)
}
