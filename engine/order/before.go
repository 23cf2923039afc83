package order

import (
	"math"
	"math/bits"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// Before sets dst to the rows that come before the one row of bound.
func (by By) Before(dst []uint32, rows, bound vector.Batch) []uint32 {
	dst = dst[:0]
	for from := 0; from < rows.Len(); from += segment.BlockRows {
		var before segment.Mask
		by.markBefore(&before, rows, from, min(from+segment.BlockRows, rows.Len()), bound)
		n := len(dst)
		dst = before.AppendRows(dst, 0)
		simd.ScaleIDs(dst[n:], uint32(from), 1)
	}
	return dst
}

// markBefore lets kernels decide by the leading keys that are numbers, and compares only the rows that tie in those.
func (by By) markBefore(before *segment.Mask, rows vector.Batch, from, to int, bound vector.Batch) {
	var tied, found segment.Mask
	tied.Fill(0, to-from)
	k := 0
	for ; k < len(by) && len(rows[k].Texts)+len(rows[k].Nulls) == 0 && !bound[k].IsNull(0); k++ {
		code := codeAt(bound[k], 0)
		lo, hi := int64(math.MinInt64), code
		if by[k].Descending {
			lo, hi = code, math.MaxInt64
		}
		filterCodes(&found, rows[k], from, to, lo, hi)
		found.And(&tied)
		if found.Count() == 0 {
			return
		}
		filterCodes(&tied, rows[k], from, to, code, code)
		tied.And(&found)
		found.AndNot(&tied)
		before.Or(&found)
	}
	if k == len(by) {
		return
	}
	limit := by[k].prefix(bound[k], 0)
	for w, word := range &tied {
		for ; word != 0; word &= word - 1 {
			i := 64*w + bits.TrailingZeros64(word)
			prefix := by[k].prefix(rows[k], from+i)
			if prefix < limit || prefix == limit && by[k:].Compare(rows[k:], from+i, bound[k:], 0) < 0 {
				before.Set(uint32(i))
			}
		}
	}
}

func filterCodes(dst *segment.Mask, v *vector.Vector, from, to int, lo, hi int64) {
	if len(v.Ints) > 0 {
		simd.FilterInts(dst[:], v.Ints[from:to], lo, hi)
	} else {
		simd.FilterFloats(dst[:], v.Floats[from:to], lo, hi)
	}
}
