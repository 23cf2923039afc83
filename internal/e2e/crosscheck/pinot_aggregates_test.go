package crosscheck

import "strings"

// aggregate is a template in which {0} is the FILTER clause and the rest are arguments of these kinds.
type aggregate struct {
	kinds, template string
	// empty is Pinot's answer for no rows without null handling, where DuckDB's is null.
	empty string
}

const (
	lowest  = "'-inf'::DOUBLE"
	highest = "'inf'::DOUBLE"
)

var plainAggregates = []aggregate{
	{"", "COUNT(*){0}", ""},
	{"n", "SUM({1}){0}", "0"},
	{"n", "MIN({1}){0}", highest},
	{"n", "MAX({1}){0}", lowest},
	{"n", "AVG({1}){0}", lowest},
}

// exactAggregates give the same number whatever the order of the rows.
var exactAggregates = append([]aggregate{
	{"s", "COUNT({1}){0}", ""},
	{"s", "COUNT(DISTINCT {1}){0}", ""},
	{"n", "DISTINCTCOUNT({1}){0} ~ count(DISTINCT {1}){0}", ""},
	{"n", "SUM(DISTINCT {1}){0}", "0"},
	{"w", "SUMLONG({1}){0} ~ sum({1}){0}", "0"},
	{"n", "MINMAXRANGE({1}){0} ~ (max({1}){0} - min({1}){0})", lowest},
	{"n", "PERCENTILE({1}, 90){0} ~ list_sort(list({1}){0})[count({1}){0} * 9 // 10 + 1]", lowest},
	{"w", "PERCENTILE50({1}){0} ~ list_sort(list({1}){0})[count({1}){0} // 2 + 1]", lowest},
	{"b", "CAST(BOOL_OR({1}){0} AS INT)", "0"},
	{"!", "COUNTMV(tags){0} ~ coalesce(sum(len(tags)){0}, 0)", ""},
	{"!", "SUMMV(codes){0} ~ sum(list_sum(codes)){0}", "0"},
	{"!", "MAXMV(codes){0} ~ max(list_max(codes)){0}", lowest},
	{"!", "DISTINCTCOUNTMV(tags){0} ~ coalesce(list_unique(flatten(list(tags){0})), 0)", ""},
}, plainAggregates[:4]...)

// roundedAggregates are only selected: rounding may differ, or they are not numbers.
var roundedAggregates = []aggregate{
	plainAggregates[4],
	{"n", "AVG(DISTINCT {1}){0}", "'nan'::DOUBLE"},
	{"n", "VAR_POP({1}){0}", lowest},
	{"nn", "COVAR_POP({1}, {2}){0}", lowest},
	{"n", "SUM(SQRT(ABS({1}::DOUBLE)) / 3){0}", "0"},
	{"s", "MINSTRING({1}){0} ~ min({1}){0}", ""},
	{"!", "MAXLONG(account){0} ~ max(account){0}", "-9223372036854775808"},
	{"!", "LASTWITHTIME(url, id, 'STRING'){0} ~ arg_max(url, id){0}", "''"},
}

func (g *generator) exactAggregate() term {
	if g.IntN(8) == 0 {
		return fill(pick(g, "({0} + {1})", "({0} * 2 - {1})", "GREATEST({0}, {1})"), g.aggregate(exactAggregates), g.aggregate(plainAggregates[:2]))
	}
	return g.aggregate(pick(g, exactAggregates, plainAggregates[:4]))
}

func (g *generator) aggregate(choices []aggregate) term {
	a := pick(g, choices...)
	for a.kinds == "!" && !g.scope.stored {
		a = pick(g, choices...)
	}
	var filter term
	var args []term
	for _, k := range []byte(strings.TrimPrefix(a.kinds, "!")) {
		args = append(args, g.expression(kind(k), g.IntN(3)))
	}
	if g.IntN(5) == 0 {
		filter = fill(" FILTER (WHERE {0})", g.expression(boolKind, 1))
	}
	return g.finishAggregate(a, filter, args...)
}

func (g *generator) finishAggregate(a aggregate, filter term, args ...term) term {
	call := fill(a.template, append([]term{filter}, args...)...)
	call.ours = strings.ReplaceAll(call.ours, "::DOUBLE", "")
	if !g.nullHandling && a.empty != "" {
		call.duck = "coalesce(" + call.duck + ", " + a.empty + ")"
	}
	return call
}

// withKind makes a rule for any kind into one for k.
func withKind(rule string, k kind) string {
	letters, template, _ := strings.Cut(rule, ":")
	return strings.NewReplacer("y", string(k), "Y", strings.ToUpper(string(k))).Replace(letters) + ":" + template
}
