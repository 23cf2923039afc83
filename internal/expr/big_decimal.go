package expr

import (
	"errors"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

const (
	quotientPlaces   = 20
	maxDecimalDigits = 1000
)

var errLongDecimal = errors.New("a BIG_DECIMAL operand exceeds the limit of 1000 digits")

// operateOnBig computes with BIG_DECIMAL values: on scaled integers where they fit, and else with any number of digits.
func (c *call) operateOnBig(op simd.Op, a, b *Expr) *Expr {
	return tryPerRow(format.BigDecimal, func(r *row) string {
		if n, scale, ok := operateOnShort(op, r.text(0), r.text(1)); ok {
			return r.keep(format.AppendBigDecimal(r.buffer(), n, scale))
		}
		x, y := r.big(0), r.big(1)
		switch {
		case op == simd.Add:
			return r.keepBig(x.Add(y))
		case op == simd.Sub:
			return r.keepBig(x.Sub(y))
		case op == simd.Mul:
			return r.keepBig(x.Mul(y))
		case y.IsZero():
			r.check(errDivisionByZero)
			return ""
		}
		return r.keepBig(x.DivRound(y, quotientPlaces-x.Exponent()))
	}, c.convert(a, format.BigDecimal), c.convert(b, format.BigDecimal)).weighing(maxDecimalDigits)
}

// operateOnShort reports false unless both operands and the result fit 64 bits.
func operateOnShort(op simd.Op, x, y string) (n int64, scale int, ok bool) {
	a, scaleA, fitsA := format.ScaledOf(x)
	b, scaleB, fitsB := format.ScaledOf(y)
	if !fitsA || !fitsB || op == simd.Div {
		return 0, 0, false
	}
	scale = scaleA + scaleB
	if op != simd.Mul {
		scale = max(scaleA, scaleB)
		a, fitsA = format.Rescale(a, scaleA, scale)
		b, fitsB = format.Rescale(b, scaleB, scale)
	}
	n, ok = operateOnLongs(op, a, b)
	return n, scale, ok && fitsA && fitsB
}

func (c *call) remainderOfBig(a, b *Expr) *Expr {
	return tryPerRow(format.BigDecimal, func(r *row) string {
		divisor := r.big(1)
		if divisor.IsZero() {
			r.check(errDivisionByZero)
			return ""
		}
		return r.keepBig(r.big(0).Mod(divisor))
	}, c.convert(a, format.BigDecimal), c.convert(b, format.BigDecimal)).weighing(maxDecimalDigits)
}

// big returns an operand as a number of any length.
func (r *row) big(operand int) decimal.Decimal {
	number, err := Decimal(r.args[operand].Value(r.at))
	r.check(err)
	return number
}

func (r *row) keepBig(number decimal.Decimal) string {
	encoded, err := format.EncodeDecimal(number.String())
	r.check(err)
	return encoded
}

// Decimal returns the number that v holds, even if it is marked null, unless it is too long to compute with.
func Decimal(v format.Value) (decimal.Decimal, error) {
	if v.Type.Kind() == format.KindInt {
		return decimal.New(v.Int, -int32(v.Type.Scale())), nil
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
