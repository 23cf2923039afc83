package agg

import (
	"errors"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/segment"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/vector"
)

func init() {
	register(Definition{
		Names: []string{"min"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"min(n)", "1.0"},
		Doc:  "The smallest number, as a DOUBLE. Infinity for no rows.",
		Bind: ofNumbers("min", func() State { return new(extreme) }, format.Double),
	})
	register(Definition{
		Names: []string{"max"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"max(n)", "5.0"},
		Doc:  "The largest number, as a DOUBLE. -Infinity for no rows.",
		Bind: ofNumbers("max", func() State { return &extreme{largest: true} }, format.Double),
	})
	register(Definition{
		Names: []string{"minMaxRange"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"minMaxRange(n)", "4.0"},
		Doc: "The largest number less the smallest. -Infinity for no rows.",
		Bind: ofNumbers("minmaxrange", func() State { return &span{high: extreme{largest: true}} },
			format.Double, format.Double),
	})
}

// extreme is MIN or MAX. As in sorting, NaN is above every number.
type extreme struct {
	largest bool
	values  []float64
}

func (e *extreme) Grow(n int) {
	none, from := math.Inf(1), len(e.values)
	if e.largest {
		none = -none
	}
	e.values = hashtab.Extend(e.values, n)
	for g := from; g < n; g++ {
		e.values[g] = none
	}
}

func (e *extreme) Size() int { return 8 * cap(e.values) }

func (e *extreme) Add(groups []uint32, inputs vector.Batch) error {
	if v := inputs[0]; e.largest {
		raise(e.values, groups, v.Ints)
		raise(e.values, groups, v.Floats)
	} else {
		lower(e.values, groups, v.Ints)
		lower(e.values, groups, v.Floats)
	}
	return nil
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
		if low := &lows[groups[i]]; float64(v) < *low {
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

func (s *span) Grow(n int) {
	s.low.Grow(n)
	s.high.Grow(n)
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
