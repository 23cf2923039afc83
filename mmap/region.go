package mmap

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapFrom is the size from which a region is worth a mapping of its own.
const mapFrom = 128 << 10

// Word is what a Region holds.
type Word interface{ byte | uint32 | uint64 }

// Region is a zeroed array that must be freed. A large one lies outside Go's heap, for two reasons: the collector lets
// garbage grow in proportion to the heap, which would double its cost, and pages never touched cost nothing.
type Region[T Word] struct {
	Words   []T
	mapping []byte
}

// NewRegion returns n words, or room times as many where that costs nothing.
func NewRegion[T Word](n, room int) Region[T] {
	size := n * int(unsafe.Sizeof(T(0)))
	if size < mapFrom {
		return Region[T]{Words: make([]T, n)}
	}
	mapping, err := unix.Mmap(-1, 0, size*room, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil { // the process is at its limit of mappings
		return Region[T]{Words: make([]T, n)}
	}
	if size >= hugePage {
		adviseHuge(mapping)
	}
	return Region[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), n*room), mapping}
}

// Free gives the memory back, and leaves the region empty.
func (r *Region[T]) Free() {
	if r.mapping != nil {
		_ = unix.Munmap(r.mapping) // fails only for what was not mapped
	}
	*r = Region[T]{}
}
