package simd

import (
	"math"

	"github.com/gamaydb/gamay/format"
)

// SumInts adds up the chosen values without overflow, and rounds only at the end.
func SumInts(values []int64, mask []uint64) float64 {
	var high, low int64
	for i := range chosen(mask, len(values)) {
		high += values[i] >> 32
		low += values[i] & math.MaxUint32
	}
	return float64(float64(high+low>>32)*(1<<32)) + float64(low&math.MaxUint32)
}

// SumFloats adds up the chosen values: not in row order, but in the same order on every CPU.
func SumFloats(values []float64, mask []uint64) (sum float64) {
	for i := range chosen(mask, len(values)) {
		sum += values[i]
	}
	return sum
}

// MinMaxInts returns the extremes of the chosen values. If there are none, lo > hi.
func MinMaxInts(values []int64, mask []uint64) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	for i := range chosen(mask, len(values)) {
		lo, hi = min(lo, values[i]), max(hi, values[i])
	}
	return lo, hi
}

// MinMaxFloats returns the extremes of the chosen values in the order of format.FloatCode, where NaN is largest
// and zero has no sign. If there are none, it returns +Inf and -Inf.
func MinMaxFloats(values []float64, mask []uint64) (lo, hi float64) {
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for i := range chosen(mask, len(values)) {
		code := format.FloatCode(values[i])
		least, most = min(least, code), max(most, code)
	}
	if least > most {
		return math.Inf(1), math.Inf(-1)
	}
	return format.FloatFromCode(least), format.FloatFromCode(most)
}
