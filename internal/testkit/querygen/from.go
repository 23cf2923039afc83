package querygen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// source is an item of FROM.
type source struct {
	scope
	sql    string
	stored bool // it is one table
}

var tableColumns = storedColumns(format.Int, format.Int, format.Int, format.Int)

// table draws one that there is room for.
func (g *generator) table() source {
	t := Tables[pick(g, 1, 1, 2, 2, 2, 3, 3, 3)]
	switch {
	case g.oneIn(40):
		t = Tables[0]
	case g.room >= Tables[4].Rows.Len() && !g.oneIn(4):
		t = Tables[4]
	case t.Rows.Len() > g.room:
		t = Tables[1]
	}
	alias := g.newName("t")
	s := source{scope{rows: t.Rows.Len(), identity: []string{alias + ".id"}, unique: true}, t.Name + " " + alias, true}
	for _, c := range tableColumns {
		s.columns = append(s.columns, column{sql: alias + "." + c.name, kind: c.kind})
	}
	return s
}

// sourceOf gives a relation an alias.
func (g *generator) sourceOf(text string, r relation) source {
	alias := g.newName("t")
	s := source{scope: scope{rows: r.rows}, sql: text + " " + alias}
	var names []string
	for i, k := range r.kinds {
		names = append(names, fmt.Sprint("c", i+1))
		c := column{sql: alias + "." + names[i], kind: k}
		s.columns = append(s.columns, c)
		if !k.isList() {
			s.identity = append(s.identity, c.sql)
		}
	}
	if r.unnamed || g.oneIn(8) {
		s.sql += "(" + commas(names) + ")"
	}
	return s
}

func (g *generator) derivedRequest() request {
	return request{kinds: append([]kind{wholeKind}, g.someKinds(0, 3)...), lists: true}
}

// item draws anything but a join.
func (g *generator) item() source {
	if len(g.named) > 0 && !g.oneIn(3) {
		r := pick(g, g.named...)
		if r.rows <= max(g.room, 50) {
			return g.sourceOf(r.sql, r)
		}
	}
	if g.spend(4) {
		r := g.query(g.derivedRequest())
		return g.sourceOf("("+r.sql+")", r)
	}
	return g.table()
}

// from draws the items of FROM, whose subqueries can read the scope at hand.
func (g *generator) from() source {
	left := g.item()
	for g.spend(2) {
		left = g.join(left)
		if g.oneIn(6) {
			return g.crossJoin(left, ",") // which binds loosest, and so comes last
		}
	}
	return left
}

// beside draws the other side of a join in the room that one side leaves.
func (g *generator) beside(left source, draw func() source) source {
	room := g.room
	defer func() { g.room = room }()
	g.room = max(room/max(left.rows, 1), 1)
	return draw()
}

func (g *generator) joined(left source, words string, right source) source {
	both := scope{
		columns: slices.Concat(left.columns, right.columns), outer: g.scope, rows: max(left.rows, 1) * max(right.rows, 1),
		identity: slices.Concat(left.identity, right.identity), unique: left.unique && right.unique,
	}
	return source{scope: both, sql: left.sql + " " + words + " " + right.sql}
}

func (g *generator) crossJoin(left source, words string) source {
	return g.joined(left, words, g.beside(left, g.item))
}

func (g *generator) join(left source) source {
	words := pick(g, "JOIN", "JOIN", "INNER JOIN", "LEFT JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN")
	switch g.IntN(16) {
	case 0:
		return g.crossJoin(left, "CROSS JOIN")
	case 1, 2:
		return g.lateralJoin(left)
	case 3:
		return g.unnestJoin(left)
	case 4:
		return g.asOfJoin(left)
	}
	right := g.beside(left, g.item)
	if g.spend(8) {
		right = g.beside(left, func() source { return g.join(right) })
		right.sql = "(" + right.sql + ")"
	}
	both := g.joined(left, words, right)
	if left.stored && right.stored && g.oneIn(6) {
		both.sql += " USING (" + pick(g, "k", "k", "k, grade", "city", "price", "seen", "id, due", "ratio") + ")"
	} else {
		both.sql += " ON " + g.joinCondition(left, right, both.scope, words == "FULL JOIN")
		both.rows = max(both.rows/2, left.rows, right.rows)
	}
	if words == "SEMI JOIN" || words == "ANTI JOIN" {
		both.scope = left.scope
	}
	return both
}

