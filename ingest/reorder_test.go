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

func TestReorderKeepsAddedValuesAndFindsTheOrderOfArrival(t *testing.T) {
	const stored = `{"name": "n", "dataType": "INT"}, {"name": "tags", "dataType": "STRING", "singleValueField": false}`
	const added = `"dimensionFieldSpecs": [` + stored + `, {"name": "more", "dataType": "INT"}]`
	computing := func(expression, indexes string) string {
		return `"tableIndexConfig": {` + indexes + `"nullHandlingEnabled": true},
			"ingestionConfig": {"transformConfigs": [{"columnName": "more", "transformFunction": "` + expression + `"}]}`
	}
	first := uncheckedTable(t, `"dimensionFieldSpecs": [`+stored+`]`, `"tableIndexConfig": {"nullHandlingEnabled": true}`)
	sorted := uncheckedTable(t, added, computing("n + 1", `"sortedColumn": ["n"], `))
	unsorted := uncheckedTable(t, added, computing("n + 1", ""))
	latest := uncheckedTable(t, added, computing("n + 2", ""))

	var lines strings.Builder
	for i := range 5000 { // among which many are equal
		fmt.Fprintf(&lines, `{"n": %d, "tags": %s}`+"\n", i*7919%100, []string{`["a", "b"]`, `["ab"]`, `null`}[i%3])
	}
	var files []*index.Segment
	for _, load := range []struct {
		table table
		lines string
	}{
		{first, lines.String()}, {sorted, lines.String()}, {unsorted, lines.String()}, {latest, lines.String()},
		{sorted, strings.Replace(lines.String(), `"ab"`, `"ba"`, 1)},
	} {
		built, err := load.table.load(t, Options{}, "rows.jsonl", []byte(load.lines))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, open(t, built[0].Path))
	}
	for name, c := range map[string]struct{ reloaded, want *index.Segment }{
		"the same rows": {files[1], files[2]},
		"other rows":    {files[4], files[3]},
	} {
		var file bytes.Buffer
		if _, err := rewrite.Reorder(t.Context(), &file, c.reloaded, files[0], latest.schema, latest.config); err != nil {
			t.Fatal(err)
		}
		reordered, err := index.FromBytes("reordered", file.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		if got, want := dump(t, reordered), dump(t, c.want); !slices.Equal(got, want) {
			t.Errorf("from a copy with %s, the rows start with %q, want %q", name, got[:3], want[:3])
		}
		reordered.Release()
	}
}
