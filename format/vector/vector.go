// Package vector holds columns of values in memory: what decoders fill, segments yield and operators consume.
package vector

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

// Vector is a run of rows of one type. Only the slice of the type's kind is used.
//
// Texts may point into a mapped file or into the vector's own arena. They last until the vector is next
// filled, so whoever keeps one longer must copy it, as the Append methods do.
type Vector struct {
	Type   format.Type
	Multi  bool
	Ints   []int64
	Floats []float64
	Texts  []string
	// Ends is for multi-value vectors: the elements of row i are those from Ends[i-1] (or 0) up to Ends[i].
	Ends []uint32
	// Nulls is empty if no row is null, and otherwise has an entry per row. A null row still holds a value.
	Nulls []bool
	// NullElements is the same for the elements of a multi-value vector.
	NullElements []bool
	Arena        Arena
}

// New returns an empty vector.
func New(t format.Type, multi bool) *Vector { return &Vector{Type: t, Multi: multi} }

// Reset empties v and gives it a type. Its memory is reused.
func (v *Vector) Reset(t format.Type, multi bool) {
	v.Type, v.Multi = t, multi
	v.Ints, v.Floats, v.Texts, v.Ends, v.Nulls = v.Ints[:0], v.Floats[:0], v.Texts[:0], v.Ends[:0], v.Nulls[:0]
	v.NullElements = v.NullElements[:0]
	v.Arena.Reset()
}

// Resize makes v a single-value vector of n rows without nulls, for the caller to overwrite.
func (v *Vector) Resize(t format.Type, n int) {
	v.Reset(t, false)
	switch t.Kind() {
	case format.KindInt:
		v.Ints = Sized(v.Ints, n)
	case format.KindFloat:
		v.Floats = Sized(v.Floats, n)
	default:
		v.Texts = Sized(v.Texts, n)
	}
}

// Sized returns a slice of length n with unspecified contents, reusing s if it is large enough.
func Sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Len returns the number of rows.
func (v *Vector) Len() int {
	if v.Multi {
		return len(v.Ends)
	}
	return v.Elements()
}

// Elements returns the number of values in all rows.
func (v *Vector) Elements() int { return len(v.Ints) + len(v.Floats) + len(v.Texts) }

// Span returns the range of elements that make up a row.
func (v *Vector) Span(row int) (from, to int) {
	switch {
	case !v.Multi:
		return row, row + 1
	case row == 0:
		return 0, int(v.Ends[0])
	default:
		return int(v.Ends[row-1]), int(v.Ends[row])
	}
}

// IsNull reports whether a row is null.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] }

// IsNullElement reports whether element i of a multi-value vector is null.
func (v *Vector) IsNullElement(i int) bool { return len(v.NullElements) > 0 && v.NullElements[i] }

// SetNull marks an existing row as null.
func (v *Vector) SetNull(row int) {
	v.Nulls = append(v.Nulls, make([]bool, v.Len()-len(v.Nulls))...)
	v.Nulls[row] = true
}

// Value returns element i, which in a single-value vector is row i. Its text is borrowed.
func (v *Vector) Value(i int) format.Value {
	value := format.Value{Type: v.Type, Null: !v.Multi && v.IsNull(i) || v.IsNullElement(i)}
	switch v.Type.Kind() {
	case format.KindInt:
		value.Int = v.Ints[i]
	case format.KindFloat:
		value.Float = v.Floats[i]
	default:
		value.Text = v.Texts[i]
	}
	return value
}

// Set overwrites element i with a value that is not null. Its text is borrowed.
func (v *Vector) Set(i int, value format.Value) {
	switch v.Type.Kind() {
	case format.KindInt:
		v.Ints[i] = value.Int
	case format.KindFloat:
		v.Floats[i] = value.Float
	default:
		v.Texts[i] = value.Text
	}
}

// Append adds a copy of value: a row of a single-value vector, or an element of the row that EndRow will close.
func (v *Vector) Append(value format.Value) {
	if v.Type.Kind() == format.KindText {
		value.Text = v.Arena.Copy(value.Text)
	}
	v.AppendBorrowed(value)
}

