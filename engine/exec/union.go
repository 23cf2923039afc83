package exec

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
)

// Union gives the rows of each input in turn. Their columns have the same types.
type Union []Operator

// Columns implements Operator.
func (u Union) Columns() []format.Field { return u[0].Columns() }

// Run implements Operator.
func (u Union) Run(env Env, sink Sink) error {
	for _, input := range u {
		if err := input.Run(env, sink); err != nil {
			return err
		}
	}
	return nil
}

// Values gives rows of expressions that read no input.
type Values [][]*expr.Expr

// Columns implements Operator.
func (v Values) Columns() []format.Field { return fieldsOf(v[0]) }

// Run implements Operator.
func (v Values) Run(env Env, sink Sink) error {
	rows := newBatch(v.Columns())
	for _, row := range v {
		values, err := newComputer(env, false, row...).compute(nil, 1)
		if err != nil {
			return err
		}
		rows.Extend(values)
	}
	return env.push(rows, inOrder, sink)
}
