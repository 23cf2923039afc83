package agg

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"funnelCount"}, Signature: "key, step1, ...", MinArgs: 2, MaxArgs: 1 + maxSteps, Bind: bindFunnelCount,
		Doc: "An array that counts, for each step, the keys that meet it and all before it, in any order of time. " +
			"Also written `funnelCount(STEPS(step1, ...), CORRELATE_BY(key))`.",
		Example: Example{"funnelCount(s, n < 3, n > 3)", "[3, 1]"},
	})
}

func bindFunnelCount(args []Arg) (*Func, error) {
	keyType, steps := args[0].Type, len(args)-1
	return &Func{
		Result: Shape{format.Long, true}, Partials: []Shape{{keyType, true}, {format.Long, true}},
		Inputs: len(args), KeepsNulls: true, Counts: true,
		NewState: func() State { return &funnelCount{keyType: keyType, steps: steps} },
	}, checkConditions(args[1:])
}

// funnelCount keeps a bit for each step that a key has met in a group. Its partials list the keys and their bits.
type funnelCount struct {
	keyType format.Type
	steps   int
	groups  int
	tally   tally
	met     []int64 // by the number of a pair

	// These hold the rows of a batch that meet some step.
	rows, rowGroups []uint32
	rowSteps        []int64
	keys            vector.Vector
}

func (f *funnelCount) Grow(n int, _ pool.Checkpoint) { f.groups = max(f.groups, n) }
func (f *funnelCount) Size() int                     { return f.tally.size() + 8*cap(f.met) }

func (f *funnelCount) Add(groups []uint32, inputs vector.Batch) error {
	f.rows, f.rowGroups, f.rowSteps = f.rows[:0], f.rowGroups[:0], f.rowSteps[:0]
	for row, g := range groups {
		steps := stepsMet(inputs[1:], row)
		if steps != 0 && !inputs[0].IsNull(row) {
			f.rows, f.rowGroups, f.rowSteps = append(f.rows, uint32(row)), append(f.rowGroups, g), append(f.rowSteps, int64(steps))
		}
	}
	f.keys.Take(inputs[0], f.rows)
	f.note(f.rowGroups, &f.keys, f.rowSteps)
	return nil
}

func (f *funnelCount) note(groups []uint32, keys *vector.Vector, steps []int64) {
	pairs := f.tally.number(groups, keys)
	f.met = hashtab.Extend(f.met, f.tally.pairs.Len())
	for i, pair := range pairs {
		f.met[pair] |= steps[i]
	}
}

func (f *funnelCount) Partials(dst vector.Batch) {
	keys := vector.New(f.keyType, false)
	owners := f.tally.contents(keys)
	collect(dst[0], keys, owners, f.groups)
	collect(dst[1], &vector.Vector{Type: format.Long, Ints: f.met}, owners, f.groups)
}

func (f *funnelCount) AddPartials(groups []uint32, partials vector.Batch) error {
	if !slices.Equal(partials[0].Ends, partials[1].Ends) {
		return errors.New("the keys and the steps of a funnel do not pair up")
	}
	f.note(spreadGroups(nil, groups, partials[0]), partials[0], partials[1].Ints)
	return nil
}

func (f *funnelCount) Result(dst *vector.Vector) error {
	dst.Ints = make([]int64, f.groups*f.steps)
	for pair, met := range f.met {
		counts := dst.Ints[int(f.tally.pairs.Columns[0][pair])*f.steps:]
		for step := range min(bits.TrailingZeros64(^uint64(met)), f.steps) {
			counts[step]++
		}
	}
	for g := range f.groups {
		dst.Ends = append(dst.Ends, uint32((g+1)*f.steps))
	}
	return nil
}
