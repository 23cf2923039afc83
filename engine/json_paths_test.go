package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

// oddDocuments are those in which a reader of paths could go wrong.
var oddDocuments = []string{
	``, `null`, `7`, `[{"plan":"list"}]`, `{}`, `{"plan":"cut`, `{"plan":"a"} trailing`, `{"plan":"first","plan":"second"}`,
	`{"pl\u0061n":"escaped key"}`, ` { "plan" : "spaced" , "user" : { "tier" : 3 } } `, `{"plan":"quo\"te\u00e9\n"}`,
	`{"plan":null,"user":null}`, `{"plan":{"deep":[1,2]},"user":"{\"tier\":9}"}`, `{"user":{"tier":1.50},"user":{"tier":8}}`,
	`{"user":5,"user":{"tier":8}}`, `{"user":{"tier":true},"tags":"one"}`, `{"plan":01x}`,
}

func eventRows(schema *format.Schema) vector.Batch {
	r, rows := rand.New(rand.NewPCG(5, 5)), vector.NewBatch(schema)
	for i := range 9000 {
		document := []format.Value{{Text: fmt.Sprintf(`{"id":%d,"plan":%q,"user":{"tier":%d},"tags":[%d,2]}`,
			i/2, []string{"free", "pro"}[i/2%2], i/2%5, i/2%3)}}
		switch r.IntN(20) {
		case 0:
			document = nil
		case 1:
			document[0].Text = oddDocuments[r.IntN(len(oddDocuments))]
		}
		rows[0].Append(format.Value{Int: int64(i)})
		appendCellValues(rows[1], &schema.Fields[1], document)
	}
	return rows
}

// A consuming segment stores no paths, so it is the oracle.
func TestStoredPathsGiveWhatTheirDocumentsDo(t *testing.T) {
	schema := parseSchema(t, "id LONG, doc STRING")
	rows, c := eventRows(schema), newTestCatalog(Options{Dialect: "standard"})
	c.add("growing", schema, consuming(t, schema, rows, index.Options{}))
	for name, options := range map[string]index.Options{
		"coded": {},
		"plain": {Columns: map[string]index.ColumnOptions{"doc": {Raw: true}}},
		"treed": {StarTrees: []index.StarTreeOptions{{Dimensions: []string{"doc"}, Aggregates: []index.Aggregate{{Function: "COUNT", Column: "*"}}}}},
	} {
		stored := sealed(t, schema, rows, options)
		paths := stored.Column("doc").(segment.Narrower)
		if paths.Narrowed([]string{"user", "tier"}) == nil || paths.Narrowed([]string{"id"}) != nil {
			t.Errorf("%s does not store just the paths whose values repeat", name)
		}
		c.add(name, schema, stored)
	}
	var queries []string
	for _, call := range []string{
		`doc ->> 'plan'`, `doc -> 'plan'`, `doc -> 'user' ->> 'tier'`, `doc ->> '$.user.tier'`, `doc ->> 'user'`, `doc -> 'user' -> 'tier' ->> 'x'`,
		`jsonExtractScalar(doc, '$.plan', 'STRING', 'none')`, `jsonExtractScalar(doc, '$.user.tier', 'DOUBLE', -1)`,
		`jsonExtractScalar(doc -> 'user', '$.tier', 'STRING', 'none')`, `jsonExtractScalar(doc, '$.plan', 'STRING')`,
		`jsonPathLong(doc, 'user.tier')`, `jsonPathString(doc, '$.plan', doc)`, `jsonPathExists(doc, '$.plan')`,
		`arrayLength(jsonPathArray(doc, '$.tags'))`, `concat(doc ->> 'plan', doc ->> '$.user.tier', length(doc))`,
	} {
		queries = append(queries,
			"SELECT "+call+" AS v, COUNT(*) FROM t GROUP BY v ORDER BY v, 2 LIMIT 500",
			"SELECT id, "+call+" FROM t WHERE doc ->> 'plan' <> 'free' OR doc IS NULL ORDER BY id LIMIT 2000")
	}
	for _, options := range []string{"", "SET dialect=pinot; ", "SET dialect=pinot; SET enableNullHandling=true; "} {
		for _, query := range queries {
			on := func(table string) string { return options + strings.Replace(query, "FROM t", "FROM "+table, 1) }
			want := c.answer(on("growing"))
			c.expect(t, on("coded"), want, on("plain"), want, on("treed"), want)
		}
	}
	if plan := c.answer("EXPLAIN SELECT COUNT(*) FROM plain WHERE doc ->> 'plan' = 'pro'"); strings.Contains(plan, "FILTER_EXPRESSION") {
		t.Errorf("a stored path is tested row by row: %s", plan)
	}
}
