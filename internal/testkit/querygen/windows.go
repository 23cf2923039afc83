package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// windows puts calls of window functions in scope, and returns the clauses WINDOW and QUALIFY.
//
// A function that counts rows needs an order without ties. Identical rows can only tie, so then all such calls share
// one window, in which it makes no difference which of those rows comes first.
func (g *generator) windows(kinds []kind) (clauses string) {
	if !g.scope.unique {
		g.scope.columns = slices.DeleteFunc(slices.Clone(g.scope.columns), func(c column) bool { return c.kind.isList() })
	}
	after := *g.scope
	after.columns = slices.Clone(after.columns)
	total := g.totalOrder()
	if g.oneIn(4) {
		name := g.newName("win")
		clauses, total = fmt.Sprintf(" WINDOW %s AS (%s)", name, total), name
	}
	var calls []column
	for _, k := range kinds[:min(len(kinds), 1+g.IntN(3))] {
		if g.scope.unique && clauses == "" {
			total = g.totalOrder()
		}
		calls = append(calls, column{narrowed(g.windowCall(k, total, clauses != ""), k), k, true})
		after.columns = slices.DeleteFunc(after.columns, func(c column) bool { return c.kind == k && !g.oneIn(4) })
	}
	after.columns = append(after.columns, calls...)
	if g.oneIn(4) {
		clauses += fmt.Sprintf(" QUALIFY %s %s %s", g.windowCall(wholeKind, total, clauses != ""), pick(g, comparisons...), g.literal(wholeKind))
	}
	g.scope = &after
	return clauses
}

func (g *generator) partition() string {
	var keys []string
	for range pick(g, 0, 1, 1, 2) {
		keys = append(keys, g.plain(g.presentKind(), g.IntN(4)/3))
	}
	if keys == nil {
		return ""
	}
	return "PARTITION BY " + commas(keys) + " "
}

func (g *generator) orderKey(k kind) string { return g.plain(k, g.IntN(4)/3) + g.direction() }

// totalOrder returns a window in which only identical rows tie.
func (g *generator) totalOrder() string {
	keys := []string{g.orderKey(g.presentKind())}
	for _, key := range g.scope.identity {
		keys = append(keys, key+g.direction())
	}
	return g.partition() + "ORDER BY " + commas(keys)
}

var (
	rankings      = []string{"RANK()", "DENSE_RANK()"}
	countingCalls = []string{"ROW_NUMBER()", "NTILE(3)"}
	offsetCalls   = []string{"LAG({x})", "LEAD({x})", "LAG({x}, 2)", "LEAD({x}, 3)", "LAG({x}, 0)", "LAG({x} IGNORE NULLS)", "LEAD({x}, 2 IGNORE NULLS)"}
	valueCalls    = []string{
		"FIRST_VALUE({x})", "LAST_VALUE({x})", "NTH_VALUE({x}, 2)", "FIRST_VALUE({x} IGNORE NULLS)", "LAST_VALUE({x} IGNORE NULLS)",
		"NTH_VALUE({x}, 3 IGNORE NULLS)",
	}
	// rangeOffsets are distances from a key of each kind, the shortest first.
	rangeOffsets = map[kind][]string{
		wholeKind: {"0", "1", "2", "7"}, decimalKind: {"0", "0.5", "1", "3"}, floatKind: {"0", "0.25", "1", "4"},
		dateKind: {"INTERVAL 1 DAY", "INTERVAL 11 DAY", "INTERVAL 1 MONTH"}, timeKind: {"INTERVAL 90 MINUTE", "INTERVAL 1 DAY", "INTERVAL 1 MONTH"},
	}
	rowOffsets = []string{"0", "1", "2", "5", "30"}
)

func (g *generator) windowCall(k kind, total string, named bool) string {
	over := func(call, window string) string {
		if named && window == total {
			return call + " OVER " + total
		}
		return call + " OVER (" + strings.TrimSpace(window) + ")"
	}
	order := g.presentKind()
	tied := g.partition() + "ORDER BY " + g.orderKey(order)
	switch roll := g.IntN(12); {
	case k == wholeKind && g.oneIn(3):
		return pick(g, over(pick(g, rankings...), tied), over(pick(g, countingCalls...), total))
	case k == floatKind && roll == 0:
		return "FLOOR(1021.5 * " + over(pick(g, "PERCENT_RANK()", "CUME_DIST()"), tied) + " + 0.0001)"
	case roll < 2:
		return over(g.fill(pick(g, offsetCalls...), k, 0), total)
	case roll < 4:
		return over(g.fill(pick(g, valueCalls...), k, 0), total+pick(g, "", g.frame("ROWS", rowOffsets), g.frame("ROWS", rowOffsets)))
	case roll < 7:
		return over(g.aggregate(k), total+g.frame("ROWS", rowOffsets))
	case roll < 9:
		return over(g.aggregate(k), tied+g.frame("RANGE", rangeOffsets[order]))
	case roll < 10:
		return over(g.aggregate(k), tied+g.frame("GROUPS", rowOffsets))
	}
	return over(g.aggregate(k), pick(g, tied, g.partition()))
}

// frame draws one that does not end before it starts.
func (g *generator) frame(unit string, offsets []string) string {
	bounds := []string{"CURRENT ROW"}
	for _, offset := range offsets {
		bounds = slices.Concat([]string{offset + " PRECEDING"}, bounds, []string{offset + " FOLLOWING"})
	}
	a, b := g.IntN(len(bounds)), g.IntN(len(bounds))
	start, end := bounds[min(a, b)], bounds[max(a, b)]
	if g.oneIn(4) {
		start = "UNBOUNDED PRECEDING"
	}
	if g.oneIn(4) {
		end = "UNBOUNDED FOLLOWING"
	}
	exclusion := ""
	if g.oneIn(6) {
		exclusion = " EXCLUDE " + pick(g, "CURRENT ROW", "GROUP", "TIES")
	}
	if exclusion != "" && unit == "ROWS" && !g.scope.unique {
		exclusion = " EXCLUDE CURRENT ROW"
	}
	return fmt.Sprintf(" %s BETWEEN %s AND %s%s", unit, start, end, exclusion)
}
