package querygen

import "fmt"

// subquery draws a query that is run for each row of the scope at hand. Most read that row.
func (g *generator) subquery(want request) relation {
	room := g.room
	defer func() { g.room = room }()
	if g.oneIn(4) {
		return within(g, nil, func() relation { return g.query(want) })
	}
	g.room = max(room*4/max(g.scope.rows, 1), 1)
	return g.query(want)
}

func (g *generator) scalarSubquery(k kind) string {
	return "(" + g.subquery(request{kinds: []kind{k}, oneRow: true}).sql + ")"
}

var comparisons = []string{"=", "<>", "<", "<=", ">", ">="}

func (g *generator) subqueryTest() string {
	k := g.presentKind()
	rows := func(kinds ...kind) string { return g.subquery(request{kinds: kinds}).sql }
	switch not := pick(g, "", "NOT "); g.IntN(9) {
	case 0, 1, 2:
		return fmt.Sprintf("(%sEXISTS (%s))", not, rows(k))
	case 3, 4, 5:
		return fmt.Sprintf("(%s %sIN (%s))", g.expression(k, g.IntN(2)), not, rows(g.partner(k)))
	case 6:
		return fmt.Sprintf("(%s %s %s (%s))", g.expression(k, g.IntN(2)), pick(g, comparisons...), pick(g, "ANY", "ALL"), rows(g.partner(k)))
	case 7:
		return g.rowTest(k, g.presentKind(), not)
	}
	return fmt.Sprintf("(%s %s %s)", g.expression(k, g.IntN(2)), pick(g, comparisons...), g.scalarSubquery(g.partner(k)))
}

// rowTest keeps nulls out of its rows. DuckDB takes two nulls in rows for equal, where the standard and PostgreSQL leave
// that unknown. DuckDB also refuses such a subquery if it is correlated.
func (g *generator) rowTest(a, b kind, not string) string {
	rows := within(g, nil, func() relation { return g.query(request{kinds: []kind{a, b}}) })
	return fmt.Sprintf("((COALESCE(%s, %s), COALESCE(%s, %s)) %sIN (SELECT * FROM (%s) %s(x, y) WHERE x IS NOT NULL AND y IS NOT NULL))",
		g.column(a), g.literal(a), g.column(b), g.literal(b), not, rows.sql, g.newName("t"))
}

// correlation returns a comparison with a query around the one at hand, or "".
func (g *generator) correlation() string {
	k := g.presentKind()
	outer := g.outerColumn(g.partner(k))
	if outer == "" {
		return ""
	}
	own := within(g, g.own(), func() string { return g.plain(k, g.IntN(4)/3) })
	return fmt.Sprintf("(%s %s %s)", own, g.joinComparison(), outer)
}

func (g *generator) joinComparison() string {
	return pick(g, "=", "=", "=", "=", "IS NOT DISTINCT FROM", pick(g, comparisons...))
}
