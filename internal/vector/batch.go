package vector

import "github.com/gamaydb/gamay/format"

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

// Extend adds a copy of every row of src, which has b's shape.
func (b Batch) Extend(src Batch) {
	for i, v := range b {
		for row := range src.Len() {
			v.AppendRow(src[i], row)
		}
	}
}

// Take returns the given rows of b. Texts stay borrowed from it.
func (b Batch) Take(rows []uint32) Batch {
	taken := make(Batch, len(b))
	for i, v := range b {
		taken[i] = new(Vector)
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
