package querygen

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// kind is a family of types whose members can take each other's place.
type kind byte

const (
	wholeKind   kind = 'w' // small enough for any arithmetic
	hugeKind    kind = 'h' // a whole number or a decimal, at the ends of its type
	decimalKind kind = 'm'
	floatKind   kind = 'f' // whose sums are exact
	textKind    kind = 's'
	boolKind    kind = 'b'
	dateKind    kind = 'd'
	timeKind    kind = 't'
	textsKind   kind = 'l'
	wholesKind  kind = 'i'
)

func (k kind) isList() bool { return k == textsKind || k == wholesKind }

func (g *generator) anyKind() kind {
	return pick(g, wholeKind, wholeKind, wholeKind, wholeKind, textKind, textKind, hugeKind, decimalKind, floatKind, boolKind, dateKind, timeKind)
}

func (g *generator) someKinds(least, most int) (kinds []kind) {
	for range least + g.IntN(most-least+1) {
		kinds = append(kinds, g.anyKind())
	}
	return kinds
}

// comparableKinds lists, for each kind, the others that it can be compared with.
var comparableKinds = map[kind][]kind{
	wholeKind: {hugeKind, decimalKind, floatKind}, hugeKind: {wholeKind, decimalKind}, decimalKind: {wholeKind, floatKind},
	floatKind: {wholeKind, decimalKind}, dateKind: {timeKind}, timeKind: {dateKind},
}

// partner returns k, or at times another kind that it can be compared with.
func (g *generator) partner(k kind) kind {
	if comparableKinds[k] == nil || !g.oneIn(4) {
		return k
	}
	return pick(g, comparableKinds[k]...)
}

// rules are the templates of each kind. A letter in braces is an expression of that kind, or in upper case a literal.
// x stands for the template's own kind, y for any one kind, and z for one that can be compared with y.
var rules = map[kind][]string{
	wholeKind: {
		"({w} + {w})", "({w} - {w})", "({w} * {W})", "({w} % 3)", "({w} % 5)", "(- {w})", "ABS({w})", "CAST(SIGN({m}) AS INT)",
		"LENGTH({s})", "STRPOS({s}, {S})", "CAST({b} AS INT)", "CAST({m} AS BIGINT)", "CAST(FLOOR({f}) AS INT)", "CAST({h} % 7 AS INT)",
		"({d} - {d})", "YEAR({d})", "EXTRACT(MONTH FROM {t})", "EXTRACT(DOW FROM {d})", "HOUR({t})", "WEEK({d})", "QUARTER({t})",
		"DATE_DIFF('month', {d}, {d})", "DATE_DIFF('day', {t}, {t})", "HOUR({t} AT TIME ZONE 'UTC' AT TIME ZONE 'America/New_York')",
		"ARRAY_LENGTH({l})", "ARRAY_LENGTH({i})",
	},
	hugeKind: {"{w}", "({h} % 1000003)"},
	decimalKind: {
		"({m} + {m})", "({m} - {w})", "({m} * {W})", "({w} * {M})", "({m} % 2)", "(- {m})", "ABS({m})", "ROUND({m}, 1)", "ROUND({m})",
		"FLOOR({m})", "CEIL({m})", "TRUNC({m})", "CAST({m} AS DECIMAL(14, 1))", "CAST({w} AS DECIMAL(12, 2))", "{w}",
	},
	floatKind: {
		"({f} + {f})", "({f} - {w})", "({f} * {W})", "({w} / 4)", "({f} / 2)", "(- {f})", "ABS({f})", "FLOOR({f})", "CEIL({f})",
		"ROUND({f})", "CAST({w} AS DOUBLE)",
	},
	textKind: {
		"UPPER({s})", "LOWER({s})", "REVERSE({s})", "TRIM({s})", "LTRIM({s}, 'Ov')", "({s} || {s})", "CONCAT({s}, '-', {w})",
		"CONCAT_WS('/', {s}, {s})", "SUBSTR({s}, 2, 3)", "SUBSTRING({s} FROM 3)", "LEFT({s}, 2)", "RIGHT({s}, -1)", "REPLACE({s}, 'e', '__')",
		"LPAD({s}, 5, 'xy')", "SPLIT_PART({s}, '/', 2)", "REGEXP_EXTRACT({s}, '([a-z]+)/', 1)", "REGEXP_REPLACE({s}, '[aeo]', '#')",
		"CAST({d} AS VARCHAR)", "CAST({b} AS VARCHAR)", "CAST({w} AS VARCHAR)",
	},
	boolKind: {
		"({y} < {z})", "({y} = {z})", "({y} <> {z})", "({y} >= {z})", "({y} NOT BETWEEN {z} AND {z})", "({y} IN ({z}, {z}))",
		"({y} IS NULL)", "({y} IS NOT NULL)", "({l} IS NULL)", "({b} IS NOT TRUE)", "({b} IS FALSE)", "({y} IS DISTINCT FROM {z})",
		"({y} IS NOT DISTINCT FROM {z})", "({y} NOT IN ({Y}, NULL))", "({s} LIKE '%o')", "({s} NOT ILIKE '%ITEM/1%')",
		`({s} LIKE '_%\%' ESCAPE '\')`, "REGEXP_MATCHES({s}, '^[A-Z]|7$')", "STARTS_WITH({s}, {S})", "CONTAINS({s}, 'l')",
		"ARRAY_CONTAINS({l}, {S})", "ARRAY_CONTAINS({i}, {W})",
	},
	dateKind: {
		"CAST({t} AS DATE)", "({d} + 1)", "({d} - CAST({w} % 40 AS INT))", "CAST(DATE_TRUNC('month', {d}) AS DATE)",
		"CAST({t} AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo' AS DATE)",
	},
	timeKind: {
		"CAST({d} AS TIMESTAMP)", "DATE_TRUNC('hour', {t})", "DATE_TRUNC('week', {t})", "DATE_TRUNC('year', {t})", "({t} + INTERVAL 1 MONTH)",
		"({t} - INTERVAL '90 minutes')", "({d} + INTERVAL '1' DAY)", "TIME_BUCKET(INTERVAL '6 hours', {t})",
	},
}

