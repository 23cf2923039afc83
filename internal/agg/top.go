package agg

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func init() {
	register(Definition{
		Names: []string{"approxTopK", "topK"}, Signature: "x[, k]", MinArgs: 1, MaxArgs: 2, Bind: bindTopValues, ShowsArguments: true,
		Doc: "An array of the k most frequent values, 10 by default, in bounded memory. It is exact up to m distinct values, " +
			"where m is 1,000 or 10k if that is more. Beyond, values whose counts differ by less than 1/m of the rows may change places.",
		Example: Example{"approx_top_k(s, 2)", "[a, b]"},
	})
}

func bindTopValues(args []Arg) (*Func, error) {
	k, err := setting(args, 1, "number of values", 1, 100_000, 10)
	t := args[0].Type
	return &Func{
		Result: Shape{t, true}, Partials: []Shape{{t, true}, {format.Long, true}}, Inputs: 1,
		NewState: func() State { return &topValues{mode: mode{valueType: t}, k: k, capacity: max(1000, 10*k)} },
	}, err
}

// topValues counts values as mode does, but from time to time cuts each group down to its capacity. It does so as the
// summary of Misra and Gries does, whose error is at most 1/(capacity+1) of the rows, however summaries are merged.
type topValues struct {
	mode
	k, capacity int
	kept        int // pairs, after the last cut
}

func (t *topValues) Add(groups []uint32, inputs vector.Batch) error {
	return cmp.Or(t.mode.Add(groups, inputs), t.cutIfDue())
}

func (t *topValues) AddPartials(groups []uint32, partials vector.Batch) error {
	return cmp.Or(t.mode.AddPartials(groups, partials), t.cutIfDue())
}

// cutIfDue waits until the pairs have doubled, so that its cost is spread over those that were added.
func (t *topValues) cutIfDue() error {
	if len(t.counts) < 2*t.kept+8*t.capacity {
		return nil
	}
	values, counts := vector.New(t.valueType, true), vector.New(format.Long, true)
	groups := make([]uint32, t.groups)
	t.eachRanking(func(g int, ranked []counted) {
		var floor int64
		if len(ranked) > t.capacity {
			ranked, floor = ranked[:t.capacity], ranked[t.capacity].count
		}
		for _, c := range ranked {
			values.AppendBorrowed(c.value)
			counts.Ints = append(counts.Ints, c.count-floor)
		}
		values.EndRow(false)
		counts.EndRow(false)
		groups[g] = uint32(g)
	})
	t.mode, t.kept = mode{valueType: t.valueType, groups: t.groups}, len(counts.Ints)
	return t.mode.AddPartials(groups, vector.Batch{values, counts})
}

type counted struct {
	value format.Value
	count int64
}

// eachRanking visits the values of each group, the most frequent first, and of those that tie the smallest.
func (t *topValues) eachRanking(visit func(group int, ranked []counted)) {
	var values, counts vector.Vector
	var ranked []counted
	t.Partials(vector.Batch{&values, &counts})
	for g := range t.groups {
		ranked = ranked[:0]
		for i, to := values.Span(g); i < to; i++ {
			ranked = append(ranked, counted{values.Value(i), counts.Ints[i]})
		}
		slices.SortFunc(ranked, func(a, b counted) int { return cmp.Or(cmp.Compare(b.count, a.count), a.value.Compare(b.value)) })
		visit(g, ranked)
	}
}

func (t *topValues) Result(dst *vector.Vector) error {
	t.eachRanking(func(_ int, ranked []counted) {
		for _, c := range ranked[:min(t.k, len(ranked))] {
			dst.Append(c.value)
		}
		dst.EndRow(false)
	})
	return nil
}
