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
