package simd

import (
	"iter"
	"math/bits"
)

// chosen yields the positions below n that mask chooses.
func chosen(mask []uint64, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for first := 0; first < n; first += group {
			word := lowBits(n - first)
			if mask != nil {
				word &= mask[first/group]
			}
			for ; word != 0; word &= word - 1 {
				if !yield(first + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Rows writes first+i for each bit i that is set and returns their number. dst has room for 64 rows a word.
func Rows(dst []uint32, mask []uint64, first uint32) (n int) {
	for i := range chosen(mask, len(mask)*group) {
		dst[n] = first + uint32(i)
		n++
	}
	return n
}

// Compress copies the chosen values to dst, which may be values itself, and returns their number.
func Compress[T uint32 | int64 | float64](dst, values []T, mask []uint64) (n int) {
	for i := range chosen(mask, len(values)) {
		dst[n] = values[i]
		n++
	}
	return n
}
