package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// loadSession runs loads against a real server, in a folder of its own.
type loadSession struct {
	apitest.Client
	stdin string
}

func (s loadSession) load(args ...string) (stdout, stderr string, err error) {
	var out, notes bytes.Buffer
	root := newRootCommand()
	root.SetArgs(append([]string{"load", "--url", s.URL}, args...))
	root.SetIn(strings.NewReader(s.stdin))
	root.SetOut(&out)
	root.SetErr(&notes)
	err = root.ExecuteContext(s.T.Context())
	return out.String(), notes.String(), err
}

// expectOutput fails unless the load succeeds and prints want.
func (s loadSession) expectOutput(want string, args ...string) {
	s.T.Helper()
	if stdout, stderr, err := s.load(args...); err != nil || !strings.Contains(stderr+stdout, want) {
		s.T.Fatalf("%q gave %v and printed\n%s%s\nwant %s", args, err, stderr, stdout, want)
	}
}

func (s loadSession) expectError(want string, args ...string) {
	s.T.Helper()
	if _, _, err := s.load(args...); err == nil || !strings.Contains(err.Error(), want) {
		s.T.Fatalf("%q gave %v, want %s", args, err, want)
	}
}

func (s loadSession) write(pathsAndContents ...string) {
	for i := 0; i < len(pathsAndContents); i += 2 {
		path := pathsAndContents[i]
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			s.T.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pathsAndContents[i+1]), 0o600); err != nil {
			s.T.Fatal(err)
		}
	}
}

// salesOn returns a CSV file with a sale of the given amount on each of some days of March.
func salesOn(amount int, days ...int) string {
	text := "day,amount\n"
	for _, day := range days {
		text += fmt.Sprintf("2026-03-%02d,%d\n", day, amount)
	}
	return text
}

func TestLoad(t *testing.T) {
	server := apitest.Serve(t)
	for name, scenario := range map[string]func(loadSession){
		"folders, globs and standard input": loadFromEverywhere, "configs among the data": loadWithConfigs, "dry run": loadDry,
		"bad rows": loadBadRows, "replace": loadReplacing, "upload that fails": loadThroughAFault,
		"folders that name fields": loadPartitions, "padded folders": loadPaddedFolders, "order, nulls and lists": loadAsWritten,
		"replication": loadReplicated, "dimension table": loadDimensionInOrder,
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			scenario(loadSession{Client: apitest.Client{T: t, URL: server.URL, HTTP: server.HTTP}})
		})
	}
}

func loadFromEverywhere(s loadSession) {
	s.write("sales/a.csv", salesOn(1, 1, 2), "sales/old [2]/b.JSONL", `{"Day": "2026-03-03", "Amount": 10}`, "sales/_SUCCESS", "",
		"sales/README.md", "# Sales")
	s.expectOutput("day     TIMESTAMP  time column\namount  LONG       metric\n\nLoaded 3 rows into sales as 1 segment\n", "sales")
	s.expectOutput("Loaded 2 rows into sales as 2 segments", "--table", "sales", "--segment-rows", "1", "sales/*.csv", "sales/a.csv")
	s.stdin = salesOn(100, 4)
	s.expectOutput("Loaded 1 row into sales", "--table", "sales", "-")
	s.ExpectRows("SELECT COUNT(*), SUM(amount) FROM sales", "[[6,114]]")
	s.expectOutput("Loaded 1 row into piped", "--table", "piped")
	s.expectError("no file matches", "--table", "sales", "*.parquet")
	s.expectError(`starts with "."`, "--table", "../sales", "sales")
}

func loadPartitions(s loadSession) {
	s.write("parts/year=2025/city=S%C3%A3o Paulo/0.csv", "amount\n1\n", "parts/year=2026/city=Oslo/0.jsonl", `{"amount":2,"city":"Own"}`,
		"parts/year=__HIVE_DEFAULT_PARTITION__/city=Rome/0.csv", "amount\n3\n")
	s.expectOutput("Loaded 3 rows", "parts")
	s.ExpectRows("SET enableNullHandling=true; SELECT year, city FROM parts ORDER BY amount",
		`[[2025,"São Paulo"],[2026,"Own"],[null,"Rome"]]`)
}

