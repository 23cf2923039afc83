package plan

import (
	"slices"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// union gives the rows of each branch in turn, under the names of the first.
type union struct {
	columns  []format.Field
	branches []Operator
	casts    [][]*expr.Expr // by branch and column
}

func (p *Planner) union(q *sql.Query, visible *names) (Operator, error) {
	u := new(union)
	for _, branch := range q.Union {
		limited := *branch
		if wanted := newReduce(q).wanted(); len(q.OrderBy) == 0 && branch.Limit < 0 && wanted < unlimited {
			limited.Limit = wanted
		}
		op, err := p.query(&limited, visible)
		if err != nil {
			return nil, err
		}
		u.branches = append(u.branches, op)
	}
	scope := p.Settings.Scope()
	scope.NullHandling = true
	if err := u.agreeOnTypes(scope); err != nil {
		return nil, err
	}
	return p.finish(q, u, q.Union[0].Select)
}

func (u *union) agreeOnTypes(scope expr.Scope) error {
	u.columns = slices.Clone(u.branches[0].Columns())
	for _, branch := range u.branches {
		if !slices.EqualFunc(branch.Columns(), u.columns, func(a, b format.Field) bool { return a.Multi == b.Multi }) {
			return fault.New(fault.Validation, "the branches of UNION ALL must have as many columns, and multi-value ones in the same places")
		}
		u.casts = append(u.casts, make([]*expr.Expr, len(u.columns)))
	}
	for i := range u.columns {
		if err := u.agreeOnType(i, scope); err != nil {
			return err
		}
	}
	return nil
}

func (u *union) agreeOnType(i int, scope expr.Scope) (err error) {
	var inputs []*expr.Expr
	for _, branch := range u.branches {
		if field := branch.Columns()[i]; !alwaysNull(branch, i) {
			inputs = append(inputs, expr.Input(i, field.Type, field.Multi).WithTimeFormat(field.TimeFormat))
		}
	}
	column := &u.columns[i]
	if inputs, column.TimeFormat, err = expr.CommonTimes(inputs, scope); err != nil {
		return err
	}
	if len(inputs) > 0 {
		column.Type = inputs[0].Type
	}
	for _, input := range inputs {
		column.Type = scope.CommonType(column.Type, input.Type)
	}
	for b, branch := range u.branches {
		if alwaysNull(branch, i) {
			u.casts[b][i] = expr.Constant(nullOf(column.Type))
			continue
		}
		if u.casts[b][i], err = expr.Cast(inputs[0], column.Type, scope); err != nil {
			return err
		}
		inputs = inputs[1:]
	}
	return nil
}

// alwaysNull reports whether a column is the literal NULL, which takes its type from the other branches.
func alwaysNull(op Operator, column int) bool {
	r, ok := op.(*reduce)
	return ok && slices.Contains(r.untyped, column)
}

func (u *union) Columns() []format.Field { return u.columns }
func (u *union) String() string          { return "UNION_ALL" }
func (u *union) inputs() []Operator      { return u.branches }

func (u *union) run(x *Execution) (vector.Batch, error) {
	all := vector.NewBatch(&format.Schema{Fields: u.columns})
	memory := budget.Gauge{Query: x.Memory, What: "UNION ALL"}
	for i, branch := range u.branches {
		before := x.Memory.Used()
		rows, err := x.Run(branch)
		if err != nil {
			return nil, err
		}
		if rows, err = x.project(u.casts[i], rows); err != nil {
			return nil, err
		}
		if err := order.Extend(x.Context, all, rows); err != nil {
			return nil, err
		}
		x.Memory.Rewind(before)
		if err := memory.Set(all.Size()); err != nil {
			return nil, err
		}
	}
	return all, nil
}
