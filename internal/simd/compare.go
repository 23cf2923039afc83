package simd

import (
	"math"

	"github.com/gamaydb/gamay/format"
)

// Comparison is the set of outcomes for which a comparison holds.
type Comparison uint8

// The comparisons.
const (
	Less Comparison = 1 << iota
	Equal
	Greater
	LessOrEqual    = Less | Equal
	GreaterOrEqual = Greater | Equal
	NotEqual       = Less | Greater
)

// CompareInts sets dst[i] to 1 where a[i] compares with b as c says, and to 0 elsewhere.
func CompareInts(dst, a []int64, c Comparison, b int64) {
	done, start, limit := c.vectorised(len(a), b)
	if done > 0 {
		compareInts(dst[:done], a, done, start, limit)
	}
	for i := done; i < len(a); i++ {
		dst[i] = c.holds(a[i], b)
	}
}

// CompareFloats is CompareInts in the order of format.FloatCode, where NaN is largest and equals itself.
func CompareFloats(dst []int64, a []float64, c Comparison, b float64) {
	code := format.FloatCode(b)
	done, start, limit := c.vectorised(len(a), code)
	if done > 0 {
		compareFloats(dst[:done], a, done, start, limit)
	}
	for i := done; i < len(a); i++ {
		dst[i] = c.holds(format.FloatCode(a[i]), code)
	}
}

func (c Comparison) holds(a, b int64) int64 { return int64(c >> (1 + bit(a > b) - bit(a < b)) & 1) }

// vectorised returns how many of n values a vector kernel takes, and the interval of those for which c holds.
func (c Comparison) vectorised(n int, b int64) (done int, start, limit uint64) {
	if b == math.MinInt64 || b == math.MaxInt64 { // the interval may be empty or everything
		return 0, 0, 0
	}
	lo, hi := int64(math.MinInt64), int64(math.MaxInt64)
	switch c {
	case Less:
		hi = b - 1
	case LessOrEqual:
		hi = b
	case Equal:
		lo, hi = b, b
	case GreaterOrEqual:
		lo = b
	case Greater:
		lo = b + 1
	default:
		lo, hi = b+1, b-1
	}
	start, limit = interval(uint64(lo), uint64(hi), 64, 64)
	return vectorised(n, run), start, limit
}
