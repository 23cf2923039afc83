package expr

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/sql"
)

func init() {
	register("Comparison", Function{
		Signature: "equals(a, b)", Returns: "BOOLEAN", bind: comparison(simd.Equal),
		Doc:      "`a = b`. A constant is read as the type of the other side. An array equals a single value if any element does, and another array if each does.",
		Examples: []Example{{"5 = '5'", "true"}, {"ARRAY[1, 2] = 2", "true"}, {"[1, 2] = [2, 1]", "false"}},
	}, Function{
		Signature: "notEquals(a, b)", Returns: "BOOLEAN", bind: comparison(simd.Less | simd.Greater),
		Doc:      "`a != b` or `a <> b`. An array matches if no element is equal.",
		Examples: []Example{{"ARRAY[1, 2] != 2", "false"}},
	}, Function{
		Signature: "lessThan(a, b)", Returns: "BOOLEAN", bind: comparison(simd.Less),
		Doc:      "`a < b`. Text is ordered by its UTF-8 bytes.",
		Examples: []Example{{"'Z' < 'a'", "true"}},
	}, Function{
		Signature: "lessThanOrEqual(a, b)", Returns: "BOOLEAN", bind: comparison(simd.Less | simd.Equal),
		Doc:      "`a <= b`.",
		Examples: []Example{{"5 <= 4.9", "false"}},
	}, Function{
		Signature: "greaterThan(a, b)", Returns: "BOOLEAN", bind: comparison(simd.Greater),
		Doc:      "`a > b`. Whole numbers are never rounded. NaN is above every number.",
		Examples: []Example{{"9007199254740993 > 9007199254740992.0", "true"}},
	}, Function{
		Signature: "greaterThanOrEqual(a, b)", Returns: "BOOLEAN", bind: comparison(simd.Greater | simd.Equal),
		Doc:      "`a >= b`.",
		Examples: []Example{{"TIMESTAMP '2024-01-01' >= '2023-12-31 23:00:00'", "true"}},
	}, Function{
		Signature: "between(x, low, high)", Returns: "BOOLEAN", bind: bindBetween,
		Doc:      "`x [NOT] BETWEEN low AND high`, ends included. One element of an array must meet both.",
		Examples: []Example{{"ARRAY[-5, 15] BETWEEN 0 AND 10", "false"}},
	}, Function{
		Signature: "in(x, member, ...)", Returns: "BOOLEAN", bind: bindIn,
		Doc:      "`x [NOT] IN (member, ...)`.",
		Examples: []Example{{"2 IN (1, 2)", "true"}, {"3 NOT IN (1, NULL)", "null"}},
	})
}

// comparison binds an operator that holds for the given outcomes.
func comparison(holds simd.Comparison) func(*call) *Expr {
	return func(c *call) *Expr {
		a, b, holds := c.args[0], c.args[1], holds
		if a.isNull() || b.isNull() {
			return Constant(null(format.Boolean))
		}
		if a.Multi && b.Multi && c.scope.Dialect.ExactLists {
			return c.compareLists(holds)
		}
		if readiness(a) > readiness(b) {
			a, b, holds = b, a, mirror(holds)
		}
		inclusive := holds&simd.Equal != 0
		switch _, fixed := b.Constant(); {
		case !fixed:
			return c.compareRows(a, b, holds)
		case holds == mirror(holds):
			t := c.setTest(a, []*Expr{b})
			t.Negated = !inclusive
			return tested(t)
		case holds&simd.Less != 0:
			return tested(c.rangeTest(a, nil, b, inclusive))
		}
		return tested(c.rangeTest(a, b, nil, inclusive))
	}
}

// readiness ranks the sides of a comparison. The higher one is read as the type of the other.
func readiness(e *Expr) int {
	switch _, fixed := e.Constant(); {
	case !fixed:
		return 0
	case isText(e.Type):
		return 4
	case e.Type == format.BigDecimal || e.Type.IsDecimal() || isWhole(e.Type): // these place any number exactly
		return 1
	case e.Type == format.Double:
		return 2
	}
	return 3
}

// mirror returns the outcomes for which a comparison holds with its sides swapped.
func mirror(holds simd.Comparison) simd.Comparison {
	if strictly := holds &^ simd.Equal; strictly == simd.Less || strictly == simd.Greater {
		return holds ^ (simd.Less | simd.Greater)
	}
	return holds
}

// compareRows compares two operands that both vary.
func (c *call) compareRows(a, b *Expr, holds simd.Comparison) *Expr {
	if a.Multi || b.Multi {
		c.failf("a multi-value operand can only be compared with a constant")
	}
	if a.Type.Kind() > b.Type.Kind() {
		a, b, holds = b, a, mirror(holds)
	}
	c.checkComparable(a.Type, b.Type)
	switch {
	case a.Type.IsDecimal() && b.Type.Kind() == format.KindFloat:
		a = c.convert(a, format.Double)
	case a.Type.Kind() == format.KindFloat && b.Type == format.BigDecimal && c.scope.Dialect.ExactNumbers:
		b = c.convert(b, format.Double)
	case b.Type.Kind() == format.KindText && a.Type != b.Type:
		t := comparedAs(a.Type, b.Type)
		a, b = c.convert(a, t), c.convert(b, t)
	}
	answers := [3]int64{bit(holds&simd.Less != 0), bit(holds&simd.Equal != 0), bit(holds&simd.Greater != 0)}
	return newCall(format.Boolean, func(f *frame) error {
		compareVectors(result[int64](f), f.args[0], f.args[1], answers)
		return nil
	}, a, b)
}

