package agg

import (
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
)

// tally numbers the distinct pairs of a group and a value, in order of arrival.
type tally struct {
	words hashtab.Words
	pairs hashtab.Tuples

	wide, scratch []int64
	numbers       []uint32
}

func (t *tally) size() int {
	return t.words.Size() + t.pairs.Size() + 8*(cap(t.wide)+cap(t.scratch)) + 4*cap(t.numbers)
}

// number returns the number of each element of v with its group. It lasts until the next call.
func (t *tally) number(groups []uint32, v *vector.Vector) []uint32 {
	t.wide, t.numbers = vector.Sized(t.wide, len(groups)), vector.Sized(t.numbers, len(groups))
	for i, g := range groups {
		t.wide[i] = int64(g)
	}
	if len(groups) > 0 {
		t.pairs.Assign(t.numbers, [][]int64{t.wide, t.words.Encode(v, &t.scratch)})
	}
	return t.numbers
}

// contents sets the elements of dst to the value of each pair, and returns the group of each.
func (t *tally) contents(dst *vector.Vector) []int64 {
	if t.pairs.Len() == 0 {
		return nil
	}
	t.words.Decode(dst, t.pairs.Columns[1])
	return t.pairs.Columns[0]
}

// collect fills the multi-value dst with a row for each of n groups: the elements of src that belong to it, in order.
func collect(dst, src *vector.Vector, owners []int64, n int) {
	ends := make([]uint32, n)
	for _, g := range owners {
		ends[g]++
	}
	total := uint32(0)
	for g, count := range ends {
		ends[g], total = total, total+count
	}
	order := make([]uint32, len(owners))
	for i, g := range owners {
		order[ends[g]] = uint32(i)
		ends[g]++
	}
	dst.Take(src, order)
	dst.Multi, dst.Ends, dst.NullElements, dst.Nulls = true, ends, dst.Nulls, nil
}
