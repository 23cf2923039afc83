// Package group keeps the groups of a GROUP BY: their keys, and an accumulator for each aggregate.
package group

import (
	"cmp"
	"context"
	"slices"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

// MaxKeys is the most keys that a table can have: their null flags share a word.
const MaxKeys = 64

// mergeStride is how many groups are merged between looks at the context.
const mergeStride = 1 << 15

// Table numbers groups in order of arrival. Without keys it has exactly one.
type Table struct {
	Accumulators []*agg.Accumulator

	types        []format.Type
	aggregates   []*agg.Func
	numbered     *numbered
	nullHandling bool
	nullKeys     bool // whether any key has been null
	words        hashtab.Words
	tuples       hashtab.Tuples // a word for each key and, with nullKeys, one of null flags
	narrow       narrowIndex    // of tuples

	checkpoint       pool.Checkpoint
	columns, scratch [][]int64
	heads            []int64
	ends             []int
}

// NewTable returns a table for keys of these types.
func NewTable(keys []format.Type, aggregates []*agg.Func, nullHandling bool) *Table {
	t := &Table{types: keys, aggregates: aggregates, nullHandling: nullHandling, scratch: make([][]int64, len(keys)+1)}
	for _, f := range aggregates {
		t.Accumulators = append(t.Accumulators, t.newAccumulator(f))
	}
	t.grow()
	return t
}

// Reset forgets every group, and keeps the memory of the hash tables. What the table has returned may change.
func (t *Table) Reset() {
	t.words.Reset()
	t.tuples.Reset()
	t.narrow = narrowIndex{wide: t.narrow.wide}
	for i, f := range t.aggregates {
		t.Accumulators[i] = t.newAccumulator(f)
	}
	t.grow()
}

func (t *Table) newAccumulator(f *agg.Func) *agg.Accumulator {
	a := f.NewAccumulator(t.nullHandling)
	a.AllowReordering()
	a.Watch(t.checkpoint)
	return a
}

// Watch makes the table's long operations unwind once ctx ends, as pool.Checkpoint describes.
func (t *Table) Watch(ctx context.Context) {
	c := pool.Checkpoint{Context: ctx}
	t.checkpoint, t.tuples.Checkpoint = c, c
	t.words.Watch(c)
	for _, a := range t.Accumulators {
		a.Watch(c)
	}
}

// Len returns the number of groups.
func (t *Table) Len() int {
	switch {
	case len(t.types) == 0:
		return 1
	case t.numbered != nil:
		return t.numbered.values.Len()
	case t.wordsAreGroups():
		return t.words.TextCount()
	}
	return t.tuples.Len()
}

// wordsAreGroups reports whether the one key is text, whose words already count from 0 in order of arrival.
func (t *Table) wordsAreGroups() bool {
	return len(t.types) == 1 && t.types[0].Kind() == format.KindText && !t.nullKeys
}

func (t *Table) grow() {
	for _, a := range t.Accumulators {
		a.Grow(t.Len())
	}
}

// Assign writes the group of each row of keys, which are single-value, to dst.
func (t *Table) Assign(dst []uint32, keys vector.Batch) {
	if len(keys) == 0 {
		clear(dst)
		return
	}
	if t.nullHandling && !t.nullKeys && slices.ContainsFunc(keys, func(key *vector.Vector) bool { return slices.Contains(key.Nulls, true) }) {
		t.addNullFlags()
	}
	t.columns = t.columns[:0]
	for k, key := range keys {
		t.columns = append(t.columns, t.words.Encode(key, &t.scratch[k]))
	}
	if t.nullKeys {
		t.flagNulls(keys, len(dst))
	}
	if t.wordsAreGroups() {
		for row, word := range t.columns[0] {
			dst[row] = uint32(word)
		}
	} else if len(t.columns) > 1 || !t.assignRuns(dst, t.columns[0]) {
		t.assignWords(dst)
	}
	t.grow()
}

func (t *Table) assignWords(dst []uint32) {
	if !t.narrow.assign(dst, t.columns, &t.tuples) {
		t.tuples.Assign(dst, t.columns)
	}
}

// assignRuns looks up each run of equal words once, as suits buckets of time. It gives up if runs are short.
func (t *Table) assignRuns(dst []uint32, words []int64) bool {
	heads, ends := t.heads[:0], t.ends[:0]
	for from := 0; from < len(words); {
		if len(heads) > from/8+16 {
			return false
		}
		word, to := words[from], from+1
		for to < len(words) && words[to] == word {
			to++
		}
		heads, ends, from = append(heads, word), append(ends, to), to
		t.heads, t.ends = heads, ends
	}
	t.columns[0] = heads
	t.tuples.Assign(dst[:len(heads)], t.columns)
	for run, to := range slices.Backward(ends) { // backwards, as the groups of the runs lie at the start of dst
		from, group := 0, dst[run]
		if run > 0 {
			from = ends[run-1]
		}
		for i := range dst[from:to] {
			dst[from+i] = group
		}
	}
	return true
}

// addNullFlags gives each group a word of null flags, which a table goes without until its first null key.
func (t *Table) addNullFlags() {
	n, columns := t.Len(), slices.Clone(t.tuples.Columns)
	if t.wordsAreGroups() {
		columns = [][]int64{make([]int64, n)}
		for g := range n {
			columns[0][g] = int64(g)
		}
	}
	t.nullKeys, t.tuples, t.narrow = true, hashtab.Tuples{}, narrowIndex{}
	t.tuples.Checkpoint = t.checkpoint
	if n > 0 {
		t.tuples.Assign(make([]uint32, n), append(columns, make([]int64, n)))
	}
}

// flagNulls adds the column of null flags, and hides whatever values the null rows hold.
func (t *Table) flagNulls(keys vector.Batch, n int) {
	flags := vector.Sized(t.scratch[len(keys)], n)
	clear(flags)
	for k, key := range keys {
		if len(key.Nulls) == 0 {
			continue
		}
		words, hidden := t.columns[k][:n], vector.Sized(t.scratch[k], n)
		for row, null := range key.Nulls[:n] {
			var flag int64
			if null {
				flag = 1
			}
			hidden[row], flags[row] = words[row]&(flag-1), flags[row]|flag<<(k&63)
		}
		t.scratch[k], t.columns[k] = hidden, hidden
	}
	t.scratch[len(keys)], t.columns = flags, append(t.columns, flags)
}

// keys returns the keys of the groups in [from, to). They share the table's memory.
func (t *Table) keys(from, to int) vector.Batch {
	if t.numbered != nil {
		return vector.Batch{t.numbered.values}.Slice(from, to)
	}
	if t.wordsAreGroups() {
		return vector.Batch{{Type: t.types[0], Texts: t.words.TextsIn(from, to)}}
	}
	keys := make(vector.Batch, len(t.types))
	for k, keyType := range t.types {
		keys[k] = vector.New(keyType, false)
		if from == to {
			continue
		}
		t.words.Decode(keys[k], t.tuples.Columns[k][from:to])
		if !t.nullKeys {
			continue
		}
		for row, flags := range t.tuples.Columns[len(t.types)][from:to] {
			if flags>>k&1 != 0 {
				keys[k].SetNull(row)
			}
		}
	}
	return keys
}

// Merge takes in the groups of other, and keeps memory set to t's size.
func (t *Table) Merge(ctx context.Context, other *Table, memory *budget.Gauge) error {
	t.Watch(ctx)
	other.Watch(ctx)
	if !t.sharesNumbers(other) && (t.numbered != nil || other.numbered != nil) {
		return t.AddPartials(ctx, other.Partials(), memory)
	}
	groups := hashtab.Large[uint32](other.Len())
	if t.numbered != nil {
		for g := range groups {
			groups[g] = uint32(g)
		}
		for w, word := range other.numbered.used {
			t.numbered.used[w] |= word
		}
	} else if err := t.assignAll(ctx, groups, other.keys, memory); err != nil {
		return err
	}
	for i, a := range t.Accumulators {
		if err := cmp.Or(a.Merge(groups, other.Accumulators[i]), ctx.Err(), memory.Set(t.Size())); err != nil {
			return err
		}
	}
	return nil
}

// assignAll is Assign for any number of rows.
func (t *Table) assignAll(ctx context.Context, dst []uint32, keys func(from, to int) vector.Batch, memory *budget.Gauge) error {
	for from := 0; from < len(dst); from += mergeStride {
		to := min(from+mergeStride, len(dst))
		t.Assign(dst[from:to], keys(from, to))
		if err := cmp.Or(ctx.Err(), memory.Set(t.Size())); err != nil {
			return err
		}
	}
	return nil
}

// Partials returns the keys, followed by the partials of each aggregate.
func (t *Table) Partials() vector.Batch {
	batch := t.keys(0, t.Len())
	for _, a := range t.Accumulators {
		batch = append(batch, a.Partials()...)
	}
	return t.dropUnused(batch)
}

// AddPartials takes in what Partials returned elsewhere, and keeps memory set to t's size.
func (t *Table) AddPartials(ctx context.Context, batch vector.Batch, memory *budget.Gauge) error {
	t.Watch(ctx)
	if t.numbered != nil { // the keys may lie outside its numbering
		own := t.Partials()
		*t = *NewTable(t.types, t.aggregates, t.nullHandling)
		if err := t.AddPartials(ctx, own, memory); err != nil {
			return err
		}
	}
	t.Watch(ctx)
	groups, keys, partials := make([]uint32, batch.Len()), batch[:len(t.types)], batch[len(t.types):]
	if err := t.assignAll(ctx, groups, keys.Slice, memory); err != nil {
		return err
	}
	for i, f := range t.aggregates {
		if err := cmp.Or(t.Accumulators[i].AddPartials(groups, partials[:len(f.Partials)]), ctx.Err(), memory.Set(t.Size())); err != nil {
			return err
		}
		partials = partials[len(f.Partials):]
	}
	return nil
}

// Result returns the keys, followed by the answer of each aggregate. It is the last call.
func (t *Table) Result(ctx context.Context) (vector.Batch, error) {
	t.Watch(ctx)
	batch := slices.Grow(t.keys(0, t.Len()), len(t.Accumulators))
	for _, a := range t.Accumulators {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result, err := a.Result()
		if err != nil {
			return nil, err
		}
		batch = append(batch, result)
	}
	return t.dropUnused(batch), nil
}

// Size returns the bytes of memory that the groups hold.
func (t *Table) Size() int {
	size := t.words.Size() + t.tuples.Size() + t.narrow.size()
	for _, a := range t.Accumulators {
		size += a.Size()
	}
	return size
}
