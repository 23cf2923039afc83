package crosscheck

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// term is a piece of SQL in both dialects.
type term struct{ ours, duck string }

func same(sql string, args ...any) term {
	if len(args) > 0 {
		sql = fmt.Sprintf(sql, args...)
	}
	return term{sql, sql}
}

// fill replaces {0}, {1}, … in a template. One that differs for DuckDB gives that spelling after " ~ ".
func fill(template string, parts ...term) term {
	ours, duck, differs := strings.Cut(template, " ~ ")
	if !differs {
		duck = ours
	}
	var forOurs, forDuck []string
	for i, part := range parts {
		place := fmt.Sprintf("{%d}", i)
		forOurs, forDuck = append(forOurs, place, part.ours), append(forDuck, place, part.duck)
	}
	return term{strings.NewReplacer(forOurs...).Replace(ours), strings.NewReplacer(forDuck...).Replace(duck)}
}

func commas(terms []term) term {
	joined := terms[0]
	for _, next := range terms[1:] {
		joined = fill("{0}, {1}", joined, next)
	}
	return joined
}

// kind is the type of a term, as far as the two dialects share one.
type kind byte

const (
	wholeKind  kind = 'w' // an INT or LONG
	numberKind kind = 'n' // any number that sums exactly
	textKind   kind = 's'
	boolKind   kind = 'b'
	timeKind   kind = 't' // epoch milliseconds
)

var kinds = []kind{wholeKind, numberKind, textKind, boolKind, timeKind}

// scope is what an expression can read.
type scope struct {
	columns map[kind][]term
	stored  bool // it is the table itself, not a subquery
}

func names(list string) (terms []term) {
	for name := range strings.FieldsSeq(list) {
		terms = append(terms, same(name))
	}
	return terms
}

var tableScope = scope{stored: true, columns: map[kind][]term{
	wholeKind: names("id grade batch clicks size"), numberKind: names("cost weight"), textKind: names("city colour url"),
	boolKind: names("ok"), timeKind: names("ts tick seen"),
}}

