package exec

import (
	"errors"
	"slices"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/group"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
)

// Aggregate gives a row for each group: its keys, which are single-value, and then its aggregates.
type Aggregate struct {
	Input Operator
	Keys  []*expr.Expr
	Calls []scan.Aggregate
	// Enough is the number of groups after which no more are wanted.
	Enough       int
	NullHandling bool
}

// Columns implements Operator.
func (a *Aggregate) Columns() []format.Field {
	fields := fieldsOf(a.Keys)
	for _, call := range a.Calls {
		fields = append(fields, format.Field{Type: call.Result.Type, Multi: call.Result.Multi})
	}
	return fields
}

// grouping is a run of an Aggregate, over its input or over one partition of its partial results. Each lane has a
// table of its own, and empties it into partitions on disk when it is too large.
type grouping struct {
	*Aggregate
	env     Env
	lanes   perLane[groupLane]
	spilled *partitioner
}

type groupLane struct {
	table  *group.Table
	memory budget.Gauge

	keys    *computer
	args    []*computer
	filters []*tester // nil for a call without FILTER
	passed  vector.Batch
	groups  [2][blockRows]uint32 // of all rows, and of those that pass a filter
}

const groupsMemory = "groups and aggregates"

var errEnoughGroups = errors.New("enough groups")

// Run implements Operator.
func (a *Aggregate) Run(env Env, sink Sink) error {
	return a.run(env, a.Input, (*grouping).addRows, sink)
}

func (a *Aggregate) run(env Env, input Operator, add func(*grouping, *groupLane, vector.Batch) error, sink Sink) (err error) {
	defer pool.Recover(&err)
	g := &grouping{Aggregate: a, env: env, spilled: newPartitioner(env, a.partialColumns(), firstSlots(len(a.Keys)))}
	defer g.spilled.close()
	g.lanes = newPerLane(env, func() *groupLane { return &groupLane{table: g.newTable(), memory: env.gauge(groupsMemory)} })
	err = input.Run(env, func(lane int, rows vector.Batch) error {
		l := g.lanes.of(lane)
		switch err := add(g, l, rows); {
		case err != nil:
			return err
		case l.table.Len() >= a.Enough:
			return errEnoughGroups
		case len(a.Keys) > 0 && env.outgrown(l.table.Size()):
			return g.spill(lane)
		}
		return l.memory.Set(l.table.Size())
	})
	if err != nil && !errors.Is(err, errEnoughGroups) {
		return err
	}
	if slices.ContainsFunc(g.spilled.lanes.states, func(l *partitionLane) bool { return l != nil }) {
		return g.finishSpilled(sink)
	}
	return g.finish(sink)
}

func firstSlots(n int) []int {
	slots := make([]int, n)
	for i := range slots {
		slots[i] = i
	}
	return slots
}

func (a *Aggregate) partialColumns() []format.Field {
	fields := fieldsOf(a.Keys)
	for _, call := range a.Calls {
		for _, shape := range call.Partials {
			fields = append(fields, format.Field{Type: shape.Type, Multi: shape.Multi})
		}
	}
	return fields
}

func (g *grouping) newTable() *group.Table {
	types, funcs := make([]format.Type, len(g.Keys)), make([]*agg.Func, len(g.Calls))
	for k, key := range g.Keys {
		types[k] = key.Type
	}
	for i, call := range g.Calls {
		funcs[i] = call.Func
	}
	table := group.NewTable(types, funcs, g.NullHandling)
	table.Watch(g.env.Context)
	return table
}

func (g *grouping) prepare(l *groupLane, columns int) {
	l.keys, l.passed = newComputer(g.env, !g.NullHandling, g.Keys...), newVectors(columns)
	l.filters = make([]*tester, len(g.Calls))
	for i, call := range g.Calls {
		if l.args = append(l.args, newComputer(g.env, !g.NullHandling, call.Args...)); call.Filter != nil {
			l.filters[i] = newTester(g.env, call.Filter)
		}
	}
}

func (g *grouping) addRows(l *groupLane, rows vector.Batch) error {
	if l.keys == nil {
		g.prepare(l, len(rows))
	}
	keys, err := l.keys.compute(rows, rows.Len())
	if err != nil {
		return err
	}
	groups := l.groups[0][:rows.Len()]
	l.table.Assign(groups, keys)
	for i := range g.Calls {
		if err := g.feed(l, i, rows, groups); err != nil {
			return err
		}
	}
	return nil
}

// feed computes a call's arguments only for the rows that its FILTER passes, since others may make them fail.
func (g *grouping) feed(l *groupLane, call int, rows vector.Batch, groups []uint32) error {
	if filter := l.filters[call]; filter != nil {
		kept, err := filter.test(rows, len(groups))
		if err != nil || len(kept) == 0 {
			return err
		}
		for _, arg := range g.Calls[call].Args {
			for _, slot := range arg.Inputs() {
				l.passed[slot].Take(rows[slot], kept)
			}
		}
		for i, row := range kept {
			l.groups[1][i] = groups[row]
		}
		rows, groups = l.passed, l.groups[1][:len(kept)]
	}
	args, err := l.args[call].compute(rows, len(groups))
	if err != nil {
		return err
	}
	if len(g.Keys) == 0 {
		return l.table.Accumulators[call].AddToGroup(0, len(groups), args, nil)
	}
	return l.table.Accumulators[call].Add(groups, args, nil)
}

func (g *grouping) addPartials(l *groupLane, partials vector.Batch) error {
	return l.table.AddPartials(g.env.Context, partials, &l.memory)
}

func (g *grouping) spill(lane int) error {
	l := g.lanes.of(lane)
	partials := l.table.Partials()
	l.table = g.newTable()
	if err := g.spilled.add(lane, partials); err != nil {
		return err
	}
	return l.memory.Set(0)
}

func (g *grouping) finish(sink Sink) error {
	largest := g.lanes.of(0)
	for l := range g.lanes.all {
		if l.table.Len() > largest.table.Len() {
			largest = l
		}
	}
	for l := range g.lanes.all {
		if l == largest {
			continue
		}
		if err := largest.table.Merge(g.env.Context, l.table, &largest.memory); err != nil {
			return err
		}
		l.table = nil
		_ = l.memory.Set(0) // giving back cannot fail
	}
	rows, err := largest.table.Result(g.env.Context)
	if err != nil {
		return err
	}
	return g.env.push(rows, anyOrder, sink)
}

func (g *grouping) finishSpilled(sink Sink) error {
	for lane, l := range g.lanes.states {
		if l != nil {
			if err := g.spill(lane); err != nil {
				return err
			}
		}
	}
	spools, err := g.spilled.finish()
	for _, partition := range spools {
		if err == nil && len(partition.frames) > 0 {
			err = g.env.deeper(func(env Env) error { return g.run(env, partition, (*grouping).addPartials, sink) })
		}
	}
	return err
}
