package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// reduce finishes a query: HAVING, then ORDER BY and LIMIT, and last the select list, for the rows that are left.
type reduce struct {
	input   Operator
	columns []format.Field
	untyped []int // the columns that are the literal NULL

	having        *sql.Expr
	order         []sql.Order
	offset, limit int

	condition     *expr.Expr
	keys, outputs []*expr.Expr
	by            order.By
}

func newReduce(q *sql.Query) *reduce {
	r := &reduce{offset: min(q.Offset, unlimited), limit: min(q.Limit, unlimited)}
	if r.limit < 0 {
		r.limit = unlimited
	}
	return r
}

// wanted returns how many of the first rows the answer depends on.
func (r *reduce) wanted() int {
	if r.limit == 0 {
		return 0
	}
	return min(r.offset+r.limit, unlimited)
}

// bind gives meaning to the clauses and to the select list, over the columns of the input.
func (r *reduce) bind(items []*sql.Expr, scope expr.Scope) (err error) {
	if r.having != nil {
		if r.condition, err = scan.BindCondition(r.having, scope); err != nil {
			return err
		}
	}
	for _, o := range r.order {
		key, err := expr.Bind(o.Expr, scope)
		if err != nil {
			return err
		}
		if key.Multi {
			return fault.New(fault.Validation, "cannot order by %s, which is multi-value", o.Expr)
		}
		r.keys, r.by = append(r.keys, key), append(r.by, order.Direction{Descending: o.Descending, NullsFirst: o.NullsFirst})
	}
	for _, item := range items {
		output, err := expr.Bind(item, scope)
		if err != nil {
			return err
		}
		r.outputs = append(r.outputs, output)
	}
	return nil
}

func (r *reduce) Columns() []format.Field { return r.columns }
func (r *reduce) inputs() []Operator      { return []Operator{r.input} }

func (r *reduce) String() string {
	var parts []string
	if r.having != nil {
		parts = append(parts, "havingFilter:"+sql.FilterName(r.having))
	}
	if len(r.order) > 0 {
		keys := make([]string, len(r.order))
		for i, o := range r.order {
			if keys[i] = sql.ColumnName(o.Expr) + " ASC"; o.Descending {
				keys[i] = sql.ColumnName(o.Expr) + " DESC"
			}
		}
		parts = append(parts, "sort:["+strings.Join(keys, ", ")+"]")
	}
	if r.offset > 0 {
		parts = append(parts, fmt.Sprint("offset:", r.offset))
	}
	if r.limit < unlimited {
		parts = append(parts, fmt.Sprint("limit:", r.limit))
	}
	return "BROKER_REDUCE(" + strings.Join(parts, ",") + ")"
}

func (r *reduce) run(x *Execution) (vector.Batch, error) {
	input, err := x.Run(r.input)
	if err != nil {
		return nil, err
	}
	if input, err = r.filter(x, input); err != nil {
		return nil, err
	}
	if input, err = r.first(x, input); err != nil {
		return nil, err
	}
	return x.project(r.outputs, input)
}

func (r *reduce) filter(x *Execution, input vector.Batch) (vector.Batch, error) {
	if r.condition == nil {
		return input, nil
	}
	passes, err := x.project([]*expr.Expr{r.condition}, input)
	if err != nil {
		return nil, err
	}
	var rows []uint32
	for row, pass := range passes[0].Ints {
		if pass != 0 && !passes[0].IsNull(row) {
			rows = append(rows, uint32(row))
		}
	}
	return x.take(input, rows)
}

// first applies ORDER BY, OFFSET and LIMIT.
func (r *reduce) first(x *Execution, input vector.Batch) (vector.Batch, error) {
	end := min(r.wanted(), input.Len())
	if len(r.keys) == 0 {
		if r.offset == 0 && end == input.Len() {
			return input, nil
		}
		return x.take(input, rowRange(nil, min(r.offset, end), end))
	}
	keys, err := x.project(r.keys, input)
	if err = cmp.Or(err, x.Memory.Add(order.Size(input.Len(), end), "sorting")); err != nil {
		return nil, err
	}
	rows, err := r.by.Top(x.Context, keys, end)
	if err != nil {
		return nil, err
	}
	return x.take(input, rows[min(r.offset, end):])
}