var (
	// choiceRules hold for every kind but lists.
	choiceRules = []string{
		"CASE WHEN {b} THEN {x} ELSE {x} END", "CASE {w} WHEN {W} THEN {x} WHEN {W} THEN {X} ELSE {x} END", "CASE WHEN {b} THEN {x} END",
		"LEAST({x}, {x})", "GREATEST({x}, {X})", "COALESCE({x}, {x})", "COALESCE({x}, {X})", "NULLIF({x}, {X})",
	}
	logicRules = []string{"({b} AND {b})", "({b} OR {b})", "({b} OR {b})", "({b} AND {b} OR NOT {b})", "(NOT {b})"}
	// literalTests are what indexes and statistics answer.
	literalTests = []string{
		"({y} = {Z})", "({y} <> {Z})", "({y} <> {Z})", "({y} < {Z})", "({y} <= {Z})", "({y} > {Z})", "({Z} <= {y})",
		"({y} BETWEEN {Z} AND {Z})", "({y} IN ({Z}, {Z}, {Z}))", "({y} NOT IN ({Z}, {Z}))",
	}
)

func (g *generator) expression(k kind, depth int) string {
	switch roll := g.IntN(20); {
	case k.isList():
		return g.column(k)
	case k == boolKind && g.spend(4):
		return g.subqueryTest()
	case depth > 0 && g.spend(10):
		return g.scalarSubquery(k)
	case k == boolKind && roll < 8:
		return g.fill(pick(g, literalTests...), k, depth-1-g.IntN(2))
	case depth <= 0 || k != boolKind && roll < 7:
		return g.column(k)
	case k == boolKind && roll < 12:
		return g.fill(pick(g, logicRules...), k, depth-1)
	case roll >= 17:
		return g.fill(pick(g, choiceRules...), k, depth-1)
	}
	return g.fill(pick(g, rules[k]...), k, depth-1)
}

// fill draws the parts of a template.
func (g *generator) fill(template string, own kind, depth int) string {
	some := g.presentKind()
	stands := map[kind]kind{'x': own, 'y': some, 'z': g.partner(some)}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(template, "{")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		k := kind(after[0] | 0x20)
		k = cmp.Or(stands[k], k)
		if after[0] < 'a' {
			out.WriteString(g.literal(k))
		} else {
			out.WriteString(g.expression(k, depth))
		}
		template = after[2:]
	}
}

// presentKind returns a kind, most often one that the scope has a column of.
func (g *generator) presentKind() kind {
	for range 6 {
		k := g.anyKind()
		if g.find(g.scope, k, false) != "" {
			return k
		}
	}
	return g.anyKind()
}

var typeNames = map[kind]string{
	wholeKind: "INT", hugeKind: "BIGINT", decimalKind: "DECIMAL(9, 2)", floatKind: "DOUBLE", textKind: "VARCHAR", boolKind: "BOOLEAN",
	dateKind: "DATE", timeKind: "TIMESTAMP",
}

// column returns a column of a kind. If there is none it returns a constant, which cannot be taken for an ordinal.
func (g *generator) column(k kind) string {
	own, outer := g.find(g.scope, k, false), g.outerColumn(k)
	switch {
	case outer != "" && (own == "" || g.oneIn(7)):
		return outer
	case own != "":
		return own
	case k.isList():
		return g.literal(k)
	}
	return fmt.Sprintf("CAST(%s AS %s)", g.literal(k), typeNames[k])
}

func (g *generator) literal(k kind) string {
	switch k {
	case wholeKind:
		return fmt.Sprintf("(%d)", pick(g, g.IntN(4), g.IntN(7), g.IntN(30)-6))
	case hugeKind:
		return fmt.Sprintf("(%d)", pick(g, extremeLong[1:]...))
	case decimalKind:
		return fmt.Sprintf("(%.*f)", 1+g.IntN(2), float64(g.IntN(40)-8)/4)
	case floatKind:
		return fmt.Sprintf("(%ge0)", float64(g.IntN(40)-8)/4)
	case textKind:
		text := pick(g, pick(g, cities...), pick(g, colors...), pick(g, "v1/Item/0", "o"))
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case boolKind:
		return pick(g, "true", "false")
	case dateKind:
		return "DATE '" + pick(g, days...) + "'"
	case timeKind:
		return "TIMESTAMP '" + drawTime(g.Rand).Format(time.DateTime+".999999") + "'"
	case textsKind:
		return g.fill("ARRAY[{S}, {S}]", k, 0)
	}
	return g.fill("ARRAY[{W}, {W}, {W}]", k, 0)
}

// plain draws an expression without subqueries.
func (g *generator) plain(k kind, depth int) string {
	fuel := g.fuel
	defer func() { g.fuel = fuel }()
	g.fuel = 0
	return g.expression(k, depth)
}
