package scan

import (
	"context"
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// waves runs a plan over one set of segments after another, and keeps the one partial that they add up to.
type waves struct {
	plan      *Plan // without its Skip, which applies only to the total
	skip      int
	resources Resources
	total     Partial
	memory    budget.Gauge // of total
	stopped   atomic.Bool  // the consumer wants no more rows
}

func newWaves(p *Plan, resources Resources) *waves {
	w := &waves{plan: new(*p), skip: p.Skip, resources: resources}
	w.plan.Skip = 0
	w.memory = budget.Gauge{Query: resources.Memory, What: "merging the results of cold segments"}
	switch {
	case p.Explain:
	case p.Grouped:
		w.total.groups = p.newGroups()
	default:
		w.total.rows = NewBatch(p.Output)
	}
	if resources.Consume != nil {
		w.resources.Consume = func(lane int, rows vector.Batch) bool {
			more := resources.Consume(lane, rows)
			if !more {
				w.stopped.Store(true)
			}
			return more
		}
	}
	return w
}

func (w *waves) scan(ctx context.Context, segments []segment.Snapshot) error {
	resources := w.resources
	resources.Memory = resources.Memory.Part()
	defer resources.Memory.Close()
	partial, err := w.plan.execute(ctx, resources, segments)
	if err != nil {
		return err
	}
	return w.add(ctx, partial)
}

func (w *waves) add(ctx context.Context, partial *Partial) error {
	total := &w.total
	total.Stats.Add(&partial.Stats)
	for _, predicate := range partial.Predicates {
		total.Predicates = AddPredicate(total.Predicates, predicate)
	}
	for _, plan := range partial.Plans {
		total.Plans = AddPlan(total.Plans, plan)
	}
	switch {
	case partial.groups != nil:
		return total.groups.Merge(ctx, partial.groups, &w.memory)
	case partial.rows.Len() == 0:
		return nil
	}
	if err := order.Extend(ctx, total.rows, partial.rows); err != nil {
		return err
	}
	if err := w.keepFirstRows(ctx); err != nil {
		return err
	}
	return w.memory.Set(total.rows.Size())
}

// keepFirstRows sorts the rows of a selection, and drops those beyond its limit.
func (w *waves) keepFirstRows(ctx context.Context) error {
	rows := w.total.rows
	if w.plan.Streamed {
		return nil
	}
	if len(w.plan.order) == 0 {
		for _, v := range rows {
			v.Truncate(min(v.Len(), w.plan.Limit))
		}
		return nil
	}
	first, err := w.plan.order.Top(ctx, rows, w.plan.Limit)
	if err != nil {
		return err
	}
	if rows, err = order.Take(ctx, rows, first); err != nil {
		return err
	}
	w.total.rows = NewBatch(w.plan.Output) // a copy, so that the texts of the dropped rows are freed
	return order.Extend(ctx, w.total.rows, rows)
}

// enough reports whether no further segment could change the result.
func (w *waves) enough() bool {
	switch p := w.plan; {
	case p.Explain:
		return false
	case p.Limit == 0 || w.stopped.Load():
		return true
	case p.Grouped:
		return len(p.Aggregates) == 0 && w.total.groups.Len() >= p.Limit
	default:
		return !p.Streamed && len(p.order) == 0 && w.total.rows.Len() >= p.Limit
	}
}

// comesTooLate reports whether rows whose first sort key is no earlier than a value, if there is one, are beyond the limit.
func (w *waves) comesTooLate(leading *vector.Vector) bool {
	rows := w.total.rows
	return leading != nil && rows.Len() >= w.plan.Limit && w.plan.order[0].Compare(leading, 0, rows[0], w.plan.Limit-1) > 0
}

func (w *waves) result() *Partial {
	if rows := w.total.rows; w.skip > 0 && rows != nil {
		w.total.rows = rows.Slice(min(w.skip, rows.Len()), rows.Len())
	}
	if w.plan.policy != nil {
		w.total.withholdFigures()
	}
	return &w.total
}
