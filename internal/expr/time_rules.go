package expr

import (
	"cmp"
	"slices"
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

// AsLengthOf is InUnitOf for a sum or a spread. That of intervals is one, and that of timestamps counts milliseconds.
func AsLengthOf(result, argument *Expr, scope Scope) *Expr {
	switch {
	case argument.Type == format.Interval:
		return InUnitOf(result, argument, scope)
	case argument.Type == format.TimestampMicros && result.Type == format.Double:
		return (&call{name: "aggregate", scope: scope}).apply(sql.Divide, result, Constant(doubleValue(1000)))
	}
	return result
}
