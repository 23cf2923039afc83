package expr

import (
	"cmp"
	"errors"
	"math"
	"math/bits"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

func init() {
	register("Arithmetic", Function{
		Signature: "plus(a, b, ...)", Aliases: []string{"add"}, Returns: "DOUBLE", bind: arithmetic(simd.Add),
		Doc: "`a + b`. As with `-` and `*`, whole constants and whole aggregates give a LONG, " +
			"and a BIG_DECIMAL operand gives an exact BIG_DECIMAL.",
		Examples: []Example{{"1 + 2", "3"}, {"CAST('0.1' AS DECIMAL) + 0.2", "0.3"}},
	}, Function{
		Signature: "minus(a, b)", Aliases: []string{"sub"}, Returns: "DOUBLE", bind: arithmetic(simd.Sub),
		Doc:      "`a - b`.",
		Examples: []Example{{"1 - 2.5", "-1.5"}},
	}, Function{
		Signature: "times(a, b, ...)", Aliases: []string{"mult"}, Returns: "DOUBLE", bind: arithmetic(simd.Mul),
		Doc:      "`a * b`.",
		Examples: []Example{{"mult(2, 3, 0.5)", "3.0"}},
	}, Function{
		Signature: "divide(a, b)", Aliases: []string{"div"}, Returns: "DOUBLE", bind: arithmetic(simd.Div),
		Doc:      "`a / b`. With a BIG_DECIMAL operand, a BIG_DECIMAL with 20 more places than a, and an error if b is 0.",
		Examples: []Example{{"7 / 2", "3.5"}, {"1 / 0", "Infinity"}, {"CAST(2 AS DECIMAL) / 3", "0.66666666666666666667"}},
	}, Function{
		Signature: "mod(a, b)", Returns: "DOUBLE", bind: ofTwoDoubles(remainder),
		Doc:      "`a % b`, with the sign of a.",
		Examples: []Example{{"-7 % 3", "-1.0"}},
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

func (c *call) operate(op simd.Op, a, b *Expr) *Expr {
	staysWhole := op != simd.Div && isWhole(a.Type) && isWhole(b.Type)
	switch {
	case a.Type == format.BigDecimal || b.Type == format.BigDecimal:
		return tryPerRow(format.BigDecimal, func(r *row) string {
			result, err := operateOnDecimals(op, r.args[0].Value(r.at), r.args[1].Value(r.at))
			r.check(err)
			return result
		}, c.convert(a, format.BigDecimal), c.convert(b, format.BigDecimal)).weighing(maxDecimalDigits)
	case staysWhole && (c.scope.PostAggregate || allConstant([]*Expr{a, b}) && fitsLong(op, a.value.Int, b.value.Int)):
		return tryPerRow(format.Long, func(r *row) int64 {
			result, ok := operateOnLongs(op, r.int(0), r.int(1))
			if !ok {
				r.failf("the result of %d and %d is out of range for LONG: cast one to DOUBLE", r.int(0), r.int(1))
			}
			return result
		}, a, b)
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

func fitsLong(op simd.Op, a, b int64) bool {
	_, ok := operateOnLongs(op, a, b)
	return ok
}

func operateOnLongs(op simd.Op, a, b int64) (result int64, ok bool) {
	switch op {
	case simd.Add:
		return a + b, (a+b > a) == (b > 0)
	case simd.Sub:
		return a - b, (a-b < a) == (b > 0)
	}
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - a>>63&b - b>>63&a
	return int64(low), signedHigh == int64(low)>>63
}

const (
	quotientPlaces   = 20
	maxDecimalDigits = 1000
)

var (
	errDivisionByZero = errors.New("division by zero")
	errLongDecimal    = errors.New("a BIG_DECIMAL operand exceeds the limit of 1000 digits")
)

func operateOnDecimals(op simd.Op, x, y format.Value) (string, error) {
	a, errA := Decimal(x)
	b, errB := Decimal(y)
	switch {
	case errA != nil || errB != nil:
		return "", cmp.Or(errA, errB)
	case op == simd.Add:
		a = a.Add(b)
	case op == simd.Sub:
		a = a.Sub(b)
	case op == simd.Mul:
		a = a.Mul(b)
	case b.IsZero():
		return "", errDivisionByZero
	default:
		a = a.DivRound(b, quotientPlaces-a.Exponent())
	}
	return format.EncodeDecimal(a.String())
}

// Decimal returns the number that v holds, even if it is marked null, unless it is too long to compute with.
func Decimal(v format.Value) (decimal.Decimal, error) {
	if v.Type.Kind() == format.KindInt {
		return decimal.NewFromInt(v.Int), nil
	}
	v.Null = false
	v, err := Convert(v, format.BigDecimal)
	if err != nil {
		return decimal.Zero, err
	}
	text := decimalText(v.Text)
	if len(text) > maxDecimalDigits {
		return decimal.Zero, errLongDecimal
	}
	return decimal.NewFromString(text)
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