// sides draws an expression of each side of a join, which can be compared.
func (g *generator) sides(left, right source) (a, b string) {
	left.outer, right.outer = nil, nil
	k := wholeKind
	for range 4 {
		other := g.anyKind()
		if g.find(&left.scope, other, false) != "" && g.find(&right.scope, other, false) != "" {
			k = other
			break
		}
	}
	a = within(g, &left.scope, func() string { return g.plain(k, g.IntN(5)/4) })
	b = within(g, &right.scope, func() string { return g.plain(g.partner(k), g.IntN(5)/4) })
	return a, b
}

func (g *generator) joinCondition(left, right source, both scope, full bool) string {
	condition := func() string { return g.expression(boolKind, g.IntN(3)) }
	if full && g.oneIn(2) { // Gamay refuses a subquery that reads both sides of a FULL JOIN
		both.columns = pick(g, left, right).columns
	} else if full {
		condition = func() string { return g.plain(boolKind, g.IntN(3)) }
	}
	var conditions []string
	for range pick(g, 1, 1, 1, 1, 2, 2, 0) {
		a, b := g.sides(left, right)
		if g.oneIn(3) {
			a, b = b, a
		}
		conditions = append(conditions, fmt.Sprintf("(%s %s %s)", a, g.joinComparison(), b))
	}
	if conditions == nil || g.oneIn(3) {
		conditions = append(conditions, within(g, &both, condition))
	}
	return strings.Join(conditions, pick(g, " AND ", " AND ", " AND ", " AND ", " OR "))
}

func (g *generator) lateralJoin(left source) source {
	left.outer = g.scope
	right := g.beside(left, func() source {
		r := within(g, &left.scope, func() relation { return g.query(g.derivedRequest()) })
		return g.sourceOf("LATERAL ("+r.sql+")", r)
	})
	if g.oneIn(3) {
		return g.joined(left, "CROSS JOIN", right)
	}
	both := g.joined(left, pick(g, "JOIN", "LEFT JOIN"), right)
	both.sql += " ON true"
	return both
}

func (g *generator) unnestJoin(left source) source {
	left.outer = g.scope
	list, r := textsKind, relation{kinds: []kind{textKind}, rows: 2, unnamed: true}
	if g.oneIn(2) {
		list, r.kinds[0] = wholesKind, wholeKind
	}
	text := "UNNEST(" + within(g, &left.scope, func() string { return g.column(list) }) + ")"
	if g.oneIn(3) {
		text, r.kinds = text+" WITH ORDINALITY", append(r.kinds, wholeKind)
	}
	right := g.sourceOf(text, r)
	if g.oneIn(2) {
		return g.joined(left, "CROSS JOIN", right)
	}
	both := g.joined(left, "LEFT JOIN", right)
	both.sql += " ON true"
	return both
}

// asOfJoin groups its right side, so that no two rows of it are equally near.
func (g *generator) asOfJoin(left source) source {
	key, order := g.anyKind(), pick(g, wholeKind, timeKind, dateKind, decimalKind, floatKind, hugeKind)
	leftKey, leftOrder := g.find(&left.scope, key, false), g.find(&left.scope, g.partner(order), false)
	if leftOrder == "" {
		return g.crossJoin(left, "CROSS JOIN")
	}
	inner, r := g.table(), relation{kinds: []kind{order, wholeKind}, unnamed: true}
	items, keys := g.find(&inner.scope, order, false)+", COUNT(*)", "1"
	keyed := leftKey != "" && !g.oneIn(4)
	if keyed {
		items, keys, r.kinds = items+", "+g.find(&inner.scope, key, false), "1, 3", append(r.kinds, key)
	}
	right := g.sourceOf(fmt.Sprintf("(SELECT %s FROM %s GROUP BY %s)", items, inner.sql, keys), r)
	both := g.joined(left, pick(g, "ASOF JOIN", "ASOF LEFT JOIN"), right)
	both.sql += fmt.Sprintf(" ON %s %s %s", leftOrder, pick(g, comparisons[2:]...), right.columns[0].sql)
	if keyed {
		both.sql += fmt.Sprintf(" AND %s = %s", leftKey, right.columns[2].sql)
	}
	return both
}
