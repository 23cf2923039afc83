package sequence

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

// frame is the table entry of a block of numbers, laid out as in the file. A packed value v stands for the
// integer base + v*step, which the form turns into a number.
type frame struct {
	min, max int64 // codes
	sum      float64
	base     int64
	step     uint64
	offset   uint32
	width    uint8
	runs     uint8 // if not 0, the block holds this many run ends, then a value for each run
	form     form
	exponent uint8
}

// form says what a block's integers mean. The numbers are stored in files.
type form uint8

const (
	formCode          form = 0 // the integer is the code
	formSingle        form = 1 // the integer is the code of a 32-bit float
	formDecimal       form = 2 // the integer over a power of ten
	formSingleDecimal form = 3 // the same, rounded to a 32-bit float
)

const (
	maxExponent = 18
	// A block's worth of integers within this limit adds up without overflow, and each is exact as a float.
	smallInteger = 1 << 51
	singleNaN    = 0x7fc00000
)

var powersOfTen = [maxExponent + 1]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

func (f *frame) at() int { return int(f.offset) * payloadUnit }

// valuesAt returns the position of the packed values, which follow the run ends.
func (f *frame) valuesAt() int { return f.at() + 2*int(f.runs) }

// values returns how many values are packed in a block of so many rows.
func (f *frame) values(rows int) int {
	if f.runs != 0 {
		return int(f.runs)
	}
	return rows
}

func (f *frame) payloadSize(rows int) int {
	return 2*int(f.runs) + simd.PackedSize(f.values(rows), int(f.width))
}

func (f *frame) integer(v uint64) int64 { return f.base + int64(v*f.step) }

func (f *frame) float(v uint64) float64 { return f.floatOf(f.integer(v)) }

func (f *frame) floatOf(integer int64) float64 {
	switch f.form {
	case formDecimal:
		return float64(integer) / powersOfTen[f.exponent]
	case formSingleDecimal:
		return float64(float32(float64(integer) / powersOfTen[f.exponent]))
	case formSingle:
		return singleFromCode(integer)
	default:
		return format.FloatFromCode(integer)
	}
}

func (f *frame) code(v uint64) int64 {
	if f.form == formCode {
		return f.integer(v)
	}
	return format.FloatCode(f.float(v))
}

// singleCode is format.FloatCode for a 32-bit float.
func singleCode(x float32) int64 {
	if x != x {
		return singleNaN
	}
	magnitude := int64(math.Float32bits(x) &^ (1 << 31))
	if x < 0 {
		return -magnitude
	}
	return magnitude
}

func singleFromCode(code int64) float64 {
	if code < 0 {
		return -float64(math.Float32frombits(uint32(-code)))
	}
	return float64(math.Float32frombits(uint32(code)))
}

// ceiling returns the largest integer that the form allows; its negation is the smallest, except for codes.
func (f *frame) ceiling() int64 {
	switch f.form {
	case formCode:
		return math.MaxInt64
	case formSingle:
		return singleNaN
	default:
		return smallInteger
	}
}

// wellFormed checks what can be checked without the payload.
func (f *frame) wellFormed(floats bool) bool {
	return (f.width <= 32 || f.width == 64) && f.min <= f.max && f.step != 0 && f.exponent <= maxExponent &&
		(f.form == formCode || floats && f.form <= formSingleDecimal && f.step == 1 && -f.ceiling() <= f.base && f.base <= f.ceiling())
}

// spans reports whether the smallest and largest packed value stand for min and max, with no overflow on the way.
func (f *frame) spans(lo, hi uint64) bool {
	overflow, reach := bits.Mul64(hi, f.step)
	return overflow == 0 && reach <= uint64(f.ceiling()-f.base) && f.code(lo) == f.min && f.code(hi) == f.max
}

// firstAtLeast returns the smallest packed value that stands for code or more. code lies in (min, max].
func (f *frame) firstAtLeast(code int64) uint64 {
	if f.form == formCode {
		distance := uint64(code - f.base)
		if f.step == 1 {
			return distance
		}
		return (distance-1)/f.step + 1
	}
	// Rounding leaves no formula for floats, but a guess is nearly always right and saves the search.
	lo, hi := uint64(0), min(lowBits(f.width), uint64(f.ceiling()-f.base))
	near := f.guess(format.FloatFromCode(code))
	for v := near - 1; v != near+2; v++ {
		if v > lo && v <= hi && f.code(v) >= code && f.code(v-1) < code {
			return v
		}
	}
	for lo < hi {
		if middle := lo + (hi-lo)/2; f.code(middle) >= code {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

func (f *frame) guess(x float64) uint64 {
	if f.form == formSingle {
		return uint64(singleCode(float32(x)) - f.base)
	}
	return uint64(int64(math.Ceil(x*powersOfTen[f.exponent])) - f.base)
}

// packedRange returns the packed values whose codes lie in [lo, hi], which overlaps [min, max]. It may be empty.
func (f *frame) packedRange(lo, hi int64) (from, to uint64) {
	to = lowBits(f.width)
	if lo > f.min {
		from = f.firstAtLeast(lo)
	}
	if hi < f.max {
		to = f.firstAtLeast(hi+1) - 1
	}
	return from, to
}

// encoding names the block's encoding, for people.
func (f *frame) encoding() string {
	name := "packed"
	switch {
	case f.width == 0:
		name = "constant"
	case f.runs != 0:
		name = "runs"
	case f.step != 1:
		name = "stepped"
	}
	return [...]string{formCode: "", formSingle: "single ", formDecimal: "decimal ", formSingleDecimal: "single decimal "}[f.form] + name
}

func (f *frame) String() string {
	return fmt.Sprintf("codes %d to %d, sum %v, base %d, step %d, offset %d, width %d, runs %d, form %d, exponent %d",
		f.min, f.max, f.sum, f.base, f.step, f.offset, f.width, f.runs, f.form, f.exponent)
}
