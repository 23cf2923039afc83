package expr

import (
	"bytes"
	"math"
	"strconv"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func init() {
	unary := func(name string, fn func(float64) float64, doc, argument, want string, aliases ...string) Function {
		return Function{
			Signature: name + "(x)", Aliases: aliases, Returns: "DOUBLE", Doc: doc, bind: ofDouble(fn),
			Examples: []Example{{name + "(" + argument + ")", want}},
		}
	}
	register("Mathematics",
		unary("abs", math.Abs, "The magnitude.", "-2", "2.0"),
		unary("ceil", math.Ceil, "Rounds up.", "1.2", "2.0", "ceiling"),
		unary("floor", math.Floor, "Rounds down.", "-1.2", "-2.0"),
		unary("sign", sign, "-1, 0 or 1.", "-8", "-1.0"),
		unary("sqrt", math.Sqrt, "The square root.", "-1", "NaN"),
		unary("exp", math.Exp, "e to the power x.", "0", "1.0"),
		unary("ln", math.Log, "The natural logarithm.", "0", "-Infinity", "log"),
		unary("log2", math.Log2, "The logarithm to base 2.", "8", "3.0"),
		unary("log10", log10, "The logarithm to base 10.", "1000", "3.0"),
		unary("sin", math.Sin, "The sine, of radians.", "0", "0.0"),
		unary("cos", math.Cos, "The cosine.", "0", "1.0"),
		unary("tan", math.Tan, "The tangent.", "0", "0.0"),
		unary("asin", math.Asin, "The arcsine.", "1", "1.5707963267948966"),
		unary("acos", math.Acos, "The arccosine.", "1", "0.0"),
		unary("atan", math.Atan, "The arctangent.", "0", "0.0"),
		unary("degrees", func(x float64) float64 { return x * (180 / math.Pi) }, "Radians as degrees.", "acos(-1)", "180.0"),
		unary("radians", func(x float64) float64 { return x * (math.Pi / 180) }, "Degrees as radians.", "180", "3.141592653589793"),
		Function{
			Signature: "atan2(y, x)", Returns: "DOUBLE", bind: ofTwoDoubles(math.Atan2),
			Doc:      "The angle of a point.",
			Examples: []Example{{"atan2(0, 1)", "0.0"}},
		}, Function{
			Signature: "power(x, exponent)", Aliases: []string{"pow"}, Returns: "DOUBLE", bind: ofTwoDoubles(math.Pow),
			Doc:      "x to a power.",
			Examples: []Example{{"power(2, 10)", "1024.0"}},
		}, Function{
			Signature: "roundDecimal(x[, places])", Returns: "DOUBLE", bind: bindRoundDecimal,
			Doc:      "Rounds x as it is printed. Halves go away from zero, or upward if places is left out.",
			Examples: []Example{{"roundDecimal(1.005, 2)", "1.01"}, {"roundDecimal(-2.5)", "-2.0"}, {"roundDecimal(951, -2)", "1000.0"}},
		}, Function{
			Signature: "truncate(x[, places])", Returns: "DOUBLE", bind: toPlaces(false),
			Doc:      "Cuts x, as it is printed, toward zero.",
			Examples: []Example{{"truncate(-0.299, 2)", "-0.29"}},
		}, Function{
			Signature: "round(x[, size])", Returns: "LONG", bind: bindRound,
			Doc: "x cut to a multiple of size: a bucket, not decimal places (see roundDecimal). " +
				"Without size, the nearest whole number.",
			Examples: []Example{{"round(1999, 1000)", "1000"}, {"round(2.5)", "3"}},
		})
}

func ofDouble(fn func(float64) float64) func(*call) *Expr {
	return func(c *call) *Expr {
		return newCall(format.Double, func(f *frame) error {
			out := result[float64](f)
			for i, x := range f.args[0].Floats[:len(out)] {
				out[i] = fn(x)
			}
			return nil
		}, c.double(0))
	}
}

func ofTwoDoubles(fn func(a, b float64) float64) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.Double, func(r *row) float64 { return fn(r.float(0), r.float(1)) }, c.double(0), c.double(1))
	}
}

// mapLongs returns a call that applies fn to each whole number of x.
func mapLongs(t format.Type, x *Expr, fn func(int64) int64) *Expr {
	return newCall(t, func(f *frame) error {
		out := result[int64](f)
		for i, n := range f.args[0].Ints[:len(out)] {
			out[i] = fn(n)
		}
		return nil
	}, x)
}

func sign(x float64) float64 {
	if x == 0 || math.IsNaN(x) {
		return x
	}
	return math.Copysign(1, x)
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func halfUp(x float64) float64 {
	below := math.Floor(x)
	return below + float64(bit(x-below >= 0.5))
}

func bindRoundDecimal(c *call) *Expr {
	if !c.has(1) {
		return ofDouble(halfUp)(c)
	}
	return toPlaces(true)(c)
}

func toPlaces(nearest bool) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.Double, func(r *row) float64 { return cutDigits(r.float(0), r.int(1), nearest) },
			c.double(0), c.optional(1, longValue(0)))
	}
}

// cutDigits works on the shortest digits that spell x, since 1.005 is held as a little less than it says.
func cutDigits(x float64, places int64, nearest bool) float64 {
	if x == 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return x
	}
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

func bindRound(c *call) *Expr {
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
