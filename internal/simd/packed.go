package simd

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// Padding is how many bytes past the end of packed values a kernel may read. Their contents do not matter.
const Padding = 64

// Packed is N unsigned values of Width bits each, laid end to end from the least significant bit of the first byte.
type Packed struct {
	Data  []byte // its capacity covers PackedSize(N, Width) + Padding
	Width int    // 0 to 32, or 64
	N     int
}

// Width returns the width at which to pack values up to largest. It rounds 27 to 31 bits up to 32, as their
// values can straddle five bytes and so have no vector kernels, and anything wider up to 64.
func Width(largest uint64) int {
	switch width := bits.Len64(largest); {
	case width <= 26:
		return width
	case width <= 32:
		return 32
	default:
		return 64
	}
}

// PackedSize returns the bytes that n values take, without padding.
func PackedSize(n, width int) int { return (n*width + 7) / 8 }

// Pack appends values, which all fit in width bits, to dst. It adds no padding.
func Pack[T uint32 | uint64](dst []byte, values []T, width int) []byte {
	var pending uint64
	filled := 0
	for _, v := range values {
		pending |= uint64(v) << (filled & 63)
		filled += width
		if filled >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, pending)
			filled -= 64
			pending = uint64(v) >> uint(width-filled)
		}
	}
	for ; filled > 0; filled -= 8 {
		dst = append(dst, byte(pending))
		pending >>= 8
	}
	return dst
}

// Get returns value i.
func (p Packed) Get(i int) uint64 {
	at := uint(i * p.Width)
	return binary.LittleEndian.Uint64(p.Data[at/8:at/8+8]) >> (at % 8) & lowBits(p.Width)
}

// unsafeReader is Get for a loop, without its bounds checks.
type unsafeReader struct {
	data  unsafe.Pointer
	width uint
	keep  uint64
}

func (r unsafeReader) get(i int) uint64 {
	at := uint(i) * r.width
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(r.data, at/8))[:]) >> (at % 8) & r.keep
}

// open checks the bounds of p, once for a whole kernel. It returns a reader for the portable loop, and how many
// values, from the first, a vector kernel takes.
func (p *Packed) open() (r unsafeReader, vectors int) {
	if uint(p.Width) > 32 && p.Width != 64 {
		panic("simd: no such width")
	}
	r = unsafeReader{unsafe.Pointer(&p.Data[:PackedSize(p.N, p.Width)+Padding][0]), uint(p.Width), lowBits(p.Width)}
	if p.Width > 26 && p.Width < 32 {
		return r, 0
	}
	return r, vectorised(p.N, group)
}

// ints views the first n values at width 64.
func (p *Packed) ints(n int) []int64 { return as[int64](p.Data[:8*n]) }

// Filter sets the bits of the values in [lo, hi].
func (p Packed) Filter(mask []uint64, lo, hi uint64) {
	largest := lowBits(p.Width)
	hi = min(hi, largest)
	if fillTrivial(mask, p.N, lo > hi, hi-lo == largest) {
		return
	}
	values, done := p.open()
	if done > 0 {
		p.filterVectors(mask[:done/group], lo, hi)
	}
	fillMask(mask, done, p.N, func(i int) bool { return values.get(i)-lo <= hi-lo })
}

func (p *Packed) filterVectors(mask []uint64, lo, hi uint64) {
	n := len(mask) * group
	switch {
	case p.Width == 64:
		start, limit := interval(lo, hi, 64, 64)
		filterInts(p.ints(n), n, mask, start, limit)
	case p.Width <= 8 && active == AVX512:
		start, limit := interval(lo, hi, p.Width, 8)
		filterPacked8(p.Data, n, p.Width, &layouts8[p.Width], mask, start, limit)
	case p.Width <= 16 && active == AVX512:
		start, limit := interval(lo, hi, p.Width, 16)
		filterPacked16(p.Data, n, p.Width, &layouts16[p.Width], mask, start, limit)
	case p.Width <= 9:
		start, limit := interval(lo, hi, p.Width, 16)
		filterInTwoBytes(p.Data, n, p.Width, &shortLayouts[p.Width], mask, start, limit)
	case p.Width <= 16:
		start, limit := interval(lo, hi, p.Width, 16)
		filterInThreeBytes(p.Data, n, p.Width, &shortLayouts[p.Width], mask, start, limit)
	default:
		start, limit := interval(lo, hi, p.Width, 32)
		filterPacked32(p.Data, n, p.Width, layout32(p.Width), mask, start, limit)
	}
}

// Sum adds up the chosen values. Only at width 64 can it wrap around.
func (p Packed) Sum(mask []uint64) (sum uint64) {
	values, done := p.open()
	if done > 0 {
		var lanes [16]uint64
		if words, stride := maskWords(mask, done); p.Width == 64 {
			sumInts(p.ints(done), done, 0, words, stride, &lanes)
			sum, _ = addLanes(&lanes)
		} else {
			sumPacked(p.Data, done, p.Width, layout32(p.Width), words, stride, &lanes)
			whole, upper := addLanes(&lanes)
			sum = whole - upper<<32 + upper
		}
	}
	for i := range chosen(mask, done, p.N) {
		sum += values.get(i)
	}
	return sum
}

// MinMax returns the extremes of the chosen values. If there are none, lo > hi.
func (p Packed) MinMax(mask []uint64) (lo, hi uint64) {
	lo = math.MaxUint64
	values, done := p.open()
	if words, stride := maskWords(mask, done); done > 0 && p.Width == 64 {
		var lanes [16]int64
		minMaxInts(p.ints(done), done, signBit, words, stride, &lanes)
		lo, hi = uint64(slices.Min(lanes[:8]))^signBit, uint64(slices.Max(lanes[8:]))^signBit
	} else if done > 0 {
		var lanes [32]uint32
		minMaxPacked(p.Data, done, p.Width, layout32(p.Width), words, stride, &lanes)
		if least, greatest := slices.Min(lanes[:16]), slices.Max(lanes[16:]); least <= greatest {
			lo, hi = uint64(least), uint64(greatest)
		}
	}
	for i := range chosen(mask, done, p.N) {
		v := values.get(i)
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}
