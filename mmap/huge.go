package mmap

import (
	"reflect"
	"strings"
	"unsafe"
)

// hugePage is the size of a huge page. Without those, an array that is read at random misses the TLB as often as the cache.
const hugePage = 2 << 20

// Uncleared returns an empty slice with room for n values, which may hold anything. It lies in Go's heap, on huge
// pages if it fills some.
func Uncleared[T any](n int) []T {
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
	adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(first)), bytes)) // the runtime starts large objects on a page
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
