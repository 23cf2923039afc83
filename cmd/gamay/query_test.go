package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// runGamay runs a command line in this process.
func runGamay(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	var out, notes bytes.Buffer
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&notes)
	if err := root.ExecuteContext(t.Context()); err != nil {
		return out.String(), notes.String() + err.Error(), exitCode(err)
	}
	return out.String(), notes.String(), 0
}

func serveReply(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const awkwardTable = `"resultTable":{"dataSchema":{"columnNames":["s","n","s"],"columnDataTypes":["STRING","LONG","INT_ARRAY"]},
"rows":[["東京",9007199254740993,[1,2]],["=1\n\u001b[2J` + "\u202e" + `",-5,[]],[null,null,[3]]]}`

func TestQueryPrintsEachFormat(t *testing.T) {
	url := serveReply(t, 200, "{"+awkwardTable+"}")
	for flags, want := range map[string]string{
		"--format table": `s                                   n  s
───────────────────  ────────────────  ─────
東京                 9007199254740993  [1,2]
=1\n\u001b[2J\u202e                -5  []
NULL                             NULL  [3]
`,
		"--format csv":           "s,n,s\n東京,9007199254740993,\"[1,2]\"\n\"'=1\n\x1b[2J\u202e\",-5,[]\n,,[3]\n",
		"--format csv --raw-csv": "s,n,s\n東京,9007199254740993,\"[1,2]\"\n\"=1\n\x1b[2J\u202e\",-5,[]\n,,[3]\n",
		"--format jsonl": `{"s":"東京","n":9007199254740993,"s_2":[1,2]}
{"s":"=1\n\u001b[2J\u202e","n":-5,"s_2":[]}
{"s":null,"n":null,"s_2":[3]}
`,
		"--format json": `[{"s":"東京","n":9007199254740993,"s_2":[1,2]},
 {"s":"=1\n\u001b[2J\u202e","n":-5,"s_2":[]},
 {"s":null,"n":null,"s_2":[3]}]
`,
	} {
		got, notes, code := runGamay(t, "SELECT 1", append([]string{"query", "--url", url}, strings.Fields(flags)...)...)
		if got != want || code != 0 || strings.Contains(notes, "1 cell got an apostrophe") != (flags == "--format csv") {
			t.Errorf("%s exits with %d and %q, and prints\n%swant\n%s", flags, code, notes, got, want)
		}
	}
}

func TestATableShowsNumbersWithoutExponents(t *testing.T) {
	url := serveReply(t, 200, `{"resultTable":{"dataSchema":{"columnNames":["n","s"],"columnDataTypes":["DOUBLE","STRING"]},
"rows":[[1.25E7,"1E7"],[-9.15E-4,"a"],[1.0E300,"b"],["-Infinity","c"]]}}`)
	got, _, _ := runGamay(t, "", "query", "--url", url, "SELECT 1")
	got = strings.Join(strings.Fields(got)[4:], " ")
	if got != "12500000.0 1E7 -0.000915 a 1.0E300 b -Infinity c" {
		t.Errorf("got %s", got)
	}
}

func TestQueryListsTablesAndColumns(t *testing.T) {
	tables := strings.TrimPrefix(serveReply(t, 200, `{"resultTable":{"rows":[["a"],["b"]]}}`), "http://")
	columns := serveReply(t, 200, `{"resultTable":{"rows":[["n","INT","YES",null]]}}`) + "/"
	for _, c := range []struct{ url, entry, want string }{
		{tables, "show tables;", "a\nb\n"}, {tables, `\d`, "a\nb\n"}, {columns, "DESCRIBE a", "INT           n\n"},
	} {
		if got, notes, _ := runGamay(t, "", "query", "--url", c.url, c.entry); got != c.want {
			t.Errorf("%s gave %q and %q", c.entry, got, notes)
		}
	}
}

func TestAWrongCommandLineIsExplained(t *testing.T) {
	for line, want := range map[string]string{
		"query SELECT 1": "put the SQL in quotes", "query --user ops 1": "NAME:PASSWORD", "load --url ftp://127.0.0.1 a.csv": "--url must be",
		"segment check": `unknown command "check"`,
	} {
		if _, notes, code := runGamay(t, "", strings.Fields(line)...); code != exitFailed || !strings.Contains(notes, want) {
			t.Errorf("%s exits with %d and %q", line, code, notes)
		}
	}
}

func TestQueryKeepsAnEmptyRowInCSV(t *testing.T) {
	url := serveReply(t, 200, `{"resultTable":{"dataSchema":{"columnNames":["s"],"columnDataTypes":["STRING"]},"rows":[["a"],[""],["b"]]}}`)
	if got, _, _ := runGamay(t, "", "query", "--url", url, "--format", "csv", "SELECT 1"); got != "s\na\n\"\"\nb\n" {
		t.Errorf("got %q", got)
	}
}

func TestQueryExitCodeSaysWhatWentWrong(t *testing.T) {
	const exception = `"exceptions":[{"errorCode":305,"message":"bad\u001b"}]`
	gone := httptest.NewServer(nil)
	for _, c := range []struct {
		url, says string
		code      int
	}{
		{serveReply(t, 200, "{"+exception+"}"), `bad\u001b (code 305)`, exitFailed},
		{serveReply(t, 200, "{"+awkwardTable+","+exception+"}"), "incomplete", exitIncomplete},
		{serveReply(t, 503, `{"error":"starting"}`), "starting", exitUnreachable},
		{gone.URL, "no answer", exitUnreachable},
		{serveReply(t, 401, `{"error":"who?"}`), "who?", exitDenied},
	} {
		if c.url == gone.URL {
			gone.Close() // only now, or another server could get its port
		}
		rows, says, code := runGamay(t, "", "query", "--url", c.url, "SELECT 1")
		if code != c.code || !strings.Contains(says, c.says) || (rows != "") != (code == exitIncomplete) {
			t.Errorf("got %d, %q and the rows %q, want %d and %q", code, says, rows, c.code, c.says)
		}
	}
}

func TestShellWaitsForTheEndOfAQuery(t *testing.T) {
	for entry, want := range map[string]bool{
		"SELECT 1": false, "SELECT 1;": true, "SELECT 1; -- it's done\n": true, "SELECT 'a;\n": false, "SELECT 'it''s';": true,
		"SELECT 1 -- ;\n": false, "SELECT 1 /* ;": false, `SELECT "a;`: false, "SET a=';';\n": false, "SET a=1;\nSELECT 1;": true,
		`\d t`: true, "exit\n": true, "": false,
	} {
		if isComplete(entry) != want {
			t.Errorf("isComplete(%q) is not %v", entry, want)
		}
	}
	if got, want := oneLine("SELECT 'a  --b', -- why\n  1;\n"), "SELECT 'a  --b', 1;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
