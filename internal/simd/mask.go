package simd

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"unsafe"
)

// chosen yields the positions in [from, to) that mask chooses. from starts a group.
func chosen(mask []uint64, from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for first := from; first < to; first += group {
			word := lowBits(to - first)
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

// fillMask writes mask from bit from on, which starts a group: the outcome of test up to bit to, and then zeros.
// It is just small enough to be inlined, test included.
func fillMask(mask []uint64, from, to int, test func(i int) bool) {
	for w := from / group; w < len(mask); w++ {
		var word uint64
		for i := min(w*group+group, to) - 1; i >= w*group; i-- {
			word = word<<1 + bit(test(i))
		}
		mask[w] = word
	}
}

// fillTrivial writes the mask of n values if none or all of them match, and reports whether it did.
func fillTrivial(mask []uint64, n int, none, all bool) bool {
	if !none && !all {
		return false
	}
	clear(mask)
	for first := 0; first < n && !none; first += group {
		mask[first/group] = lowBits(n - first)
	}
	return true
}

var everyValue = []uint64{math.MaxUint64}

// maskWords returns the mask of n values, and the bytes by which a kernel steps through it.
func maskWords(mask []uint64, n int) (words []uint64, stride int) {
	if mask == nil {
		return everyValue, 0
	}
	return mask[:n/group], 8
}

// Rows writes first+i for each bit i that is set and returns their number. dst has room for 64 rows a word.
func Rows(dst []uint32, mask []uint64, first uint32) (n int) {
	if all := vectorised(len(mask)*group, group); all > 0 {
		return listRows(dst[:all], all, mask, uint64(first))
	}
	for i := range chosen(mask, 0, len(mask)*group) {
		dst[n] = first + uint32(i)
		n++
	}
	return n
}

// Compress copies the chosen values to dst, which may be values itself, and returns their number.
func Compress[T uint32 | int64 | float64](dst, values []T, mask []uint64) (n int) {
	if mask == nil {
		return copy(dst[:len(values)], values)
	}
	done := vectorised(len(values), group)
	if done > 0 && unsafe.Sizeof(values[0]) == 4 {
		n = (&Packed{Data: as[byte](values), Width: 32}).unpackVectors(as[uint32](dst[:done]), mask)
	} else if done > 0 {
		n = compressInts(as[int64](values), done, as[int64](dst[:done]), mask[:done/group])
	}
	for i := range chosen(mask, done, len(values)) {
		dst[n] = values[i]
		n++
	}
	return n
}

// countChosen returns how many of the first n values, whole groups, mask chooses.
func countChosen(mask []uint64, n int) int {
	if mask == nil {
		return n
	}
	return CountBits(mask[:n/group])
}

// CountBits returns the number of bits that are set.
func CountBits(mask []uint64) (count int) {
	done := 0
	if active >= AVX2 && len(mask) >= run {
		done = vectorised(len(mask), run)
		count = countBits(mask, done)
	}
	for _, word := range mask[done:] {
		count += bits.OnesCount64(word)
	}
	return count
}

// ClearFlagged clears bit i of mask for each flags[i] that is set.
func ClearFlagged(mask []uint64, flags []bool) {
	bytes := flagBytes(flags)
	whole := len(bytes) &^ 7
	for i := 0; i < whole; i += 8 {
		const gather = 0x0102040810204080 // moves the low bit of each byte into the top byte
		mask[i/64] &^= binary.LittleEndian.Uint64(bytes[i:]) * gather >> 56 << (i % 64)
	}
	for i := whole; i < len(bytes); i++ {
		mask[i/64] &^= uint64(bytes[i]) << (i % 64)
	}
}
