// Package querygen writes random queries in standard SQL, over tables of its own. Each query has one right answer,
// which Gamay and DuckDB must both give to the same text.
package querygen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Query is a statement.
type Query struct {
	SQL string
	// Ordered says that it decides the order of its rows.
	Ordered bool
}

// Generate returns query n, which depends on nothing else.
func Generate(n int) Query {
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(n), 11)), room: 3000}
	g.fuel = pick(g, 0, 1, 1, 2, 2, 3, 3, 4, 5)
	if g.oneIn(8) {
		g.room = 30_000
	}
	r := g.query(request{kinds: g.someKinds(1, 4), outermost: true, lists: true})
	return Query{r.sql, r.ordered}
}

// generator draws one query.
type generator struct {
	*rand.Rand
	scope *scope
	named []relation // the entries of WITH that can be read, each with its name as its text
	fuel  int        // how many more subqueries and joins there may be
	room  int        // about how many rows the query at hand may work on
	names int        // how many have been given
}

func pick[T any](g *generator, choices ...T) T { return among(g.Rand, choices...) }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// spend reports, one time in n and while there is fuel, that the query is to grow.
func (g *generator) spend(n int) bool {
	if g.fuel == 0 || !g.oneIn(n) {
		return false
	}
	g.fuel--
	return true
}

func (g *generator) newName(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func commas(parts []string) string { return strings.Join(parts, ", ") }

// column is something that an expression can read: a column, a key of GROUP BY, or a call of an aggregate or a window.
type column struct {
	sql  string
	kind kind
	// local says that a subquery cannot read it.
	local bool
}

// scope is what the expressions of one SELECT can read.
type scope struct {
	columns []column
	outer   *scope
	rows    int // about
	// identity lists expressions on which only rows tie that are identical but for their lists, and unique says that there are no such rows.
	identity []string
	unique   bool
}

// within runs draw with another scope.
func within[T any](g *generator, s *scope, draw func() T) T {
	before := g.scope
	defer func() { g.scope = before }()
	g.scope = s
	return draw()
}

// own returns the scope at hand without the queries around it.
func (g *generator) own() *scope {
	own := *g.scope
	own.outer = nil
	return &own
}

// find returns a column of a kind, or "".
func (g *generator) find(s *scope, k kind, fromSubquery bool) string {
	var found []string
	for _, c := range s.columns {
		if c.kind == k && (!c.local || !fromSubquery) {
			found = append(found, c.sql)
		}
	}
	if found == nil {
		return ""
	}
	return pick(g, found...)
}

// outerColumn returns a column of a query around the one at hand, or "".
func (g *generator) outerColumn(k kind) string {
	for s := g.scope.outer; s != nil; s = s.outer {
		found := g.find(s, k, true)
		if found != "" && (s.outer == nil || !g.oneIn(3)) {
			return found
		}
	}
	return ""
}
