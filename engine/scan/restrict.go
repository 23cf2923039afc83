package scan

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// Restrict returns a plan for those of p's rows that lie on one side of a boundary. The comparison is sql.LessEqual or
// sql.Greater. A null would pass neither, so it goes where the column's default does.
func (p *Plan) Restrict(column, comparison string, boundary format.Value) (*Plan, error) {
	operand := &sql.Expr{Kind: sql.Column, Name: column}
	side := callOf(comparison, operand, &sql.Expr{Kind: sql.Literal, Value: boundary})
	i := slices.IndexFunc(p.Fields, func(f format.Field) bool { return f.Name == column })
	if p.NullHandling && i >= 0 && (p.Fields[i].NullDefault().Compare(boundary) > 0) == (comparison == sql.Greater) {
		side = callOf(sql.Or, side, callOf(sql.IsNull, operand))
	}
	spec := p.Spec
	switch {
	case p.Where == nil:
		spec.Where = side
	case p.whereCompared && !p.Dialect.StrictTypes: // AND would cast it instead
		spec.Where = callOf(sql.And, side, callOf(sql.Equal, p.Where, &sql.Expr{Kind: sql.Literal, Value: trueValue}))
	default:
		spec.Where = callOf(sql.And, side, p.Where)
	}
	return Compile(spec)
}

func callOf(name string, args ...*sql.Expr) *sql.Expr {
	return &sql.Expr{Kind: sql.Call, Name: name, Args: args}
}
