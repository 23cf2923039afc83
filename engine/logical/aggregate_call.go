package logical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// aggregateCall gives each aggregate one spelling.
func (s *selection) aggregateCall(node *sql.Expr, mode aliases) (*sql.Expr, error) {
	if node.Distinct && node.Name == "count" && len(node.Args) > 0 && (len(node.Args) > 1 || node.Args[0].IsCall(sql.Row)) {
		node = countOfRows(node)
	}
	if err := s.checkStarArgument(node); err != nil {
		return nil, err
	}
	if node.Name == "funnelcount" {
		node = withoutFunnelClauses(node)
	}
	call, err := s.resolveParts(node, mode)
	if err != nil {
		return nil, err
	}
	if m := call.Modifiers; m != nil && m.Over == nil {
		if call, err = withoutModifiers(call); err != nil {
			return nil, err
		}
	}
	switch {
	case call.Distinct:
		respellDistinct(call)
	case call.Name == "count" && len(call.Args) == 1:
		if arg := call.Args[0]; !s.Settings.NullHandling && !s.MakesNulls || arg.Kind == sql.Literal && !arg.Value.Null {
			call.Args = countRows.Args
		}
	case s.Settings.RewriteTypes && !s.Settings.Dialect.ExactNumbers && len(call.Args) == 1 && call.Args[0].Kind == sql.Column:
		field, _ := s.field(call.Args[0].ID) // a mistake is met again
		call.Name = typedForm(call.Name, field)
	}
	return call, nil
}

// countOfRows spells COUNT(DISTINCT (a, b)) as a count of one value. COUNT(DISTINCT a, b) leaves out rows with a null.
func countOfRows(node *sql.Expr) *sql.Expr {
	call, values := *node, node.Args
	if len(values) == 1 {
		values = values[0].Args
	} else {
		call.Filter = unlessNull(call.Filter, values...)
	}
	call.Args = []*sql.Expr{Call(expr.RowKey, values...)}
	return &call
}

// withoutFunnelClauses spells funnelCount(STEPS(a, b), CORRELATE_BY(key), SETTINGS(...)) as funnelCount(key, a, b).
// The settings choose among Pinot's ways to count, and the count here is always exact.
func withoutFunnelClauses(node *sql.Expr) *sql.Expr {
	clauses := map[string][]*sql.Expr{}
	for _, arg := range node.Args {
		if !arg.IsCall("steps") && !arg.IsCall("correlateby") && !arg.IsCall("settings") || clauses[arg.Name] != nil {
			return node
		}
		clauses[arg.Name] = arg.Args
	}
	call, key := *node, clauses["correlateby"]
	if len(key) == 0 {
		call.Args = nil // which is refused with the signature
		return &call
	}
	if len(key) > 1 {
		call.Filter, key = unlessNull(call.Filter, key...), []*sql.Expr{Call(expr.RowKey, key...)}
	}
	call.Args = slices.Concat(key, clauses["steps"])
	return &call
}

// unlessNull narrows a FILTER, which may be nil, to the rows that have all the values.
func unlessNull(filter *sql.Expr, values ...*sql.Expr) *sql.Expr {
	present := mapAll(values, func(value *sql.Expr) *sql.Expr { return Call(sql.Not, Call(sql.IsNull, value)) })
	return AllOf(append(conjuncts(filter), present...))
}

// withoutModifiers turns IGNORE NULLS into a FILTER, and the key of WITHIN GROUP into the argument that it stands for.
func withoutModifiers(call *sql.Expr) (*sql.Expr, error) {
	order := call.Modifiers.OrderBy
	if call.Modifiers.IgnoreNulls && len(call.Args) > 0 {
		call.Filter, call.Modifiers.IgnoreNulls = unlessNull(call.Filter, call.Args[0]), false
	}
	isMode := call.Name == "mode" && len(call.Args) == 0
	isPercentile := (call.Name == "percentilecont" || call.Name == "percentiledisc") && len(call.Args) == 1
	switch {
	case len(order) == 0:
	case !isMode && !isPercentile:
		return call, nil
	case len(order) > 1:
		return nil, fault.New(fault.Validation, "the WITHIN GROUP of %s takes one key", call.Name)
	default:
		call.Args = append([]*sql.Expr{order[0].Expr}, call.Args...)
		if order[0].Descending && isMode {
			call.Args = append(call.Args, Literal(format.Value{Type: format.String, Text: "MAX"}))
		} else if order[0].Descending {
			call.Args = append(call.Args, True)
		}
	}
	call.Modifiers = nil
	return call, nil
}

var distinctForms = map[string]string{
	"count": "distinctcount", "sum": "distinctsum", "avg": "distinctavg", "min": "min", "max": "max",
	"countmv": "distinctcountmv", "summv": "distinctsummv", "avgmv": "distinctavgmv",
}

// respellDistinct gives a call over DISTINCT values the form of its own that it has, if it has one.
func respellDistinct(call *sql.Expr) {
	ordered := call.Modifiers != nil && len(call.Modifiers.OrderBy) > 0
	switch form := distinctForms[call.Name]; {
	case form != "" && len(call.Args) == 1:
		call.Name, call.Distinct = form, false
	case (call.Name == "arrayagg" || call.Name == "listagg") && len(call.Args) == 2 && !ordered:
		call.Args, call.Distinct = append(slices.Clip(call.Args), True), false
	}
}

// typedForm returns the form of SUM, MIN or MAX that keeps a column's type.
func typedForm(name string, field *format.Field) string {
	switch extreme := name == "min" || name == "max"; {
	case field == nil || field.Multi:
	case extreme && field.Type == format.String:
		return name + "string"
	case extreme && field.Type == format.Long, name == "sum" && (field.Type == format.Long || field.Type == format.Int):
		return name + "long"
	}
	return name
}
