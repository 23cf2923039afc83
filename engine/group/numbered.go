package group

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/simd"
)

// numbered is the keys of a table that knows them all in advance, and so needs no hashing.
type numbered struct {
	values  *vector.Vector
	used    []uint64 // a bit for each group that has had a row
	groupOf []uint32 // by id, while the accumulators hold totals of ids
}

// NewNumbered returns a table for one key, whose group g has the key values[g]. It takes Use in place of Assign.
func NewNumbered(values *vector.Vector, aggregates []*agg.Func, nullHandling bool) *Table {
	t := NewTable([]format.Type{values.Type}, aggregates, nullHandling)
	t.numbered = &numbered{values: values, used: hashtab.Large[uint64]((values.Len() + 63) / 64)}
	t.grow()
	return t
}

// Use records that these groups exist.
func (t *Table) Use(groups []uint32) {
	used := t.numbered.used
	for _, g := range groups {
		used[g/64] |= 1 << (g % 64)
	}
}

// UseIDs says which groups the ids stand for that every accumulator is about to be given, by AddByID.
func (t *Table) UseIDs(groupOf []uint32) {
	t.foldIDs()
	t.numbered.groupOf = groupOf
}

func (t *Table) foldIDs() {
	if t.numbered.groupOf == nil {
		return
	}
	for _, a := range t.Accumulators {
		a.FoldIDs(t.numbered.groupOf, t.numbered.used)
	}
	t.numbered.groupOf = nil
}

// Settle follows the last row of a numbered table. It does the work that was put off.
func (t *Table) Settle() {
	t.foldIDs()
	for _, a := range t.Accumulators {
		a.Settle()
	}
}

// dropUnused returns the rows of batch, which has one for every value, whose groups exist.
func (t *Table) dropUnused(batch vector.Batch) vector.Batch {
	if t.numbered == nil || simd.CountBits(t.numbered.used) == batch.Len() {
		return batch
	}
	rows := make([]uint32, 64*len(t.numbered.used))
	return batch.Take(rows[:simd.Rows(rows, t.numbered.used, 0)])
}

// sharesNumbers reports whether the groups of t and other have the same numbers.
func (t *Table) sharesNumbers(other *Table) bool {
	return t.numbered != nil && other.numbered != nil && t.numbered.values == other.numbered.values
}
