package plan

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/engine/fault"
	"github.com/gamaydb/gamay/internal/engine/scan"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/vector"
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
	rows, err := r.Run(op)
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

// lookUp replaces lookUp('table', 'column', 'key', value, …) by a call that names the table's rows in the scan.
func (r *resolver) lookUp(node *sql.Expr, mode aliases) (*sql.Expr, error) {
	args := node.Args
	isName := func(i int) bool { return args[i].Kind == sql.Literal && args[i].Value.Type == format.String }
	wellFormed := len(args) >= 4 && len(args)%2 == 0 && isName(0) && isName(1)
	for i := 2; wellFormed && i < len(args); i += 2 {
		wellFormed = isName(i)
	}
	if !wellFormed {
		return nil, fault.New(fault.Validation, "write lookUp('table', 'column', 'key', value[, 'key', value …])")
	}
	columns, values := []string{args[1].Value.Text}, []*sql.Expr{}
	for i := 2; i < len(args); i += 2 {
		columns, values = append(columns, args[i].Value.Text), append(values, args[i+1])
	}
	position, err := r.readLookup(args[0].Value.Text, columns)
	if err != nil {
		return nil, err
	}
	if values, err = r.resolveAll(values, mode); err != nil {
		return nil, err
	}
	values = slices.Insert(values, 0, literal(format.Value{Type: format.Int, Int: int64(position)}))
	return &sql.Expr{Kind: sql.Call, Pos: node.Pos, Name: scan.LookupCall, Args: values}, nil
}

// readLookup reads a column and the keys of a dimension table, once for each query.
func (r *resolver) readLookup(name string, columns []string) (position int, err error) {
	identity := strings.Join(append([]string{name}, columns...), "\x00")
	if position = slices.Index(r.lookups, identity); position >= 0 {
		return position, nil
	}
	table, err := r.Table(name)
	if err != nil {
		return 0, err
	}
	if len(table.LookupKey) == 0 {
		return 0, fault.New(fault.Validation, "lookUp needs a table with isDimTable and primaryKeyColumns, and %s is none", name)
	}
	given := func(key string) bool {
		return slices.ContainsFunc(columns[1:], func(c string) bool { return strings.EqualFold(c, key) })
	}
	if len(columns)-1 != len(table.LookupKey) || slices.ContainsFunc(table.LookupKey, func(key string) bool { return !given(key) }) {
		return 0, fault.New(fault.Validation, "lookUp needs the primary key of %s: %s", name, strings.Join(table.LookupKey, ", "))
	}
	q := &sql.Query{From: &sql.From{Table: name}, Limit: -1}
	for _, column := range columns {
		q.Select = append(q.Select, sql.Item{Expr: &sql.Expr{Kind: sql.Column, Name: column}})
	}
	rows, fields, err := r.rowsOf(q, nil)
	if err != nil {
		return 0, err
	}
	lookup := &scan.Lookup{Field: fields[0], Rows: rows}
	if i := table.Schema.Index(columns[0]); i >= 0 {
		lookup.Field = table.Schema.Fields[i]
	}
	r.lookups, r.Settings.Lookups = append(r.lookups, identity), append(r.Settings.Lookups, lookup)
	return len(r.lookups) - 1, r.Memory.Add(64*rows.Len(), "the table of lookUp")
}

// asWritten gives the calls of lookUp in e their own arguments back, for naming a column.
func (r *resolver) asWritten(e *sql.Expr) *sql.Expr {
	if len(r.lookups) == 0 {
		return e
	}
	e, _ = sql.Rewrite(e, func(node *sql.Expr) (*sql.Expr, error) {
		if !node.IsCall(scan.LookupCall) {
			return nil, nil
		}
		call := &sql.Expr{Kind: sql.Call, Name: "lookup"}
		for i, name := range strings.Split(r.lookups[node.Args[0].Value.Int], "\x00") {
			if call.Args = append(call.Args, literal(format.Value{Type: format.String, Text: name})); i >= 2 && i <= len(node.Args) {
				call.Args = append(call.Args, r.asWritten(node.Args[i-1]))
			}
		}
		return call, nil
	})
	return e
}
