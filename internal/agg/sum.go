package agg

import (
	"fmt"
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
		Names: []string{"sum"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"sum(n)", "10"},
		Doc:       "The sum. That of whole numbers is a LONG, and that of decimals a decimal; past 64 bits it is a BIG_DECIMAL.",
		BindExact: bindExactSum,
		Bind:      ofNumbers("sum", func() State { return new(sum) }, format.Double),
	})
	register(Definition{
		Names: []string{"avg", "mean"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Example: Example{"avg(n)", "2.5"},
		Doc:       "The mean, as a DOUBLE.",
		BindExact: bindExactMean,
		Bind:      ofNumbers("avg", func() State { return new(average) }, format.Double, format.Long),
	})
}

// ofNumbers binds a function from one number to a DOUBLE.
func ofNumbers(stored string, newState func() State, partials ...format.Type) func([]Arg) (*Func, error) {
	f := &Func{Result: Shape{Type: format.Double}, Inputs: 1, Numeric: true, Stored: stored, NewState: newState}
	for _, t := range partials {
		f.Partials = append(f.Partials, Shape{Type: t})
	}
	return func(args []Arg) (*Func, error) { return f, args[0].checkNumeric() }
}

// checkNumeric lets text pass, as Pinot does: it has to spell numbers.
func (a Arg) checkNumeric() error {
	if a.Type == format.Bytes || a.Type == format.JSON {
		return fmt.Errorf("%s is not a number", a.Type)
	}
	return nil
}

type sum struct{ sums, scratch []float64 }

func (s *sum) Grow(n int, check pool.Checkpoint) { s.sums = hashtab.Grow(s.sums, n, check) }
func (s *sum) Size() int                         { return 8 * cap(s.sums) }

func (s *sum) Add(groups []uint32, inputs vector.Batch) error {
	eachRun(inputs[0], groups, &s.scratch, func(groups []uint32, values []float64) { addInto(s.sums, groups, values) })
	return nil
}

// eachRun hands on the values of v as floats. A kernel converts integers faster than the loop that uses them would.
func eachRun(v *vector.Vector, groups []uint32, scratch *[]float64, use func(groups []uint32, values []float64)) {
	use(groups, v.Floats)
	for from := 0; from < len(v.Ints); from += segment.BlockRows {
		ints := v.Ints[from:min(from+segment.BlockRows, len(v.Ints))]
		*scratch = vector.Sized(*scratch, len(ints))
		simd.ToFloats(*scratch, ints)
		use(groups[from:], *scratch)
	}
}

func addInto[T number](sums []T, groups []uint32, values []T) {
	prefetch(sums, groups[:len(values)])
	for ; len(values) >= 4 && len(groups) >= 4; groups, values = groups[4:], values[4:] {
		sums[groups[0]] += values[0]
		sums[groups[1]] += values[1]
		sums[groups[2]] += values[2]
		sums[groups[3]] += values[3]
	}
	for i, v := range values {
		sums[groups[i]] += v
	}
}

func (s *sum) want() segment.Want                              { return segment.WantSum }
func (s *sum) addTotals(group uint32, _ int, t segment.Totals) { s.sums[group] += t.Sum }

func (s *sum) Partials(dst vector.Batch) { dst[0].Floats = s.sums }

func (s *sum) AddPartials(groups []uint32, partials vector.Batch) error {
	return s.Add(groups, partials)
}

func (s *sum) Result(dst *vector.Vector) error {
	dst.Floats = s.sums
	return nil
}

// average keeps a group's sum and count side by side, so a row touches one cache line.
type average struct {
	groups  []sumAndCount
	scratch []float64
}

type sumAndCount struct {
	sum   float64
	count int64
}

func (a *average) Grow(n int, check pool.Checkpoint) { a.groups = hashtab.Grow(a.groups, n, check) }
func (a *average) Size() int                         { return 16 * cap(a.groups) }

func (a *average) Add(groups []uint32, inputs vector.Batch) error {
	eachRun(inputs[0], groups, &a.scratch, a.add)
	return nil
}

func (a *average) add(groups []uint32, values []float64) {
	states, groups := a.groups, groups[:len(values)]
	prefetch(states, groups)
	for i, v := range values {
		s := &states[groups[i]]
		s.sum += v
		s.count++
	}
}

func (a *average) want() segment.Want { return segment.WantSum }

func (a *average) addTotals(group uint32, n int, t segment.Totals) {
	a.groups[group].sum += t.Sum
	a.groups[group].count += int64(n)
}

func (a *average) Partials(dst vector.Batch) {
	for _, s := range a.groups {
		dst[0].Floats, dst[1].Ints = append(dst[0].Floats, s.sum), append(dst[1].Ints, s.count)
	}
}

func (a *average) AddPartials(groups []uint32, partials vector.Batch) error {
	for i, g := range groups {
		a.addTotals(g, int(partials[1].Ints[i]), segment.Totals{Sum: partials[0].Floats[i]})
	}
	return nil
}

func (a *average) Result(dst *vector.Vector) error {
	dst.Resize(format.Double, len(a.groups))
	for g, s := range a.groups {
		dst.Floats[g] = s.sum / float64(s.count)
		if s.count == 0 {
			dst.Floats[g] = math.Inf(-1)
		}
	}
	return nil
}
