package crosscheck

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// query is a statement whose answer is the same in both dialects.
type query struct {
	term
	ordered bool
}

func generate(n int) query {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(n), 7)), subqueries: 2}
	g.nullHandling = g.IntN(2) == 0
	q := pick(g, g.selection, g.selection, g.distinct, g.groups, g.groups, g.groups, g.groups, g.rollUp)(g.source())
	if g.nullHandling {
		q.ours = pick(g, "SET enableNullHandling=true; "+q.ours, q.ours+" OPTION(enableNullHandling=true)")
	}
	return q
}

// table returns the stored rows, and puts them in scope. For DuckDB, the table filled has defaults for nulls.
func (g *generator) table() term {
	g.scope = tableScope
	if g.nullHandling {
		return same("t")
	}
	return term{"t", "filled"}
}

// source returns something to select from, and puts its columns in scope.
func (g *generator) source() term {
	if g.subqueries == 0 || g.IntN(5) > 0 {
		return g.table()
	}
	g.subqueries--
	var inner term
	switch g.IntN(4) {
	case 0:
		inner = fill("{0} UNION ALL {1}", g.oneOfEach(), g.oneOfEach())
	case 1:
		inner = fill("WITH named AS ({0}) SELECT * FROM named WHERE w < 20 UNION ALL SELECT * FROM named WHERE b", g.oneOfEach())
	case 2:
		inner = fill("{0} ORDER BY w NULLS LAST, n DESC NULLS LAST, s NULLS FIRST, b NULLS LAST, t NULLS LAST LIMIT 500", g.oneOfEach())
	default:
		inner = g.oneOfEach()
	}
	g.scope = scope{columns: map[kind][]term{}}
	for _, k := range kinds {
		g.scope.columns[k] = names(string(k))
	}
	return fill("({0}) AS inside", inner)
}

// oneOfEach returns a SELECT with a column of each kind, named by its letter.
func (g *generator) oneOfEach() term {
	from, grouped := g.source(), g.IntN(3) == 0
	var items []term
	for _, k := range kinds {
		e := g.expression(k, 1)
		if grouped && k == numberKind {
			e = fill("SUM({0})", e)
		}
		items = append(items, fill("{0} AS "+string(k), e))
	}
	q := fill("SELECT {0} FROM {1}{2}", commas(items), from, g.where())
	if grouped {
		return fill("{0} GROUP BY 1, 3, 4, 5", q)
	}
	return q
}

func (g *generator) where() term {
	if g.IntN(5) == 0 {
		return term{}
	}
	return fill(" WHERE {0}", g.expression(boolKind, g.IntN(4)))
}

func (g *generator) subqueryTest() term {
	g.subqueries--
	k := pick(g, wholeKind, numberKind, textKind, timeKind)
	operand, outer := g.expression(k, 1), g.scope
	defer func() { g.scope = outer }()
	from := g.table()
	if k == numberKind {
		return fill("({0} > (SELECT {1} FROM {2}{3}))", operand, g.exactAggregate(), from, g.where())
	}
	return fill(pick(g, "({0} IN {1})", "({0} NOT IN {1})"), operand, fill("(SELECT {0} FROM {1}{2})", g.expression(k, 1), from, g.where()))
}

func (g *generator) expressions(least, greatest int) (terms []term) {
	for range least + g.IntN(greatest-least+1) {
		terms = append(terms, g.expression(pick(g, kinds...), g.IntN(3)))
	}
	return terms
}

// aliased gives item i the name c<i+1>.
func aliased(items []term) term {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = fill(fmt.Sprintf("{0} AS c%d", i+1), item)
	}
	return commas(items)
}

// references returns a way to refer to each item: by alias, by ordinal, or by repeating it.
func (g *generator) references(items []term) (terms []term) {
	for i, item := range items {
		reference := pick(g, same("c%d", i+1), same("%d", i+1))
		if g.IntN(3) == 0 {
			reference.ours = item.ours
		}
		terms = append(terms, reference)
	}
	return terms
}

