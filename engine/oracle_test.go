package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// This file makes random queries together with a naive evaluator for each, which works a row at a time on plain
// Go values and shares no code with the engine.

// row holds, for each column, int64, float64 or string elements. A null has none.
type row [][]any

// term is a scalar expression. It gives nil for null, and several values for a multi-value column.
type term struct {
	sql  string
	eval func(row) []any
}

// truth has three values.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

type predicate struct {
	sql  string
	eval func(row) truth
}

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func compareCells(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	}
	return strings.Compare(a.(string), b.(string))
}

func asFloat(cell any) float64 {
	if i, ok := cell.(int64); ok {
		return float64(i)
	}
	return cell.(float64)
}

type generator struct {
	*rand.Rand
	rows         []row
	nullHandling bool
	// among holds the columns that filters and keys draw from.
	among []int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g *generator) column(i int) term {
	return term{randomColumns[i].name, func(r row) []any {
		if len(r[i]) == 0 && !g.nullHandling {
			return []any{randomColumns[i].fallback}
		}
		return r[i]
	}}
}

func mapped(sql string, t term, f func(any) any) term {
	return term{fmt.Sprintf(sql, t.sql), func(r row) []any {
		if values := t.eval(r); len(values) > 0 {
			return []any{f(values[0])}
		}
		return nil
	}}
}

// key returns a column, or sometimes a function of it.
func (g *generator) key(multi bool) term {
	i := pick(g.Rand, g.among...)
	for randomColumns[i].multi && !multi {
		i = pick(g.Rand, g.among...)
	}
	t := g.column(i)
	switch name := randomColumns[i].name; {
	case g.IntN(3) > 0 && name != "ts":
	case name == "ts":
		unit := pick(g.Rand, "minute", "hour", "")
		if step := map[string]int64{"minute": 60_000, "hour": 3_600_000}[unit]; step > 0 {
			return mapped("DATETRUNC('"+unit+"', %s)", t, func(v any) any { return v.(int64) / step * step })
		}
	case name == "city" || name == "note":
		return mapped("UPPER(%s)", t, func(v any) any { return strings.ToUpper(v.(string)) })
	case name == "small" || name == "runs":
		return mapped("%s * 2", t, func(v any) any { return asFloat(v) * 2 })
	}
	return t
}

// constant returns a value that t takes, or one near it.
func (g *generator) constant(t term) (any, string) {
	values := t.eval(pick(g.Rand, g.rows...))
	for tries := 0; len(values) == 0 || values[0] == math.Inf(-1) || values[0] == int64(math.MinInt32); tries++ {
		values = t.eval(pick(g.Rand, g.rows...))
		if tries > 100 {
			return nil, ""
		}
	}
	absent := g.IntN(6) == 0
	switch v := pick(g.Rand, values...).(type) {
	case string:
		if absent {
			v += "~"
		}
		return v, "'" + v + "'"
	case int64:
		if absent {
			v++
		}
		return v, fmt.Sprint(v)
	default:
		return v, fmt.Sprintf("%#v", v)
	}
}

func (g *generator) predicate(depth int) predicate {
	if depth == 0 || g.IntN(3) == 0 {
		return g.comparison()
	}
	a, b := g.predicate(depth-1), g.predicate(depth-1)
	switch g.IntN(6) {
	case 0:
		return predicate{"NOT (" + a.sql + ")", func(r row) truth { return -a.eval(r) }}
	case 1, 2:
		return predicate{"(" + a.sql + " OR " + b.sql + ")", func(r row) truth { return max(a.eval(r), b.eval(r)) }}
	}
	return predicate{"(" + a.sql + " AND " + b.sql + ")", func(r row) truth { return min(a.eval(r), b.eval(r)) }}
}

