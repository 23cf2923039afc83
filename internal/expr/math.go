package expr

import (
	"math"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

func init() {
	unary := func(name string, fn func(float64) float64, doc, argument, want string) Function {
		return Function{
			Signature: name + "(x)", Returns: "DOUBLE", Doc: doc, bind: ofDouble(fn),
			Examples: []Example{{name + "(" + argument + ")", want}},
		}
	}
	register("Mathematics",
		unary("sqrt", math.Sqrt, "The square root.", "-1", "NaN"),
		unary("exp", math.Exp, "e to the power x.", "0", "1.0"),
		unary("ln", math.Log, "The natural logarithm.", "0", "-Infinity"),
		unary("log2", math.Log2, "The logarithm to base 2.", "8", "3.0"),
		unary("log10", log10, "The logarithm to base 10.", "1000", "3.0"),
		unary("sin", math.Sin, "The sine, of radians.", "0", "0.0"),
		unary("cos", math.Cos, "The cosine.", "0", "1.0"),
		unary("tan", math.Tan, "The tangent.", "0", "0.0"),
		unary("asin", math.Asin, "The arcsine.", "1", "1.5707963267948966"),
		unary("acos", math.Acos, "The arccosine.", "1", "0.0"),
		unary("atan", math.Atan, "The arctangent.", "0", "0.0"),
		unary("cot", func(x float64) float64 { return 1 / math.Tan(x) }, "The cotangent.", "0", "Infinity"),
		unary("sinh", math.Sinh, "The hyperbolic sine.", "0", "0.0"),
		unary("cosh", math.Cosh, "The hyperbolic cosine.", "0", "1.0"),
		unary("tanh", math.Tanh, "The hyperbolic tangent.", "0", "0.0"),
		unary("cbrt", math.Cbrt, "The cube root.", "-27", "-3.0"),
		unary("degrees", func(x float64) float64 { return x * (180 / math.Pi) }, "Radians as degrees.", "acos(-1)", "180.0"),
		unary("radians", func(x float64) float64 { return x * (math.Pi / 180) }, "Degrees as radians.", "180", "3.141592653589793"),
		Function{
			Signature: "atan2(y, x)", Returns: "DOUBLE", bind: ofTwoDoubles(math.Atan2),
			Doc:      "The angle of a point.",
			Examples: []Example{{"atan2(0, 1)", "0.0"}},
		}, Function{
			Signature: "power(x, exponent)", Aliases: []string{"pow"}, Returns: "DOUBLE", bind: ofTwoDoubles(power),
			Doc:      "x to a power, also written `x ^ exponent`.",
			Examples: []Example{{"power(2, 10)", "1024.0"}},
		}, Function{
			Signature: "isNaN(x)", Returns: "BOOLEAN", bind: definedAs("a::DOUBLE = 'NaN'::DOUBLE"),
			Doc:      "Whether x is NaN.",
			Examples: []Example{{"isNaN(sqrt(-1))", "true"}},
		}, Function{
			Signature: "isInf(x)", Aliases: []string{"isInfinite"}, Returns: "BOOLEAN",
			bind:     definedAs("abs(a::DOUBLE) = 'Infinity'::DOUBLE"),
			Doc:      "Whether x is either infinity.",
			Examples: []Example{{"isInf(ln(0))", "true"}},
		}, Function{
			Signature: "isFinite(x)", Returns: "BOOLEAN", bind: definedAs("abs(a::DOUBLE) < 'Infinity'::DOUBLE"),
			Doc:      "Whether x is neither.",
			Examples: []Example{{"isFinite(sqrt(-1))", "false"}},
		}, Function{
			Signature: "width_bucket(x, low, high, n)", Returns: "LONG",
			bind:     definedAs("CASE WHEN (a - b) / (c - b) < 0 THEN 0 WHEN (a - b) / (c - b) >= 1 THEN d + 1 ELSE floor(d * (a - b) / (c - b))::BIGINT + 1 END"),
			Doc:      "Which of n equal ranges from low to high x is in, from 1. Outside them, 0 or n + 1.",
			Examples: []Example{{"width_bucket(35, 0, 100, 10)", "4"}},
		}, Function{
			Signature: "pi()", Returns: "DOUBLE", bind: func(*call) *Expr { return Constant(doubleValue(math.Pi)) },
			Doc:      "Half a turn, in radians.",
			Examples: []Example{{"degrees(pi())", "180.0"}},
		}, Function{
			Signature: "abs(x)", Returns: "as x", bind: bindAbs,
			Doc:      "The magnitude.",
			Examples: []Example{{"abs(-2)", "2"}},
		}, Function{
			Signature: "sign(x)", Returns: "INT; DOUBLE of a float", bind: bindSign,
			Doc:      "-1, 0 or 1.",
			Examples: []Example{{"sign(-8)", "-1"}},
		}, Function{
			Signature: "log(x[, y])", Returns: "DOUBLE", bind: bindLog,
			Doc:      "The logarithm of x to base 10, or of y to base x.",
			Examples: []Example{{"log(100)", "2.0"}, {"log(2, 8)", "3.0"}},
		}, Function{
			Signature: "log(x)", PinotOnly: true, Returns: "DOUBLE", bind: ofDouble(math.Log),
			Doc:      "The natural logarithm.",
			Examples: []Example{{"log(exp(2))", "2.0"}},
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

func power(x, exponent float64) float64 {
	if exponent == 2 {
		return x * x
	}
	return math.Pow(x, exponent)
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

func bindLog(c *call) *Expr {
	if !c.has(1) {
		return ofDouble(log10)(c)
	}
	return ofTwoDoubles(func(base, x float64) float64 { return math.Log2(x) / math.Log2(base) })(c)
}

// isExact reports whether e is a number that the dialect keeps from becoming a float.
func (c *call) isExact(e *Expr) bool {
	return c.scope.Dialect.ExactNumbers && (isScaled(e.Type) || e.Type == format.BigDecimal)
}

func bindAbs(c *call) *Expr {
	x := c.single(0)
	if !c.isExact(x) {
		return ofDouble(math.Abs)(c)
	}
	return c.apply(sql.Times, x, c.apply("sign", x))
}

func bindSign(c *call) *Expr {
	switch x := c.single(0); {
	case !c.isExact(x):
		return ofDouble(sign)(c)
	case x.Type == format.BigDecimal:
		return perRow(format.Int, func(r *row) int64 { return int64(strings.Compare(r.text(0), zeroDecimal)) }, x)
	default:
		return mapLongs(format.Int, x, func(n int64) int64 { return bit(n > 0) - bit(n < 0) })
	}
}
