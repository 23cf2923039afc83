// Package sequence stores a list of numbers or of texts in blocks, and reads it in place.
// Each block has the encoding that suits it, and is checked when it is first read.
package sequence

import (
	"cmp"
	"encoding/binary"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// MaxLen is the most values that a sequence holds.
const MaxLen = math.MaxInt32

const (
	blockRows = segment.BlockRows
	// tableAt is where the table of blocks starts, after the count and four bytes that only texts use.
	tableAt = 8
	// A block's payload starts at a multiple of this, which is also the unit of its offset.
	payloadUnit = 64
)

// blocks is what numbers and texts share: a table with an entry B for each block, and a note of those checked.
type blocks[B any] struct {
	section *container.Section
	data    []byte
	table   []B // points into the file
	checked []atomic.Uint64
	n       int
}

func openBlocks[B any](r *record.Reader, least, greatest int) blocks[B] {
	n := r.U32("count", least, greatest)
	count := segment.Blocks(n)
	table := r.Section.Bytes(tableAt, count*entrySize[B]())
	return blocks[B]{
		section: r.Section, data: r.Section.Unchecked(), n: n,
		table: unsafe.Slice((*B)(unsafe.Pointer(unsafe.SliceData(table))), count), checked: make([]atomic.Uint64, (count+63)/64),
	}
}

func entrySize[B any]() int { return int(unsafe.Sizeof(*new(B))) }

// Len returns the number of values.
func (s *blocks[B]) Len() int { return s.n }

// rows returns the number of values in a block.
func (s *blocks[B]) rows(block int) int { return min(blockRows, s.n-block*blockRows) }

func (s *blocks[B]) isChecked(block int) bool {
	return s.checked[uint(block)/64].Load()>>(uint(block)%64)&1 != 0
}
func (s *blocks[B]) setChecked(block int)  { s.checked[block/64].Or(1 << (block % 64)) }
func (s *blocks[B]) entryAt(block int) int { return tableAt + block*entrySize[B]() }

// newSection returns the start of a sequence of n values, with room for its table.
func newSection[B any](n int) record.Builder {
	out := make(record.Builder, tableAt+segment.Blocks(n)*entrySize[B]())
	binary.LittleEndian.PutUint32(out, uint32(n))
	return out
}

func putEntry[B any](out []byte, block int, entry *B) {
	size := entrySize[B]()
	copy(out[tableAt+block*size:], unsafe.Slice((*byte)(unsafe.Pointer(entry)), size))
}

// startPayload pads out and returns the offset of what comes next.
func startPayload(out *record.Builder) uint32 {
	out.Align(payloadUnit)
	return uint32(len(*out) / payloadUnit)
}

// PackedAt returns value i of those packed from position at of data, whose capacity has 8 bytes to spare.
// The width is at most 56, or 64.
func PackedAt(data []byte, at, i uint, width uint8) uint64 {
	return bitsFrom(data, 8*at+i*uint(width)) & lowBits(width)
}

// GatherPacked sets dst[i] to base plus the value at indexes[i] of those packed in data.
func GatherPacked(dst []int64, data []byte, width uint8, base int64, indexes []uint32) {
	dst, keep := dst[:len(indexes)], lowBits(width)
	for i, index := range indexes {
		dst[i] = base + int64(bitsFrom(data, uint(index)*uint(width))&keep)
	}
}

// PrefetchPacked starts to load what GatherPacked will, if data is too large for the cache.
func PrefetchPacked(data []byte, width uint8, indexes []uint32) {
	if len(data) <= simd.CachedBytes {
		return
	}
	var offsets [256]uint32
	for from := 0; from < len(indexes); from += len(offsets) {
		some := indexes[from:min(from+len(offsets), len(indexes))]
		for i, index := range some {
			offsets[i] = uint32(uint64(index) * uint64(width) / 8)
		}
		simd.Prefetch(data, offsets[:len(some)])
	}
}

// bitsFrom returns at least 57 bits of data from the given one on, or 64 if that starts a byte.
// It checks only where they start, which halves the instructions of a gather: the rest is in the spare bytes.
func bitsFrom(data []byte, bit uint) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Pointer(&data[:cap(data)][bit/8]))[:]) >> (bit % 8)
}

func lowBits(width uint8) uint64 { return 1<<width - 1 }

// ValidWidth reports whether values may be packed at a width: one 8-byte load must hold any of them.
func ValidWidth(width uint8) bool { return width <= 56 || width == 64 }

// List returns the chosen rows as a list, using scratch unless they are one already.
func List(rows segment.Rows, scratch *[blockRows]uint32) []uint32 {
	first := uint32(rows.Block * blockRows)
	switch {
	case rows.List != nil:
		return rows.List
	case rows.Mask != nil:
		return scratch[:simd.Rows(scratch[:], rows.Mask[:], first)]
	}
	list := scratch[:rows.N]
	for i := range list {
		list[i] = first + uint32(i)
	}
	return list
}

// Ascends reports whether each value is above the one before.
func Ascends[T cmp.Ordered](values []T) bool {
	for i := 1; i < len(values); i++ {
		if values[i] <= values[i-1] {
			return false
		}
	}
	return true
}

func words(mask *segment.Mask) []uint64 {
	if mask == nil {
		return nil
	}
	return mask[:]
}

func fill[T any](dst []T, v T) {
	const seed = 32 // below this, a loop beats the calls to copy
	for i := range dst[:min(seed, len(dst))] {
		dst[i] = v
	}
	for done := seed; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
