package expr

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// How times pass through the operators and functions that are not about time.

// bindWithTimes binds a call with ordinary, having dealt with any times among its arguments.
func (c *call) bindWithTimes(ordinary func(*call) *Expr) *Expr {
	if c.name == sql.Cast {
		return c.castTimes(ordinary)
	}
	if !slices.ContainsFunc(c.args, c.isTemporal) {
		return ordinary(c)
	}
	c.args = slices.Clone(c.args)
	switch c.name {
	case sql.Equal, sql.NotEqual, sql.Less, sql.LessEqual, sql.Greater, sql.GreaterEqual, sql.Between, sql.In:
		return c.compareTimes(ordinary)
	case sql.Plus, sql.Minus:
		return c.addTimes(ordinary)
	case sql.Times, sql.Divide, sql.Modulo:
		return c.scaleTimes(ordinary)
	case sql.Case, sql.Array, "coalesce", "least", "greatest":
		return c.chooseTimes(ordinary)
	}
	return ordinary(c)
}

// isTemporal reports whether e is a time or an interval, and no mere number as Pinot's TIMESTAMP is.
func (c *call) isTemporal(e *Expr) bool {
	return e.timeFormat != nil || pinotLacks(e.Type) || e.Type == format.Timestamp && c.scope.Dialect.TypedTimes
}

func (c *call) castTimes(ordinary func(*call) *Expr) *Expr {
	switch x, name := c.args[0], c.keyword(1, ""); {
	case name == sql.TimestampMillis:
		return c.convert(x, format.Timestamp)
	case name == sql.TimestampTZ:
		return c.toInstant(c.typedTime(x), c.sessionZone())
	case name == "TIMESTAMP" && c.readsTimes(0): // which keeps microseconds
		return c.asTimestamp(c.typedTime(x))
	}
	return ordinary(c)
}

// convertTimes is convert for the conversions that depend on a format or a zone. It returns nil for others.
func (c *call) convertTimes(e *Expr, to format.Type) *Expr {
	switch typed := c.scope.Dialect.TypedTimes; {
	case e.untyped || e.Type == to:
	case e.Type.IsTime() && isText(to) && !e.isWall() && c.sessionZone() != time.UTC:
		return c.convert(c.toWall(e, c.sessionZone()), to)
	case e.timeFormat == wallFormat && to.Numeric():
		return c.convert(c.toInstant(e, c.sessionZone()), to)
	case e.Type == format.TimestampMicros && to == format.Long:
		return c.recountTimes(to, e, 1, 1000)
	case !to.IsTime():
	case to == format.Date && isText(e.Type) && e.timeFormat == nil:
		return c.parseLiterals(to, e, func(l timefmt.Literal) int64 { return timefmt.FloorDiv(l.Wall, timefmt.DayMicros) })
	case e.isTime() && to == format.Date:
		return c.retype(c.toWall(c.typedTime(e), c.sessionZone()), to)
	case e.isTime() || typed && isText(e.Type):
		return c.retype(c.typedTime(e), to)
	}
	return nil
}

// compareTimes restates constants in the type of the operand that varies, so that its indexes still apply.
// Operands that both vary get a common type.
func (c *call) compareTimes(ordinary func(*call) *Expr) *Expr {
	at := 0
	if len(c.args) == 2 && c.name != sql.In && isPlainConstant(c.args[0]) {
		at = 1
	}
	x := c.args[at]
	others := slices.Delete(slices.Clone(c.args), at, at+1)
	fixed := !slices.ContainsFunc(others, func(e *Expr) bool { return !isPlainConstant(e) && !e.isNull() })
	if !fixed || isPlainConstant(x) || x.isNull() || !c.placeAll(at) {
		c.args = c.commonTimes(c.args)
	}
	return ordinary(c)
}

