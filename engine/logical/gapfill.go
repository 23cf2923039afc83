package logical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/gapfill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

func isGapfill(item sql.Item) bool { return item.Expr.IsCall(gapfill.Name) && len(item.Expr.Args) > 0 }

func (b *binder) gapfill(q *sql.Query, outer *scope) (relation, error) {
	if slices.ContainsFunc(q.Select, func(item sql.Item) bool { return item.Expr.Kind == sql.Star }) {
		return relation{}, fault.New(fault.Validation, "GAPFILL needs its columns listed, not *")
	}
	plain := *q
	plain.With, plain.Select, plain.OrderBy, plain.Limit, plain.Offset = nil, slices.Clone(q.Select), nil, -1, 0
	time := &plain.Select[slices.IndexFunc(q.Select, isGapfill)]
	time.Expr = time.Expr.Args[0]
	r, err := b.selectFrom(&plain, outer)
	if err != nil {
		return r, err
	}
	r.node = &Node{Op: Gapfill, Inputs: []*Node{r.node}, Fill: q.Select, Names: r.names}
	return r, nil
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
