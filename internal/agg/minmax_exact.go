package agg

import (
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

// exactExtreme binds MIN or MAX with the type of its argument.
func exactExtreme(name string, direction int) func([]Arg, expr.Width) (*Func, error) {
	return func(args []Arg, _ expr.Width) (*Func, error) {
		shape, largest := Shape{Type: args[0].Type}, direction > 0
		f := &Func{Result: shape, Inputs: 1, IgnoresRepeats: true}
		switch shape.Type.Kind() {
		case format.KindInt:
			f.Partials, f.Stored, f.exact = []Shape{long}, "scaled"+name, true
			f.NewState = func() State { return &intExtreme{largest: largest} }
		case format.KindFloat:
			f.Partials, f.Stored = []Shape{{Type: format.Double}}, name
			f.NewState = func() State { return &extreme{largest: largest, keepsNaN: true} }
		default:
			f = newPick(shape.Type, 1, direction, format.Value{Type: shape.Type, Null: true})
			f.IgnoresRepeats = true
		}
		return f, nil
	}
}

// intExtreme is MIN or MAX of any type that is held as an integer.
type intExtreme struct {
	largest bool
	values  []int64
	mask    segment.Mask
	rows    []uint32
}

func (e *intExtreme) Grow(n int, check pool.Checkpoint) {
	none, from := int64(math.MaxInt64), len(e.values)
	if e.largest {
		none = math.MinInt64
	}
	e.values = hashtab.Grow(e.values, n, check)
	for g := from; g < n; g++ {
		e.values[g] = none
	}
}

func (e *intExtreme) Size() int { return 8 * cap(e.values) }

func (e *intExtreme) offer(group uint32, v int64) {
	if best := &e.values[group]; e.largest == (v > *best) {
		*best = v
	}
}

func (e *intExtreme) Add(groups []uint32, inputs vector.Batch) error {
	values := inputs[0].Ints[:len(groups)]
	if 4*len(e.values) < len(groups) && len(groups) <= segment.BlockRows && e.findContenders(values) {
		for _, row := range e.rows {
			e.offer(groups[row], values[row])
		}
		return nil
	}
	prefetch(e.values, groups)
	for i, v := range values {
		e.offer(groups[i], v)
	}
	return nil
}

// findContenders lists the rows that beat the weakest group's extreme, if they are few. With few groups, soon they are.
func (e *intExtreme) findContenders(values []int64) bool {
	least, greatest := simd.MinMaxInts(e.values, nil)
	if e.largest {
		simd.FilterInts(e.mask[:], values, least, math.MaxInt64)
	} else {
		simd.FilterInts(e.mask[:], values, math.MinInt64, greatest)
	}
	if e.mask.Count() > len(values)/8 {
		return false
	}
	e.rows = e.mask.AppendRows(e.rows[:0], 0)
	return true
}

func (e *intExtreme) want() segment.Want { return segment.WantMinMax }

func (e *intExtreme) addTotals(group uint32, _ int, t segment.Totals) {
	if e.largest {
		e.offer(group, int64(t.Max))
	} else {
		e.offer(group, int64(t.Min))
	}
}

func (e *intExtreme) Partials(dst vector.Batch) { dst[0].Ints = e.values }

func (e *intExtreme) AddPartials(groups []uint32, partials vector.Batch) error {
	if partials[0].Type != format.Double {
		return e.Add(groups, partials)
	}
	for i, f := range partials[0].Floats { // of Func.InFloats
		e.offer(groups[i], int64(f))
	}
	return nil
}

func (e *intExtreme) Result(dst *vector.Vector) error {
	dst.Ints = e.values
	return nil
}
