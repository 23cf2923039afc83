package expr

import (
	"errors"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

func init() {
	register("Arithmetic", Function{
		Signature: "plus(a, b, ...)", Aliases: []string{"add"}, Returns: "as the operands", bind: arithmetic(simd.Add),
		Doc:      "`a + b`. As with `-`, `*` and `%`, whole numbers give a LONG and decimals a decimal, exactly. A float gives a DOUBLE.",
		Examples: []Example{{"1 + 2", "3"}, {"0.1 + 0.2", "0.3"}},
	}, Function{
		Signature: "minus(a, b)", Aliases: []string{"sub"}, Returns: "as the operands", bind: arithmetic(simd.Sub),
		Doc:      "`a - b`.",
		Examples: []Example{{"1 - 2.5", "-1.5"}},
	}, Function{
		Signature: "times(a, b, ...)", Aliases: []string{"mult"}, Returns: "as the operands", bind: arithmetic(simd.Mul),
		Doc:      "`a * b`.",
		Examples: []Example{{"mult(2, 3, 0.5)", "3.0"}},
	}, Function{
		Signature: "divide(a, b)", Aliases: []string{"div"}, Returns: "DOUBLE", bind: arithmetic(simd.Div),
		Doc:      "`a / b`. With a BIG_DECIMAL operand, a BIG_DECIMAL with 20 more places than a, and an error if b is 0.",
		Examples: []Example{{"7 / 2", "3.5"}, {"1 / 0", "Infinity"}, {"CAST(2 AS DECIMAL) / 3", "0.66666666666666666667"}},
	}, Function{
		Signature: "mod(a, b)", Returns: "as the operands", bind: bindMod,
		Doc:      "`a % b`, with the sign of a.",
		Examples: []Example{{"-7 % 3", "-1"}},
	}, Function{
		Signature: "intDiv(a, b)", Returns: "LONG", bind: bindIntDiv,
		Doc:      "`a / b` rounded down. An error if b is 0.",
		Examples: []Example{{"intDiv(-7, 2)", "-4"}},
	})
}

func arithmetic(op simd.Op) func(*call) *Expr {
	return func(c *call) *Expr {
		args := c.allSingle()
		e := c.operate(op, args[0], args[1])
		for _, arg := range args[2:] {
			e = c.operate(op, c.part(e), arg)
		}
		return e
	}
}

// method is a way to compute with two numbers.
type method uint8

const (
	inDoubles method = iota
	inScaled
	inBig
)

// methodFor chooses how to compute a result of a and b that has a scale.
func (c *call) methodFor(a, b *Expr, scale int) method {
	big := a.Type == format.BigDecimal || b.Type == format.BigDecimal
	decimal := a.Type.IsDecimal() || b.Type.IsDecimal()
	exact := func(e *Expr) bool { return isScaled(e.Type) || e.Type == format.BigDecimal }
	switch {
	case big && !c.scope.Dialect.ExactNumbers:
		return inBig
	case !exact(a) || !exact(b) || !decimal && !c.scope.Dialect.ExactNumbers:
		return inDoubles
	case big || decimal && (scale > format.MaxPrecision || c.scope.Width == WideDecimals):
		return inBig
	}
	return inScaled
}

// typeNulls gives a bare NULL among the operands of arithmetic a type that does not make the result a DOUBLE.
func (c *call) typeNulls(a, b *Expr) (*Expr, *Expr) {
	typed := func(e *Expr) *Expr {
		if e.untyped && c.scope.Dialect.ExactNumbers {
			return Constant(null(format.Int))
		}
		return e
	}
	return typed(a), typed(b)
}

func (c *call) operate(op simd.Op, a, b *Expr) *Expr {
	a, b = c.typeNulls(a, b)
	scale := 0
	if op == simd.Mul {
		scale = a.Type.Scale() + b.Type.Scale()
	}
	whole := isWhole(a.Type) && isWhole(b.Type)
	switch how := c.methodFor(a, b, scale); {
	case op == simd.Div && whole && c.scope.Dialect.OperandTypes:
		return c.wholeQuotient(a, b)
	case how == inBig && (op != simd.Div || c.scope.Width == Narrow): // widening does not change what a quotient is
		return c.operateOnBig(op, a, b)
	case op == simd.Div:
	case how == inScaled,
		// Pinot keeps whole numbers whole only among constants and aggregates.
		whole && (c.scope.PostAggregate || allConstant([]*Expr{a, b}) && fitsLong(op, a.value.Int, b.value.Int)):
		return c.operateOnScaled(op, a, b)
	}
	a, b = c.convert(a, format.Double), c.convert(b, format.Double)
	if isPlainConstant(a) && (op == simd.Add || op == simd.Mul) {
		a, b = b, a
	}
	if isPlainConstant(b) {
		return newCall(format.Double, func(f *frame) error {
			simd.ArithScalar(result[float64](f), f.args[0].Floats, op, b.value.Float)
			return nil
		}, a)
	}
	return newCall(format.Double, func(f *frame) error {
		simd.Arith(result[float64](f), f.args[0].Floats, op, f.args[1].Floats)
		return nil
	}, a, b)
}

var errDivisionByZero = errors.New("division by zero")

func bindMod(c *call) *Expr {
	a, b := c.typeNulls(c.single(0), c.single(1))
	switch how := c.methodFor(a, b, 0); {
	case how == inScaled:
		return c.remainderOfScaled(a, b)
	case how == inBig && c.scope.Dialect.ExactNumbers:
		return c.remainderOfBig(a, b)
	}
	return ofTwoDoubles(remainder)(c)
}

// remainder is math.Mod, which is slow, with a shortcut for whole numbers.
func remainder(a, b float64) float64 {
	const exact = 1 << 53
	if math.Abs(a) < exact && math.Abs(b) < exact {
		if x, y := int64(a), int64(b); float64(x) == a && float64(y) == b && y != 0 {
			return math.Copysign(float64(x%y), a)
		}
	}
	return math.Mod(a, b)
}

func bindIntDiv(c *call) *Expr {
	if isWhole(c.args[0].Type) && isWhole(c.args[1].Type) {
		return tryPerRow(format.Long, func(r *row) int64 {
			a, b := r.int(0), r.int(1)
			if b == 0 {
				r.check(errDivisionByZero)
				return 0
			}
			if a == math.MinInt64 && b == -1 && c.scope.Dialect.ExactNumbers {
				r.check(errLongRange(a, b))
			}
			return a/b - bit(a%b != 0 && (a < 0) != (b < 0))
		}, c.long(0), c.long(1))
	}
	return tryPerRow(format.Long, func(r *row) int64 {
		if r.float(1) == 0 {
			r.check(errDivisionByZero)
		}
		quotient, err := truncateFloat(math.Floor(r.float(0)/r.float(1)), format.Long)
		r.check(err)
		return quotient.Int
	}, c.double(0), c.double(1))
}
