package agg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
)

// SortKey is a key of the ORDER BY inside a call.
type SortKey struct {
	Shape
	Descending, NullsFirst bool
}

func (k SortKey) compare(a, b format.Value) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null == k.NullsFirst && a.Null != b.Null:
		return -1
	case a.Null != b.Null:
		return 1
	case k.Descending:
		return b.Compare(a)
	}
	return a.Compare(b)
}

// BindModified is Bind for a call that may have DISTINCT or ORDER BY. Func.Keys says whether it reads the keys.
func BindModified(name string, args []Arg, distinct bool, order []SortKey, scope expr.Scope) (f *Func, err error) {
	d, _ := lookUp(name)
	if d != nil && d.BindSorted != nil && len(order) > 0 && len(args) == d.MinArgs {
		f = d.BindSorted(args, order)
	} else if f, err = Bind(name, args, scope); err != nil {
		return nil, err
	}
	if !d.Ordered {
		order = nil
	}
	distinct = distinct && !f.IgnoresRepeats
	if distinct && f.Inputs == 0 {
		return nil, fmt.Errorf("%s needs a value to be DISTINCT in", name)
	}
	if distinct || len(order) > f.Keys {
		f = buffering(f, args[:f.Inputs], distinct, order)
	}
	isMulti := func(a Arg) bool { return a.Multi }
	if f.Keys > 0 && (slices.ContainsFunc(args, isMulti) || slices.ContainsFunc(order, func(k SortKey) bool { return k.Multi })) {
		return nil, fmt.Errorf("%s cannot order multi-value rows: UNNEST them first", name)
	}
	return f, nil
}

// buffering returns a function that keeps its rows, and gives them to inner at the end: in order, and perhaps once each.
func buffering(inner *Func, args []Arg, distinct bool, order []SortKey) *Func {
	f := &Func{
		Result: inner.Result, Inputs: len(args) + len(order), Keys: len(order),
		Counts: inner.Counts, KeepsNulls: inner.KeepsNulls, EmptyIsNull: inner.EmptyIsNull,
	}
	for _, arg := range args {
		f.Partials = append(f.Partials, Shape{arg.Type, true})
	}
	for _, key := range order {
		f.Partials = append(f.Partials, Shape{key.Type, true})
	}
	f.NewState = func() State {
		b := &buffer{inner: inner, order: order, distinct: distinct}
		for _, shape := range f.Partials {
			b.columns = append(b.columns, vector.New(shape.Type, false))
		}
		return b
	}
	return f
}

// buffer holds the rows of all groups: the inputs of another function, and then the keys.
type buffer struct {
	inner    *Func
	order    []SortKey
	distinct bool
	check    pool.Checkpoint

	groups  int
	columns vector.Batch
	owners  []int64

	seen    tally // numbers the distinct rows as columns does
	rowKeys vector.Vector
	scratch []byte
}

func (b *buffer) Grow(n int, _ pool.Checkpoint) { b.groups = max(b.groups, n) }
func (b *buffer) watch(c pool.Checkpoint)       { b.check = c }

func (b *buffer) Size() int {
	size := b.seen.size() + 12*cap(b.owners) // with room to sort
	for _, v := range b.columns {
		size += v.Size()
	}
	return size
}

func (b *buffer) Add(groups []uint32, inputs vector.Batch) error {
	var numbers []uint32
	if b.distinct {
		numbers = b.seen.number(groups, b.keysOf(inputs[:b.inner.Inputs], len(groups)))
	}
	for i, g := range groups {
		b.check.CheckAt(i)
		if b.distinct && int(numbers[i]) < len(b.owners) {
			continue
		}
		b.owners = append(b.owners, int64(g))
		for c, v := range inputs {
			b.columns[c].Append(v.Value(i))
		}
	}
	return nil
}

// keysOf returns texts that are equal where rows are.
func (b *buffer) keysOf(inputs vector.Batch, rows int) *vector.Vector {
	b.rowKeys.Reset(format.Bytes, false)
	for i := range rows {
		b.scratch = b.scratch[:0]
		for _, v := range inputs {
			b.scratch = expr.AppendKey(b.scratch, v.Value(i))
		}
		b.rowKeys.Append(format.Value{Text: vector.UnsafeText(b.scratch)})
	}
	return &b.rowKeys
}

func (b *buffer) Partials(dst vector.Batch) {
	for c, v := range b.columns {
		collect(dst[c], v, b.owners, b.groups)
	}
}

func (b *buffer) AddPartials(groups []uint32, partials vector.Batch) error {
	if slices.ContainsFunc(partials, func(v *vector.Vector) bool { return !slices.Equal(v.Ends, partials[0].Ends) }) {
		return errors.New("the columns of an aggregate's rows do not pair up")
	}
	return b.Add(spreadGroups(nil, groups, partials[0]), partials)
}

// sortedRows orders the rows by group, then by the keys, and then by value, so that the answer is always the same.
func (b *buffer) sortedRows() []uint32 {
	rows := make([]uint32, len(b.owners))
	for i := range rows {
		rows[i] = uint32(i)
	}
	values, comparisons := b.inner.Inputs, 0
	columns, order := slices.Concat(b.columns[values:], b.columns[:values]), slices.Concat(b.order, make([]SortKey, values))
	slices.SortFunc(rows, func(i, j uint32) int {
		comparisons++
		b.check.CheckAt(comparisons)
		outcome := cmp.Compare(b.owners[i], b.owners[j])
		for c := 0; outcome == 0 && c < len(columns); c++ {
			outcome = order[c].compare(columns[c].Value(int(i)), columns[c].Value(int(j)))
		}
		return outcome
	})
	return rows
}

func (b *buffer) Result(dst *vector.Vector) error {
	inner := b.inner.NewAccumulator(false)
	inner.Watch(b.check)
	inner.Grow(b.groups)
	inputs, groups := make(vector.Batch, b.inner.Inputs), []uint32(nil)
	for c := range inputs {
		inputs[c] = new(vector.Vector)
	}
	for rows := range slices.Chunk(b.sortedRows(), segment.BlockRows) {
		b.check.Check()
		groups = groups[:0]
		for _, row := range rows {
			groups = append(groups, uint32(b.owners[row]))
		}
		for c, v := range inputs {
			v.Take(b.columns[c], rows)
		}
		if err := inner.Add(groups, inputs, nil); err != nil {
			return err
		}
	}
	inner.foldStripes()
	return inner.state.Result(dst)
}