func loadPaddedFolders(s loadSession) {
	s.write("padded/m=01/store_id=07/0.csv", "amount\n1\n", "padded/m=10/store_id=12/0.csv", "amount\n2\n")
	s.expectOutput("Loaded 2 rows", "padded")
	s.ExpectRows("SELECT m, store_id FROM padded WHERE m < 9", `[[1,"07"]]`)
}

func loadAsWritten(s loadSession) {
	s.write("written.jsonl", `{"ts": "2026-03-01 08:00:00.000001", "n": null, "tags": [], "city": "Oslo"}`+"\n"+
		`{"ts": "2026-03-01 08:00:00.000002", "n": 3, "tags": [null, "a"]}`)
	s.expectOutput(`"format": "TIMESTAMP"`, "--dry-run", "written.jsonl")
	s.expectOutput("Loaded 2 rows", "written.jsonl")
	s.ExpectRows("SELECT * FROM written ORDER BY ts",
		`[["2026-03-01 08:00:00.000001",null,[],"Oslo"],["2026-03-01 08:00:00.000002",3,[null,"a"],null]]`)
}

func loadReplicated(s loadSession) {
	s.write("copies.csv", salesOn(1, 1))
	s.expectOutput(`"replication": "3"`, "--dry-run", "--replication", "3", "copies.csv")
	s.expectOutput("Loaded 1 row", "copies.csv")
	s.expectOutput("--replication has no effect", "--replication", "3", "copies.csv")
}

func loadWithConfigs(s loadSession) {
	s.write("export/data.csv", "code\n1\n",
		"export/schema.json", `{"schemaName": "codes", "dimensionFieldSpecs": [{"name": "code", "dataType": "STRING"}]}`,
		"export/table.json", `{"tableName": "codes", "tableType": "OFFLINE", "segmentsConfig": {},
"tableIndexConfig": {"bloomFilterColumns": ["code"]}}`)
	s.expectOutput("code    STRING  dimension  bloom", "export")
	s.expectOutput("into codes2", "--table", "codes2", "--schema", "export/schema.json", "export/data.csv")
	s.ExpectRows("SELECT code FROM codes", `[["1"]]`)
	s.ExpectRows("SELECT code FROM codes2", `[["1"]]`)
}

func loadDry(s loadSession) {
	s.write("planned.csv", salesOn(1, 1))
	stdout, stderr, err := s.load("--dry-run", "--type", "amount=DOUBLE", "planned.csv")
	if err != nil || !strings.Contains(stderr, "Would load 1 row") {
		s.T.Fatal(stderr, err)
	}
	s.Expect(http.StatusNotFound, http.MethodGet, "/schemas/planned", "")
	s.Post("/tableConfigs", stdout)
	s.expectOutput("Loaded 1 row", "planned.csv")
	s.ExpectRows("SELECT amount FROM planned", "[[1.0]]")
}

func loadBadRows(s loadSession) {
	s.write("good.csv", salesOn(1, 1, 2), "bad.csv", salesOn(1, 3)+"2026-03-04,lots\n")
	args := []string{"--table", "picky", "--type", "amount=INT", "--segment-rows", "1", "good.csv", "bad.csv"}
	s.expectError(`nothing was loaded: bad.csv, line 3: column amount: "lots" is not a number`, args...)
	s.Expect(http.StatusNotFound, http.MethodGet, "/tables/picky", "")

	s.expectOutput("left out 1 bad row", append(args, "--max-errors", "1")...)
	s.ExpectRows("SELECT COUNT(*) FROM picky", "[[3]]")
	saved, _ := filepath.Glob("picky-*" + rejectsSuffix)
	text, err := os.ReadFile(saved[0])
	var reject struct {
		File, Record string
		Line         int
	}
	if err != nil || json.Unmarshal(text, &reject) != nil || fmt.Sprint(reject) != "{bad.csv 2026-03-04,lots 3}" {
		s.T.Errorf("the rejects are %s, %v", text, err)
	}
}

