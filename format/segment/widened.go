package segment

import (
	"math"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// widened shows a stored column in a wider type, as a column without a dictionary or indexes. It converts whatever
// is read, and so serves only until the segment is rebuilt.
type widened struct {
	stored Column
	field  format.Field
	stats  Stats
	rows   int
	// replacesNulls is set if the wider type stores another value in place of a null, and the column has any.
	replacesNulls bool
}

func newWidened(stored Column, wider format.Type, rows int) *widened {
	w := &widened{stored: stored, field: *stored.Field(), stats: *stored.Stats(), rows: rows}
	w.field.Type, w.stats.Sorted = wider, false
	if w.field.Default.Type != 0 {
		w.field.Default = w.field.Default.Widen(wider)
	}
	hasNulls := w.stats.HasNulls || w.stats.IrregularLists
	w.replacesNulls = hasNulls && stored.Field().NullDefault().Widen(wider).Compare(w.field.NullDefault()) != 0
	if w.replacesNulls || w.stats.Min.Null || w.stats.Max.Null {
		w.stats.Min, w.stats.Max = format.Value{Null: true}, format.Value{Null: true}
	} else {
		w.stats.Min, w.stats.Max = w.stats.Min.Widen(wider), w.stats.Max.Widen(wider)
	}
	return w
}

func (w *widened) Field() *format.Field                               { return &w.field }
func (w *widened) Stats() *Stats                                      { return &w.stats }
func (w *widened) Nulls(block int, dst *Mask) bool                    { return w.stored.Nulls(block, dst) }
func (w *widened) Dictionary() Dictionary                             { return nil }
func (w *widened) Postings() Postings                                 { return nil }
func (w *widened) MayContain(format.Value) bool                       { return true }
func (w *widened) Search(SearchKind, string) (*roaring.Bitmap, error) { return nil, nil }
func (w *widened) IDs(Rows, []uint32)                                 { panic("segment: a widened column has no dictionary") }
func (w *widened) SortedRange(_, _ int64) (from, to int) {
	panic("segment: a widened column is not sorted")
}

// buffer is the scratch space of one read.
type buffer struct {
	values vector.Vector
	rows   []uint32
	nulls  Mask
}

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func (w *widened) Read(rows Rows, dst *vector.Vector) {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	narrow := &b.values
	w.stored.Read(rows, narrow)
	dst.Reset(w.field.Type, w.field.Multi)
	for i := range narrow.Elements() {
		dst.AppendBorrowed(narrow.Value(i).Widen(w.field.Type))
	}
	dst.Ends = append(dst.Ends, narrow.Ends...)
	if w.replacesNulls {
		w.replaceNulls(rows, dst, b)
	}
}

// replaceNulls gives the null rows and elements of dst the value that a rebuilt segment would store for them.
func (w *widened) replaceNulls(rows Rows, dst *vector.Vector, b *buffer) {
	standIn := w.field.NullDefault()
	block, some := -1, false
	for i, row := range b.list(rows) {
		if int(row/BlockRows) != block {
			block = int(row / BlockRows)
			some = w.stored.Nulls(block, &b.nulls)
		}
		for element, end := dst.Span(i); element < end; element++ {
			if some && b.nulls.Has(row) || dst.IsNullElement(element) {
				dst.Set(element, standIn)
			}
		}
	}
}

func (b *buffer) list(rows Rows) []uint32 {
	if rows.List != nil {
		return rows.List
	}
	chosen := rows.Mask
	if chosen == nil {
		chosen = &b.nulls
		chosen.Fill(0, rows.N)
	}
	b.rows = chosen.AppendRows(b.rows[:0], rows.Block)
	return b.rows
}

// each visits the values of a block of a single-value column.
func (w *widened) each(block int, visit func(position uint32, value format.Value)) {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	w.Read(WholeBlock(block, w.rows), &b.values)
	for i := range b.values.Len() {
		visit(uint32(i), b.values.Value(i))
	}
}

func codeOf(value format.Value) int64 {
	if value.Type.Kind() == format.KindFloat {
		return format.FloatCode(value.Float)
	}
	return value.Int
}

func (w *widened) Bounds(block int) (lo, hi int64) {
	lo, hi = math.MaxInt64, math.MinInt64
	w.each(block, func(_ uint32, value format.Value) { lo, hi = min(lo, codeOf(value)), max(hi, codeOf(value)) })
	return lo, hi
}

func (w *widened) Filter(block int, lo, hi int64, dst *Mask) {
	*dst = Mask{}
	w.each(block, func(position uint32, value format.Value) {
		if lo <= codeOf(value) && codeOf(value) <= hi {
			dst.Set(position)
		}
	})
}

func (w *widened) FilterText(block int, text string, dst *Mask) {
	*dst = Mask{}
	w.each(block, func(position uint32, value format.Value) {
		if value.Text == text {
			dst.Set(position)
		}
	})
}

func (w *widened) Totals(block int, mask *Mask, _ Want) (totals Totals) {
	number := func(code int64) float64 { return float64(code) }
	if w.field.Type.Kind() == format.KindFloat {
		number = format.FloatFromCode
	}
	lo, hi := int64(math.MaxInt64), int64(math.MinInt64)
	w.each(block, func(position uint32, value format.Value) {
		if mask == nil || mask.Has(position) {
			code := codeOf(value)
			totals.Sum, lo, hi = totals.Sum+number(code), min(lo, code), max(hi, code)
		}
	})
	totals.Min, totals.Max = number(lo), number(hi)
	return totals
}