func rowRange(dst []uint32, from, to int) []uint32 {
	for row := from; row < to; row++ {
		dst = append(dst, uint32(row))
	}
	return dst
}

func (x *Execution) take(input vector.Batch, rows []uint32) (vector.Batch, error) {
	if err := x.Memory.Add(16*len(rows)*len(input), "the result"); err != nil {
		return nil, err
	}
	return order.Take(x.Context, input, rows)
}

// project computes expressions for every row of input, a block at a time.
func (x *Execution) project(exprs []*expr.Expr, input vector.Batch) (vector.Batch, error) {
	output := make(vector.Batch, len(exprs))
	for i, e := range exprs {
		var err error
		if slot, bare := e.Slot(); bare {
			output[i] = input[slot]
		} else if output[i], err = x.compute(e, input); err != nil {
			return nil, err
		}
	}
	return output, nil
}

func (x *Execution) compute(e *expr.Expr, input vector.Batch) (*vector.Vector, error) {
	result, ev := vector.Batch{vector.New(e.Type, e.Multi)}, expr.NewEvaluator(e).Watch(x.Context)
	memory := budget.Gauge{Query: x.Memory, What: "the result"}
	block := make(vector.Batch, len(input))
	for _, slot := range e.Inputs() {
		block[slot] = new(vector.Vector)
	}
	var rows []uint32
	for from := 0; from < input.Len(); from += segment.BlockRows {
		rows = rowRange(rows[:0], from, min(from+segment.BlockRows, input.Len()))
		for _, slot := range e.Inputs() {
			block[slot].Take(input[slot], rows)
		}
		values, err := ev.Eval(block, len(rows))
		if err != nil {
			return nil, err
		}
		err = order.Extend(x.Context, result, vector.Batch{values})
		if err := cmp.Or(err, x.Context.Err(), memory.Set(result.Size()+ev.Size())); err != nil {
			return nil, err
		}
	}
	return result[0], memory.Set(result.Size())
}

// finish returns an operator that applies q's ORDER BY and LIMIT to input. Its keys can use input's columns by
// name, by ordinal, or as items, the select list that made them.
func (p *Planner) finish(q *sql.Query, input Operator, items []sql.Item) (Operator, error) {
	out := newReduce(q)
	out.input, out.columns = input, input.Columns()
	for _, o := range q.OrderBy {
		out.order = append(out.order, p.placeNulls(o))
	}
	from := &relation{fields: out.columns}
	for i, field := range out.columns {
		out.outputs = append(out.outputs, p.Settings.Input(i, &field))
	}
	scope := p.Settings.Scope()
	scope.PostAggregate = true
	scope.Resolve = func(node *sql.Expr) (*expr.Expr, error) {
		if slices.ContainsFunc(q.OrderBy, func(o sql.Order) bool { return o.Expr == node }) {
			if i, ok, err := ordinal(node, len(out.columns), "ORDER BY"); ok || err != nil {
				return out.outputs[i], err
			}
		}
		if node.Kind == sql.Column {
			if field, _ := from.find(node); field != nil {
				return out.outputs[slices.IndexFunc(from.fields, func(f format.Field) bool { return f.Name == field.Name })], nil
			}
		}
		i := slices.IndexFunc(items, func(item sql.Item) bool { return equal(item.Expr, node) })
		switch {
		case i >= 0 && len(items) == len(out.columns):
			return out.outputs[i], nil
		case node.Kind == sql.Column:
			return nil, from.unknown(node)
		case node.Kind == sql.Subquery || isAggregate(node):
			return nil, fault.New(fault.Validation, "ORDER BY can use only the selected columns here, and %s is none", node)
		}
		return nil, nil
	}
	return out, out.bind(nil, scope)
}
