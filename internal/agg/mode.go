package agg

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"mode"}, Signature: "x[, ties]", MinArgs: 1, MaxArgs: 2, Bind: bindMode, Example: Example{"mode(n)", "2.0"},
		Doc: "The most frequent number, as a DOUBLE. Of several, the 'MIN' (by default), 'MAX' or 'AVG'. -Infinity for no rows.",
	})
}

var tieBreakers = map[string]func(sorted []float64) float64{
	"MIN": slices.Min[[]float64],
	"MAX": slices.Max[[]float64],
	"AVG": func(sorted []float64) (sum float64) {
		for _, f := range sorted {
			sum += f
		}
		return sum / float64(len(sorted))
	},
}

func bindMode(args []Arg) (*Func, error) {
	breakTie, valueType := tieBreakers["MIN"], format.Double
	if len(args) > 1 {
		name, err := args[1].constant("rule for ties", format.String)
		breakTie = tieBreakers[strings.ToUpper(name.Text)]
		if err != nil || breakTie == nil {
			return nil, errors.New("the rule for ties must be 'MIN', 'MAX' or 'AVG'")
		}
	}
	if args[0].Type.Kind() == format.KindInt {
		valueType = format.Long
	}
	return &Func{
		Result: Shape{Type: format.Double}, Partials: []Shape{{valueType, true}, {format.Long, true}}, Inputs: 1, Numeric: true,
		NewState: func() State { return &mode{valueType: valueType, breakTie: breakTie} },
	}, args[0].checkNumeric()
}

type mode struct {
	valueType format.Type
	breakTie  func([]float64) float64
	groups    int
	tally     tally
	counts    []int64 // by the number of a pair
}

func (m *mode) Grow(n int, _ pool.Checkpoint) { m.groups = max(m.groups, n) }
func (m *mode) Size() int                     { return m.tally.size() + 8*cap(m.counts) }

func (m *mode) Add(groups []uint32, inputs vector.Batch) error {
	numbers := m.tally.number(groups, inputs[0])
	m.counts = hashtab.Extend(m.counts, m.tally.pairs.Len())
	for _, pair := range numbers {
		m.counts[pair]++
	}
	return nil
}

func (m *mode) Partials(dst vector.Batch) {
	values := vector.New(m.valueType, false)
	owners := m.tally.contents(values)
	collect(dst[0], values, owners, m.groups)
	collect(dst[1], &vector.Vector{Type: format.Long, Ints: m.counts}, owners, m.groups)
}

func (m *mode) AddPartials(groups []uint32, partials vector.Batch) error {
	if !slices.Equal(partials[0].Ends, partials[1].Ends) {
		return errors.New("the values and the counts of a mode do not pair up")
	}
	numbers := m.tally.number(spreadGroups(nil, groups, partials[0]), partials[0])
	m.counts = hashtab.Extend(m.counts, m.tally.pairs.Len())
	addInto(m.counts, numbers, partials[1].Ints)
	return nil
}

func (m *mode) Result(dst *vector.Vector) error {
	var values, counts vector.Vector
	var tied []float64
	m.Partials(vector.Batch{&values, &counts})
	for g := range m.groups {
		from, to := values.Span(g)
		if from == to {
			dst.Floats = append(dst.Floats, math.Inf(-1))
			continue
		}
		limit := slices.Max(counts.Ints[from:to])
		for tied = tied[:0]; from < to; from++ {
			if counts.Ints[from] == limit {
				tied = append(tied, floatAt(&values, from))
			}
		}
		slices.Sort(tied)
		dst.Floats = append(dst.Floats, m.breakTie(tied))
	}
	return nil
}
