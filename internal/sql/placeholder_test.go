package sql

import (
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/dialect"
)

func TestPlaceholdersBecomeLiterals(t *testing.T) {
	for _, c := range []struct{ text, parameters, same string }{
		{"SELECT ?, ?, ?, ?, ?", `["a", -7, 1.50, true, null]`, "SELECT 'a', -7, 1.50, TRUE, NULL"},
		{"SELECT a FROM t WHERE b = ?", `["x' OR 1=1 --"]`, "SELECT a FROM t WHERE b = 'x'' OR 1=1 --'"},
		{"SELECT $2, $1, $2::INT", `[9007199254740993, "b"]`, "SELECT 'b', 9007199254740993, 'b'::INT"},
		{`SELECT :a, :"b/c", :from`, `{"a": 1, "b/c": 2, "from": 3, "unused": 4}`, "SELECT 1, 2, 3"},
		{"SELECT a IN (0, ?, ?)", `[[1, 2], 3]`, "SELECT a IN (0, 1, 2, 3)"},
		{"SELECT a IN (?), a NOT IN (?)", `[[], []]`, "SELECT FALSE, NOT FALSE"},
		{"SELECT ?, a[:n], a[(?)]", `[["x"], 2]`, "SELECT ARRAY['x'], a[:n], a[2]"},
		{"SELECT a FROM t LIMIT ? OFFSET ? ROWS", `[5, 10]`, "SELECT a FROM t LIMIT 5 OFFSET 10"},
		{`SELECT '?', "$1" -- :a`, `[]`, `SELECT '?', "$1"`},
		{"SELECT $1", `null`, "no value is given for $1"},
		{"SELECT ?, ?", `[1]`, "line 1, column 11: no value is given for ? number 2"},
		{"SELECT ?", ``, "no value is given for ? number 1"},
		{"SELECT :a", `{"A": 1}`, "no value is given for :a"},
		{"SELECT ?", `[1, 2]`, "2 parameters are given, but the statement uses 1"},
		{"SELECT ?, $1", `[1]`, "not both ways"},
		{"SELECT ?", `[{"a": 1}]`, "must be a text, a number"},
		{"SELECT ?", `[[[1]]]`, "must be a text, a number"},
		{"SELECT 1 LIMIT ?", `[-1]`, "must be a number of rows"},
		{"SELECT 1 FROM ?", `["t"]`, "expected"},
		{"SELECT ?", `7`, "must be a JSON array"},
		{"SELECT ?", `[1] [2]`, "one JSON value"},
		{"SELECT $1, $1, $1", `["` + strings.Repeat("x", MaxLength/2) + `"]`, "limit on SQL length"},
		{"SELECT a IN (?)", `[[` + strings.Repeat("1,", MaxInList) + `1]]`, "limit on IN lists"},
	} {
		got, err := ParseWith(c.text, c.parameters, dialect.Standard)
		want, isMessage := Parse(c.same)
		switch {
		case isMessage != nil && (err == nil || !strings.Contains(err.Error(), c.same)):
			t.Errorf("%s with %.40s gives the error %v, want %s", c.text, c.parameters, err, c.same)
		case isMessage == nil && (err != nil || got.Query.String() != want.Query.String()):
			t.Errorf("%s with %s gives %v and %v, want %s", c.text, c.parameters, got, err, c.same)
		}
	}
}
