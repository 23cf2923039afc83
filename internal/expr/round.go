package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/simd"
)

func init() {
	register("Rounding", Function{
		Signature: "round(x[, places])", Returns: "as x", bind: bindRound,
		Doc:      "Rounds x as it is printed, with halves away from zero.",
		Examples: []Example{{"round(71.2567, 2)", "71.26"}, {"round(-2.5)", "-3"}, {"round(1250, -2)", "1300"}},
	}, Function{
		Signature: "round(x[, size])", PinotOnly: true, Returns: "LONG", bind: bindBucket,
		Doc:      "x cut to a multiple of size. Without size, the nearest whole number.",
		Examples: []Example{{"round(1999, 1000)", "1000"}, {"round(2.5)", "3"}},
	}, Function{
		Signature: "truncate(x[, places])", Aliases: []string{"trunc"}, Returns: "as x", bind: towardZero.bind,
		Doc:      "Cuts x, as it is printed, toward zero.",
		Examples: []Example{{"truncate(-0.299, 2)", "-0.29"}},
	}, Function{
		Signature: "ceil(x)", Aliases: []string{"ceiling"}, Returns: "as x", bind: upward.bind,
		Doc:      "Rounds up.",
		Examples: []Example{{"ceil(1.2)", "2"}},
	}, Function{
		Signature: "floor(x)", Returns: "as x", bind: downward.bind,
		Doc:      "Rounds down.",
		Examples: []Example{{"floor(-1.2)", "-2"}},
	}, Function{
		Signature: "roundDecimal(x[, places])", Returns: "DOUBLE", bind: bindRoundDecimal,
		Doc:      "Rounds x as it is printed. Halves go away from zero, or upward if places is left out.",
		Examples: []Example{{"roundDecimal(1.005, 2)", "1.01"}, {"roundDecimal(-2.5)", "-2.0"}, {"roundDecimal(951, -2)", "1000.0"}},
	})
}

// rounding is a way to drop digits, for each way of holding a number.
type rounding struct {
	// step returns what to add to a quotient that was cut toward zero, given the remainder and the divisor.
	step  func(rest, unit int64) int64
	float func(x float64, places int64) float64
	big   func(x decimal.Decimal, places int32) decimal.Decimal
}

var (
	toNearest = rounding{
		func(rest, unit int64) int64 { return bit(2*rest >= unit) - bit(-2*rest >= unit) },
		func(x float64, places int64) float64 { return cutDigits(x, places, true) }, decimal.Decimal.Round,
	}
	towardZero = rounding{
		func(int64, int64) int64 { return 0 },
		func(x float64, places int64) float64 { return cutDigits(x, places, false) }, decimal.Decimal.RoundDown,
	}
	upward = rounding{
		func(rest, _ int64) int64 { return bit(rest > 0) },
		func(x float64, _ int64) float64 { return math.Ceil(x) }, decimal.Decimal.RoundCeil,
	}
	downward = rounding{
		func(rest, _ int64) int64 { return -bit(rest < 0) },
		func(x float64, _ int64) float64 { return math.Floor(x) }, decimal.Decimal.RoundFloor,
	}
)

// bind binds a call of a number and, perhaps, the places to keep.
func (how rounding) bind(c *call) *Expr {
	x, places := c.single(0), c.optional(1, longValue(0))
	switch exact := c.scope.Dialect.ExactNumbers; {
	case exact && isScaled(x.Type):
		return how.ofScaled(x, places)
	case exact && x.Type == format.BigDecimal:
		return how.ofBig(x, places)
	}
	return how.ofDouble(c, places)
}

func (how rounding) ofDouble(c *call, places *Expr) *Expr {
	if isPlainConstant(places) {
		round, kept := how.float, places.value.Int
		return newCall(format.Double, func(f *frame) error {
			out := result[float64](f)
			for i, x := range f.args[0].Floats[:len(out)] {
				out[i] = round(x, kept)
			}
			return nil
		}, c.double(0))
	}
	return perRow(format.Double, func(r *row) float64 { return how.float(r.float(0), r.int(1)) }, c.double(0), places)
}

func (how rounding) ofBig(x, places *Expr) *Expr {
	return tryPerRow(format.BigDecimal, func(r *row) string {
		return r.keepBig(how.big(r.big(0), int32(max(-maxDecimalDigits, min(r.int(1), maxDecimalDigits)))))
	}, x, places).weighing(maxDecimalDigits)
}