func (g *generator) comparison() predicate {
	t := g.key(true)
	a, aText := g.constant(t)
	b, bText := g.constant(t)
	anyElement := func(sql string, want bool, test func(v any) bool) predicate {
		return predicate{t.sql + sql, func(r row) truth {
			if values := t.eval(r); len(values) > 0 {
				return truthOf(slices.ContainsFunc(values, test) == want)
			}
			return unknown
		}}
	}
	switch choice := g.IntN(11); {
	case a == nil || b == nil || choice == 0:
		i := pick(g.Rand, g.among...)
		return predicate{randomColumns[i].name + " IS NULL", func(r row) truth { return truthOf(len(r[i]) == 0) }}
	case choice <= 2:
		return anyElement(" = "+aText, true, func(v any) bool { return v == a })
	case choice == 3:
		return anyElement(" <> "+aText, false, func(v any) bool { return v == a })
	case choice == 4:
		return anyElement(" < "+aText, true, func(v any) bool { return compareCells(v, a) < 0 })
	case choice == 5:
		return anyElement(" >= "+aText, true, func(v any) bool { return compareCells(v, a) >= 0 })
	case choice == 6:
		return anyElement(" IN ("+aText+", "+bText+")", true, func(v any) bool { return v == a || v == b })
	case choice == 7:
		return anyElement(" NOT IN ("+aText+", "+bText+")", false, func(v any) bool { return v == a || v == b })
	case choice == 8 && strings.HasPrefix(aText, "'"):
		part := strings.ToLower(a.(string)[len(a.(string))/2:])
		return anyElement(" LIKE '%"+part+"%'", true, func(v any) bool { return strings.Contains(strings.ToLower(v.(string)), part) })
	}
	return anyElement(" BETWEEN "+aText+" AND "+bText, true, func(v any) bool { return compareCells(v, a) >= 0 && compareCells(v, b) <= 0 })
}

// measure is an aggregate. A sketch's answer need only be within its tolerance.
type measure struct {
	sql       string
	eval      func([]row) any
	tolerance float64
}

func total(values []any) (sum float64) {
	for _, v := range values {
		sum += asFloat(v)
	}
	return sum
}

func countDistinct(values []any) any {
	seen := map[any]bool{}
	for _, v := range values {
		seen[v] = true
	}
	return int64(len(seen))
}

type reducer struct {
	sql       string
	none      any // the answer for no values, without null handling
	reduce    func([]any) any
	tolerance float64
}

var reducers = []reducer{
	{"SUM(%s)", 0.0, func(v []any) any { return total(v) }, 1e-9},
	{"MAX(%s)", math.Inf(-1), func(v []any) any { return asFloat(slices.MaxFunc(v, compareCells)) }, 0},
	{"AVG(%s)", math.Inf(-1), func(v []any) any { return total(v) / float64(len(v)) }, 1e-9},
	{"MIN(%s)", math.Inf(1), func(v []any) any { return asFloat(slices.MinFunc(v, compareCells)) }, 0},
	{"DISTINCTCOUNTHLL(%s, 12)", int64(0), countDistinct, 0.07}, // four standard errors
	{"PERCENTILE(%s, 90)", math.Inf(-1), func(v []any) any { return asFloat(slices.SortedFunc(slices.Values(v), compareCells)[len(v)*90/100]) }, 0},
	{"DISTINCTCOUNT(%s)", int64(0), countDistinct, 0},
}

const storedReducers = 5

// measure returns an aggregate; if stored, one that the star-trees hold.
func (g *generator) measure(stored bool) measure {
	if g.IntN(4) == 0 {
		return measure{sql: "COUNT(*)", eval: func(rows []row) any { return int64(len(rows)) }}
	}
	f, t := pick(g.Rand, reducers...), g.column(pick(g.Rand, numericColumns...))
	filter := predicate{eval: func(row) truth { return yes }}
	switch {
	case stored:
		f, t = pick(g.Rand, reducers[:storedReducers]...), g.column(pick(g.Rand, starMetrics...))
		f.sql = strings.Replace(f.sql, ", 12", "", 1)
		if f.none == int64(0) {
			f.tolerance = 0.26
		}
	case strings.HasPrefix(f.sql, "DISTINCTCOUNT"):
		t = g.key(true)
	case g.IntN(5) == 0:
		filter = g.predicate(1)
		f.sql += " FILTER (WHERE " + strings.ReplaceAll(filter.sql, "%", "%%") + ")"
	}
	return measure{fmt.Sprintf(f.sql, t.sql), func(rows []row) any {
		var values []any
		for _, r := range rows {
			if filter.eval(r) == yes {
				values = append(values, t.eval(r)...)
			}
		}
		switch _, counts := f.none.(int64); {
		case len(values) > 0:
			return f.reduce(values)
		case g.nullHandling && !counts:
			return nil
		}
		return f.none
	}, f.tolerance}
}

