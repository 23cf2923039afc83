package httpapi_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// blocksOf returns the blocks of code in a page of the manual: the text of each, and then the table that follows it.
func blocksOf(t *testing.T, page, language string) [][]string {
	text, err := os.ReadFile("../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile("(?s)```"+language+"\n(.*?)```\n\n((?:\\|[^\n]*\n)*)").FindAllStringSubmatch(string(text), -1)
}

func printCell(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return "null"
	case []any:
		var elements []string
		for _, element := range cell {
			elements = append(elements, printCell(element))
		}
		return "[" + strings.Join(elements, ", ") + "]"
	}
	return regexp.MustCompile(`( 00:00:00)?\.0$`).ReplaceAllString(fmt.Sprint(cell), "")
}

func TestRecipes(t *testing.T) {
	node := nodetest.Start(t, cluster.Options{}, httpapi.Options{})
	node.CreateTable(`{"schemaName": "events", "metricFieldSpecs": [{"name": "amount", "dataType": "LONG"}],
		"dimensionFieldSpecs": [{"name": "user_id", "dataType": "STRING"}, {"name": "action", "dataType": "STRING"}, {"name": "product", "dataType": "STRING"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "TIMESTAMP", "format": "TIMESTAMP"}]}`, `{"tableName": "events_OFFLINE"}`)
	header, rows, _ := strings.Cut(blocksOf(t, "recipes.md", "csv")[0][1], "\n")
	var files [2]string // each user's rows lie in both
	for i, row := range strings.SplitAfter(rows, "\n") {
		files[i%2] = cmp.Or(files[i%2], header+"\n") + row
	}
	for _, file := range files {
		node.Post(apitest.IngestPath("events", `{"inputFormat": "csv"}`), file)
	}
	recipes := blocksOf(t, "recipes.md", "sql")
	if len(recipes) < 5 {
		t.Fatalf("the page has %d queries", len(recipes))
	}
	for _, recipe := range recipes {
		answer, err := node.Ask(recipe[1])
		got := ""
		for _, row := range apitest.Decode[[][]any](t, cmp.Or(answer.Rows(), "[]")) {
			for _, cell := range row {
				got += "| " + printCell(cell) + " "
			}
			got += "|\n"
		}
		if _, want, _ := strings.Cut(recipe[2], "---|\n"); err != nil || len(answer.Exceptions) > 0 || got != want {
			t.Errorf("%sgives\n%swith %v, but the page says\n%s", recipe[1], got, []any{err, answer.Exceptions}, want)
		}
	}
}

func TestVersionHasTheKeyThatMetabaseReads(t *testing.T) {
	node := nodetest.Start(t, cluster.Options{}, httpapi.Options{Version: "v1.2.3"})
	if versions := apitest.Decode[map[string]string](t, node.Get("/version")); versions["pinot-segment-uploader-default"] != "v1.2.3" {
		t.Errorf("the versions are %v", versions)
	}
}

func TestTheExampleOfARollup(t *testing.T) {
	node := nodetest.Start(t, cluster.Options{}, httpapi.Options{})
	configs := blocksOf(t, "rollups.md", "json")
	node.CreateTable(configs[0][1], configs[1][1])
	var messages strings.Builder
	for i := range 200 {
		fmt.Fprintf(&messages, `{"city": "city%d", "buyer": "u%d", "price": %d, "ts": %d}`+"\n", i%2, i%30, i, 1772445600000+i*30_000)
	}
	node.Post("/ingest/sales", messages.String())
	query, want := blocksOf(t, "rollups.md", "sql")[0][1], `[["city0",100,9900.0,15,190.0],["city1",100,10000.0,15,191.0]]`
	node.AwaitRows(query, want)
	node.Post("/tables/sales/forceCommit", "")
	node.AwaitRows("SELECT COUNT(*) FROM sales", "[[4]]")
	node.ExpectRows(query, want)
	node.ExpectRows(`SELECT distinctCountHLL(buyers), percentileKLL(prices, 50) FROM (
		SELECT distinctCountRawHLL(buyers) AS buyers, percentileRawTDigest(prices, 1) AS prices FROM sales GROUP BY hour_start)`, `[[30,100.0]]`)
}
