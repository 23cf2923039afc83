package expr

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/jsonmatch"
	"github.com/gamaydb/gamay/internal/textmatch"
)

func init() {
	register("Search", Function{
		Signature: "text_match(text, query[, options])", Returns: "BOOLEAN", bind: bindTextMatch,
		Doc: "Whether the words of the text match a query in Lucene's syntax: see [search](search.md). " +
			"Uses the column's text index if it has one.",
		Examples: []Example{
			{`TEXT_MATCH('Request timed out', '"timed out" AND req*')`, "true"},
			{`TEXT_MATCH('Request timed out', 'request failed', 'defaultOperator=AND')`, "false"},
			{`TEXT_MATCH(ARRAY['disk full', 'retried'], 'disk AND retried')`, "true"},
		},
	}, Function{
		Signature: "json_match(json, condition)", Returns: "BOOLEAN", bind: bindJSONMatch,
		Doc: "Whether the document meets a condition over its paths: see [search](search.md). " +
			"Uses the column's JSON index if it has one.",
		Examples: []Example{{`JSON_MATCH('{"tags": ["a", "b"]}', '"$.tags[*]" = ''b''')`, "true"}},
	})
}

func bindTextMatch(c *call) *Expr {
	query, err := textmatch.Parse(c.option(1, ""), c.option(2, ""), c.scope.Dialect)
	c.check(err)
	text := c.args[0]
	if !isText(text.Type) {
		text = c.convert(text, format.String)
	}
	return perRow(format.Boolean, func(r *row) int64 {
		from, to := r.span()
		return bit(query.Match(r.args[0].Texts[from:to], stateOf[textmatch.Scratch](r)))
	}, text).weighing(len(c.option(1, "")))
}

func bindJSONMatch(c *call) *Expr {
	query := parsed(c, 1, "", func(text string) (*jsonmatch.Query, error) { return jsonmatch.Parse(text, c.scope.Dialect) })
	return perRow(format.Boolean, func(r *row) int64 {
		return bit(query.Match(r.text(0), stateOf[jsonmatch.Scratch](r)))
	}, c.text(0)).weighing(len(c.option(1, "")))
}
