package sequence

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// Totals aggregates the rows of a block that are set in mask, which is not empty. nil means all.
func (s *Numbers) Totals(block int, mask *segment.Mask, want segment.Want) (t segment.Totals) {
	if mask == nil {
		f := &s.table[block]
		return segment.Totals{Sum: f.sum, Min: s.number(f.min), Max: s.number(f.max)}
	}
	s.lookAhead(block)
	f := s.frame(block)
	if f.runs != 0 || want&segment.WantSum != 0 && !s.sumsPacked(f) {
		return s.decodedTotals(segment.Rows{N: mask.Count(), Block: block, Mask: mask}, want)
	}
	packed := s.packed(f, block)
	if want&segment.WantSum != 0 {
		t.Sum = float64(f.base*int64(mask.Count()) + int64(packed.Sum(mask[:])*f.step))
		if s.floats {
			t.Sum /= powersOfTen[f.exponent]
		}
	}
	if want&segment.WantMinMax != 0 {
		lo, hi := packed.MinMax(mask[:])
		t.Min, t.Max = s.number(f.code(lo)), s.number(f.code(hi))
	}
	return t
}

// sumsPacked reports whether the sum of a block's numbers follows, exactly, from that of its packed values.
func (s *Numbers) sumsPacked(f *frame) bool {
	if s.floats {
		return f.form == formDecimal
	}
	return f.min >= -smallInteger && f.max <= smallInteger
}

func (s *Numbers) number(code int64) float64 {
	if s.floats {
		return format.FloatFromCode(code)
	}
	return float64(code)
}

func (s *Numbers) decodedTotals(rows segment.Rows, want segment.Want) (t segment.Totals) {
	if s.floats {
		var floats [blockRows]float64
		s.Floats(rows, floats[:])
		t.Sum = simd.SumFloats(floats[:rows.N], nil)
		if want&segment.WantMinMax != 0 {
			t.Min, t.Max = simd.MinMaxFloats(floats[:rows.N], nil)
		}
		return t
	}
	var ints [blockRows]int64
	s.Ints(rows, ints[:])
	t.Sum = simd.SumInts(ints[:rows.N], nil)
	if want&segment.WantMinMax != 0 {
		lo, hi := simd.MinMaxInts(ints[:rows.N], nil)
		t.Min, t.Max = float64(lo), float64(hi)
	}
	return t
}
