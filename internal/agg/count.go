package agg

import (
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"count"}, Signature: "* or x", MaxArgs: 1, Example: Example{"count(*)", "4"},
		Doc: "The number of rows. `count(x)` leaves out nulls. `countMV(x)` counts elements.",
		Bind: func(args []Arg) (*Func, error) {
			return &Func{
				Result: long, Partials: []Shape{long}, Inputs: len(args), Counts: true, CountsRows: true, Stored: "count",
				NewState: func() State { return new(count) },
			}, nil
		},
	})
}

type count struct{ counts []int64 }

func (c *count) Grow(n int, check pool.Checkpoint) { c.counts = hashtab.Grow(c.counts, n, check) }
func (c *count) Size() int                         { return 8 * cap(c.counts) }

func (c *count) Add(groups []uint32, _ vector.Batch) error {
	counts := c.counts
	prefetch(counts, groups)
	for ; len(groups) >= 4; groups = groups[4:] {
		counts[groups[0]]++
		counts[groups[1]]++
		counts[groups[2]]++
		counts[groups[3]]++
	}
	for _, g := range groups {
		counts[g]++
	}
	return nil
}

func (c *count) want() segment.Want                              { return 0 }
func (c *count) addTotals(group uint32, n int, _ segment.Totals) { c.counts[group] += int64(n) }

func (c *count) Partials(dst vector.Batch) { dst[0].Ints = c.counts }

func (c *count) AddPartials(groups []uint32, partials vector.Batch) error {
	addInto(c.counts, groups, partials[0].Ints)
	return nil
}

func (c *count) Result(dst *vector.Vector) error {
	dst.Ints = c.counts
	return nil
}
