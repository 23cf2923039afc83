package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/gapfill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sql"
)

// filler adds a row for each time bucket that a series lacks.
type filler struct {
	input Operator
	fill  *gapfill.Fill
}

func isGapfill(item sql.Item) bool { return item.Expr.IsCall(gapfill.Name) && len(item.Expr.Args) > 0 }

func (p *Planner) gapfill(q *sql.Query, visible *names) (Operator, error) {
	plain := *q
	plain.With, plain.Select, plain.OrderBy, plain.Limit, plain.Offset = nil, slices.Clone(q.Select), nil, -1, 0
	time := &plain.Select[slices.IndexFunc(q.Select, isGapfill)]
	time.Expr = time.Expr.Args[0]
	input, err := p.selectFrom(&plain, visible)
	if err != nil {
		return nil, err
	}
	if len(input.Columns()) != len(q.Select) || slices.ContainsFunc(q.Select, func(item sql.Item) bool { return item.Expr.Kind == sql.Star }) {
		return nil, fault.New(fault.Validation, "GAPFILL needs its columns listed, not *")
	}
	fill, err := gapfill.Plan(q.Select, input.Columns(), p.Settings.Scope())
	if err != nil {
		return nil, err
	}
	return p.finish(q, &filler{input, fill}, plain.Select)
}

// PinotLabels returns the types that Pinot's reply gives the columns of q, if they are not the true ones. Where a
// GAPFILL over a subquery is outermost, it labels every column with the type of the time.
func PinotLabels(q *sql.Query, columns []format.Field) []format.Field {
	time := slices.IndexFunc(q.Select, isGapfill)
	if time < 0 || q.From == nil || q.From.Query == nil || columns[time].Type.IsTime() { // which Pinot cannot fill
		return nil
	}
	return slices.Repeat(columns[time:time+1], len(columns))
}

func (f *filler) Columns() []format.Field { return f.input.Columns() }
func (f *filler) String() string          { return "GAPFILL" }
func (f *filler) inputs() []Operator      { return []Operator{f.input} }

func (f *filler) run(x *Execution) (vector.Batch, error) {
	rows, err := x.runSubquery(f.input)
	if err != nil {
		return nil, err
	}
	affordable := x.Memory.Left() / (64 * len(rows))
	rows, err = f.fill.Apply(rows, min(affordable, maxFilledRows), pool.Checkpoint{Context: x.Context})
	if errors.Is(err, gapfill.ErrTooManyRows) && affordable < maxFilledRows {
		err = cmp.Or(x.Memory.Add(x.Memory.Left()+1, "GAPFILL"), err) // the budget names its setting
	}
	if err != nil {
		return nil, err
	}
	return rows, x.Memory.Add(rows.Size(), "GAPFILL")
}

// maxFilledRows is far more than a chart shows, and catches a step or a range in the wrong unit.
const maxFilledRows = 1_000_000