func loadReplacing(s loadSession) {
	const byDay = "SELECT dayOfMonth(day), amount FROM daily ORDER BY day LIMIT 20"
	s.write("daily.csv", salesOn(1, 1, 2, 3, 4, 5, 6, 7, 8, 9), "fix.csv", salesOn(2, 3, 6), "empty.csv", salesOn(0))
	s.expectOutput("as 3 segments", "--segment-rows", "3", "daily.csv")
	replace := func(span, file string) []string { return []string{"--table", "daily", "--replace", span, file} }

	s.expectError("line 3: column day: 2026-03-06 00:00:00.0 lies outside", replace("2026-03-03..2026-03-06", "fix.csv")...)
	s.expectError("would only erase", replace("2026-03-03..2026-03-06", "empty.csv")...)
	for range 2 {
		s.expectOutput("Loaded 2 rows", replace("2026-03-03..2026-03-08", "fix.csv")...)
		s.ExpectRows(byDay, "[[1,1],[2,1],[3,2],[6,2],[8,1],[9,1]]")
	}
	s.write("fix.csv", salesOn(3, 5))
	s.expectOutput("Loaded 1 row", replace("2026-03-04..2026-03-06", "fix.csv")...)
	s.ExpectRows(byDay, "[[1,1],[2,1],[3,2],[5,3],[6,2],[8,1],[9,1]]")
}

func loadDimensionInOrder(s loadSession) {
	s.write("rates.csv", "id,rate\n1,1\n1,2\n1,3\n1,4\n1,5\n1,6\n",
		"schema.json", `{"schemaName": "rates", "primaryKeyColumns": ["id"],
			"dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}, {"name": "rate", "dataType": "LONG"}]}`,
		"table.json", `{"tableName": "rates", "tableType": "OFFLINE", "segmentsConfig": {}, "isDimTable": true}`)
	s.expectOutput("as 6 segments", "--schema", "schema.json", "--table-config", "table.json", "--segment-rows", "1", "rates.csv")
	s.ExpectRows("SELECT lookUp('rates', 'rate', 'id', id) FROM rates LIMIT 1", "[[6]]")
}

func loadThroughAFault(s loadSession) {
	s.write("flaky.csv", salesOn(1, 1, 2, 3))
	s.expectOutput("Loaded 3 rows", "flaky.csv")
	target, _ := url.Parse(s.URL)
	var uploads atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v2/segments" && uploads.Add(1) == 3 {
			if answer, err := s.Ask("SELECT COUNT(*) FROM flaky"); err != nil || answer.Rows() != "[[3]]" {
				s.T.Errorf("in the middle of the load, the count is %s, %v", answer.Rows(), err)
			}
			http.Error(w, "out of order", http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	s.expectError("nothing was loaded: out of order", "--url", proxy.URL, "--segment-rows", "1", "flaky.csv")
	s.ExpectRows("SELECT COUNT(*) FROM flaky", "[[3]]")
}

func TestSegmentBuildNeedsNoServer(t *testing.T) {
	t.Chdir(t.TempDir())
	var out bytes.Buffer
	for _, args := range []string{"segment build --table sales --name march --out built -", "segment dump built/march.gamay"} {
		root := newRootCommand()
		root.SetArgs(strings.Fields(args))
		root.SetIn(strings.NewReader(salesOn(4321, 1)))
		root.SetOut(&out)
		root.SetErr(&out)
		if err := root.ExecuteContext(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := os.ReadDir("built"); len(left) != 1 || !strings.Contains(out.String(), "4321") {
		t.Errorf("built %v, and printed %s", left, &out)
	}
}
