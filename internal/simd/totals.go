package simd

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
)

// addLanes totals what a sum kernel leaves: the sum of 64-bit words, wrapped around, and that of their upper halves.
func addLanes(lanes *[16]uint64) (whole, upper uint64) {
	for i := range 8 {
		whole, upper = whole+lanes[i], upper+lanes[8+i]
	}
	return whole, upper
}

// SumInts adds up the chosen values without overflow, and rounds only at the end.
func SumInts(values []int64, mask []uint64) float64 {
	var whole, upper int64
	done := vectorised(len(values), group)
	if done > 0 {
		// The kernel shifts without sign, so it is given each value plus 2^63, which is taken off again here.
		var lanes [16]uint64
		words, stride := maskWords(mask, done)
		sumInts(values, done, signBit, words, stride, &lanes)
		biasedWhole, biasedUpper := addLanes(&lanes)
		count := uint64(countChosen(mask, done))
		whole, upper = int64(biasedWhole-count<<63), int64(biasedUpper-count<<31)
	}
	for i := range chosen(mask, done, len(values)) {
		whole, upper = whole+values[i], upper+values[i]>>32
	}
	lower := whole - upper<<32
	return float64(float64(upper+lower>>32)*(1<<32)) + float64(lower&math.MaxUint32)
}

// SumFloats adds up the chosen values: not in row order, but in the same order on every CPU.
func SumFloats(values []float64, mask []uint64) (sum float64) {
	var stripes [16]float64
	done := vectorised(len(values), group)
	if done > 0 {
		words, stride := maskWords(mask, done)
		sumFloats(values, done, words, stride, &stripes)
	}
	for i := range chosen(mask, done, len(values)) {
		stripes[i&15] += values[i]
	}
	for _, stripe := range stripes {
		sum += stripe
	}
	return sum
}

// MinMaxInts returns the extremes of the chosen values. If there are none, lo > hi.
func MinMaxInts(values []int64, mask []uint64) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	done := vectorised(len(values), group)
	if done > 0 {
		var lanes [16]int64
		words, stride := maskWords(mask, done)
		minMaxInts(values, done, 0, words, stride, &lanes)
		lo, hi = slices.Min(lanes[:8]), slices.Max(lanes[8:])
	}
	for i := range chosen(mask, done, len(values)) {
		lo, hi = min(lo, values[i]), max(hi, values[i])
	}
	return lo, hi
}

// MinMaxFloats returns the extremes of the chosen values in the order of format.FloatCode, where NaN is largest
// and zero has no sign. If there are none, it returns +Inf and -Inf.
func MinMaxFloats(values []float64, mask []uint64) (lo, hi float64) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	done := vectorised(len(values), group)
	if done > 0 {
		var lanes [16]int64
		words, stride := maskWords(mask, done)
		minMaxFloats(values, done, words, stride, &lanes)
		least, greatest = slices.Min(lanes[:8]), slices.Max(lanes[8:])
	}
	for i := range chosen(mask, done, len(values)) {
		code := format.FloatCode(values[i])
		least, greatest = min(least, code), max(greatest, code)
	}
	if least > greatest {
		return math.Inf(1), math.Inf(-1)
	}
	return format.FloatFromCode(least), format.FloatFromCode(greatest)
}
