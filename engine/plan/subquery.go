package plan

import (
	"slices"

	"github.com/gamaydb/gamay/internal/expr"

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

func (r *resolver) columnOf(q *sql.Query) (_ *vector.Vector, timeFormat string, err error) {
	rows, fields, err := r.rowsOf(q, r.visible)
	if err != nil {
		return nil, "", err
	}
	if len(rows) != 1 || rows[0].Multi {
		return nil, "", fault.New(fault.Validation, "a subquery in an expression must select one single-value column")
	}
	return rows[0], fields[0].TimeFormat, nil
}

// literalIn returns a literal for a value that keeps its time format, if it has one.
func literalIn(v format.Value, timeFormat string) *sql.Expr {
	if timeFormat == "" {
		return literal(v)
	}
	spec := literal(format.Value{Type: format.String, Text: timeFormat})
	return &sql.Expr{Kind: sql.Call, Name: expr.AsTime, Args: []*sql.Expr{literal(v), spec}}
}

// singleValue replaces a subquery by its one value, or by null if it has no row.
func (r *resolver) singleValue(node *sql.Expr) (*sql.Expr, error) {
	q := *node.Query
	if q.Limit < 0 {
		q.Limit = 2
	}
	values, timeFormat, err := r.columnOf(&q)
	switch {
	case err != nil:
		return nil, err
	case values.Len() == 0:
		return literal(nullOf(values.Type)), nil
	case values.Len() > 1:
		return nil, fault.New(fault.Execution, "the subquery at line %d, column %d stands for one value, but gives several rows",
			node.Pos.Line, node.Pos.Column)
	}
	return literalIn(values.Value(0), timeFormat), nil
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
	members, timeFormat, err := r.columnOf(&q)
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
		in.Args = append(in.Args, literalIn(members.Value(i), timeFormat))
	}
	return in, nil
}

func selectsAggregate(q *sql.Query) bool {
	return slices.ContainsFunc(q.Select, func(item sql.Item) bool { return len(appendAggregates(nil, item.Expr)) > 0 })
}
