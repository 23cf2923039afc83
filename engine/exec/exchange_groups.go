package exec

import (
	"errors"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// PartialGroups is the half of an Aggregate that comes before an exchange. It gives keys and partial results, perhaps
// several times for a group: a table that has outgrown the cache is sent on, where an Aggregate would partition it.
type PartialGroups struct{ Of *Aggregate }

// Columns implements Operator.
func (p PartialGroups) Columns() []format.Field { return p.Of.partialColumns() }

// Run implements Operator.
func (p PartialGroups) Run(env Env, sink Sink) (err error) {
	defer pool.Recover(&err)
	lanes := newPerLane(env, func() *grouper { return newGrouper(env, p.Of) })
	err = p.Of.Input.Run(env, func(lane int, rows vector.Batch) error {
		l := lanes.of(lane)
		switch err := l.addRows(rows); {
		case err != nil:
			return err
		case l.table.Len() >= p.Of.Enough:
			return errEnoughGroups
		case p.Of.Keys > 0 && (l.table.Len() > cachedGroups || env.outgrown(l.table.Size())):
			return sendOn(l, lane, sink)
		}
		return l.memory.Set(l.table.Size())
	})
	if err != nil && !errors.Is(err, errEnoughGroups) {
		return err
	}
	for l := range lanes.all {
		if err := env.push(l.table.Partials(), anyOrder, sink); err != nil {
			return err
		}
	}
	return nil
}

// sendOn empties the table of a lane, from inside its step.
func sendOn(l *grouper, lane int, sink Sink) error {
	partials := l.table.Partials()
	for from := 0; from < partials.Len(); from += blockRows {
		if err := sink(lane, partials.Slice(from, min(from+blockRows, partials.Len()))); err != nil {
			return err
		}
	}
	l.reset(true)
	return l.memory.Set(l.table.Size())
}

// MergedGroups is the half of an Aggregate that comes after an exchange.
type MergedGroups struct {
	Of       *Aggregate
	Partials Operator
}

// Columns implements Operator.
func (m MergedGroups) Columns() []format.Field { return m.Of.Columns() }

// Run implements Operator.
func (m MergedGroups) Run(env Env, sink Sink) error {
	return m.Of.run(env, Union(nil), m.Partials, sink)
}
