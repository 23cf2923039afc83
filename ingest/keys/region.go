package keys

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// The sizes from which a region is worth a mapping of its own, and huge pages.
const (
	mapFrom  = 128 << 10
	hugeFrom = 2 << 20
)

// region is a zeroed array that must be freed. A large one lies outside Go's heap, for two reasons: the collector lets
// garbage grow in proportion to the heap, which would double the cost of a key, and pages never touched cost nothing.
type region[T uint32 | uint64] struct {
	words   []T
	mapping []byte
}

// newRegion returns n words, or room times as many where that costs nothing.
func newRegion[T uint32 | uint64](n, room int) region[T] {
	if size := n * int(unsafe.Sizeof(T(0))); size >= mapFrom {
		if mapping, err := unix.Mmap(-1, 0, size*room, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE); err == nil {
			if size >= hugeFrom {
				preferHugePages(mapping)
			}
			return region[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), n*room), mapping}
		}
	}
	return region[T]{words: make([]T, n)}
}

func (r *region[T]) free() {
	if r.mapping != nil {
		_ = unix.Munmap(r.mapping) // fails only for what was not mapped
	}
	*r = region[T]{}
}
