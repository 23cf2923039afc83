package sequence

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

const (
	// Shorter runs than this are slower to scan than packed values, whatever they save.
	shortestMeanRun = 32
	// Ids unpack fastest without a base, so they get one only if it saves this many bits each.
	worthABase = 4
)

// EncodeInts returns a sequence of integers.
func EncodeInts(values []int64) []byte {
	w := newNumberWriter(len(values))
	for block := range slices.Chunk(values, blockRows) {
		f := frameOf(block, true)
		f.sum = simd.SumInts(block, nil)
		w.add(f, block)
	}
	return w.out
}

// EncodeIDs returns a sequence of dictionary ids, rows or positions, which Numbers.IDs can read.
func EncodeIDs(values []uint32) []byte {
	w := newNumberWriter(len(values))
	for block := range slices.Chunk(values, blockRows) {
		integers := w.integers[0][:len(block)]
		for i, id := range block {
			integers[i] = int64(id)
		}
		f := frameOf(integers, false)
		if plain := uint8(simd.Width(uint64(f.max))); f.width > 0 && plain < f.width+worthABase {
			f.base, f.width = 0, plain
		}
		f.sum = simd.SumInts(integers, nil)
		w.add(f, integers)
	}
	return w.out
}

// EncodeFloats returns a sequence of floats. It keeps neither the sign of zero nor the payload of a NaN.
func EncodeFloats(values []float64) []byte {
	w := newNumberWriter(len(values))
	for block := range slices.Chunk(values, blockRows) {
		f, integers := w.narrowestForm(block)
		f.min, f.max = format.FloatCode(f.floatOf(f.min)), format.FloatCode(f.floatOf(f.max))
		for _, x := range block {
			f.sum += x
		}
		f.sum = format.FloatFromCode(format.FloatCode(f.sum)) // CPUs differ in the NaN that they produce
		w.add(f, integers)
	}
	return w.out
}

type numberWriter struct {
	out      record.Builder
	blocks   int
	total    int
	integers [2][]int64
	packed   []uint64
}

func newNumberWriter(n int) *numberWriter {
	rows := min(n, blockRows)
	return &numberWriter{
		out: newSection[frame](n), total: segment.Blocks(n),
		integers: [2][]int64{make([]int64, rows), make([]int64, rows)}, packed: make([]uint64, rows),
	}
}

// frameOf fits a frame around integers. Its min and max are theirs, which for floats are not yet codes.
func frameOf(integers []int64, stepped bool) frame {
	f := frame{step: 1}
	f.min, f.max = simd.MinMaxInts(integers, nil)
	f.base = f.min
	if stepped && f.min < f.max {
		f.step = commonStep(integers, f.min)
	}
	f.width = uint8(simd.Width(uint64(f.max-f.min) / f.step))
	return f
}

// commonStep returns the greatest common divisor of the distances from base.
func commonStep(integers []int64, base int64) (step uint64) {
	for _, n := range integers {
		step = gcd(uint64(n-base), step)
		if step == 1 {
			break
		}
	}
	return step
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// narrowestForm tries each form that holds the floats exactly. Of equals, it takes the one that reads fastest.
func (w *numberWriter) narrowestForm(floats []float64) (best frame, integers []int64) {
	trial, integers := w.integers[0][:len(floats)], w.integers[1][:len(floats)]
	forms := []form{formDecimal, formCode, formSingleDecimal, formSingle}
	if slices.ContainsFunc(floats, func(x float64) bool { return float64(float32(x)) != x && x == x }) {
		forms = forms[:2]
	}
	best.width = math.MaxUint8
	for _, form := range forms {
		exponent, exact := form.integers(trial, floats)
		if !exact {
			continue
		}
		if f := frameOf(trial, form == formCode); f.width < best.width {
			f.form, f.exponent = form, exponent
			best, integers, trial = f, trial, integers
		}
	}
	return best, integers
}

// integers writes the integer that stands for each float, if the form has one for all.
func (m form) integers(dst []int64, floats []float64) (exponent uint8, exact bool) {
	switch m {
	case formCode:
		for i, x := range floats {
			dst[i] = format.FloatCode(x)
		}
		return 0, true
	case formSingle:
		for i, x := range floats {
			dst[i] = singleCode(float32(x))
		}
		return 0, true
	}
	for exponent := range uint8(maxExponent + 1) {
		if toDecimals(dst, floats, powersOfTen[exponent], m == formSingleDecimal) {
			return exponent, true
		}
	}
	return 0, false
}

func toDecimals(dst []int64, floats []float64, scale float64, single bool) bool {
	for i, x := range floats {
		n := math.RoundToEven(x * scale)
		back := n / scale
		if single {
			back = float64(float32(back))
		}
		if back != x || math.Abs(n) > smallInteger {
			return false
		}
		dst[i] = int64(n)
	}
	return true
}

// add appends a block, as runs if they are long and take less room. It leaves integers as they are.
func (w *numberWriter) add(f frame, integers []int64) {
	if f.width > 0 {
		f.offset = startPayload(&w.out)
		packed := w.packed[:len(integers)]
		f.subtractBase(packed, integers)
		if runs := countRuns(packed); 2*runs+simd.PackedSize(runs, int(f.width)) < f.payloadSize(len(packed)) {
			f.runs, packed = uint8(runs), w.appendRunEnds(packed)
		}
		w.out = simd.Pack(w.out, packed, int(f.width))
	}
	putEntry(w.out, w.blocks, &f)
	w.blocks++
	if w.blocks == 1 { // the others are likely to be much the same size
		w.out = slices.Grow(w.out, (w.total-1)*f.payloadSize(blockRows)*9/8)
	}
}

func (f *frame) subtractBase(dst []uint64, integers []int64) {
	if base, step := f.base, f.step; bits.OnesCount64(step) == 1 {
		shift := bits.TrailingZeros64(step) & 63
		for i, n := range integers {
			dst[i] = uint64(n-base) >> shift
		}
	} else {
		for i, n := range integers {
			dst[i] = uint64(n-base) / step
		}
	}
}

// countRuns returns the number of runs, or the number of values if the runs are too short to use.
func countRuns(values []uint64) int {
	runs, limit := 1, len(values)/shortestMeanRun
	for i := 1; i < len(values) && runs <= limit; i++ {
		if values[i] != values[i-1] {
			runs++
		}
	}
	if runs > limit {
		return len(values)
	}
	return runs
}

// appendRunEnds writes where each run ends, and reduces values to one for each run.
func (w *numberWriter) appendRunEnds(values []uint64) []uint64 {
	for i, v := range values {
		if i == len(values)-1 || values[i+1] != v {
			w.out = binary.LittleEndian.AppendUint16(w.out, uint16(i+1))
		}
	}
	return slices.Compact(values)
}
