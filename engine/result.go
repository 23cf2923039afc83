package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/physical"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// Reply is the outcome of a query: its rows, still in vectors, with its exceptions and statistics.
type Reply struct {
	// Exceptions say why there is no answer or, if there are rows, why they are incomplete.
	Exceptions []*Exception
	Warnings   []string

	columns []format.Field
	labels  []format.Field // the types that the JSON gives, if not those of columns
	roles   []logical.Role // if they were asked for
	rows    vector.Batch
	zone    *time.Location // in which the JSON shows instants
	memory  *budget.Query
	// rowCount includes the rows that went to an Output.
	rowCount atomic.Int64

	node        string
	info        QueryInfo
	reduceTime  time.Duration
	stats       scan.Stats
	trace       []exec.Traced
	explanation *physical.Explanation
	stages      *stages
	// filtered says that the query has read a table through a Policy.
	filtered bool

	serversQueried, serversResponded, prunedByBroker int
}

// Err returns the first exception, or nil.
func (r *Reply) Err() error {
	if len(r.Exceptions) == 0 {
		return nil
	}
	return r.Exceptions[0]
}

// Columns gives the name and type of each column, or nil if the query failed and has no rows.
func (r *Reply) Columns() []format.Field { return r.columns }

// Rows yields each row. A cell is nil, an int64, a float64, a bool, a time.Time, a []byte or a string, which is also
// how JSON and BIG_DECIMAL come. A multi-value cell is an []any of those.
func (r *Reply) Rows() iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		for row := range r.rows.Len() {
			cells := make([]any, len(r.rows))
			for i, v := range r.rows {
				cells[i] = cell(v, row)
			}
			if !yield(cells) {
				return
			}
		}
	}
}

// Result is the complete answer to a query, in ordinary Go values. It is the caller's to keep.
type Result struct {
	// Columns gives the Name, Type and Multi of each column.
	Columns []format.Field
	// Rows holds values of the types that [index.Segment.Rows] yields.
	Rows [][]any
	// Warnings say what may surprise about the answer.
	Warnings []string
}

// Collect copies the reply to a query that ran under ctx, and releases it. An incomplete one is an error.
func (r *Reply) Collect(ctx context.Context) (*Result, error) {
	defer r.Release()
	if err := r.Err(); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return &Result{Columns: slices.Clone(r.columns), Rows: slices.Collect(r.Rows()), Warnings: r.Warnings}, nil
}

func cell(v *vector.Vector, row int) any {
	switch {
	case v.IsNull(row):
		return nil
	case !v.Multi:
		return native(v.Value(row))
	}
	elements := []any{}
	for i, to := v.Span(row); i < to; i++ {
		elements = append(elements, native(v.Value(i)))
	}
	return elements
}

func native(v format.Value) any {
	if v.Null {
		return nil
	}
	switch v.Type {
	case format.Int, format.Long:
		return v.Int
	case format.Float, format.Double:
		return v.Float
	case format.Boolean:
		return v.Int != 0
	case format.Timestamp, format.TimestampMicros, format.Date:
		return v.Time()
	case format.Bytes:
		return []byte(v.Text)
	}
	return string(expr.AppendText(nil, v))
}

// Release returns the reply's memory to the engine's budget. Call it once the reply has been used.
func (r *Reply) Release() {
	if r.memory != nil {
		r.memory.Close()
	}
}
