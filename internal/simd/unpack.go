package simd

// Unpack writes the chosen values, of at most 32 bits, to dst and returns their number.
func (p Packed) Unpack(dst []uint32, mask []uint64) (n int) {
	values, done := p.open()
	if done > 0 {
		n = p.unpackVectors(dst[:done], mask)
	}
	for i := range chosen(mask, done, p.N) {
		dst[n] = uint32(values.get(i))
		n++
	}
	return n
}

func (p *Packed) unpackVectors(dst []uint32, mask []uint64) int {
	if mask == nil {
		unpack(p.Data, len(dst), p.Width, layout32(p.Width), dst)
		return len(dst)
	}
	return unpackChosen(p.Data, len(dst), p.Width, layout32(p.Width), dst, mask[:len(dst)/group])
}

// upperHalf lends the second half of dst as room for as many 32-bit values. Widening them into dst from the first
// on never overwrites one that is still to be read.
func upperHalf[T int64 | float64](dst []T) []uint32 { return as[uint32](dst)[len(dst):] }

// UnpackInts writes base + v*step, wrapping around, for each chosen value v and returns their number.
func (p Packed) UnpackInts(dst []int64, mask []uint64, base, step int64) (n int) {
	values, done := p.open()
	switch {
	case done == 0:
	case p.Width < 64:
		narrow := upperHalf(dst[:done])
		n = p.unpackVectors(narrow, mask)
		if n > 0 {
			widenInts(dst, narrow, wholeRuns(n), base, step)
		}
	case step != 1:
		done = 0
	case mask == nil:
		AddInts(dst, p.ints(done), base)
		n = done
	default:
		n = Compress(dst, p.ints(done), mask)
		AddInts(dst, dst[:n], base)
	}
	for i := range chosen(mask, done, p.N) {
		dst[n] = base + int64(values.get(i))*step
		n++
	}
	return n
}

// UnpackDecimals writes float64(base+v) / divisor for each chosen value v and returns their number.
// The divisor is a power of ten. Both base and base+v must lie within ±2^53, where floats are exact.
//
// The vector kernels reach the quotient by multiplications that are off by less than 2^-51 of its last place before
// their final rounding. An integer over 10^e lies at least 1/(2*5^e) of that place from any point where rounding
// tips, so up to 10^18 they round as division does.
func (p Packed) UnpackDecimals(dst []float64, mask []uint64, base int64, divisor float64) (n int) {
	values, done := p.open()
	if p.Width > 32 || divisor < 1 || divisor > 1e18 {
		done = 0
	}
	if done > 0 {
		narrow := upperHalf(dst[:done])
		n = p.unpackVectors(narrow, mask)
		if n > 0 {
			widenDecimals(dst, narrow, wholeRuns(n), float64(base), divisor, 1/divisor)
		}
	}
	for i := range chosen(mask, done, p.N) {
		dst[n] = (float64(base) + float64(int64(values.get(i)))) / divisor
		n++
	}
	return n
}

func wholeRuns(n int) int { return (n + run - 1) / run * run }
