package exec

import (
	"slices"
	"sort"

	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// AsOf pairs a probe row with the nearest of the build rows that have its keys, by one more column of each.
type AsOf struct {
	ProbeSlot, BuildSlot int
	// Later looks for a build row with a greater value, where otherwise it is one with a smaller.
	Later   bool
	OrEqual bool
}

// direction sorts the build rows that qualify before those that do not, with the nearest last among them.
func (a *AsOf) direction() order.By { return order.By{{Descending: a.Later}} }

var ascending = order.By{{}}

func compareValues(a *vector.Vector, i int, b *vector.Vector, j int) int {
	return ascending.Compare(vector.Batch{a}, i, vector.Batch{b}, j)
}

// sortRuns puts the rows with the same keys side by side, in order. Only the first of each run is found by its keys.
func (t *joinTable) sortRuns(env Env) error {
	byKeys := make(order.By, len(t.keys))
	sorted, err := sortRows(env, slices.Concat(byKeys, t.AsOf.direction()), append(t.keys, t.rows[t.AsOf.BuildSlot]), t.rows.Len())
	if err != nil {
		return err
	}
	if t.rows, err = order.Take(env.Context, t.rows, sorted); err != nil {
		return err
	}
	t.keys, t.runEnds = pick(nil, t.rows, t.Build.Keys), make([]uint32, len(sorted))
	first := 0
	for row := range sorted {
		pool.Checkpoint{Context: env.Context}.CheckAt(row)
		if byKeys.Compare(t.keys, first, t.keys, row) != 0 {
			first = row
		}
		t.runEnds[first] = uint32(row + 1)
	}
	return env.Memory.Add(t.rows.Size(), "a join")
}

// nearest replaces the first row of each run that has been paired by the one that is wanted.
func (p *prober) nearest(rows vector.Batch) {
	by, probe, build := p.AsOf.direction(), rows[p.AsOf.ProbeSlot:], p.rows[p.AsOf.BuildSlot:]
	n := 0
	for i, row := range p.probeRows {
		first := int(p.buildRows[i])
		qualifying := sort.Search(int(p.runEnds[first])-first, func(at int) bool {
			c := by.Compare(build, first+at, probe, int(row))
			return c > 0 || c == 0 && !p.AsOf.OrEqual
		})
		if qualifying > 0 && !probe[0].IsNull(int(row)) {
			p.probeRows[n], p.buildRows[n] = row, uint32(first+qualifying-1)
			n++
		}
	}
	p.probeRows, p.buildRows = p.probeRows[:n], p.buildRows[:n]
}
