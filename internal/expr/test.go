package expr

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// Test is a comparison, BETWEEN or IN of an operand with constants, restated in values of the operand's own type.
// A multi-value operand passes if any element does; Negated then turns the row's answer around.
type Test struct {
	Operand *Expr
	Negated bool
	// Range says which fields hold: the bounds, or else Values.
	Range bool
	// Values are sorted and distinct. None means that nothing passes.
	Values []format.Value
	// A bound that is Null is absent. Those of whole numbers are always inclusive.
	Low, High                   format.Value
	LowInclusive, HighInclusive bool
}

// AsTest returns what e tests, if it compares one operand with constants.
func AsTest(e *Expr) (Test, bool) {
	if e.test == nil {
		return Test{}, false
	}
	return *e.test, true
}

// Passes reports whether v is among the values or within the bounds, regardless of Negated.
func (t *Test) Passes(v format.Value) bool {
	if !t.Range {
		_, found := slices.BinarySearchFunc(t.Values, v, format.Value.Compare)
		return found
	}
	return (t.Low.Null || v.Compare(t.Low) > -int(bit(t.LowInclusive))) &&
		(t.High.Null || v.Compare(t.High) < int(bit(t.HighInclusive)))
}

// point is where a constant lies among the values of a type: at value, or else next to it on the side that
// the sign of offset gives, with no value of the type in between.
type point struct {
	value  format.Value
	offset int
}

// locate finds a constant among the values of type t. As in Pinot, it is read from its text.
func (c *call) locate(e *Expr, t format.Type) point {
	if e.place != nil {
		return *e.place
	}
	v := e.value
	if v.Type == t {
		return point{value: v}
	}
	if isText(t) {
		c.checkComparable(t, v.Type)
	}
	if t == format.Boolean && c.scope.Dialect.StrictTypes {
		return c.locateBoolean(e)
	}
	if v.Type.Kind() == format.KindInt && !v.Type.IsDecimal() && t.Numeric() || isWhole(v.Type) && t == format.Timestamp {
		v.Type = format.Long
	}
	text := string(AppendText(nil, v))
	if e.digits != "" && !isText(t) && t != format.Boolean {
		text = e.digits
	}
	if t.IsDecimal() || isWhole(t) && (t != format.Timestamp || looksNumeric(strings.TrimSpace(text)) || v.Type.Numeric()) {
		return c.locateScaled(strings.TrimSpace(text), t)
	}
	value, err := ParseText(text, t)
	if errors.Is(err, errOutOfRange) { // beyond every finite value, but short of infinity
		return point{value, -int(math.Copysign(1, value.Float))}
	}
	c.check(err)
	return point{value: value}
}

func (c *call) locateScaled(text string, t format.Type) point {
	n, rest, err := format.ParseScaled(text, t.Scale())
	low, high := intRange(t)
	side, edge := 1, high
	if strings.HasPrefix(text, "-") {
		side, edge = -1, low
	}
	switch {
	case errors.Is(err, format.ErrTooLarge), n < low, n > high, text == "NaN", strings.TrimPrefix(text, "-") == "Infinity":
		return point{format.Value{Type: t, Int: edge}, side}
	case err != nil:
		c.failf("%.80q %w, as %s requires", text, errNotNumber, t)
	case rest == format.Exact:
		side = 0
	}
	return point{format.Value{Type: t, Int: n}, side}
}

// locateBoolean takes false for 0 and true for 1.
func (c *call) locateBoolean(e *Expr) point {
	if isText(e.Type) {
		value, err := parseBoolean(e.value.Text)
		c.check(err)
		return point{value: value}
	}
	p := c.locate(e, format.Long)
	value := boolValue(p.value.Int > 0)
	return point{value, cmp.Or(cmp.Compare(p.value.Int, value.Int), p.offset)}
}

// setTest returns a test for the constants among members.
func (c *call) setTest(operand *Expr, members []*Expr) *Test {
	t := &Test{Operand: operand, Values: make([]format.Value, 0, len(members))}
	for _, member := range members {
		if p := c.locate(member, operand.Type); p.offset == 0 {
			t.Values = append(t.Values, p.value)
		}
	}
	slices.SortFunc(t.Values, format.Value.Compare)
	t.Values = slices.CompactFunc(t.Values, func(a, b format.Value) bool { return a.Compare(b) == 0 })
	return t
}

// rangeTest returns a test for the values between two constants, either of which may be nil.
func (c *call) rangeTest(operand, low, high *Expr, inclusive bool) *Test {
	t := &Test{Operand: operand, Range: true, Low: null(operand.Type), High: null(operand.Type)}
	possible := true
	if low != nil {
		t.Low, t.LowInclusive, possible = bound(c.locate(low, operand.Type), +1, inclusive)
	}
	if high != nil && possible {
		t.High, t.HighInclusive, possible = bound(c.locate(high, operand.Type), -1, inclusive)
	}
	if !possible || low != nil && high != nil && t.Low.Compare(t.High) > 0 {
		return &Test{Operand: operand}
	}
	return t
}

// bound turns p into a bound of a range that extends from it in the direction of inward.
func bound(p point, inward int, inclusive bool) (v format.Value, included, possible bool) {
	included = p.offset == -inward || p.offset == 0 && inclusive
	v = p.value
	if included || v.Type.Kind() != format.KindInt {
		return v, included, true
	}
	low, high := intRange(v.Type)
	if v.Type == format.Boolean {
		low, high = 0, 1
	}
	possible = inward > 0 && v.Int < high || inward < 0 && v.Int > low
	v.Int += int64(inward)
	return v, true, possible
}

// tested returns the call that evaluates t.
func tested(t *Test) *Expr {
	e := predicate(t.Operand, t.Negated, t.matcher())
	e.test = t
	return e
}
