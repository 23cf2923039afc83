package simd

import (
	"cmp"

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
	for i, v := range a {
		dst[i] = int64(c >> (cmp.Compare(v, b) + 1) & 1)
	}
}

// CompareFloats is CompareInts in the order of format.FloatCode, where NaN is largest and equals itself.
func CompareFloats(dst []int64, a []float64, c Comparison, b float64) {
	for i, v := range a {
		dst[i] = int64(c >> (cmp.Compare(format.FloatCode(v), format.FloatCode(b)) + 1) & 1)
	}
}
