package exec

import (
	"cmp"
	"sync/atomic"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// Join keeps the rows of its build side in a hash table, and looks each row of its probe side up in it. Every kind
// of join is some choice of the pairs that match and of the rows of each side.
type Join struct {
	Build, Probe Side
	// NullsEqual says of each key whether a null matches a null.
	NullsEqual []bool
	// Residual, if it is set, is what a pair has to meet besides. It reads the probe side's columns and then the other's.
	Residual *expr.Expr
	// Pairs says that those which match are given.
	Pairs bool
	// AsOf, if it is set, keeps one pair for each probe row.
	AsOf *AsOf
	// Output lists columns, numbered as for Residual. The one after them all is the mark.
	Output []int
	// KeyFilters has an entry, which may be nil, for each key.
	KeyFilters []*KeyFilter
}

// Side is an input of a join.
type Side struct {
	Operator
	// Keys are columns that hold their values as those of the other side do.
	Keys []int
	// Alone says which rows are given by themselves, with nulls for the other side.
	Alone Alone
	// Single makes a second match of a row an error.
	Single bool
}

// Alone is a choice of rows by whether they have a match.
type Alone uint8

// The choices.
const (
	Matched Alone = 1 << iota
	Unmatched
)

func (a Alone) has(matched bool) bool {
	return matched && a&Matched != 0 || !matched && a&Unmatched != 0
}

// Columns implements Operator.
func (j *Join) Columns() []format.Field { return pickFields(j.allColumns(), j.Output) }

func (j *Join) allColumns() (columns []format.Field) {
	columns = append(append(columns, j.Probe.Columns()...), j.Build.Columns()...)
	return append(columns, format.Field{Type: format.Boolean})
}

// joinOverhead is the bytes for each row that the hash table takes.
const joinOverhead = 28

// Run implements Operator.
func (j *Join) Run(env Env, sink Sink) error {
	columns := j.Build.Columns()
	kept, spilled := newBuffers(env, columns, "a join"), newPartitioner(env, columns, j.Build.Keys)
	defer spilled.close()
	var spilling atomic.Bool
	err := j.Build.Run(env, func(lane int, rows vector.Batch) error {
		b := kept.of(lane)
		b.overhead = joinOverhead
		if len(j.Build.Keys) > 0 && env.outgrown(b.size()+rows.Len()) {
			spilling.Store(true)
		}
		if spilling.Load() {
			return spilled.addToDisk(lane, rows)
		}
		return b.add(rows)
	})
	if err != nil {
		return err
	}
	if spilling.Load() {
		return j.runPartitioned(env, kept, spilled, sink)
	}
	rows, err := kept.concat(env)
	if err != nil || rows.Len() == 0 && j.Probe.Alone&Unmatched == 0 && !env.Settings.Explain {
		return err
	}
	table, err := newJoinTable(env, j, rows)
	if err != nil {
		return err
	}
	probers := newPerLane(env, func() *prober { return newProber(env, table, sink) })
	if err := j.Probe.Run(env, func(lane int, rows vector.Batch) error { return probers.of(lane).probe(lane, rows) }); err != nil {
		return err
	}
	if j.Build.Alone == 0 {
		return nil
	}
	return env.eachBlock(rows.Len(), anyOrder, func(lane, from, to int) error { return probers.of(lane).giveBuildRows(lane, from, to) })
}

// runPartitioned deals both sides out to disk, and joins each partition by itself.
func (j *Join) runPartitioned(env Env, kept buffers, spilled *partitioner, sink Sink) error {
	for b := range kept.all {
		for _, chunk := range b.chunks {
			if err := spilled.addToDisk(0, chunk); err != nil {
				return err
			}
		}
		b.clear()
	}
	if err := spilled.finish(true); err != nil {
		return err
	}
	probes := newPartitioner(env, j.Probe.Columns(), j.Probe.Keys)
	defer probes.close()
	if err := cmp.Or(j.Probe.Run(env, probes.addToDisk), probes.finish(true)); err != nil {
		return err
	}
	for i := range partitions {
		build, probe := spilled.onDisk(i), probes.onDisk(i)
		if len(build.frames)+len(probe.frames) == 0 {
			continue
		}
		part := *j
		part.Build.Operator, part.Probe.Operator, part.KeyFilters = build, probe, nil
		if err := env.deeper(func(env Env) error { return part.Run(env, sink) }); err != nil {
			return err
		}
	}
	return nil
}
