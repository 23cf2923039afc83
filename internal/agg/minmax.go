package agg

import (
	"errors"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

func init() {
	register(Definition{
		Names: []string{"min"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"min(n)", "1"},
		Doc:       "The smallest value, of any type.",
		BindExact: exactExtreme("min", -1),
		Bind:      ofNumbers("min", func() State { return new(extreme) }, format.Double),
	})
	register(Definition{
		Names: []string{"max"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"max(n)", "5"},
		Doc:       "The largest value, of any type.",
		BindExact: exactExtreme("max", +1),
		Bind:      ofNumbers("max", func() State { return &extreme{largest: true} }, format.Double),
	})
	register(Definition{
		Names: []string{"minMaxRange"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"minMaxRange(n)", "4.0"},
		Doc: "The largest number less the smallest.",
		Bind: ofNumbers("minmaxrange", func() State { return &span{high: extreme{largest: true}} },
			format.Double, format.Double),
	})
}

// extreme is MIN or MAX. As in sorting, NaN is above every number.
type extreme struct {
	largest  bool
	keepsNaN bool // the least of nothing but NaNs is NaN, not infinity
	values   []float64

	mask      segment.Mask
	few       vector.Vector
	fewGroups []uint32
}

func (e *extreme) Grow(n int, check pool.Checkpoint) {
	none, from := math.Inf(1), len(e.values)
	if e.largest {
		none = -none
	} else if e.keepsNaN {
		none = math.NaN()
	}
	e.values = hashtab.Grow(e.values, n, check)
	for g := from; g < n; g++ {
		e.values[g] = none
	}
}

func (e *extreme) Size() int { return 8 * cap(e.values) }

func (e *extreme) Add(groups []uint32, inputs vector.Batch) error {
	v := inputs[0]
	if 4*len(e.values) < len(groups) && len(groups) <= segment.BlockRows {
		v, groups = e.contenders(v, groups)
	}
	prefetch(e.values, groups)
	if e.largest {
		raise(e.values, groups, v.Ints)
		raise(e.values, groups, v.Floats)
	} else {
		lower(e.values, groups, v.Ints)
		lower(e.values, groups, v.Floats)
	}
	return nil
}

// contenders returns the rows that beat the weakest group's extreme. With few groups, soon hardly any do.
func (e *extreme) contenders(v *vector.Vector, groups []uint32) (*vector.Vector, []uint32) {
	weakest, strongest := simd.MinMaxFloats(e.values, nil)
	if !e.largest {
		weakest = strongest
	}
	if !(math.Abs(weakest) < 1<<53) {
		return v, groups
	}
	filter := func(lo, hi int64) { simd.FilterFloats(e.mask[:], v.Floats, lo, hi) }
	bound := format.FloatCode(weakest)
	if len(v.Ints) > 0 {
		filter, bound = func(lo, hi int64) { simd.FilterInts(e.mask[:], v.Ints, lo, hi) }, int64(weakest)
	}
	if e.largest {
		filter(bound, math.MaxInt64)
	} else {
		filter(math.MinInt64, bound)
	}
	if e.mask.Count() > len(groups)/8 {
		return v, groups
	}
	e.fewGroups = e.mask.AppendRows(e.fewGroups[:0], 0)
	e.few.Take(v, e.fewGroups)
	for i, row := range e.fewGroups {
		e.fewGroups[i] = groups[row]
	}
	return &e.few, e.fewGroups
}

func raise[V number](highs []float64, groups []uint32, values []V) {
	groups = groups[:len(values)]
	for i, v := range values {
		if high := &highs[groups[i]]; float64(v) > *high || v != v {
			*high = float64(v)
		}
	}
}

func lower[V number](lows []float64, groups []uint32, values []V) {
	groups = groups[:len(values)]
	for i, v := range values {
		if low := &lows[groups[i]]; float64(v) < *low || *low != *low {
			*low = float64(v)
		}
	}
}

func (e *extreme) want() segment.Want { return segment.WantMinMax }

func (e *extreme) addTotals(group uint32, _ int, t segment.Totals) {
	if e.largest {
		raise(e.values, []uint32{group}, []float64{t.Max})
	} else {
		lower(e.values, []uint32{group}, []float64{t.Min})
	}
}

func (e *extreme) Partials(dst vector.Batch) { dst[0].Floats = e.values }

func (e *extreme) AddPartials(groups []uint32, partials vector.Batch) error {
	return e.Add(groups, partials)
}

func (e *extreme) Result(dst *vector.Vector) error {
	dst.Floats = e.values
	return nil
}

type span struct{ low, high extreme }

func (s *span) Grow(n int, check pool.Checkpoint) {
	s.low.Grow(n, check)
	s.high.Grow(n, check)
}

func (s *span) Size() int { return 2 * s.low.Size() }

func (s *span) Add(groups []uint32, inputs vector.Batch) error {
	return s.AddPartials(groups, vector.Batch{inputs[0], inputs[0]})
}

func (s *span) want() segment.Want { return segment.WantMinMax }

func (s *span) addTotals(group uint32, n int, t segment.Totals) {
	s.low.addTotals(group, n, t)
	s.high.addTotals(group, n, t)
}

func (s *span) Partials(dst vector.Batch) { dst[0].Floats, dst[1].Floats = s.low.values, s.high.values }

func (s *span) AddPartials(groups []uint32, partials vector.Batch) error {
	return errors.Join(s.low.Add(groups, partials[:1]), s.high.Add(groups, partials[1:]))
}

func (s *span) Result(dst *vector.Vector) error {
	dst.Floats = s.high.values
	simd.Arith(dst.Floats, s.high.values, simd.Sub, s.low.values)
	return nil
}
