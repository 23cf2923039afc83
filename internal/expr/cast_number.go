package expr

import (
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

type converter = func(format.Value, format.Type) (format.Value, error)

// roundingCast returns the kernel of a cast that rounds to a whole number or a DECIMAL. It deals with the usual values
// itself, and leaves those at the edges, and every error, to convert.
func roundingCast(from, to format.Type, convert converter) kernel {
	_, high := intRange(to)
	if to.IsDecimal() {
		high = format.Pow10(to.Precision()) - 1
	}
	fromScale, toScale := from.Scale(), to.Scale()
	switch {
	case isScaled(from) && fromScale >= toScale:
		return dropDigits(format.Pow10(fromScale-toScale), high, convertEach(convert))
	case isScaled(from):
		return castUsual(high, convert, func(n int64) (int64, bool) { return format.Rescale(n, fromScale, toScale) })
	case from == format.Double && to.IsDecimal():
		return castUsual(high, convert, func(x float64) (int64, bool) {
			digits, sure := leadingDigits(x, int64(toScale), true)
			return int64(digits), sure
		})
	case from.Kind() == format.KindFloat && !to.IsDecimal():
		return castUsual(high, convert, func(x float64) (int64, bool) { return int64(math.RoundToEven(x)), math.Abs(x) < 1<<62 })
	case isText(from) && !to.IsDecimal():
		return castUsual(high, convert, parseDigits)
	}
	return convertEach(convert)
}

// dropDigits divides by a unit, with halves away from zero. It leaves a batch to general if a result may exceed high.
func dropDigits(unit, high int64, general kernel) kernel {
	by, limit := newDivisor(unit), min(high, (math.MaxInt64-unit)/unit)*unit
	return func(f *frame) error {
		in := f.args[0].Ints[:f.rows]
		if least, greatest := simd.MinMaxInts(in, f.wantedRows()); least < -limit || greatest > limit {
			return general(f)
		}
		out := result[int64](f)[:len(in)]
		for i, n := range in {
			sign := n >> 63
			out[i] = (by.floor((n^sign)-sign+unit/2) ^ sign) - sign
		}
		f.zeroNulls()
		return nil
	}
}

// castUsual takes the result of usual wherever that has one of no greater magnitude than high.
func castUsual[T scalar](high int64, convert converter, usual func(T) (int64, bool)) kernel {
	return func(f *frame) error {
		out, src := result[int64](f), f.args[0]
		for i, x := range (*values[T](src))[:len(out)] {
			n, ok := usual(x)
			out[i] = n
			if ok && -high <= n && n <= high {
				continue
			}
			out[i] = 0
			if f.skips(i) {
				continue
			}
			v := src.Value(i)
			v.Null = false
			v, err := convert(v, f.expr.Type)
			if err != nil {
				r := f.firstRow()
				r.check(err)
				return r.failure()
			}
			out[i] = v.Int
		}
		f.zeroNulls()
		return nil
	}
}

// parseDigits reads a text that is nothing but a few digits.
func parseDigits(text string) (n int64, ok bool) {
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = 10*n + int64(digit)
	}
	return n, text != "" && len(text) <= format.MaxPrecision
}