// AppendBorrowed is Append for a value whose text lasts as long as v's rows are used.
func (v *Vector) AppendBorrowed(value format.Value) {
	switch v.Type.Kind() {
	case format.KindInt:
		v.Ints = append(v.Ints, value.Int)
	case format.KindFloat:
		v.Floats = append(v.Floats, value.Float)
	default:
		v.Texts = append(v.Texts, value.Text)
	}
	if !v.Multi {
		v.noteNull(value.Null)
	} else if value.Null || len(v.NullElements) > 0 {
		v.NullElements = append(v.NullElements, make([]bool, v.Elements()-len(v.NullElements))...)
		v.NullElements[v.Elements()-1] = value.Null
	}
}

// EndRow closes a row of a multi-value vector. The elements of a null row only stand in for it, and are not null.
func (v *Vector) EndRow(null bool) {
	v.Ends = append(v.Ends, uint32(v.Elements()))
	if from, to := v.Span(len(v.Ends) - 1); null && len(v.NullElements) > 0 {
		clear(v.NullElements[from:to])
	}
	v.noteNull(null)
}

func (v *Vector) noteNull(null bool) {
	if null {
		v.SetNull(v.Len() - 1)
	} else if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendRow adds a copy of a row of src, which has v's shape.
func (v *Vector) AppendRow(src *Vector, row int) {
	for i, to := src.Span(row); i < to; i++ {
		v.Append(src.Value(i))
	}
	if v.Multi {
		v.EndRow(src.IsNull(row))
	}
}

// Truncate drops every row from n on, and the elements of an unfinished one.
func (v *Vector) Truncate(n int) {
	elements := 0
	if n > 0 {
		_, elements = v.Span(n - 1)
	}
	v.Ints, v.Floats, v.Texts = head(v.Ints, elements), head(v.Floats, elements), head(v.Texts, elements)
	v.Ends, v.Nulls, v.NullElements = head(v.Ends, n), head(v.Nulls, n), head(v.NullElements, elements)
}

func head[T any](s []T, n int) []T { return s[:min(n, len(s))] }

// Take fills v with the given rows of src, another vector. Texts stay borrowed from src.
func (v *Vector) Take(src *Vector, rows []uint32) {
	v.Reset(src.Type, src.Multi)
	v.Nulls = gather(v.Nulls, src.Nulls, rows)
	if !src.Multi {
		v.Ints, v.Floats, v.Texts = gather(v.Ints, src.Ints, rows), gather(v.Floats, src.Floats, rows), gather(v.Texts, src.Texts, rows)
		return
	}
	for _, row := range rows {
		from, to := src.Span(int(row))
		switch src.Type.Kind() {
		case format.KindInt:
			v.Ints = append(v.Ints, src.Ints[from:to]...)
		case format.KindFloat:
			v.Floats = append(v.Floats, src.Floats[from:to]...)
		default:
			v.Texts = append(v.Texts, src.Texts[from:to]...)
		}
		if len(src.NullElements) > 0 {
			v.NullElements = append(v.NullElements, src.NullElements[from:to]...)
		}
		v.Ends = append(v.Ends, uint32(v.Elements()))
	}
}

// Flat returns the elements of a multi-value vector as the rows of a single-value one, without copying.
func (v *Vector) Flat() Vector {
	return Vector{Type: v.Type, Ints: v.Ints, Floats: v.Floats, Texts: v.Texts, Nulls: v.NullElements}
}

func gather[T any](dst, src []T, rows []uint32) []T {
	if len(src) == 0 {
		return dst
	}
	dst = Sized(dst, len(rows))
	const stride = 512 // rows whose values stay in the first-level cache from the prefetch to the copy
	for from := 0; from < len(rows); from += stride {
		some := rows[from:min(from+stride, len(rows))]
		simd.PrefetchLarge(src, some)
		into := dst[from:][:len(some)]
		for i, row := range some {
			into[i] = src[row]
		}
	}
	return dst
}

// Own copies the texts of v, which are all borrowed, into its arena.
func (v *Vector) Own() {
	for i, text := range v.Texts {
		v.Texts[i] = v.Arena.Copy(text)
	}
}

// Size returns the bytes of memory that v holds.
func (v *Vector) Size() int {
	return 8*(cap(v.Ints)+cap(v.Floats)) + 16*cap(v.Texts) + 4*cap(v.Ends) + cap(v.Nulls) + cap(v.NullElements) + v.Arena.Size()
}
