package simd

import (
	"encoding/binary"
	"math"

	"github.com/gamaydb/gamay/format"
)

const signBit = 1 << 63

// interval restates lo <= v <= hi, for a v of width bits at the top of a lane, as one subtraction and one signed
// comparison: lane - start < limit. The interval may wrap around, but must leave out some value.
func interval(lo, hi uint64, width, laneBits int) (start, limit uint64) {
	spare, sign := laneBits-width, uint64(1)<<(laneBits-1)
	return lo<<spare ^ sign, (hi-lo+1)<<spare ^ sign
}

// FilterInts sets the bits of the values in [lo, hi].
func FilterInts(mask []uint64, values []int64, lo, hi int64) {
	if fillTrivial(mask, len(values), lo > hi, uint64(hi-lo) == math.MaxUint64) {
		return
	}
	done := vectorised(len(values), group)
	if done > 0 {
		start, limit := interval(uint64(lo), uint64(hi), 64, 64)
		filterInts(values, done, mask[:done/group], start, limit)
	}
	fillMask(mask, done, len(values), func(i int) bool { return uint64(values[i]-lo) <= uint64(hi-lo) })
}

// FilterFloats sets the bits of the values whose format.FloatCode lies in [lo, hi].
func FilterFloats(mask []uint64, values []float64, lo, hi int64) {
	if fillTrivial(mask, len(values), lo > hi, uint64(hi-lo) == math.MaxUint64) {
		return
	}
	done := vectorised(len(values), group)
	if done > 0 {
		start, limit := interval(uint64(lo), uint64(hi), 64, 64)
		filterFloats(values, done, mask[:done/group], start, limit)
	}
	fillMask(mask, done, len(values), func(i int) bool { return uint64(format.FloatCode(values[i])-lo) <= uint64(hi-lo) })
}

// FilterIDs sets the bits of the ids in [lo, hi].
func FilterIDs(mask []uint64, ids []uint32, lo, hi uint32) {
	if fillTrivial(mask, len(ids), lo > hi, hi-lo == math.MaxUint32) {
		return
	}
	done := vectorised(len(ids), group)
	if done > 0 { // at this width nothing is read past the end
		(&Packed{Data: as[byte](ids), Width: 32}).filterVectors(mask[:done/group], uint64(lo), uint64(hi))
	}
	fillMask(mask, done, len(ids), func(i int) bool { return ids[i]-lo <= hi-lo })
}

// FilterMembers sets the bits of the ids whose bit is set in members. An id past its end is no member.
func FilterMembers(mask []uint64, ids []uint32, members []uint64) {
	table := as[uint32](members)
	done := vectorisedLookups(len(ids), group, table)
	if done > 0 && fitsTwoVectors(table) {
		var padded registerTable
		copy(padded[:], table)
		filterFewMembers(ids, done, padded[:], 0, mask[:done/group])
	} else if done > 0 {
		filterMembers(ids, done, table, lastIndex(table), mask[:done/group])
	}
	fillMask(mask, done, len(ids), func(i int) bool {
		return int(ids[i]/64) < len(members) && members[ids[i]/64]>>(ids[i]%64)&1 != 0
	})
}

// FilterFixed takes data as records as long as pattern, which is not empty, and sets the bits of those that equal it.
// Records of 8 and 16 bytes are the fastest.
func FilterFixed(mask []uint64, data []byte, pattern string) {
	size := len(pattern)
	n := len(data) / size
	done := vectorised(n, group)
	switch {
	case done > 0 && size == 8:
		word := binary.LittleEndian.Uint64([]byte(pattern[:8]))
		(&Packed{Data: data, Width: 64}).filterVectors(mask[:done/group], word, word)
	case done > 0 && size == 16:
		var pairs [8]int64
		for at := 0; at < len(pairs); at += 2 {
			copy(as[byte](pairs[at:]), pattern)
		}
		filterPairs(as[int64](data), done, mask[:done/group], &pairs)
	default:
		done = 0
	}
	fillMask(mask, done, n, func(i int) bool { return string(data[i*size:][:size]) == pattern })
}
