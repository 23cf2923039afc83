package expr

import (
	"math"
	"math/bits"
)

// divisor divides many numbers by one positive number. It multiplies, which is several times as fast.
type divisor struct{ n, inverse uint64 }

func newDivisor(n int64) divisor { return divisor{uint64(n), math.MaxUint64 / uint64(n)} }

// floor returns the quotient, rounded down.
func (d divisor) floor(n int64) int64 {
	size := uint64(n ^ n>>63)
	quotient, _ := bits.Mul64(size, d.inverse) // at most one too small
	return (int64(quotient) + bit(size-quotient*d.n >= d.n)) ^ n>>63
}

func (d divisor) floorAll(out, in []int64) {
	for i, n := range in[:len(out)] {
		out[i] = d.floor(n)
	}
}

// scaleAll is timefmt.Scale for many numbers.
func scaleAll(out, in []int64, factor int64) {
	least, greatest := math.MinInt64/factor, math.MaxInt64/factor
	for i, n := range in[:len(out)] {
		scaled := n * factor
		if n < least {
			scaled = math.MinInt64
		}
		if n > greatest {
			scaled = math.MaxInt64
		}
		out[i] = scaled
	}
}
