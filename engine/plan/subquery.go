package plan

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

// rowsOf runs a query whose result the plan depends on. It is run even under EXPLAIN.
func (r *resolver) rowsOf(q *sql.Query, visible *names) (vector.Batch, []format.Field, error) {
	explain := r.Settings.Explain
	r.Settings.Explain = false
	defer func() { r.Settings.Explain = explain }()
	op, err := r.query(q, visible)
	if err != nil {
		return nil, nil, err
	}
	rows, err := r.runSubquery(op)
	return rows, op.Columns(), err
}

func (r *resolver) columnOf(q *sql.Query) (*vector.Vector, error) {
	rows, _, err := r.rowsOf(q, r.visible)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || rows[0].Multi {
		return nil, fault.New(fault.Validation, "a subquery in an expression must select one single-value column")
	}
	return rows[0], nil
}

// singleValue replaces a subquery by its one value, or by null if it has no row.
func (r *resolver) singleValue(node *sql.Expr) (*sql.Expr, error) {
	q := *node.Query
	if q.Limit < 0 {
		q.Limit = 2
	}
	values, err := r.columnOf(&q)
	switch {
	case err != nil:
		return nil, err
	case values.Len() == 0:
		return literal(nullOf(values.Type)), nil
	case values.Len() > 1:
		return nil, fault.New(fault.Execution, "the subquery at line %d, column %d stands for one value, but gives several rows",
			node.Pos.Line, node.Pos.Column)
	}
	return literal(values.Value(0)), nil
}

// inSubquery replaces IN (SELECT …) by IN with a list, which indexes can answer like any other.
func (r *resolver) inSubquery(node *sql.Expr, mode aliases) (*sql.Expr, error) {
	operand, err := r.resolve(node.Args[0], mode)
	if err != nil {
		return nil, err
	}
	everything := []sql.Item{{Expr: &sql.Expr{Kind: sql.Star}}}
	q := *node.Args[1].Query
	if q.Limit < 0 && q.Offset == 0 && len(q.Union) == 0 && len(q.GroupBy) == 0 && q.Having == nil && !selectsAggregate(&q) {
		q.Distinct, q.OrderBy = true, nil
	} else {
		q = sql.Query{Distinct: true, Select: everything, From: &sql.From{Query: node.Args[1].Query}, Limit: -1}
	}
	members, err := r.columnOf(&q)
	if err != nil {
		return nil, err
	}
	if members.Len() == 0 {
		return literal(format.Value{Type: format.Boolean}), nil
	}
	in := &sql.Expr{Kind: sql.Call, Pos: node.Pos, Name: sql.In, Args: []*sql.Expr{operand}}
	if err := r.Memory.Add(members.Len()*termBytes, "the values of IN (SELECT …)"); err != nil {
		return nil, err
	}
	for i := range members.Len() {
		in.Args = append(in.Args, literal(members.Value(i)))
	}
	return in, nil
}

func selectsAggregate(q *sql.Query) bool {
	return slices.ContainsFunc(q.Select, func(item sql.Item) bool { return len(appendAggregates(nil, item.Expr)) > 0 })
}