// finish orders a SELECT by keys that decide all its columns, and limits it.
func (g *generator) finish(body term, keys []term) query {
	for i, key := range keys {
		keys[i] = fill(pick(g, "{0} ~ {0} NULLS LAST", "{0} DESC ~ {0} DESC NULLS FIRST", "{0} ASC NULLS FIRST", "{0} DESC NULLS LAST"), key)
	}
	limit := fill(pick(g, " ~ LIMIT 10", "LIMIT {0}", "LIMIT {0}", "LIMIT {1}, {0} ~ LIMIT {0} OFFSET {1}", "OFFSET {1} LIMIT {0}"),
		same("%d", g.IntN(1<<g.IntN(8))+g.IntN(20)), same("%d", g.IntN(1<<g.IntN(6))))
	return query{fill("{0} ORDER BY {1} {2}", body, commas(keys), limit), true}
}

func (g *generator) shuffled(terms []term) []term {
	g.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
	return terms
}

func (g *generator) selection(from term) query {
	items := g.expressions(1, 4)
	keys := append(g.expressions(0, 1), g.shuffled(g.references(items))...)
	if g.scope.stored && g.IntN(2) == 0 {
		items, keys = append(items, pick(g, names("tags codes account")...)), append(keys[:1], same("id"))
	}
	if g.scope.stored && g.IntN(6) == 0 {
		body := fill("SELECT {0} FROM {1} WHERE id % 40 = 3 AND {2} LIMIT 100000", commas(items), from, g.expression(boolKind, 2))
		return query{term: body}
	}
	return g.finish(fill("SELECT {0} FROM {1}{2}", aliased(items), from, g.where()), keys)
}

func (g *generator) distinct(from term) query {
	items := g.expressions(1, 3)
	return g.finish(fill("SELECT DISTINCT {0} FROM {1}{2}", aliased(items), from, g.where()), g.shuffled(g.references(items)))
}

func (g *generator) groups(from term) query {
	keys := g.expressions(0, 3)
	if g.scope.stored && g.IntN(8) == 0 {
		keys = append(keys, pick(g, term{"tags", "tag"}, same("account")))
		if keys[len(keys)-1].duck == "tag" {
			from.duck = "(SELECT *, unnest(tags) AS tag FROM " + from.duck + ")"
		}
	}
	items := slices.Clone(keys)
	for range g.IntN(3) + 1 - min(len(keys), 1) {
		items = append(items, g.exactAggregate())
	}
	exact := len(items)
	if g.IntN(3) == 0 {
		items = append(items, g.aggregate(roundedAggregates))
	}
	body := fill("SELECT {0} FROM {1}{2}", aliased(items), from, g.where())
	if len(keys) == 0 {
		return query{term: body}
	}
	body = fill("{0} GROUP BY {1}", body, commas(g.references(keys)))
	if g.IntN(4) == 0 {
		body = fill(pick(g, "{0} HAVING {1} > {2}", "{0} HAVING NOT {1} >= {2} OR COUNT(*) = 2"), body, g.exactAggregate(), g.literal(wholeKind))
	}
	order := g.shuffled(g.references(items[:exact]))
	if g.IntN(5) == 0 {
		order = slices.Insert(order, 0, g.exactAggregate())
	}
	return g.finish(body, order)
}

// rollUp draws what a star-tree or a segment's statistics can answer.
func (g *generator) rollUp(term) query {
	from := g.table()
	g.scope = scope{columns: maps.Clone(g.scope.columns)}
	g.scope.columns[wholeKind], g.scope.columns[textKind] = names("grade batch"), names("colour city")
	items := g.shuffled(names("colour grade batch city ok"))[:g.IntN(3)]
	keys := slices.Clone(items)
	for range 1 + g.IntN(3) {
		items = append(items, g.finishAggregate(pick(g, plainAggregates...), term{}, pick(g, names("cost weight id")...)))
	}
	body := fill("SELECT {0} FROM {1}", commas(items), from)
	for _, word := range []string{" WHERE ", pick(g, " AND ", " AND ", " OR ")}[:g.IntN(3)] {
		rule, k := pick(g, testRules...), pick(g, wholeKind, textKind, boolKind)
		body = fill("{0}"+word+"{1}", body, g.apply(withKind(rule, k), k, 0))
	}
	if len(keys) > 0 {
		body = fill("{0} GROUP BY {1} LIMIT 1000", body, commas(keys))
	}
	return query{term: body}
}