// question is a query with its right answer.
type question struct {
	sql        string
	want       [][]any
	tolerances map[int]float64 // by column
}

func (g *generator) question() (q question) {
	g.nullHandling, g.among = g.IntN(3) == 0, allColumns
	stored := g.IntN(4) == 0
	if stored {
		g.among = starDimensions
	}
	rows, where := g.rows, ""
	if g.IntN(6) > 0 {
		p := g.predicate(g.IntN(4))
		rows, where = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return p.eval(r) != yes }), " WHERE "+p.sql
	}
	var items, tail string
	if !stored && g.IntN(3) == 0 {
		items, tail = g.selection(&q, rows)
	} else {
		items, tail = g.grouping(&q, rows, stored)
	}
	offset, limit := pick(g.Rand, 0, 0, 3), pick(g.Rand, 1, 10, 300, 100_000)
	if tail == "" {
		offset = 0
	}
	q.want = q.want[min(offset, len(q.want)):min(offset+limit, len(q.want))]
	q.sql = fmt.Sprintf("SET enableNullHandling=%t; SELECT %s FROM t%s%s LIMIT %d OFFSET %d", g.nullHandling, items, where, tail, limit, offset)
	return q
}

func firstOrNil(values []any) any {
	if len(values) == 0 {
		return nil
	}
	return values[0]
}

func (g *generator) selection(q *question, rows []row) (items, tail string) {
	terms := []term{g.key(false), g.column(0), g.key(false)}[g.IntN(2):]
	var names []string
	for _, t := range terms {
		names = append(names, t.sql)
	}
	for _, r := range rows {
		cells := make([]any, len(terms))
		for i, t := range terms {
			cells[i] = firstOrNil(t.eval(r))
		}
		q.want = append(q.want, cells)
	}
	return strings.Join(names, ", "), g.orderBy(q.want, len(terms)-1)
}

// orderBy sorts rows by their first n cells, in random directions.
func (g *generator) orderBy(rows [][]any, n int) string {
	signs, keys := make([]int, n), make([]string, n)
	for i := range signs {
		signs[i] = pick(g.Rand, 1, -1)
		keys[i] = fmt.Sprint(i+1, map[int]string{1: " ASC", -1: " DESC"}[signs[i]])
	}
	slices.SortFunc(rows, func(a, b []any) int {
		for i, sign := range signs {
			switch {
			case a[i] == b[i]:
			case a[i] == nil:
				return sign
			case b[i] == nil:
				return -sign
			default:
				return sign * compareCells(a[i], b[i])
			}
		}
		return 0
	})
	return " ORDER BY " + strings.Join(keys, ", ")
}

func (g *generator) grouping(q *question, rows []row, stored bool) (items, tail string) {
	var keys []term
	var names []string
	for range g.IntN(4) {
		if key := g.key(true); !slices.Contains(names, key.sql) {
			keys, names = append(keys, key), append(names, key.sql)
		}
	}
	groups := map[[3]any][]row{}
	if len(keys) == 0 {
		groups[[3]any{}] = nil
	}
	for _, r := range rows {
		eachCombination(keys, r, 0, [3]any{}, func(key [3]any) { groups[key] = append(groups[key], r) })
	}
	measures := []measure{g.measure(stored), g.measure(stored)}[g.IntN(2):]
	for key, members := range groups {
		cells := slices.Clone(key[:len(keys)])
		for _, m := range measures {
			cells = append(cells, m.eval(members))
		}
		q.want = append(q.want, cells)
	}
	if len(keys) > 0 {
		tail = " GROUP BY " + strings.Join(names, ", ") + g.orderBy(q.want, len(keys))
	}
	q.tolerances = map[int]float64{}
	for _, m := range measures {
		q.tolerances[len(names)], names = m.tolerance, append(names, m.sql)
	}
	return strings.Join(names, ", "), tail
}

func eachCombination(keys []term, r row, k int, key [3]any, visit func([3]any)) {
	if k == len(keys) {
		visit(key)
		return
	}
	values := keys[k].eval(r)
	if len(values) == 0 {
		values = []any{nil}
	}
	for _, key[k] = range values {
		eachCombination(keys, r, k+1, key, visit)
	}
}
