package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// request says what a query has to give.
type request struct {
	kinds []kind
	// lists allows one more column, which holds lists.
	lists bool
	// oneRow asks for at most one.
	oneRow bool
	// outermost says that its rows are the answer.
	outermost bool
}

// relation is a query. Its columns are called c1, c2 and so on, unless it is unnamed.
type relation struct {
	sql              string
	kinds            []kind
	rows             int // about
	ordered, unnamed bool
}

// query draws one whose outer queries are the scope at hand.
func (g *generator) query(want request) relation {
	switch {
	case g.spend(10):
		return g.with(want)
	case g.spend(8):
		return g.setOperation(want)
	case !want.outermost && !want.oneRow && g.oneIn(16):
		return g.values(want.kinds)
	}
	return g.selection(want)
}

func (g *generator) with(want request) relation {
	named := g.named
	defer func() { g.named = named }()
	var entries []string
	for range pick(g, 1, 1, 2) {
		r, name := g.query(g.derivedRequest()), g.newName("w")
		entries = append(entries, fmt.Sprintf("%s AS (%s)", name, r.sql))
		r.sql = name
		g.named = append(slices.Clip(g.named), r)
	}
	g.fuel++ // so that the entries are often read more than once
	r := pick(g, g.selection, g.selection, g.setOperation)(want)
	r.sql = "WITH " + commas(entries) + " " + r.sql
	return r
}

// convertibleKinds lists the kinds that can share a column of a set operation with another, and leave it of its kind.
var convertibleKinds = map[kind]kind{hugeKind: wholeKind, decimalKind: wholeKind, floatKind: wholeKind, timeKind: dateKind}

func (g *generator) setOperation(want request) relation {
	r := g.selection(request{kinds: want.kinds})
	r.sql = "(" + r.sql + ")"
	for range pick(g, 1, 1, 1, 2) {
		kinds := slices.Clone(want.kinds)
		for i, k := range kinds {
			if convertibleKinds[k] != 0 && g.oneIn(5) {
				kinds[i] = convertibleKinds[k]
			}
		}
		branch := g.query(request{kinds: kinds})
		r.sql += fmt.Sprintf(" %s%s (%s)", pick(g, "UNION", "UNION", "INTERSECT", "EXCEPT"), pick(g, "", " ALL"), branch.sql)
		r.rows += branch.rows
	}
	r.ordered = false
	return g.finish(r, want, nil)
}

func (g *generator) values(kinds []kind) relation {
	var rows []string
	for i := range 1 + g.IntN(4) {
		var row []string
		for _, k := range kinds {
			switch {
			case i > 0 && g.oneIn(5):
				row = append(row, "NULL")
			case g.oneIn(5):
				row = append(row, within(g, &scope{outer: g.scope}, func() string { return g.column(k) }))
			default:
				row = append(row, g.literal(k))
			}
		}
		rows = append(rows, "("+commas(row)+")")
	}
	return relation{sql: "VALUES " + commas(rows), kinds: kinds, rows: len(rows), unnamed: true}
}

func (g *generator) selection(want request) relation {
	from := g.from()
	from.outer = g.scope
	return within(g, &from.scope, func() relation { return g.selectFrom(from.sql, want) })
}

func (g *generator) selectFrom(from string, want request) relation {
	clauses := " FROM " + from + g.where()
	r := relation{kinds: slices.Clone(want.kinds)}
	var items, inexact []string
	switch {
	case want.oneRow && !g.oneIn(4):
		g.scope = g.totals(want.kinds)
		items, want.oneRow = []string{g.scope.columns[0].sql}, false
		if g.oneIn(5) {
			items[0] = fmt.Sprintf("COALESCE(%s, %s)", items[0], g.expression(want.kinds[0], 1))
		}
	case g.oneIn(3):
		if want.outermost && g.oneIn(3) {
			inexact = []string{g.inexactAggregate()}
		}
		clauses += g.group(want.kinds)
	}
	if g.oneIn(6) {
		clauses += g.windows(want.kinds)
	}
	for _, k := range want.kinds[len(items):] {
		items = append(items, g.expression(k, g.IntN(3)))
	}
	r.rows = g.scope.rows
	head, firstKeys := "SELECT ", []string(nil)
	switch list := pick(g, textsKind, wholesKind); {
	case inexact != nil:
		items = append(items, inexact...)
		r.sql = head + aliased(items) + clauses
		return r
	case want.lists && r.rows <= maxAnswer && g.oneIn(4) && g.find(g.scope, list, false) != "":
		items, r.kinds = append(items, g.column(list)), append(r.kinds, list)
		r.sql = head + aliased(items) + clauses
		return r
	case g.oneIn(8):
		head += "DISTINCT "
	case g.oneIn(16):
		firstKeys = []string{g.plain(g.presentKind(), g.IntN(2))}
		head += "DISTINCT ON (" + firstKeys[0] + ") "
	case g.oneIn(8):
		firstKeys = []string{g.expression(g.presentKind(), g.IntN(2))}
	}
	r.sql = head + aliased(items) + clauses
	return g.finish(r, want, firstKeys)
}

func aliased(items []string) string {
	named := make([]string, len(items))
	for i, item := range items {
		named[i] = fmt.Sprintf("%s AS c%d", item, i+1)
	}
	return commas(named)
}

func (g *generator) where() string {
	var conditions []string
	for range pick(g, 1, 1, 1, 2, 0) {
		conditions = append(conditions, g.correlation())
	}
	if g.spend(3) {
		conditions = append(conditions, g.subqueryTest())
	}
	if g.oneIn(2) {
		conditions = append(conditions, g.expression(boolKind, g.IntN(3)))
	}
	conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" })
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, pick(g, " AND ", " AND ", " AND ", " OR "))
}

func (g *generator) direction() string {
	return pick(g, "", "", " DESC", " ASC NULLS FIRST", " DESC NULLS FIRST", " DESC NULLS LAST")
}

// maxAnswer is about the most rows that are worth comparing.
const maxAnswer = 400

// finish may order a query, by some keys and then all its columns, and limit it.
func (g *generator) finish(r relation, want request, keys []string) relation {
	limited := want.oneRow || want.outermost && r.rows > maxAnswer || g.oneIn(5)
	if !limited && keys == nil && (!want.outermost || !g.oneIn(2)) {
		return r
	}
	for _, i := range g.Perm(len(r.kinds)) {
		keys = append(keys, fmt.Sprint(pick(g, "", "c"), i+1))
	}
	for i := range keys {
		keys[i] += g.direction()
	}
	r.sql, r.ordered = r.sql+" ORDER BY "+commas(keys), true
	if limited {
		limit := pick(g, 1, 2, 3, 5, 10, 40, g.IntN(150))
		if want.oneRow {
			limit = 1
		}
		r.sql, r.rows = fmt.Sprint(r.sql, " LIMIT ", limit), min(r.rows, limit)
	}
	if g.oneIn(5) {
		r.sql += fmt.Sprint(" OFFSET ", g.IntN(1<<g.IntN(5)))
	}
	return r
}
