package mutable

import (
	"math"
	"slices"
	"unsafe"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// block is up to segment.BlockRows numbers, either plain or packed as distances from lo.
type block struct {
	plain  []int64
	packed simd.Packed
	lo, hi int64   // the smallest and largest code
	soFar  summary // of this block and all before it
}

// summary describes the codes of a run of numbers.
type summary struct {
	lo, hi int64
	sorted bool
}

// summarise makes a plain block of the values that follow the blocks before.
func summarise(values []int64, float bool, before []block) block {
	b := block{plain: values, soFar: summary{math.MaxInt64, math.MinInt64, true}}
	if len(before) > 0 {
		b.soFar = before[len(before)-1].soFar
	}
	if len(values) == 0 {
		return b
	}
	b.lo, b.hi = plainExtremes(values, float, nil)
	sorted := b.soFar.sorted && b.soFar.hi <= b.lo && isSorted(values, float)
	b.soFar = summary{min(b.soFar.lo, b.lo), max(b.soFar.hi, b.hi), sorted}
	return b
}

func plainExtremes(values []int64, float bool, mask []uint64) (lo, hi int64) {
	if !float {
		return simd.MinMaxInts(values, mask)
	}
	least, greatest := simd.MinMaxFloats(asFloats(values), mask)
	return format.FloatCode(least), format.FloatCode(greatest)
}

func isSorted(values []int64, float bool) bool {
	if !float {
		return slices.IsSorted(values)
	}
	for i := 1; i < len(values); i++ {
		if floatCode(values[i-1]) > floatCode(values[i]) {
			return false
		}
	}
	return true
}

func (b *block) pack() {
	width := simd.Width(uint64(b.hi - b.lo))
	if width > 32 {
		return
	}
	var distances [segment.BlockRows]uint32
	for i, v := range b.plain[:segment.BlockRows] {
		distances[i] = uint32(v - b.lo)
	}
	data := make([]byte, 0, simd.PackedSize(len(distances), width)+simd.Padding)
	b.plain, b.packed = nil, simd.Packed{Data: simd.Pack(data, distances[:], width), Width: width, N: len(distances)}
}

func (b *block) isPacked() bool { return b.packed.N > 0 }
func (b *block) len() int       { return len(b.plain) + b.packed.N }
func (b *block) size() int      { return int(unsafe.Sizeof(*b)) + 8*cap(b.plain) + cap(b.packed.Data) }

func (b *block) at(i int) int64 {
	if b.isPacked() {
		return b.lo + int64(b.packed.Get(i))
	}
	return b.plain[i]
}

func (b *block) unpacked() []int64 {
	if !b.isPacked() {
		return b.plain
	}
	values := make([]int64, b.len())
	b.packed.UnpackInts(values, nil, b.lo, 1)
	return values
}
