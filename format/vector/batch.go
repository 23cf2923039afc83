package vector

import (
	"slices"

	"github.com/gamaydb/gamay/format"
)

// Batch is a table in memory: a vector per column, all of one length.
type Batch []*Vector

// NewBatch returns an empty batch with the columns of schema.
func NewBatch(schema *format.Schema) Batch {
	batch := make(Batch, len(schema.Fields))
	for i, field := range schema.Fields {
		batch[i] = New(field.Type, field.Multi)
	}
	return batch
}

// Len returns the number of rows.
func (b Batch) Len() int {
	if len(b) == 0 {
		return 0
	}
	return b[0].Len()
}

// Reset empties every vector.
func (b Batch) Reset() {
	for _, v := range b {
		v.Reset(v.Type, v.Multi)
	}
}

// Size returns the bytes of memory that b holds.
func (b Batch) Size() (bytes int) {
	for _, v := range b {
		bytes += v.Size()
	}
	return bytes
}

// Reserve makes room for n more elements in every vector.
func (b Batch) Reserve(n int) {
	for _, v := range b {
		switch v.Type.Kind() {
		case format.KindInt:
			v.Ints = slices.Grow(v.Ints, n)
		case format.KindFloat:
			v.Floats = slices.Grow(v.Floats, n)
		default:
			v.Texts = slices.Grow(v.Texts, n)
		}
	}
}

// Extend adds a copy of every row of src, which has b's shape.
func (b Batch) Extend(src Batch) {
	for i, v := range b {
		texts := len(v.Texts)
		v.ExtendBorrowed(src[i])
		for at, text := range v.Texts[texts:] {
			v.Texts[texts+at] = v.Arena.Copy(text)
		}
	}
}

// ExtendBorrowed adds every row of src, which has v's shape. Texts stay borrowed from it.
func (v *Vector) ExtendBorrowed(src *Vector) {
	elements := v.Elements()
	v.Nulls = appendFlags(v.Nulls, v.Len(), src.Nulls, src.Len())
	v.NullElements = appendFlags(v.NullElements, elements, src.NullElements, src.Elements())
	v.Ints, v.Floats, v.Texts = append(v.Ints, src.Ints...), append(v.Floats, src.Floats...), append(v.Texts, src.Texts...)
	for _, end := range src.Ends {
		v.Ends = append(v.Ends, uint32(elements)+end)
	}
}

// ExtendRange adds the rows of src in [from, to). Texts stay borrowed from it.
func (b Batch) ExtendRange(src Batch, from, to int) {
	for i, v := range b {
		var part Vector
		part.setRange(src[i], from, to)
		v.ExtendBorrowed(&part)
	}
}

// appendFlags joins n flags and more others. Either may be empty, if none is set.
func appendFlags(flags []bool, n int, others []bool, more int) []bool {
	if len(flags) == 0 && !slices.Contains(others, true) {
		return flags
	}
	flags = append(append(flags, make([]bool, n-len(flags))...), others...)
	return append(flags, make([]bool, more-len(others))...)
}

// Take returns the given rows of b. Texts stay borrowed from it.
func (b Batch) Take(rows []uint32) Batch {
	taken, vectors := make(Batch, len(b)), make([]Vector, len(b))
	for i, v := range b {
		taken[i] = &vectors[i]
		taken[i].Take(v, rows)
	}
	return taken
}

// Slice returns the rows in [from, to), without copying their values.
func (b Batch) Slice(from, to int) Batch {
	sliced, vectors := make(Batch, len(b)), make([]Vector, len(b))
	for i, v := range b {
		sliced[i] = &vectors[i]
		sliced[i].setRange(v, from, to)
	}
	return sliced
}

func (v *Vector) setRange(src *Vector, from, to int) {
	first, end := from, to
	if src.Multi {
		first, end = v.sliceEnds(src, from, to)
	}
	v.Type, v.Multi, v.Nulls, v.NullElements = src.Type, src.Multi, slice(src.Nulls, from, to), slice(src.NullElements, first, end)
	v.Ints, v.Floats, v.Texts = slice(src.Ints, first, end), slice(src.Floats, first, end), slice(src.Texts, first, end)
}

// sliceEnds gives v the ends of some rows of src, and returns the range of their elements.
func (v *Vector) sliceEnds(src *Vector, from, to int) (first, end int) {
	if from == to {
		return 0, 0
	}
	first, _ = src.Span(from)
	v.Ends = make([]uint32, to-from)
	for i := range v.Ends {
		v.Ends[i] = src.Ends[from+i] - uint32(first)
	}
	return first, int(src.Ends[to-1])
}

func slice[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}
