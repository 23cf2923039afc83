package hashtab

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/gamaydb/gamay/internal/pool"
)

const hugePage = 2 << 20

// Large returns n zero values. If they fill huge pages it asks for those: an array that is read at random
// otherwise misses the TLB as often as the cache.
func Large[T any](n int) []T { return Grow[T](nil, n, pool.Checkpoint{}) }

// Extend returns s with zero values added up to length n, at least doubling it if it has to move. Its spare
// capacity may hold anything.
func Extend[T any](s []T, n int) []T { return Grow(s, n, pool.Checkpoint{}) }

// Grow is Extend for arrays that a query can make as long as it likes. Filling a gigabyte takes most of a second,
// so it is done in pieces, between which the checkpoint can interrupt.
func Grow[T any](s []T, n int, c pool.Checkpoint) []T {
	if n <= len(s) {
		return s
	}
	if n > cap(s) {
		moved := uncleared[T](max(n, 2*cap(s)))
		for piece := range slices.Chunk(s, pool.CheckEvery) {
			c.CheckAt(len(moved) + len(piece) - 1)
			moved = append(moved, piece...)
		}
		s = moved
	}
	for len(s) < n {
		end := min(n, len(s)+pool.CheckEvery)
		c.CheckAt(end - len(s) - 1)
		clear(s[len(s):end])
		s = s[:end]
	}
	return s
}

// uncleared returns an empty slice with room for n values, which may hold anything.
func uncleared[T any](n int) []T {
	bytes := n * int(unsafe.Sizeof(*new(T)))
	if bytes < 2*hugePage {
		return make([]T, 0, n)
	}
	var first *T
	if holdsPointers(reflect.TypeFor[T]()) {
		first = &make([]T, n)[0]
	} else {
		// make would clear it all in one go. A Builder is the standard library's way to memory that is left as it is.
		var room strings.Builder
		room.Grow(bytes)
		room.WriteByte(0)
		first = (*T)(unsafe.Pointer(unsafe.StringData(room.String())))
	}
	adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(first)), bytes))
	return unsafe.Slice(first, n)[:0]
}

func holdsPointers(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return t.Kind() > reflect.Complex128
	}
	for field := range t.Fields() {
		if holdsPointers(field.Type) {
			return true
		}
	}
	return false
}
