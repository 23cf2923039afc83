package ingest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/rewrite"
)

func TestRebuildAddsColumnsAndKeepsRowsAndTheirArrivalOrder(t *testing.T) {
	const stored = `{"name": "n", "dataType": "INT"}, {"name": "city", "dataType": "STRING"},
{"name": "tags", "dataType": "INT", "singleValueField": false}`
	sortedBy := func(column string) string {
		return `"dedupConfig": {}, "tableIndexConfig": {"nullHandlingEnabled": true, "sortedColumn": ["` + column + `"]}`
	}
	before := uncheckedTable(t, `"dimensionFieldSpecs": [`+stored+`]`, sortedBy("city"))
	after := uncheckedTable(t, `"dimensionFieldSpecs": [`+stored+`, {"name": "loud", "dataType": "STRING"}, {"name": "size", "dataType": "INT"},
		{"name": "code", "dataType": "INT"}, {"name": "lost", "dataType": "INT"}, {"name": "seen", "dataType": "LONG"}]`,
		sortedBy("n")+`, "ingestionConfig": {"filterConfig": {"filterFunction": "n > 5"}, "transformConfigs": [
			{"columnName": "loud", "transformFunction": "upper(city)"}, {"columnName": "size", "transformFunction": "arrayLength(tags)"},
			{"columnName": "code", "transformFunction": "city"}, {"columnName": "lost", "transformFunction": "unstored + 1"},
			{"columnName": "seen", "transformFunction": "now()"}, {"columnName": "city", "transformFunction": "'changed'"}]}`)

	const rows = 5000
	var content strings.Builder
	want := make([]string, rows)
	for i := range rows {
		n := rows - 1 - i
		content.WriteString(fmt.Sprintf(`{"n": %d, "city": %s, "tags": [1, 2]}`, n, []string{`"oslo"`, `null`, `"7"`}[i%3]) + "\n")
		want[n] = fmt.Sprintf([]string{"%d|oslo|1,2|OSLO|2|NULL", "%d|NULL|1,2|NULL|2|NULL", "%d|7|1,2|7|2|7"}[i%3]+"|NULL|NULL", n)
	}
	files, err := before.load(t, Options{}, "rows.jsonl", []byte(content.String()))
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if _, err := rewrite.Rebuild(t.Context(), &file, open(t, files[0].Path), after.schema, after.config); err != nil {
		t.Fatal(err)
	}
	rebuilt, err := index.FromBytes("rebuilt", file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	defer rebuilt.Release()
	if got := dump(t, rebuilt); !slices.Equal(got, want) {
		t.Errorf("the rows start with %q, want %q", got[:3], want[:3])
	}
	arrivals, err := rebuilt.ArrivalOrder()
	for row := range rows {
		if err != nil || int(arrivals[row]) != rows-1-row {
			t.Fatalf("row %d arrived as number %d, %v", row, arrivals[row], err)
		}
	}
}
