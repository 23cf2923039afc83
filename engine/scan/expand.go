package scan

import (
	"slices"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// expansion groups by multi-value keys: a row counts once for each combination of their elements.
// Combinations are taken a block at a time, since one row can have any number.
type expansion struct {
	rows     []uint32   // the position of each combination's row
	elements [][]uint32 // for each key, each combination's element
	at       []int      // for each key, the present element

	flat         vector.Vector
	keys, inputs vector.Batch
	filter       vector.Vector
	numbers      []uint32 // of each combination's row in the segment
}

func (a *aggregator) addExpanded() error {
	x := &a.expansion
	x.elements, x.at = vector.Sized(x.elements, len(a.keys)), vector.Sized(x.at, len(a.keys))
	for row := range a.cursor.rows.N {
		for more := x.first(a.keys, row); more; more = x.next(a.keys, row) {
			x.rows = append(x.rows, uint32(row))
			for k, element := range x.at {
				x.elements[k] = append(x.elements[k], uint32(element))
			}
			if len(x.rows) == segment.BlockRows {
				if err := a.addCombinations(); err != nil {
					return err
				}
			}
		}
	}
	return a.addCombinations()
}

// first moves to a row's first combination, if it has one.
func (x *expansion) first(keys vector.Batch, row int) bool {
	for k, key := range keys {
		from, to := key.Span(row)
		x.at[k] = from
		if from == to {
			return false
		}
	}
	return true
}

// next counts on like an odometer.
func (x *expansion) next(keys vector.Batch, row int) bool {
	for k, key := range slices.Backward(keys) {
		from, to := key.Span(row)
		x.at[k]++
		if x.at[k] < to {
			return true
		}
		x.at[k] = from
	}
	return false
}

func (a *aggregator) addCombinations() error {
	x := &a.expansion
	if len(x.rows) == 0 {
		return nil
	}
	x.keys = withVectors(x.keys, len(a.keys))
	for k, key := range a.keys {
		x.flat = key.Flat()
		x.keys[k].Take(&x.flat, x.elements[k])
		x.elements[k] = x.elements[k][:0]
		for i, row := range x.rows {
			if key.IsNull(int(row)) {
				x.keys[k].SetNull(i)
			}
		}
	}
	groups := a.groups[:len(x.rows)]
	a.table.Assign(groups, x.keys)
	for i := range a.plan.aggregates {
		if err := a.feedCombinations(i, groups); err != nil {
			return err
		}
	}
	x.rows = x.rows[:0]
	return a.checkIn()
}

func (a *aggregator) feedCombinations(i int, groups []uint32) error {
	x, acc := &a.expansion, a.table.Accumulators[i]
	if a.plan.aggregates[i].guarded() {
		return a.feedPassingCombinations(i, groups)
	}
	var filter *vector.Vector
	var err error
	if a.view.partials != nil {
		a.readPartials(i)
	} else if filter, err = a.evalInputs(a.cursor, &a.plan.aggregates[i]); err != nil {
		return err
	}
	x.inputs = withVectors(x.inputs, len(a.inputs))
	for j, input := range a.inputs {
		x.inputs[j].Take(input, x.rows)
	}
	if a.view.partials != nil {
		return acc.AddPartials(groups, x.inputs)
	}
	if filter != nil {
		x.filter.Take(filter, x.rows)
		filter = &x.filter
	}
	return acc.Add(groups, x.inputs, filter)
}

func (a *aggregator) feedPassingCombinations(i int, groups []uint32) error {
	x := &a.expansion
	filter, err := a.cursor.eval(a.plan.aggregates[i].Filter)
	if err != nil {
		return err
	}
	x.filter.Take(filter, x.rows)
	x.numbers = vector.Sized(x.numbers, len(x.rows))
	simd.Lookup(x.numbers, a.cursor.rowNumbers(), x.rows)
	return a.feedPassing(i, x.numbers, groups, &x.filter)
}

// withVectors returns a batch of n vectors, reusing those that b has or once had.
func withVectors(b vector.Batch, n int) vector.Batch {
	b = vector.Sized(b, n)
	for i := range b {
		if b[i] == nil {
			b[i] = new(vector.Vector)
		}
	}
	return b
}
