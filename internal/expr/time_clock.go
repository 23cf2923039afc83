package expr

import (
	"cmp"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// A time is held in one of three ways:
//
//   - as a DATE, which is a day on any calendar;
//   - as a TIMESTAMP or a TIMESTAMP(6), which is an instant unless its format is wallFormat;
//   - as a number or a text with the format of a date-time column.
//
// Functions turn the third into one of the others, compute, and turn the result back if they keep the type.

// timeFormat says how to read the values of an expression as times, where its type does not.
type timeFormat struct {
	spec string
	timefmt.Format
}

// wallFormat marks a timestamp that is a reading of a clock in no particular zone, such as TIMESTAMP '2026-03-01 08:00'
// or what AT TIME ZONE gives. Where it meets an instant, it is read in the query's zone.
var wallFormat = &timeFormat{spec: "WALL_CLOCK"}

func parseTimeFormat(spec string) (*timeFormat, error) {
	if spec == wallFormat.spec {
		return wallFormat, nil
	}
	f, err := timefmt.ParseFormat(spec)
	return &timeFormat{spec, f}, err
}

func epochFormat(unit timefmt.Unit) *timeFormat {
	return &timeFormat{"EPOCH|" + unit.String(), timefmt.Format{Step: timefmt.Granularity{Size: 1, Unit: unit}}}
}

// TimeFormat returns what WithTimeFormat needs to give other values the meaning that those of e have as times, or "".
func (e *Expr) TimeFormat() string {
	if e.timeFormat == nil {
		return ""
	}
	return e.timeFormat.spec
}

// WithTimeFormat returns e with the format of a date-time column, or with what TimeFormat returned.
func (e *Expr) WithTimeFormat(spec string) *Expr {
	if spec == "" {
		return e
	}
	f, err := parseTimeFormat(spec)
	if err != nil { // schemas are checked, and so are the formats in queries
		return e
	}
	return e.withFormat(f)
}

// IsInstant reports whether values of a type and a time format look different in each zone.
func IsInstant(t format.Type, timeFormat string) bool {
	return t.IsTime() && t != format.Date && timeFormat != wallFormat.spec
}

func (e *Expr) withFormat(f *timeFormat) *Expr {
	if isTimestamp := e.Type.IsTime() && e.Type != format.Date; (f == wallFormat) != isTimestamp || e.Type == format.Date {
		f = nil
	}
	if f == e.timeFormat {
		return e
	}
	marked := *e
	marked.timeFormat = f
	return &marked
}

// counting notes that e counts a unit since 1970, in a dialect that keeps track of that.
func (c *call) counting(e *Expr, f *timeFormat) *Expr {
	if !c.scope.Dialect.TypedTimes {
		return e
	}
	return e.withFormat(f)
}

func (e *Expr) isTime() bool { return e.Type.IsTime() || e.timeFormat != nil }

// isWall reports whether a value of a type of time means the same in every zone.
func (e *Expr) isWall() bool { return e.Type == format.Date || e.timeFormat == wallFormat }

// hasColumnFormat reports whether e is a number or a text that stands for a time.
func (e *Expr) hasColumnFormat() bool { return e.timeFormat != nil && e.timeFormat != wallFormat }

// sameFormat reports whether equal values of two numbers or texts are equal times.
func sameFormat(a, b *Expr) bool {
	return a.hasColumnFormat() && b.hasColumnFormat() && isText(a.Type) == isText(b.Type) &&
		(a.timeFormat.spec == b.timeFormat.spec || a.timeFormat.Pattern == nil && b.timeFormat.Pattern == nil && a.timeFormat.Step == b.timeFormat.Step)
}

// tick returns the nanoseconds in one count of e, or 0 if it is no whole count of a fixed length.
func (e *Expr) tick() int64 {
	switch f := e.timeFormat; {
	case e.Type.IsTime():
		return microsIn(e.Type) * 1000
	case f == nil || f.Pattern != nil || f.Step.Unit >= timefmt.Months || !isWhole(e.Type):
		return 0
	default:
		return f.Step.Unit.Convert(f.Step.Size, timefmt.Nanoseconds)
	}
}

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
	e := newCall(t, func(f *frame) error {
		resizeLike(&f.dst, f.args[0], t)
		for i, n := range f.args[0].Ints[:len(f.dst.Ints)] {
			f.dst.Ints[i] = fn(n)
		}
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
		factor := from / to
		return c.mapTimes(t, x, true, func(n int64) int64 { return timefmt.Scale(n, factor) })
	case to%from == 0:
		divisor := to / from
		return c.mapTimes(t, x, true, func(n int64) int64 { return timefmt.FloorDiv(n, divisor) })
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
	if t = c.asTimestamp(t); t.Type == format.Timestamp {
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