// placeAll finds each constant among the values of one argument, unless that holds its times in a way that has no order.
func (c *call) placeAll(at int) bool {
	x := c.args[at]
	if !x.isTime() && (x.Type == format.Long || x.Type == format.Int) {
		x = x.withFormat(epochFormat(timefmt.Milliseconds))
	}
	if c.name == sql.Between && (c.args[1].isNull() || c.args[2].isNull()) { // it is taken apart, and each part comes here
		return true
	}
	for i, e := range c.args {
		if i == at || e.isNull() || !c.needsPlacing(e, c.args[at]) {
			continue
		}
		if x.Type != format.Interval && x.tick() == 0 && (x.timeFormat == nil || x.timeFormat.Pattern == nil) {
			return false
		}
		p := c.place(e, x)
		c.args[i] = Constant(p.value)
		c.args[i].place = &p
	}
	return true
}

// needsPlacing reports whether a constant means something else to x than its own value does.
func (c *call) needsPlacing(e, x *Expr) bool {
	switch {
	case e.Type.IsTime() || e.Type == format.Interval || pinotLacks(x.Type):
		return true
	case e.hasColumnFormat():
		return x.isTime() && !sameFormat(e, x)
	case !isText(e.Type):
		return x.timeFormat == wallFormat
	case !x.hasColumnFormat():
		return x.isTime()
	}
	text := strings.TrimSpace(e.value.Text)
	_, notTime := timefmt.ParseLiteral(text)
	if pattern := x.timeFormat.Pattern; pattern != nil {
		_, notOwn := pattern.Parse(text)
		return notOwn != nil && notTime == nil
	}
	// Digits such as '20260301' are a date only in a column whose own counts are much larger.
	_, notCount := strconv.ParseFloat(text, 64)
	return !isText(x.Type) && (notCount != nil || notTime == nil && len(text) <= len("20260301") && x.tick() <= int64(time.Second))
}

// place finds a constant among the values of x.
func (c *call) place(e, x *Expr) point {
	if x.Type == format.Interval {
		return point{value: c.constantOf(c.convert(e, format.Interval))}
	}
	if x.Type == format.Date && isText(e.Type) && !e.isTime() {
		return point{value: c.constantOf(c.convert(e, format.Date))}
	}
	c.checkNotBareNumber(x, e)
	t := c.preciseTime(e)
	if c.typedTime(x).isWall() {
		t = c.toWall(t, c.sessionZone())
	} else {
		t = c.toInstant(t, c.sessionZone())
	}
	wanted := c.constantOf(c.retype(t, format.TimestampMicros))
	if tick := x.tick(); tick > 0 {
		return placeCount(wanted.Int, tick, x.Type)
	}
	floor := c.heldLike(t, x)
	held := c.constantOf(c.retype(c.typedTime(floor), format.TimestampMicros))
	return point{c.constantOf(floor), cmp.Compare(wanted.Int, held.Int)}
}

// placeCount finds a time among the whole numbers of a type that count so many nanoseconds.
func placeCount(micros, tick int64, t format.Type) point {
	if tick%1000 == 0 {
		tick /= 1000
	} else {
		micros = timefmt.Scale(micros, 1000)
	}
	floor := timefmt.FloorDiv(micros, tick)
	low, high := intRange(t)
	held := max(low, min(floor, high))
	return point{format.Value{Type: t, Int: held}, cmp.Or(cmp.Compare(floor, held), int(bit(micros%tick != 0)))}
}

// preciseTime is typedTime, but keeps the fraction of a number of milliseconds.
func (c *call) preciseTime(e *Expr) *Expr {
	if e.Type.Numeric() && !isWhole(e.Type) && !e.isTime() {
		e = e.withFormat(epochFormat(timefmt.Milliseconds))
	}
	return c.typedTime(e)
}

func (c *call) checkNotBareNumber(date, other *Expr) {
	if date.Type == format.Date && other.Type.Numeric() && !other.isTime() {
		c.failf("a DATE cannot be mixed with a number: write a date as DATE '2026-03-01'")
	}
}

