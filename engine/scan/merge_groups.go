package scan

import (
	"context"
	"slices"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/group"
)

// mergeGroups merges the tables of all lanes into the largest, the numbered ones first.
func (r *run) mergeGroups() (*group.Table, error) {
	var numbered, hashed []*group.Table
	for _, l := range r.lanes {
		if l == nil {
			continue
		}
		a := l.sink.(*aggregator)
		if a.numbered != nil {
			numbered = append(numbered, a.numbered)
		}
		if a.hashed.Len() > 0 {
			hashed = append(hashed, a.hashed)
		}
	}
	slices.SortFunc(hashed, func(a, b *group.Table) int { return b.Size() - a.Size() })
	tables := append(numbered, hashed...)
	if len(tables) == 0 {
		return r.plan.newGroups(), nil
	}
	if len(numbered) > 0 {
		err := r.Pool.Run(r.ctx, r.Account, len(numbered), func(i int) error {
			numbered[i].Settle()
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	memory := budget.Gauge{Query: r.Memory, What: "merging groups"}
	memory.Assume(tables[0].Size())
	for _, other := range tables[1:] {
		size := other.Size()
		if err := tables[0].Merge(r.ctx, other, &memory); err != nil {
			return nil, err
		}
		_ = r.Memory.Add(-size, "") // giving back cannot fail
	}
	tables[0].Watch(context.Background()) // it outlives the run
	return tables[0], nil
}
