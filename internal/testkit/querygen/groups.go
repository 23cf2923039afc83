package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// aggregates are those of each kind, apart from MIN and MAX, that give the same value whatever the order of the rows.
var aggregates = map[kind][]string{
	wholeKind:   {"COUNT(*)", "COUNT(*)", "COUNT({y})", "COUNT(DISTINCT {y})", "SUM({w})", "SUM({w})", "SUM(DISTINCT {w})"},
	hugeKind:    {"SUM({h})", "SUM({h})"},
	decimalKind: {"SUM({m})", "SUM({m})", "SUM(DISTINCT {m})"},
	floatKind:   {"SUM({f})", "SUM({f})", "SUM(DISTINCT {f})"},
	boolKind:    {"BOOL_AND({b})", "BOOL_OR({b})"},
}

// inexactAggregates may differ in their last digits, so nothing is computed from them.
var inexactAggregates = []string{
	"AVG({w})", "AVG({m})", "AVG({f})", "AVG(DISTINCT {w})", "VAR_POP({w})", "STDDEV_SAMP({f})", "VAR_SAMP({m})", "COVAR_POP({w}, {f})",
}

// call fills an aggregate in. It reads only its own query, since one that read only an outer query would belong to that.
func (g *generator) call(template string, k kind) string {
	return within(g, g.own(), func() string {
		if g.oneIn(6) {
			template += " FILTER (WHERE {b})"
		}
		return g.fill(template, k, g.IntN(3)/2)
	})
}

func (g *generator) aggregate(k kind) string {
	return g.call(pick(g, append([]string{"MIN({x})", "MAX({x})"}, aggregates[k]...)...), k)
}

// narrowed converts a SUM of exact numbers, which has 38 digits in DuckDB. Beside a number with more decimal places,
// DuckDB would round that number to make room.
func narrowed(call string, k kind) string {
	narrower := map[kind]string{wholeKind: "BIGINT", decimalKind: "DECIMAL(15, 3)", hugeKind: "DECIMAL(32, 4)"}[k]
	if narrower == "" || !strings.HasPrefix(call, "SUM") {
		return call
	}
	return "CAST(" + call + " AS " + narrower + ")"
}

func (g *generator) inexactAggregate() string {
	return g.call(pick(g, inexactAggregates...), floatKind)
}

// totals returns the scope of one group of all rows, with an aggregate of each kind.
func (g *generator) totals(kinds []kind) *scope {
	s := &scope{outer: g.scope.outer, rows: 1, unique: true}
	for _, k := range kinds {
		s.columns = append(s.columns, column{narrowed(g.aggregate(k), k), k, true})
	}
	return s
}

// group returns GROUP BY and HAVING, and puts the groups in scope.
func (g *generator) group(kinds []kind) (clauses string) {
	groups := g.totals(append(slices.Clone(kinds), wholeKind))
	var keys []string
	for i := range pick(g, 0, 1, 1, 1, 2, 2, 3) {
		k := g.presentKind()
		if i < len(kinds) && g.oneIn(2) {
			k = kinds[i]
		}
		key := within(g, g.own(), func() string { return g.plain(k, g.IntN(3)/2) })
		if k == boolKind && strings.HasPrefix(key, "(") {
			key = "(" + key + " = true)" // as in PostgreSQL, a key such as (a OR b) is not found in ((a OR b) OR c)
		}
		if g.find(g.scope, k, false) != "" && !slices.Contains(keys, key) {
			isColumn := slices.ContainsFunc(g.scope.columns, func(c column) bool { return c.sql == key })
			keys, groups.columns = append(keys, key), append(groups.columns, column{key, k, !isColumn})
		}
	}
	if keys != nil {
		groups.rows, groups.identity = g.scope.rows, keys
		if g.oneIn(4) {
			clauses = " GROUP BY " + g.groupingSets(keys, groups)
		} else {
			clauses = " GROUP BY " + commas(keys)
		}
	}
	g.scope = groups
	switch {
	case g.oneIn(4):
		clauses += " HAVING " + g.expression(boolKind, g.IntN(3))
	case keys == nil: // which makes one group even if no aggregate is selected
		clauses += " HAVING COUNT(*) >= 0"
	}
	return clauses
}

func (g *generator) groupingSets(keys []string, groups *scope) string {
	grouping := "GROUPING(" + commas(keys) + ")"
	groups.columns = append(groups.columns, column{grouping, wholeKind, true})
	groups.identity, groups.rows = append(slices.Clone(keys), grouping), groups.rows*2+1
	switch g.IntN(4) {
	case 0:
		return "ROLLUP (" + commas(keys) + ")"
	case 1:
		return "CUBE (" + commas(keys) + ")"
	case 2:
		if len(keys) > 1 {
			return keys[0] + ", ROLLUP (" + commas(keys[1:]) + ")"
		}
	}
	groups.unique = false // a set may come twice
	return fmt.Sprintf("GROUPING SETS ((%s), (%s), (%s))", commas(keys[:g.IntN(len(keys))]), commas(keys), pick(g, keys...))
}
