package sequence

import (
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// Numbers reads a sequence of integers or floats. It hands out no value beyond the bounds of its block.
type Numbers struct {
	blocks[frame]
	floats bool
}

// Domain is what a sequence of numbers may hold.
type Domain struct {
	Floats bool
	Lo, Hi int64 // limits on the codes
}

// Below returns the domain of the integers from 0 up to, but not including, limit.
func Below(limit int) Domain { return Domain{Hi: int64(limit) - 1} }

// OpenNumbers reads and checks the table of a sequence that should hold n numbers.
func OpenNumbers(section *container.Section, n int, domain Domain) *Numbers {
	s := &Numbers{blocks: openBlocks[frame](&record.Reader{Section: section}, n, n), floats: domain.Floats}
	for block := range s.table {
		if f := &s.table[block]; !f.wellFormed(s.floats) || f.min < domain.Lo || f.max > domain.Hi {
			section.Fail(s.entryAt(block), "block %d cannot have %v", block, f)
		}
	}
	return s
}

// frame returns the entry of a block whose payload is safe to read.
func (s *Numbers) frame(block int) *frame {
	if !s.isChecked(block) {
		s.check(block)
	}
	return &s.table[block]
}

// check looks at every value, since a checksum proves only that the bytes are those that somebody wrote.
func (s *Numbers) check(block int) {
	f, rows := &s.table[block], s.rows(block)
	s.section.Bytes(f.at(), f.payloadSize(rows))
	if f.runs != 0 && !s.runsCover(f, rows) {
		s.section.Fail(f.at(), "the runs of block %d do not cover its rows", block)
	}
	if !f.spans(s.packed(f, block).MinMax(nil)) {
		s.section.Fail(f.at(), "the values of block %d do not match its bounds", block)
	}
	s.setChecked(block)
}

func (s *Numbers) packed(f *frame, block int) simd.Packed {
	return simd.Packed{Data: s.data[f.valuesAt():], Width: int(f.width), N: f.values(s.rows(block))}
}

// Code returns the code of one row.
func (s *Numbers) Code(row int) int64 {
	f, i := s.frame(row/blockRows), uint(row%blockRows)
	if f.runs != 0 {
		i = s.runOf(f, i)
	}
	return f.code(PackedAt(s.data, uint(f.valuesAt()), i, f.width))
}

// Bounds returns the smallest and largest code in a block.
func (s *Numbers) Bounds(block int) (lo, hi int64) {
	s.lookAhead(block)
	return s.table[block].min, s.table[block].max
}

// lookAhead starts to load the entry of a later block. A scan comes to each too seldom for the processor to foresee it.
func (s *Numbers) lookAhead(block int) { simd.Prefetch(s.table, []uint32{uint32(block) + 3}) }

// gather reads listed rows. Finding where the values lie first leaves the loop that
// loads them so short that many cache misses are under way at once: twice as fast in BenchmarkColdGather.
func gather[T uint32 | int64](s *Numbers, list []uint32, dst []T) {
	if len(list) > 0 && uint64(list[len(list)-1]-list[0]) < denseGap*uint64(len(list)) {
		gatherDense(s, list, dst)
		return
	}
	const stride = 64
	var bits [stride]uint64
	for len(list) > 0 {
		part := list[:min(len(list), stride)]
		s.findBits(part, bits[:len(part)])
		for i, bit := range bits[:len(part)] {
			bits[i] = bitsFrom(s.data, uint(bit))
		}
		for i, row := range part {
			f := &s.table[row/blockRows]
			dst[i] = T(f.integer(bits[i] & lowBits(f.width)))
		}
		list, dst = list[len(part):], dst[len(part):]
	}
}

// denseGap is the mean distance between listed rows below which enough share a block to look its entry up once.
const denseGap = 128

func gatherDense[T uint32 | int64](s *Numbers, list []uint32, dst []T) {
	dst = dst[:len(list)]
	for at := 0; at < len(list); {
		block := list[at] / blockRows
		f := s.frame(int(block))
		data, width, keep, base, step := s.data[f.valuesAt():], uint(f.width), lowBits(f.width), f.base, f.step
		if f.runs != 0 {
			for ; at < len(list) && list[at]/blockRows == block; at++ {
				dst[at] = T(f.integer(s.runValue(f, s.runOf(f, uint(list[at]%blockRows)))))
			}
		}
		for ; at < len(list) && list[at]/blockRows == block; at++ {
			dst[at] = T(base + int64(bitsFrom(data, uint(list[at]%blockRows)*width)&keep*step))
		}
	}
}

// findBits writes where in the section the packed value of each row starts, in bits.
func (s *Numbers) findBits(list []uint32, dst []uint64) {
	for at, row := range list {
		block, i := int(row/blockRows), uint(row%blockRows)
		if !s.isChecked(block) {
			s.check(block)
		}
		f := &s.table[block]
		start := uint(f.at())
		if f.runs != 0 {
			i, start = s.runOf(f, i), uint(f.valuesAt())
		}
		dst[at] = uint64(8*start + i*uint(f.width))
	}
}

// Ints writes the integers of rows to dst, which has room for the list or else for the whole block.
func (s *Numbers) Ints(rows segment.Rows, dst []int64) {
	if rows.List != nil {
		gather(s, rows.List, dst)
		return
	}
	s.lookAhead(rows.Block)
	if f := s.frame(rows.Block); f.runs != 0 {
		expandRuns(s, f, rows.Mask, dst)
	} else {
		s.packed(f, rows.Block).UnpackInts(dst, words(rows.Mask), f.base, int64(f.step))
	}
}

// IDs is Ints for a sequence whose domain fits in 32 bits.
func (s *Numbers) IDs(rows segment.Rows, dst []uint32) {
	if rows.List != nil {
		gather(s, rows.List, dst)
		return
	}
	s.lookAhead(rows.Block)
	switch f := s.frame(rows.Block); {
	case f.width == 0:
		fill(dst[:rows.N], uint32(f.base))
	case f.runs != 0:
		expandRuns(s, f, rows.Mask, dst)
	case f.width == 64:
		s.section.Fail(s.entryAt(rows.Block), "block %d is too wide for ids", rows.Block)
	default:
		n := s.packed(f, rows.Block).Unpack(dst, words(rows.Mask))
		simd.ScaleIDs(dst[:n], uint32(f.base), uint32(f.step))
	}
}

// Floats is Ints for a sequence of floats.
func (s *Numbers) Floats(rows segment.Rows, dst []float64) {
	if rows.List == nil {
		s.lookAhead(rows.Block)
		if f := s.frame(rows.Block); f.form == formDecimal && f.runs == 0 {
			s.packed(f, rows.Block).UnpackDecimals(dst, words(rows.Mask), f.base, powersOfTen[f.exponent])
			return
		}
	}
	integers := Integers(dst)
	s.Ints(rows, integers)
	if rows.List != nil {
		for i, row := range rows.List {
			dst[i] = s.table[row/blockRows].floatOf(integers[i])
		}
	} else if f := &s.table[rows.Block]; f.form != formCode || f.min < 0 { // else the codes are the floats' own bits
		for i, integer := range integers[:rows.N] {
			dst[i] = f.floatOf(integer)
		}
	}
}

// Integers lends the memory of floats to the integers that they will be computed from.
func Integers(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}

// Filter sets exactly the bits of a block's rows whose code lies in [lo, hi].
func (s *Numbers) Filter(block int, lo, hi int64, dst *segment.Mask) {
	switch f := &s.table[block]; {
	case lo > hi || hi < f.min || lo > f.max:
		*dst = segment.Mask{}
	case lo <= f.min && hi >= f.max:
		dst.Fill(0, s.rows(block))
	default:
		from, to := s.frame(block).packedRange(lo, hi)
		if f.runs != 0 {
			s.filterRuns(f, from, to, dst)
		} else {
			s.packed(f, block).Filter(dst[:], from, to)
		}
	}
}

// Range returns the rows whose code lies in [lo, hi], in a sequence that never falls.
func (s *Numbers) Range(lo, hi int64) (from, to int) {
	from, to = s.firstAtLeast(lo), s.n
	if hi < math.MaxInt64 {
		to = s.firstAtLeast(hi + 1)
	}
	return from, max(from, to)
}

func (s *Numbers) firstAtLeast(code int64) int {
	block := sort.Search(len(s.table), func(block int) bool { return s.table[block].max >= code })
	if block == len(s.table) {
		return s.n
	}
	first := block * blockRows
	if s.table[block].min >= code {
		return first
	}
	return first + sort.Search(s.rows(block), func(i int) bool { return s.Code(first+i) >= code })
}

// Warm checks every block, so that no read has to.
func (s *Numbers) Warm() {
	for block := range s.table {
		s.frame(block)
	}
}

// Verify checks every block, and returns how many use each encoding.
func (s *Numbers) Verify() map[string]int {
	encodings := map[string]int{}
	for block := range s.table {
		f := s.frame(block)
		encodings[f.encoding()]++
		s.section.Explain(s.entryAt(block), entrySize[frame](), "block %d: %v", block, f)
		s.section.Explain(f.at(), f.payloadSize(s.rows(block)), "block %d: %s", block, f.encoding())
	}
	return encodings
}

// NeverFalls reports whether no code is smaller than the one before.
func (s *Numbers) NeverFalls() bool {
	var integers [blockRows]int64 // within a block they are in the order of the codes
	for block := range s.table {
		rows := segment.WholeBlock(block, s.n)
		s.Ints(rows, integers[:])
		if !slices.IsSorted(integers[:rows.N]) || block > 0 && s.table[block].min < s.table[block-1].max {
			return false
		}
	}
	return true
}
