package simd

import (
	"encoding/binary"
	"math"
	"math/bits"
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
		if filled += width; filled >= 64 {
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

// Filter sets the bits of the values in [lo, hi].
func (p Packed) Filter(mask []uint64, lo, hi uint64) {
	clear(mask)
	if lo > hi {
		return
	}
	for i := range p.N {
		mask[i/group] |= bit(p.Get(i)-lo <= hi-lo) << (i % group)
	}
}

// Unpack writes the chosen values, of at most 32 bits, to dst and returns their number.
func (p Packed) Unpack(dst []uint32, mask []uint64) (n int) {
	for i := range chosen(mask, p.N) {
		dst[n] = uint32(p.Get(i))
		n++
	}
	return n
}

// UnpackInts writes base + v*step, wrapping around, for each chosen value v and returns their number.
func (p Packed) UnpackInts(dst []int64, mask []uint64, base, step int64) (n int) {
	for i := range chosen(mask, p.N) {
		dst[n] = base + int64(p.Get(i))*step
		n++
	}
	return n
}

// UnpackDecimals writes float64(base+v) / divisor for each chosen value v and returns their number.
// Both base and base+v must lie within ±2^53, where floats are exact.
func (p Packed) UnpackDecimals(dst []float64, mask []uint64, base int64, divisor float64) (n int) {
	for i := range chosen(mask, p.N) {
		dst[n] = (float64(base) + float64(p.Get(i))) / divisor
		n++
	}
	return n
}

// Sum adds up the chosen values. Only at width 64 can it wrap around.
func (p Packed) Sum(mask []uint64) (sum uint64) {
	for i := range chosen(mask, p.N) {
		sum += p.Get(i)
	}
	return sum
}

// MinMax returns the extremes of the chosen values. If there are none, lo > hi.
func (p Packed) MinMax(mask []uint64) (lo, hi uint64) {
	lo = math.MaxUint64
	for i := range chosen(mask, p.N) {
		v := p.Get(i)
		lo, hi = min(lo, v), max(hi, v)
	}
	return lo, hi
}
