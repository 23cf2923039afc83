package plan

import (
	"context"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/internal/engine/fault"
	"github.com/gamaydb/gamay/internal/engine/scan"
	"github.com/gamaydb/gamay/internal/vector"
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