// ofScaled gives its result the scale that a constant number of places asks for.
func (how rounding) ofScaled(x, places *Expr) *Expr {
	from := int64(x.Type.Scale())
	to := from
	if isPlainConstant(places) {
		to = max(0, min(places.value.Int, from))
	}
	t := scaledType(x, x, digitsOf(x)+1, int(to))
	if isPlainConstant(places) && places.value.Int >= 0 {
		unit, step := format.Pow10(int(from-to)), how.step
		return mapLongs(t, x, func(n int64) int64 { return n/unit + step(n%unit, unit) })
	}
	return tryPerRow(t, func(r *row) int64 {
		dropped := from - max(-format.MaxPrecision-1, min(r.int(1), from))
		if dropped > format.MaxPrecision {
			return 0
		}
		n, unit := r.int(0), format.Pow10(int(dropped))
		rounded, ok := operateOnLongs(simd.Mul, n/unit+how.step(n%unit, unit), format.Pow10(int(dropped-from+to)))
		if !ok {
			r.check(fmt.Errorf("the result is out of range for %s", t))
		}
		return rounded
	}, x, places)
}

// The most places that are not more likely the size of one of Pinot's buckets.
const (
	maxPlacesOfWhole = 9
	maxPlaces        = 20
)

func bindRound(c *call) *Expr {
	if c.has(1) && isPlainConstant(c.args[1]) {
		places := c.fixed(1, format.Long).Int
		if places > maxPlaces || places > maxPlacesOfWhole && isWhole(c.args[0].Type) {
			c.failf("%d is no sensible number of decimal places: for a bucket of that size write x - x %% %[1]d, or %s", places, dialect.Switch)
		}
	}
	return toNearest.bind(c)
}

func bindRoundDecimal(c *call) *Expr {
	if !c.has(1) {
		return ofDouble(halfUp)(c)
	}
	return toNearest.ofDouble(c, c.long(1))
}

func halfUp(x float64) float64 {
	below := math.Floor(x)
	return below + float64(bit(x-below >= 0.5))
}

// leadingDigits returns the digits of x up to a decimal place, as a whole number. It is not sure of them where x lies so
// near a boundary that it may be printed on the other side.
func leadingDigits(x float64, places int64, nearest bool) (digits float64, sure bool) {
	if uint64(places) > format.MaxPrecision {
		return 0, false
	}
	scaled := float64(math.Abs(x) * float64(format.Pow10(int(places)))) // the conversion forbids a fused operation
	digits = math.Floor(scaled)
	rest := scaled - digits
	margin := min(rest, 1-rest)
	if nearest {
		digits, margin = digits+float64(bit(rest >= 0.5)), math.Abs(rest-0.5)
	}
	return math.Copysign(digits, x), scaled < 1<<48 && (places == 0 || margin > scaled/(1<<49))
}

// cutDigits works on the shortest digits that spell x, since 1.005 is held as a little less than it says.
func cutDigits(x float64, places int64, nearest bool) float64 {
	if x == 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return x
	}
	if digits, sure := leadingDigits(x, places, nearest); sure {
		return digits/float64(format.Pow10(int(places))) + 0 // which takes the sign from a zero
	}
	return cutPrinted(x, places, nearest)
}

func cutPrinted(x float64, places int64, nearest bool) float64 {
	var scratch [48]byte
	mantissa, power, _ := bytes.Cut(strconv.AppendFloat(scratch[:0], math.Abs(x), 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.ParseInt(vector.UnsafeText(power), 10, 64)
	digits := append(mantissa[:1], mantissa[min(2, len(mantissa)):]...)
	places = max(-400, min(places, 400))
	keep := int(exponent + 1 + places)
	if keep >= len(digits) {
		return x
	}
	var kept int64
	for _, digit := range digits[:max(keep, 0)] {
		kept = kept*10 + int64(digit-'0')
	}
	kept += bit(nearest && keep >= 0 && digits[keep] >= '5')
	if kept == 0 {
		return 0
	}
	text := strconv.AppendInt(append(strconv.AppendInt(scratch[:0], kept, 10), 'e'), -places, 10)
	rounded, _ := strconv.ParseFloat(vector.UnsafeText(text), 64) // infinity, if rounding overflows
	return math.Copysign(rounded, x)
}

func bindBucket(c *call) *Expr {
	switch {
	case !c.has(1) && isWhole(c.args[0].Type):
		return c.convert(c.single(0), format.Long)
	case !c.has(1):
		return c.convert(c.part(ofDouble(halfUp)(c)), format.Long)
	}
	x, size := c.long(0), c.long(1)
	if n := size.value.Int; isPlainConstant(size) && n > 0 {
		return mapLongs(format.Long, x, func(x int64) int64 { return x - x%n }).rising()
	}
	return tryPerRow(format.Long, func(r *row) int64 {
		if r.int(1) == 0 {
			r.failf("the size of a bucket cannot be 0: for decimal places use roundDecimal")
			return 0
		}
		return r.int(0) - r.int(0)%r.int(1)
	}, x, size)
}
