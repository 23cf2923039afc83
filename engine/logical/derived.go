package logical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/sql"
)

// derivedAggregates are formulas over other aggregates, of the rows that have both arguments, a and b.
var derivedAggregates = map[string]string{
	"regrcount":   "count(*)",
	"regravgx":    "avg(b)",
	"regravgy":    "avg(a)",
	"regrsxx":     "count(*) * var_pop(b)",
	"regrsyy":     "count(*) * var_pop(a)",
	"regrsxy":     "count(*) * covar_pop(a, b)",
	"regrr2":      "CASE WHEN var_pop(b) = 0 THEN NULL WHEN var_pop(a) = 0 THEN 1 ELSE power(covar_pop(a, b), 2) / (var_pop(a) * var_pop(b)) END",
	"weightedavg": "sum(a::DOUBLE * b) / sum(b)",
}

var percentilesByFraction = []string{"percentilecont", "percentiledisc", "quantilecont", "quantiledisc", "quantile", "approxquantile"}

// isDerived reports whether a call is computed from several aggregates.
func isDerived(e *sql.Expr) bool {
	if e.Kind != sql.Call || len(e.Args) == 0 {
		return false
	}
	return derivedAggregates[e.Name] != "" || e.Args[len(e.Args)-1].IsCall(sql.Array) && slices.Contains(percentilesByFraction, e.Name)
}

// spellDerived writes such a call out. Each of the aggregates gets its FILTER and its window.
func spellDerived(call *sql.Expr) (*sql.Expr, error) {
	if derivedAggregates[call.Name] == "" {
		return percentileOfEach(call), nil
	}
	if len(call.Args) != 2 || call.Distinct {
		return nil, fault.New(fault.Validation, "%s takes two arguments, and no DISTINCT", call.Name)
	}
	formula, err := sql.ParseExpr(derivedAggregates[call.Name])
	if err != nil {
		return nil, err
	}
	sql.Walk(formula, func(node *sql.Expr) bool {
		node.Pos = call.Pos
		return true
	})
	argument := func(node *sql.Expr) *sql.Expr {
		if node.Kind != sql.Column {
			return nil
		}
		return call.Args[node.Name[0]-'a']
	}
	return Replace(formula, func(node *sql.Expr) *sql.Expr {
		if node.Kind != sql.Call || !agg.Exists(node.Name) {
			return nil
		}
		part := *Replace(node, argument)
		part.Filter, part.Modifiers = unlessNull(call.Filter, call.Args...), call.Modifiers
		return &part
	}), nil
}

// percentileOfEach turns the percentile of an array of fractions into an array of percentiles.
func percentileOfEach(call *sql.Expr) *sql.Expr {
	last := len(call.Args) - 1
	return Call(sql.Array, mapAll(call.Args[last].Args, func(fraction *sql.Expr) *sql.Expr {
		one := *call
		one.Args = append(slices.Clip(call.Args[:last]), fraction)
		return &one
	})...)
}
