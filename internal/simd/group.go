package simd

import (
	"math"
	"slices"
	"unsafe"
)

// CombineKeys sets keys[i] = keys[i]*radix + ids[i], which makes one group key of several dictionary ids.
func CombineKeys(keys []uint32, radix uint32, ids []uint32) {
	done := vectorised(len(ids), run)
	if done > 0 {
		combineKeys(keys[:done], ids, done, uint64(radix))
	}
	for i := done; i < len(ids); i++ {
		keys[i] = keys[i]*radix + ids[i]
	}
}

// ScaleIDs sets ids[i] = base + ids[i]*step, wrapping around.
func ScaleIDs(ids []uint32, base, step uint32) {
	if base == 0 && step == 1 {
		return
	}
	done := vectorised(len(ids), run)
	if done > 0 {
		scaleIDs(ids, done, uint64(base), uint64(step))
	}
	for i := done; i < len(ids); i++ {
		ids[i] = base + ids[i]*step
	}
}

// Lookup sets dst[i] = table[ids[i]], or 0 for an id past the table's end, and reports whether any result is 0.
// dst may be ids itself.
func Lookup(dst, table, ids []uint32) (anyZero bool) {
	done := vectorisedLookups(len(ids), run, table)
	if done > 0 {
		var least [run]uint32
		if padded := new(registerTable); len(table) < len(padded) {
			copy(padded[:], table)
			if fitsTwoVectors(table) {
				lookupFew(dst[:done], ids, done, padded[:], 0, &least)
			} else {
				lookupInFour(dst[:done], ids, done, padded[:], 0, &least)
			}
		} else {
			lookup(dst[:done], ids, done, table, lastIndex(table), &least)
		}
		anyZero = slices.Min(least[:]) == 0
	}
	for i := done; i < len(ids); i++ {
		var v uint32
		if int(ids[i]) < len(table) {
			v = table[ids[i]]
		}
		dst[i], anyZero = v, anyZero || v == 0
	}
	return anyZero
}

// registerTable is a table that a kernel holds in two vectors, or in four of AVX2 or NEON.
// Its last entry, 0, stands for all that follow.
type registerTable [32]uint32

func fitsTwoVectors(table []uint32) bool {
	return len(table) < 16 || len(table) < 32 && active == AVX512
}

// vectorisedLookups is vectorised for a kernel that reads a table. NEON cannot gather, so it must hold it in registers.
func vectorisedLookups(n, step int, table []uint32) int {
	if active == NEON && !fitsTwoVectors(table) {
		return 0
	}
	return vectorised(n, step)
}

// lastIndex bounds the indexes of a gather, which takes them as signed.
func lastIndex(table []uint32) int { return min(len(table)-1, math.MaxInt32) }

// Prefetch starts to bring table[i] into the cache for each of indexes. One past the table's end does no harm.
func Prefetch[T any](table []T, indexes []uint32) {
	if active != Portable && len(indexes) > 0 && len(table) > 0 {
		prefetch((*byte)(unsafe.Pointer(&table[0])), int(unsafe.Sizeof(table[0])), indexes, len(indexes))
	}
}

// CachedBytes is the size of a table up to which the processor overlaps scattered loads better by itself.
const CachedBytes = 2 << 20

// PrefetchLarge is Prefetch for a table that is too large for the cache, and does nothing for others.
func PrefetchLarge[T any](table []T, indexes []uint32) {
	if len(table)*int(unsafe.Sizeof(table[0])) > CachedBytes {
		Prefetch(table, indexes)
	}
}
