package agg

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"mode"}, Signature: "x[, ties]", MinArgs: 1, MaxArgs: 2, Example: Example{"mode(n)", "2"},
		Doc:       "The most frequent value. Of several, the 'MIN' (by default), the 'MAX' or, as a DOUBLE, the 'AVG'. Also written `mode() WITHIN GROUP (ORDER BY x)`.",
		Bind:      func(args []Arg) (*Func, error) { return bindMode(args, false) },
		BindExact: func(args []Arg, _ expr.Width) (*Func, error) { return bindMode(args, true) },
	})
}

var tieBreakers = map[string]func(sorted []format.Value) format.Value{
	"MIN": func(sorted []format.Value) format.Value { return sorted[0] },
	"MAX": func(sorted []format.Value) format.Value { return sorted[len(sorted)-1] },
	"AVG": func(sorted []format.Value) format.Value {
		mean := format.Value{Type: format.Double}
		for _, v := range sorted {
			mean.Float += v.Float + float64(v.Int)
		}
		mean.Float /= float64(len(sorted))
		return mean
	},
}

func bindMode(args []Arg, keepsType bool) (f *Func, err error) {
	rule := "MIN"
	if len(args) > 1 {
		name, err := args[1].constant("rule for ties", format.String)
		rule = strings.ToUpper(name.Text)
		if err != nil || tieBreakers[rule] == nil {
			return nil, errors.New("the rule for ties must be 'MIN', 'MAX' or 'AVG'")
		}
	}
	valueType := args[0].Type
	f = &Func{Result: Shape{Type: valueType}, Inputs: 1}
	if !keepsType || rule == "AVG" {
		f.Result.Type, f.Numeric, err = format.Double, true, args[0].checkNumeric()
		if valueType.Kind() != format.KindInt || valueType.IsDecimal() {
			valueType = format.Double
		}
	}
	f.Partials = []Shape{{valueType, true}, {format.Long, true}}
	f.NewState = func() State { return &mode{valueType: valueType, breakTie: tieBreakers[rule]} }
	return f, err
}

type mode struct {
	valueType format.Type
	breakTie  func([]format.Value) format.Value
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
	var tied []format.Value
	m.Partials(vector.Batch{&values, &counts})
	for g := range m.groups {
		from, to := values.Span(g)
		if from == to {
			dst.Append(format.Value{Float: math.Inf(-1)})
			continue
		}
		limit := slices.Max(counts.Ints[from:to])
		for tied = tied[:0]; from < to; from++ {
			if counts.Ints[from] == limit {
				tied = append(tied, values.Value(from))
			}
		}
		slices.SortFunc(tied, format.Value.Compare)
		answer, err := expr.Convert(m.breakTie(tied), dst.Type)
		if err != nil {
			return err
		}
		dst.Append(answer)
	}
	return nil
}