func (c *call) constantOf(e *Expr) format.Value {
	v, err := constantValue(e)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return zero(e.Type)
	}
	return v
}

// commonTimes gives values one type and one format, if they are times or intervals that differ in either.
func (c *call) commonTimes(values []*Expr) []*Expr {
	values = slices.Clone(values)
	if slices.ContainsFunc(values, func(e *Expr) bool { return e.Type == format.Interval }) {
		for i, e := range values {
			values[i] = c.convert(e, format.Interval)
		}
		return values
	}
	first := slices.IndexFunc(values, c.isTemporal)
	if first < 0 {
		return values
	}
	model := values[first]
	if model.hasColumnFormat() && !slices.ContainsFunc(values, func(e *Expr) bool { return c.differsFrom(e, model) }) {
		return values
	}
	onlyDates := !slices.ContainsFunc(values, func(e *Expr) bool { return e.isTime() && e.Type != format.Date })
	t, wall := format.Date, true
	for i, e := range values {
		switch {
		case e.untyped:
			continue
		case onlyDates && isText(e.Type) && isPlainConstant(e):
			values[i] = c.convert(e, format.Date)
		default:
			if isPlainConstant(e) {
				c.checkNotBareNumber(model, e)
			}
			values[i] = c.preciseTime(e)
		}
		t, wall = finerTime(t, values[i].Type), wall && values[i].isWall()
	}
	for i, e := range values {
		if !e.untyped && !wall {
			e = c.toInstant(e, c.sessionZone())
		}
		values[i] = c.convert(e, t)
	}
	return values
}

// differsFrom reports whether e is a time that is held otherwise than model, a number or a text with a format.
func (c *call) differsFrom(e, model *Expr) bool {
	if e.isTime() {
		return !sameFormat(e, model)
	}
	return isPlainConstant(e) && !isText(model.Type) && c.needsPlacing(e, model)
}

// sharedFormat returns the time format of values that commonTimes has seen to.
func sharedFormat(values []*Expr) (f *timeFormat) {
	for _, e := range values {
		f = cmp.Or(f, e.timeFormat)
	}
	return f
}

func (c *call) chooseTimes(ordinary func(*call) *Expr) *Expr {
	var positions []int
	var results []*Expr
	for i, e := range c.args {
		if c.name != sql.Case || i%2 == 1 || i == len(c.args)-1 {
			positions, results = append(positions, i), append(results, e)
		}
	}
	results = c.commonTimes(results)
	for k, i := range positions {
		c.args[i] = results[k]
	}
	return ordinary(c).withFormat(sharedFormat(results))
}

// CommonTimes gives the columns of the branches of a UNION one type and format, if they are times that differ in either.
// It returns them with that format.
func CommonTimes(columns []*Expr, scope Scope) (_ []*Expr, timeFormat string, err error) {
	c := &call{name: "UNION", scope: scope}
	columns = c.commonTimes(columns)
	if f := sharedFormat(columns); f != nil {
		timeFormat = f.spec
	}
	return columns, timeFormat, c.err
}

// InUnitOf gives the result of an aggregate, such as a mean or a maximum, the meaning that its argument has as a time.
func InUnitOf(result, argument *Expr, scope Scope) *Expr {
	c := &call{name: "aggregate", scope: scope}
	switch t := argument.Type; {
	case result.Type == t || argument.tick() > 0 && argument.hasColumnFormat():
		return result.withFormat(argument.timeFormat)
	case result.Type != format.Double || !c.isTemporal(argument) || argument.hasColumnFormat():
		return result
	case t == format.Interval:
		return c.roundedMicros(t, result)
	}
	micros := c.roundedMicros(format.TimestampMicros, c.apply(sql.Times, result, Constant(doubleValue(float64(microsIn(argument.Type))))))
	if argument.isWall() {
		return micros.withFormat(wallFormat)
	}
	return micros
}
