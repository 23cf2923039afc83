package plan

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format/vector"
)

// Execution is what the operators of one query share.
type Execution struct {
	Context context.Context
	scan.Resources
	Settings scan.Settings

	// Stats adds up the scans of stored tables.
	Stats scan.Stats
	// ScanTime is how long the query has waited for those.
	ScanTime time.Duration
	// Trace has an entry for each operator that has finished, if Settings ask for it.
	Trace []Traced
}

// Traced is what one operator did. Its time includes that of its inputs.
type Traced struct {
	Operator string
	Summary  string
}

// Run returns the rows of an operator.
func (x *Execution) Run(op Operator) (vector.Batch, error) {
	if err := x.Context.Err(); err != nil {
		return nil, err
	}
	start := time.Now()
	rows, err := op.run(x)
	if x.Settings.Trace {
		x.trace(op.String(), time.Since(start), int64(rows.Len()))
	}
	if err != nil {
		return nil, fault.From(err, fault.Execution)
	}
	return rows, nil
}

func (x *Execution) trace(operator string, took time.Duration, rows int64) {
	x.Trace = append(x.Trace, Traced{operator, fmt.Sprintf("timeMs=%.3f rows=%d", took.Seconds()*1000, rows)})
}

// runSubquery is Run for an operator that others come after. Of all the memory that it took, only its rows stay counted.
func (x *Execution) runSubquery(op Operator) (vector.Batch, error) {
	before := x.Memory.Used()
	rows, err := x.Run(op)
	if err != nil || compactSize(rows) > (x.Memory.Used()-before)/2 {
		return rows, err
	}
	// The rows' texts may point into the tables of groups, and would keep those alive.
	compact := make(vector.Batch, len(rows))
	for i, column := range rows {
		compact[i] = vector.New(column.Type, column.Multi)
	}
	if err := order.Extend(x.Context, compact, rows); err != nil {
		return nil, err
	}
	x.Memory.Rewind(before)
	return compact, x.Memory.Add(compact.Size(), "the rows of a subquery")
}

// compactSize returns about the bytes that a copy of rows takes.
func compactSize(rows vector.Batch) (size int) {
	for _, column := range rows {
		size += 8*column.Elements() + 4*len(column.Ends) + len(column.Nulls)
		for _, text := range column.Texts {
			size += 8 + len(text)
		}
	}
	return size
}