// compareVectors sets out[i] to the first answer where a is less than b, the second where they are equal, and else the third.
func compareVectors(out []int64, a, b *vector.Vector, answers [3]int64) {
	switch scaleA, scaleB := a.Type.Scale(), b.Type.Scale(); {
	case scaleA > scaleB:
		compareVectors(out, b, a, [3]int64{answers[2], answers[1], answers[0]})
	case scaleA < scaleB && bitsOf(a.Ints)+bits.Len64(uint64(format.Pow10(scaleB-scaleA))) > 63:
		for i, x := range a.Ints {
			out[i] = answers[1+compareScaled(x, scaleA, b.Ints[i], scaleB)]
		}
	case b.Type.Kind() == format.KindInt:
		factor, others := format.Pow10(scaleB-scaleA), b.Ints[:len(out)]
		for i, x := range a.Ints[:len(out)] {
			out[i] = answers[1+bit(x*factor > others[i])-bit(x*factor < others[i])]
		}
	case a.Type.Kind() == format.KindInt:
		for i, x := range a.Ints {
			rounded, y := float64(x), b.Floats[i]
			outcome := bit(rounded > y) - bit(rounded < y)
			if outcome == 0 {
				outcome = int64(compareIntFloat(x, y))
			}
			out[i] = answers[1+outcome]
		}
	case a.Type.Kind() == format.KindFloat:
		others := b.Floats[:len(out)]
		for i, x := range a.Floats[:len(out)] {
			y := others[i]
			out[i] = answers[1+bit(x > y)-bit(x < y)+bit(math.IsNaN(x))-bit(math.IsNaN(y))]
		}
	default:
		for i, x := range a.Texts {
			out[i] = answers[1+strings.Compare(x, b.Texts[i])]
		}
	}
}

// checkComparable refuses to let text meet a number, since each way to order them is a surprise to somebody.
func (c *call) checkComparable(a, b format.Type) {
	if c.scope.Dialect.StrictTypes && (isText(a) && b.Numeric() || a.Numeric() && isText(b)) {
		c.failf("text cannot be mixed with a number (%s and %s): put a constant in quotes, or write CAST(text AS DOUBLE); %s",
			a, b, dialect.Switch)
	}
}

// comparedAs returns the type in which two differing types meet, where the second is held as text.
func comparedAs(a, b format.Type) format.Type {
	if isText(a) {
		a, b = b, a
	}
	switch {
	case b == format.Bytes:
		return b
	case b == format.BigDecimal, a == format.Int, a == format.Long, a.IsDecimal():
		return format.BigDecimal
	case isText(b):
		return a
	}
	return b
}

// compareIntFloat orders n and f exactly.
func compareIntFloat(n int64, f float64) int {
	switch rounded := float64(n); {
	case rounded > f:
		return 1
	case rounded != f || f >= math.MaxInt64:
		return -1
	}
	return cmp.Compare(n, int64(f))
}

func isPlainConstant(e *Expr) bool { return e.form == constant && !e.Multi && !e.value.Null }

func bindBetween(c *call) *Expr {
	x, low, high := c.args[0], c.single(1), c.single(2)
	if isPlainConstant(low) && isPlainConstant(high) && (x.form != constant || x.Multi) {
		return tested(c.rangeTest(x, low, high, true))
	}
	if x.Multi {
		c.failf("a multi-value operand can only be compared with constants")
	}
	return c.apply(sql.And, c.apply(sql.GreaterEqual, x, low), c.apply(sql.LessEqual, x, high))
}

func bindIn(c *call) *Expr {
	x, members := c.args[0], c.args[1:]
	if x.isNull() {
		return Constant(null(format.Boolean))
	}
	var fixed, alternatives []*Expr
	for _, member := range members {
		switch {
		case isPlainConstant(member) && (!isPlainConstant(x) || !isText(x.Type) || isText(member.Type)):
			fixed = append(fixed, member)
		case !member.isNull():
			alternatives = append(alternatives, c.apply(sql.Equal, x, member))
		}
	}
	if slices.ContainsFunc(members, (*Expr).isNull) && (c.keepsNulls() || x.form == constant) {
		alternatives = append(alternatives, Constant(null(format.Boolean)))
	}
	listed := tested(c.setTest(x, fixed))
	if len(alternatives) == 0 {
		return listed
	}
	return c.apply(sql.Or, append(alternatives, c.part(listed))...)
}
