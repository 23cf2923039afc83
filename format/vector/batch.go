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
		from := src[i]
		if v.Multi || len(v.Nulls)+len(from.Nulls) > 0 {
			for row := range from.Len() {
				v.AppendRow(from, row)
			}
			continue
		}
		v.Ints, v.Floats = append(v.Ints, from.Ints...), append(v.Floats, from.Floats...)
		for _, text := range from.Texts {
			v.Texts = append(v.Texts, v.Arena.Copy(text))
		}
	}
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

// Slice returns the rows in [from, to) of single-value vectors, without copying.
func (b Batch) Slice(from, to int) Batch {
	sliced := make(Batch, len(b))
	for i, v := range b {
		sliced[i] = &Vector{
			Type: v.Type, Ints: slice(v.Ints, from, to), Floats: slice(v.Floats, from, to), Texts: slice(v.Texts, from, to),
			Nulls: slice(v.Nulls, from, to),
		}
	}
	return sliced
}

func slice[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}
