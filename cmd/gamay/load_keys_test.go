package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func (s loadSession) csv(content string) string {
	path := filepath.Join(s.T.TempDir(), "rows.csv")
	s.write(path, content)
	return path
}

func TestLoadFillsAKeyedTableThroughItsKeys(t *testing.T) {
	s := loadSession{Client: apitest.Serve(t).Client}
	var rows strings.Builder
	for i := range 30_000 { // more than one request holds
		fmt.Fprintf(&rows, "%d,%d,%s\n", i%1000, i, strings.Repeat("x", 60))
	}
	path := s.csv("id,n,note\n" + rows.String())
	for mode, want := range map[string]string{"replace": "[[1000,29000]]", "ignore": "[[1000,0]]"} {
		s.Query("CREATE TABLE t_" + mode + " (id INT PRIMARY KEY, n INT, note TEXT) WITH (on_duplicate = '" + mode + "')")
		s.expectError("primary key", "--table", "t_"+mode, s.csv("id,n\n5000,1\n,2\n"))
		s.expectOutput("Loaded 30,000 rows", "--table", "t_"+mode, path)
		s.ExpectRows("SELECT COUNT(*), MIN(n) FROM t_"+mode, want)
	}
}

func TestLoadRefusesRowsThatAStreamWouldFilterOutLater(t *testing.T) {
	s := loadSession{Client: apitest.Serve(t).Client}
	s.Query(`CREATE TABLE t (id INT PRIMARY KEY) WITH (config = '{"ingestionConfig": {"filterConfig": {"filterFunction": "kind IS NULL"}}}')`)
	s.expectError("would change these rows", "--table", "t", s.csv("id,kind\n1,a\n"))
}

func TestReplaceCorrectsADayOfARealtimeTable(t *testing.T) {
	s := loadSession{Client: apitest.Serve(t).Client}
	path := s.csv("id,ts\n2,2026-03-02 12:00:00\n5,2026-03-02 12:30:00\n")
	for table, definition := range map[string]string{
		"plain": "(id INT, ts TIMESTAMP) WITH (stream = 'push', time_column = ts)",
		"keyed": "(id INT PRIMARY KEY, ts BIGINT FORMAT '1:SECONDS:EPOCH') WITH (time_column = ts, version_column = ts)",
	} {
		s.Query("CREATE TABLE " + table + " " + definition)
		s.Query("INSERT INTO " + table + ` VALUES (1, TIMESTAMP '2026-03-01 23:59:59'), (2, TIMESTAMP '2026-03-02 20:00:00'),
			(3, TIMESTAMP '2026-03-02 00:00:00'), (4, TIMESTAMP '2026-03-03 00:00:00')`)
		for range 2 {
			s.expectOutput("Loaded 2 rows", "--table", table, "--replace", "2026-03-02..2026-03-03", path)
			s.ExpectRows("SELECT id, HOUR(ts) FROM "+table+" ORDER BY id", "[[1,23],[2,12],[4,0],[5,12]]")
		}
	}
}

func TestQueryRunsAScriptUpToItsFirstFailure(t *testing.T) {
	url := apitest.Serve(t).URL
	const script = `CREATE TABLE "a-b" (n INT, s TEXT); -- a ; in a comment
		SET timeoutMs = 60000; INSERT INTO "a-b" VALUES (1, ';');; SELECT s FROM "a-b"; DROP TABLE absent; DROP TABLE "a-b"`
	got, notes, code := runGamay(t, script, "query", "--url", url, "--format", "csv")
	if !strings.HasSuffix(strings.Join(strings.Fields(got), " "), `count 1 s ";"`) || code != exitFailed || !strings.Contains(notes, "statement 4 of 5") {
		t.Errorf("got %q and %q, and the code %d", got, notes, code)
	}
	for entry, want := range map[string]string{
		`SHOW CREATE TABLE "a-b"`: "CREATE TABLE \"a-b\" (\n  n INT,\n  s STRING\n)\n", "DESCRIBE a-b": "INT           n\nSTRING        s\n",
	} {
		if got, notes, _ := runGamay(t, "", "query", "--url", url, entry); got != want {
			t.Errorf("%s gave %q and %q", entry, got, notes)
		}
	}
}
