package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

// Whole numbers and decimals share their arithmetic: a whole number is a scaled integer with a scale of 0.

// Width says which results are computed as BIG_DECIMAL, rather than in 64 bits.
type Width uint8

// A query starts narrow, and is run again at the next width if it meets ErrOverflow.
const (
	Narrow Width = iota
	WideSums
	WideDecimals
)

// ErrOverflow is wrapped by the error for a result that a greater Width would hold.
var ErrOverflow = errors.New("does not fit 64 bits")

// isScaled reports whether values of t are exact numbers that are held as scaled integers.
func isScaled(t format.Type) bool { return isWhole(t) || t == format.Boolean || t.IsDecimal() }

// digitsOf returns the most digits of the integers that hold e. A DECIMAL of the greatest precision may use all 64 bits.
func digitsOf(e *Expr) int {
	switch {
	case isPlainConstant(e):
		return len(format.AppendScaled(make([]byte, 0, 24), e.value.Int, 0))
	case e.Type == format.Int || e.Type == format.Boolean:
		return 10
	case e.Type.IsDecimal() && e.Type.Precision() < format.MaxPrecision:
		return e.Type.Precision()
	}
	return format.MaxPrecision + 1
}

// scaledType returns the type of a result of operands a and b.
func scaledType(a, b *Expr, digits, scale int) format.Type {
	if !a.Type.IsDecimal() && !b.Type.IsDecimal() {
		return format.Long
	}
	return format.Decimal(max(min(digits, format.MaxPrecision), scale), scale)
}

// operateOnScaled adds, subtracts or multiplies. The scale of the result has to be at most format.MaxPrecision.
func (c *call) operateOnScaled(op simd.Op, a, b *Expr) *Expr {
	if op == simd.Mul {
		digits := digitsOf(a) + digitsOf(b)
		return checked(scaledType(a, b, digits, a.Type.Scale()+b.Type.Scale()), op, a, b, digits)
	}
	a, b = c.align(a, b)
	digits := max(digitsOf(a), digitsOf(b)) + 1
	return checked(scaledType(a, b, digits, a.Type.Scale()), op, a, b, digits)
}

// align gives two scaled integers the greater of their scales.
func (c *call) align(a, b *Expr) (*Expr, *Expr) {
	scale := max(a.Type.Scale(), b.Type.Scale())
	return c.raiseScale(a, scale), c.raiseScale(b, scale)
}

func (c *call) raiseScale(e *Expr, scale int) *Expr {
	extra := scale - e.Type.Scale()
	if extra == 0 {
		return e
	}
	digits := digitsOf(e) + extra
	t := format.Decimal(max(min(digits, format.MaxPrecision), scale), scale)
	return c.part(checked(t, simd.Mul, e, Constant(longValue(format.Pow10(extra))), digits))
}

// checked returns a call that computes on the integers that hold a and b, and has results of at most so many digits.
func checked(t format.Type, op simd.Op, a, b *Expr, digits int) *Expr {
	e := newCall(t, func(f *frame) error {
		out, x, y := result[int64](f), f.args[0].Ints, f.args[1].Ints
		operateWrapping(out, x, op, y)
		if digits <= format.MaxPrecision || cannotWrap(x[:len(out)], op, y[:len(out)]) {
			return nil
		}
		for i := range out {
			if fitsLong(op, x[i], y[i]) || f.skips(i) {
				continue
			}
			if t.IsDecimal() {
				return fmt.Errorf("a result of %s %w", t, ErrOverflow)
			}
			return errLongRange(x[i], y[i])
		}
		return nil
	}, a, b)
	e.fallible = e.fallible || digits > format.MaxPrecision
	return e
}

func errLongRange(a, b int64) error {
	return fmt.Errorf("the result of %d and %d is out of range for LONG: cast one to DOUBLE or BIG_DECIMAL", a, b)
}

func operateWrapping(out, x []int64, op simd.Op, y []int64) {
	x, y = x[:len(out)], y[:len(out)]
	switch op {
	case simd.Add:
		for i := range out {
			out[i] = x[i] + y[i]
		}
	case simd.Sub:
		for i := range out {
			out[i] = x[i] - y[i]
		}
	default:
		for i := range out {
			out[i] = x[i] * y[i]
		}
	}
}

// cannotWrap reports whether the operands' sizes show that every result fits.
func cannotWrap(x []int64, op simd.Op, y []int64) bool {
	if op == simd.Mul {
		return bitsOf(x)+bitsOf(y) < 63
	}
	return max(bitsOf(x), bitsOf(y)) < 62
}

// bitsOf returns an n for which all the values lie from -2ⁿ to 2ⁿ.
func bitsOf(values []int64) int {
	lo, hi := simd.MinMaxInts(values, nil)
	return bits.Len64(uint64(max(lo^lo>>63, hi^hi>>63)))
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

func (c *call) remainderOfScaled(a, b *Expr) *Expr {
	a, b = c.align(a, b)
	t := scaledType(a, b, digitsOf(b), a.Type.Scale())
	if divisor := b.value.Int; isPlainConstant(b) && divisor != 0 {
		return mapLongs(t, a, func(n int64) int64 { return n % divisor })
	}
	return tryPerRow(t, func(r *row) int64 {
		if r.int(1) == 0 {
			r.check(errDivisionByZero)
			return 0
		}
		return r.int(0) % r.int(1)
	}, a, b)
}

// compareScaled orders two scaled integers exactly.
func compareScaled(a int64, scaleA int, b int64, scaleB int) int {
	if scaleA > scaleB {
		return -compareScaled(b, scaleB, a, scaleA)
	}
	raised, ok := format.Rescale(a, scaleA, scaleB)
	if !ok {
		return cmp.Compare(a, 0)
	}
	return cmp.Compare(raised, b)
}

// exactLiteral returns a number that a query spells with a point, or with too many digits for a LONG, as a decimal.
func exactLiteral(digits string) (format.Value, error) {
	precision, scale, afterPoint := 0, 0, false
	for _, c := range []byte(digits) {
		switch {
		case c == '.':
			afterPoint = true
		case afterPoint:
			precision, scale = precision+1, scale+1
		case c > '0' || c == '0' && precision > 0:
			precision++
		}
	}
	return ParseText(digits, format.Decimal(max(precision, 1), scale))
}