// generator draws one query.
type generator struct {
	*rand.Rand
	nullHandling bool
	scope        scope
	subqueries   int // how many more there may be
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// The rules of each kind. A template's letters, before the colon, are the kinds of its parts: in upper case for
// a literal. A rule that starts with ? needs null handling, and one that starts with ! needs the table itself.
// x stands for the rule's own kind, and y for any one kind.
var rules = map[kind][]string{
	wholeKind: {
		"s:LENGTH({0})",
		"sS:STRPOS({0}, {1}) ~ (strpos({0}, {1}) - 1)",
		"n:CAST({0} AS BIGINT) ~ CAST(trunc({0}) AS BIGINT)",
		"b:CAST({0} AS INT)",
		"w:INTDIV({0}, 7) ~ CAST(floor({0} / 7) AS BIGINT)",
		"w:ROUND({0}, 5) ~ ({0} // 5 * 5)",
		"t:HOUR({0}) ~ hour(epoch_ms({0}))",
		"t:DAYOFWEEK({0}) ~ isodow(epoch_ms({0}))",
		"t:WEEK({0}) ~ week(epoch_ms({0}))",
		"t:EXTRACT(MONTH FROM {0}) ~ month(epoch_ms({0}))",
		"t:DAYOFYEAR({0}, 'Asia/Tokyo') ~ dayofyear(epoch_ms({0} + 32400000))",
		"t:HOUR({0}, 'America/New_York') ~ hour(timezone('America/New_York', to_timestamp({0} // 1000)))",
		"t:TOEPOCHDAYS({0}) ~ ({0} // 86400000)",
		"tt:DATEDIFF('DAY', {0}, {1}) ~ (({1} - {0}) // 86400000)",
		"!:ARRAYLENGTH(tags) ~ len(tags)",
		"!:ARRAYELEMENTATINT(codes, 1) ~ codes[1]",
	},
	numberKind: {
		"w:{0}",
		"nn:({0} + {1}) ~ ({0}::DOUBLE + {1})",
		"nn:({0} - {1}) ~ ({0}::DOUBLE - {1})",
		"nW:({0} * {1}) ~ ({0}::DOUBLE * {1})",
		"n:({0} / 4) ~ ({0}::DOUBLE / 4)",
		"n:({0} % 7) ~ ({0}::DOUBLE % 7)",
		"n:(- {0})",
		"n:ABS({0})",
		"n:FLOOR({0})",
		"n:CEIL({0})",
		"n:SIGN({0})",
		"!n:(weight * {0}) ~ (weight::DOUBLE * {0})",
	},
	textKind: {
		"s:UPPER({0})",
		"s:LOWER({0})",
		"s:REVERSE({0})",
		"s:TRIM({0})",
		"ss:({0} || {1})",
		"ss:CONCAT({0}, {1}, '-') ~ ({0} || '-' || {1})",
		"s:SUBSTR({0}, 1, 4) ~ substring({0}, 2, 3)",
		"s:SUBSTRING({0}, 3)",
		`s:"right"({0}, 2)`,
		"s:REPLACE({0}, 'e', '__')",
		"s:LPAD({0}, 6, 'xy') ~ lpad({0}, greatest(6, length({0}))::INT, 'xy')",
		"s:REGEXPEXTRACT({0}, '([a-z]+)/', 1) ~ regexp_extract({0}, '([a-z]+)/', 1)",
		"s:REGEXPREPLACE({0}, '[aeo]', '#') ~ regexp_replace({0}, '[aeo]', '#', 'g')",
		"w:CAST({0} AS VARCHAR)",
		"t:TODATETIME({0}, 'yyyy-MM-dd EEE') ~ strftime(epoch_ms({0}), '%Y-%m-%d %a')",
		"!:ARRAYTOSTRING(tags, '+') ~ array_to_string(tags, '+')",
		"?w:LOOKUP('grades', 'label', 'grade', {0}) ~ CASE {0} WHEN 0 THEN 'A' WHEN 1 THEN 'B' WHEN 2 THEN 'C' WHEN 4 THEN 'E' END",
	},
	boolKind: {
		"bb:({0} AND {1})",
		"bb:({0} OR {1})",
		"bbb:({0} AND {1} OR NOT {2})",
		"b:(NOT {0})",
		"yy:({0} < {1})",
		"yy:({0} = {1})",
		"yyy:({0} NOT BETWEEN {1} AND {2})",
		"yyy:({0} IN ({1}, {2}))",
		"wN:({0} <= {1})",
		"s:({0} LIKE '%o') ~ ({0} ILIKE '%o')",
		"s:({0} NOT LIKE '%ITEM/1%') ~ ({0} NOT ILIKE '%ITEM/1%')",
		`s:({0} LIKE '_%\%') ~ ({0} ILIKE '_%\%' ESCAPE '\')`,
		"s:({0} LIKE '%ü_i%') ~ ({0} ILIKE '%ü_i%')",
		"s:REGEXP_LIKE({0}, '^[A-Z]|7$') ~ regexp_matches({0}, '^[A-Z]|7$')",
		"sS:STARTSWITH({0}, {1}) ~ starts_with({0}, {1})",
		"?y:({0} IS NULL)",
		"?b:({0} IS NOT TRUE)",
		"?yy:({0} IS DISTINCT FROM {1})",
		"?yY:({0} NOT IN ({1}, NULL))",
		"!:(clicks IS NOT NULL) ~ (NOT clicks_is_null)",
		"!:(city IS NULL) ~ city_is_null",
		"!:(account > 9007199254741011)",
		"!:(account IN (9007199254740993, 9007199254741001))",
		"!:(seen >= '2001-02-03 04:05:06') ~ (seen >= 981173106000)",
		"!S:(tags = {0}) ~ list_contains(tags, {0})",
		"!SS:(tags NOT IN ({0}, {1})) ~ (NOT list_has_any(tags, [{0}, {1}]))",
		"!W:(codes != {0}) ~ (NOT list_contains(codes, {0}))",
		"!WW:(codes BETWEEN {0} AND {1}) ~ (len([c FOR c IN codes IF c BETWEEN {0} AND {1}]) > 0)",
	},
	timeKind: {
		"t:DATETRUNC('hour', {0}) ~ ({0} // 3600000 * 3600000)",
		"t:DATETRUNC('day', {0}) ~ ({0} // 86400000 * 86400000)",
		"t:DATE_TRUNC('month', {0}) ~ epoch_ms(date_trunc('month', epoch_ms({0})))",
		"t:DATETRUNC('week', DATEADD('DAY', 7, {0})) ~ epoch_ms(date_trunc('week', epoch_ms({0} + 604800000)))",
		"t:DATETIMECONVERT({0}, '1:MILLISECONDS:EPOCH', '1:MILLISECONDS:EPOCH', '15:MINUTES') ~ ({0} // 900000 * 900000)",
		"t:TIMESTAMPADD(MONTH, 1, {0}) ~ epoch_ms(epoch_ms({0}) + INTERVAL 1 MONTH)",
		"t:CAST({0} AS TIMESTAMP) ~ {0}",
	},
}

// sharedRules hold for every kind.
var sharedRules = []string{
	"bxx:CASE WHEN {0} THEN {1} ELSE {2} END",
	"wWxWxx:CASE {0} WHEN {1} THEN {2} WHEN {3} THEN {4} ELSE {5} END",
	"xx:LEAST({0}, {1})",
	"xX:GREATEST({0}, {1})",
	"?bx:CASE WHEN {0} THEN {1} END",
	"?xx:COALESCE({0}, {1})",
	"?xX:NULLIF({0}, {1})",
}

// testRules compare with literals, which is what indexes and statistics answer.
var testRules = []string{
	"yY:({0} = {1})", "yY:({0} <> {1})", "yY:({0} < {1})", "yY:({0} <= {1})", "yY:({0} > {1})", "Yy:({0} <= {1})",
	"yYY:({0} BETWEEN {1} AND {2})", "yYYY:({0} IN ({1}, {2}, {3}))", "yYY:({0} NOT IN ({1}, {2}))",
}

// expression draws a term of a kind that reads some column.
func (g *generator) expression(k kind, depth int) term {
	switch roll := g.IntN(20); {
	case k == boolKind && roll == 0 && g.subqueries > 0:
		return g.subqueryTest()
	case k == boolKind && roll < 10:
		return g.apply(pick(g, testRules...), k, depth-g.IntN(3))
	case depth <= 0 || k != boolKind && roll < 6:
		return pick(g, g.scope.columns[k]...)
	case k == boolKind && roll < 14:
		return g.apply(pick(g, rules[k][:4]...), k, depth)
	case roll >= 18:
		return g.applyAny(sharedRules, k, depth)
	}
	return g.applyAny(rules[k], k, depth)
}

func (g *generator) applyAny(choices []string, k kind, depth int) term {
	for {
		if rule := pick(g, choices...); (rule[0] != '?' || g.nullHandling) && (rule[0] != '!' || g.scope.stored) {
			return g.apply(strings.TrimLeft(rule, "?!"), k, depth)
		}
	}
}

func (g *generator) apply(rule string, own kind, depth int) term {
	letters, template, _ := strings.Cut(rule, ":")
	stands := map[kind]kind{'x': own, 'y': pick(g, wholeKind, wholeKind, numberKind, textKind, textKind, timeKind, boolKind)}
	var parts []term
	for _, letter := range []byte(letters) {
		k := kind(letter | 0x20)
		if stands[k] != 0 {
			k = stands[k]
		}
		if letter < 'a' {
			parts = append(parts, g.literal(k))
		} else {
			parts = append(parts, g.expression(k, depth-1))
		}
	}
	return fill(template, parts...)
}

func (g *generator) literal(k kind) term {
	switch k {
	case wholeKind:
		return same("(%d)", pick(g, g.IntN(7), g.IntN(7), g.IntN(60)-10, g.IntN(rowCount)))
	case numberKind:
		return fill("({0}) ~ ({0})::DOUBLE", same("%v", float64(g.IntN(1<<g.IntN(13))-8)/4))
	case textKind:
		s := pick(g, pick(g, cities...), pick(g, colours...), fmt.Sprint("v1/Item/", g.IntN(900)), "o", "null")
		return same("'%s'", strings.ReplaceAll(s, "'", "''"))
	case boolKind:
		return same(pick(g, "true", "false"))
	}
	return same("%d", firstTime+pick(g, g.IntN(rowCount)*900, g.IntN(rowCount)*400_000, g.IntN(20)*86_400_000-8_000_000))
}
