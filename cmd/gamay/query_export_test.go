package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// createAwkward creates a table with a column of each type.
func createAwkward(c apitest.Client, table string) {
	var fields, names []string
	for column := range strings.FieldsSeq(`n:LONG s:STRING i:INT f:FLOAT d:DOUBLE b:BOOLEAN price:DECIMAL(9,2) total:DECIMAL(18,4) big:BIG_DECIMAL
		day:DATE at:TIMESTAMP exact:TIMESTAMP(6) doc:JSON raw:BYTES tags:STRING[] counts:LONG[]`) {
		name, dataType, _ := strings.Cut(column, ":")
		dataType, multi := strings.CutSuffix(dataType, "[]")
		fields = append(fields, fmt.Sprintf(`{"name":%q,"dataType":%q,"singleValueField":%t}`, name, dataType, !multi))
		names = append(names, fmt.Sprintf("%q", name))
	}
	c.CreateTable(fmt.Sprintf(`{"schemaName":%q,"dimensionFieldSpecs":[%s],"columnOrder":[%s]}`, table, strings.Join(fields, ","), strings.Join(names, ",")),
		fmt.Sprintf(`{"tableName":%q,"tableType":"OFFLINE","tenants":{},"tableIndexConfig":{},"segmentsConfig":{}}`, table))
}

const awkwardRows = `{"n":1,"s":"","i":-2147483648,"f":0.1,"d":1.25e300,"b":true,"price":-12.5,"total":99999999999999.9999,"big":123456789012345678901234.5,"day":"2024-03-31","at":"2024-10-27T00:30:00.120Z","exact":"2024-10-27T01:30:00.000123Z","doc":{"a":[1,"x,y"]},"raw":"00ff","tags":["","a;b",null,"\"]"],"counts":[9007199254740993,null]}
{"n":2,"d":"-Infinity","b":false,"day":"1901-01-01","at":"1969-12-31T23:59:59.999Z","doc":"text","raw":"","tags":[],"counts":[]}
{}
{"n":3,"s":" a,\"b\"\r\n東京 \\","d":-0.000001234}
{"n":4,"s":"\\N"}
{"n":5,"s":"null"}
{"n":6,"s":"=1+1"}
{"n":7,"s":"007"}
{"n":8,"s":"\t"}
{"n":9,"s":"#[1]"}`

func TestAnExportLoadsAsTheSameTable(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, cluster.Options{}, httpapi.Options{}).Client
	createAwkward(c, "original")
	c.Upload("original", awkwardRows)
	tables := 0
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		for _, columns := range []string{"*", "s", "n", "s, tags"} {
			order := " ORDER BY " + strings.Split(strings.Replace(columns, "*", "n", 1), ",")[0]
			if columns == "s, tags" {
				order += ", ARRAYLENGTH(tags)"
			}
			sql := "SET timeZone = 'Europe/Oslo'; SELECT " + columns + " FROM original" + order
			exported, notes, code := runGamay(t, "", "query", "--url", c.URL, "--format", format, "--raw-csv", sql)
			if code != 0 {
				t.Fatalf("%s: %s", format, notes)
			}
			if format != "parquet" {
				if served := c.Post("/query/sql?format="+format, fmt.Sprintf(`{"sql": %q}`, sql)); served != exported {
					t.Errorf("the server gives\n%s\nand the shell\n%s", served, exported)
				}
			}
			tables++
			copied := fmt.Sprint("copy", tables)
			createAwkward(c, copied)
			loadSession{Client: c}.expectOutput("Loaded 10 rows", "--table", copied, saved(t, "export."+format, exported))
			c.AwaitRows("SELECT "+columns+" FROM "+copied+order, c.Query("SELECT "+columns+" FROM original"+order).Rows())
		}

		// A new table has the types that the format can tell.
		usual := "SELECT n, s, d, b, at, exact" + map[string]string{"jsonl": ", tags", "parquet": ", tags, price, total, day, doc, raw, f"}[format] + " FROM "
		exported, _, _ := runGamay(t, "", "query", "--url", c.URL, "--format", format, "--raw-csv", usual+"original")
		loadSession{Client: c}.expectOutput("Loaded 10 rows", "--table", format, saved(t, "export."+format, exported))
		c.AwaitRows(usual+format+" ORDER BY n", c.Query(usual+"original ORDER BY n").Rows())
	}
}

func saved(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnIncompleteExportCannotBeLoaded(t *testing.T) {
	const head = `{"resultTable":{"dataSchema":{"columnNames":["s","n"],"columnDataTypes":["STRING","LONG"]},"rows":[["a",1],["b",2]`
	for _, rest := range []string{`]},"exceptions":[{"errorCode":305,"message":"a \"stale\", answer"}]}`, ``, `,["c`, `]},"excep`} {
		url := serveReply(t, 200, head+rest)
		for _, format := range []string{"csv", "json", "jsonl", "parquet"} {
			exported, notes, code := runGamay(t, "", "query", "--url", url, "--format", format, "SELECT 1")
			if code != exitIncomplete {
				t.Errorf("%s after %q exits with %d and %s", format, rest, code, notes)
			}
			_, notes, code = runGamay(t, "", "segment", "build", "--out", t.TempDir(), saved(t, "export."+format, exported))
			if code == 0 {
				t.Errorf("%s after %q could be loaded: %s\n%s", format, rest, notes, exported)
			}
		}
	}
}

func TestALongTableIsPrintedInPagesAndAPlanAsATree(t *testing.T) {
	t.Parallel()
	c := nodetest.Start(t, cluster.Options{}, httpapi.Options{}).Client
	createAwkward(c, "t")
	c.Upload("t", awkwardRows)
	table, notes, _ := runGamay(t, "", "query", "--url", c.URL, "SELECT a.n FROM t a, t b, t c, t d")
	if strings.Count(table, "\n") != 10_002 || !strings.HasPrefix(notes, "10,000 rows in") {
		t.Errorf("got %d lines and %s", strings.Count(table, "\n"), notes)
	}
	plan, notes, _ := runGamay(t, "", "query", "--url", c.URL, "EXPLAIN ANALYZE SELECT s FROM t WHERE n > 3")
	if !strings.Contains(plan, "Time_Ms") || !strings.Contains(plan, "\n  FILTER_") {
		t.Errorf("got\n%s%s", plan, notes)
	}
	for dialect, warns := range map[string]bool{"pinot": true, "standard": false} {
		_, notes, _ := runGamay(t, "", "query", "--url", c.URL, "SET dialect = "+dialect+"; SELECT n FROM t")
		if strings.Contains(notes, "there may be more") != warns {
			t.Errorf("ten rows in the dialect %s come with %s", dialect, notes)
		}
	}
}
