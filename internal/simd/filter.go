package simd

import (
	"github.com/gamaydb/gamay/format"
)

// FilterInts sets the bits of the values in [lo, hi].
func FilterInts(mask []uint64, values []int64, lo, hi int64) {
	clear(mask)
	for i, v := range values {
		mask[i/group] |= bit(v >= lo && v <= hi) << (i % group)
	}
}

// FilterFloats sets the bits of the values whose format.FloatCode lies in [lo, hi].
func FilterFloats(mask []uint64, values []float64, lo, hi int64) {
	clear(mask)
	for i, v := range values {
		code := format.FloatCode(v)
		mask[i/group] |= bit(code >= lo && code <= hi) << (i % group)
	}
}

// FilterIDs sets the bits of the ids in [lo, hi].
func FilterIDs(mask []uint64, ids []uint32, lo, hi uint32) {
	clear(mask)
	for i, v := range ids {
		mask[i/group] |= bit(v >= lo && v <= hi) << (i % group)
	}
}

// FilterMembers sets the bits of the ids whose bit is set in members. An id past its end is no member.
func FilterMembers(mask []uint64, ids []uint32, members []uint64) {
	clear(mask)
	for i, id := range ids {
		if int(id/64) < len(members) {
			mask[i/group] |= members[id/64] >> (id % 64) & 1 << (i % group)
		}
	}
}

// FilterFixed takes data as records as long as pattern, which is not empty, and sets the bits of those that equal it.
// Records of 8 and 16 bytes are the fastest.
func FilterFixed(mask []uint64, data []byte, pattern string) {
	clear(mask)
	size := len(pattern)
	for i := range len(data) / size {
		mask[i/group] |= bit(string(data[i*size:][:size]) == pattern) << (i % group)
	}
}
