package sql

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

var queries = []struct{ text, canonical string }{
	{"select a, b c, d AS 'e f' from t", `SELECT a, b AS c, d AS "e f" FROM t`},
	{"SELECT * FROM db.t x WHERE x.a = 1", `SELECT * FROM "db.t" AS x WHERE x.a = 1`},
	{"SELECT t.*, $docId, `a``b` FROM t", "SELECT t.*, $docId, \"a`b\" FROM t"},
	{"SELECT 1 + 2 * 3 - -4, -a, +b % 2, a || 'x'", "SELECT (1 + (2 * 3)) - -4, 0 - a, b % 2, a || 'x'"},
	{"SELECT a OR b AND NOT c = 1 AND (d AND e)", "SELECT a OR (b AND (NOT (c = 1)) AND d AND e)"},
	{"SELECT a NOT BETWEEN 1 AND 2 AND b NOT IN (1, 'it''s')", "SELECT (NOT (a BETWEEN 1 AND 2)) AND (NOT (b IN (1, 'it''s')))"},
	{"SELECT a + 1 IS NOT NULL, a IS NOT DISTINCT FROM b", "SELECT NOT ((a + 1) IS NULL), NOT isdistinctfrom(a, b)"},
	{"SELECT a LIKE CONCAT('%', b) ESCAPE '!'", `SELECT "like"(a, concat('%', b), '!')`},
	{"SELECT CASE a WHEN 1 THEN 2 ELSE 3 END", `SELECT "case"(a = 1, 2, 3)`},
	{"SELECT CAST(a AS varchar(10)), DATE '2024-01-01'", `SELECT "cast"(a, 'STRING'), "cast"('2024-01-01', 'DATE')`},
	{"SELECT EXTRACT(year FROM a), TIMESTAMPADD(DAY, 1, a)", `SELECT "extract"('YEAR', a), "timestampadd"('DAY', 1, a)`},
	{"SELECT TRIM(a), TRIM(LEADING 'x' FROM a)", `SELECT "trim"('BOTH', ' ', a), "trim"('LEADING', 'x', a)`},
	{"SELECT SUBSTRING(a FROM 1 FOR 2), LEFT(a, 1)", `SELECT "substring"(a, 1, 2), "left"(a, 1)`},
	{"SELECT ARRAY[1, .5e1], X'00fF', NULL, TRUE", "SELECT arrayvalueconstructor(1, .5e1), X'00ff', NULL, true"},
	{"SELECT COUNT(*) FILTER (WHERE a), Bool_Or(DISTINCT b)", "SELECT count(*) FILTER (WHERE a), boolor(DISTINCT b)"},
	{"SELECT time, date, end, offset FROM t", `SELECT time, date, "end", "offset" FROM t`},
	{"SELECT a /* b */ FROM t -- c\n LIMIT 5, 3", "SELECT a FROM t LIMIT 3 OFFSET 5"},
	{"SELECT a FROM t OFFSET 2 ROWS FETCH NEXT 1 ROW ONLY", "SELECT a FROM t LIMIT 1 OFFSET 2"},
	{"SELECT a FROM t GROUP BY 1 HAVING b ORDER BY a DESC NULLS LAST, b ASC", "SELECT a FROM t GROUP BY 1 HAVING b ORDER BY a DESC NULLS LAST, b"},
	{"WITH w (a) AS (SELECT 1) SELECT a FROM w UNION ALL SELECT 2 LIMIT 1", "WITH w (a) AS (SELECT 1) (SELECT a FROM w) UNION ALL (SELECT 2) LIMIT 1"},
	{"(SELECT a FROM t LIMIT 5) ORDER BY a", "SELECT * FROM (SELECT a FROM t LIMIT 5) ORDER BY a"},
	{"SELECT (SELECT 1) FROM t WHERE a IN (SELECT b FROM u)", "SELECT (SELECT 1) FROM t WHERE a IN ((SELECT b FROM u))"},
}

func TestQueriesParseToTheirCanonicalForm(t *testing.T) {
	for _, q := range queries {
		s, err := Parse(q.text)
		if err != nil {
			t.Errorf("%s: %v", q.text, err)
		} else if got := s.Query.String(); got != q.canonical {
			t.Errorf("%s\n got %s\nwant %s", q.text, got, q.canonical)
		}
	}
}

func TestSetOutranksOption(t *testing.T) {
	s, err := Parse(";SET a = 1; EXPLAIN PLAN FOR SELECT 1 OPTION(A=2, b='x;y', c=-1.5, id=my-id); SET D=true;")
	want := map[string]string{"a": "1", "b": "x;y", "c": "-1.5", "id": "my-id", "d": "true"}
	if err != nil || !s.Explain || !reflect.DeepEqual(s.Options, want) {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func TestMistakesAreNamedAndPlaced(t *testing.T) {
	nestedCase := "a"
	for range 30 {
		nestedCase = "CASE " + nestedCase + " WHEN 1 THEN 1 WHEN 2 THEN 2 END"
	}
	for text, want := range map[string]string{
		"":                              "line 1, column 1: expected SELECT but found the end",
		"SELEC a":                       `line 1, column 1: expected SELECT but found "SELEC"`,
		"SELECT 'é',\n  é FROM t WHERE": "line 2, column 17: expected an expression but found the end",
		"SELECT 'a":                     "column 8: this string is never closed",
		"SELECT 1a":                     "malformed number",
		"SELECT 1; SELECT 2":            "only one query",
		"SET a = 1":                     "expected ; and a query",
		"SET a = 1 SELECT 1":            "expected ;",
		"SELECT a FROM t LIMIT -1":      "a number of rows",
		"SELECT CAST(a AS thing)":       `unknown data type "THING"`,

		"SELECT " + nestedCase:                                   "limit on terms",
		"SELECT " + strings.Repeat("(", 1e5):                     "limit on nesting",
		"SELECT 1" + strings.Repeat("+1", 1e3):                   "limit on nesting",
		"SELECT a IN (" + strings.Repeat("1,", MaxInList) + "1)": "limit on IN lists",
		strings.Repeat(" ", MaxLength+1):                         "limit on SQL length",
	} {
		_, err := Parse(text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestColumnNamesFollowPinot(t *testing.T) {
	for text, want := range map[string]string{
		"DATE_TRUNC('day', ts) + 1.50":                       "plus(datetrunc('day',ts),'1.5')",
		"CASE WHEN a > 10 THEN b ELSE 0 END":                 "case(greater_than(a,'10'),b,'0')",
		"CAST(CAST(a AS INT) AS BIGINT)":                     "cast(cast(a,'INTEGER'),'LONG')",
		"a IS NOT NULL":                                      "is_not_null(a)",
		"f(a) FILTER (WHERE a > 1 AND b NOT IN (1, 2) OR c)": "f(a) FILTER(WHERE ((a > '1' AND b NOT IN ('1','2')) OR c = 'true'))",
	} {
		if e, err := ParseExpr(text); err != nil || ColumnName(e) != want {
			t.Errorf("%s: got %s, %v, want %s", text, ColumnName(e), err, want)
		}
	}
}

func TestNearestSuggestsOnlyCloseNames(t *testing.T) {
	names := []string{"latency_ms", "model", "id", "Region"}
	for typed, want := range map[string]string{"latncy_ms": "latency_ms", "mdoel": "model", "regoin": "Region", "x": "", "tenant": ""} {
		if got, _ := Nearest(typed, names); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestRewriteLeavesTheOriginalAlone(t *testing.T) {
	e, _ := ParseExpr("f(a, b) FILTER (WHERE a > 1)")
	got, _ := Rewrite(e, func(node *Expr) (*Expr, error) {
		if node.Name == "a" {
			return &Expr{Kind: Column, Name: "z"}, nil
		}
		return nil, nil
	})
	if got.String() != "f(z, b) FILTER (WHERE z > 1)" || e.String() != "f(a, b) FILTER (WHERE a > 1)" {
		t.Errorf("rewrote %s to %s", e, got)
	}
}

// forgetPlaces zeroes every Pos beneath v.
func forgetPlaces(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[Pos]():
		v.SetZero()
	case v.Kind() == reflect.Pointer && !v.IsNil():
		forgetPlaces(v.Elem())
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			forgetPlaces(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			forgetPlaces(v.Field(i))
		}
	}
}

// spellOutSets gives each grouping set keys of its own, as it is printed. The sets of a CUBE or a ROLLUP share theirs.
func spellOutSets(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() || !v.CanInterface() {
			return
		}
		q, isQuery := v.Interface().(*Query)
		if isQuery && q.GroupingSets != nil {
			shared := q.GroupBy
			q.GroupBy = nil
			for s, set := range q.GroupingSets {
				q.GroupingSets[s] = nil
				for _, i := range set {
					q.GroupingSets[s], q.GroupBy = append(q.GroupingSets[s], len(q.GroupBy)), append(q.GroupBy, shared[i])
				}
			}
		}
		spellOutSets(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			spellOutSets(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			spellOutSets(v.Field(i))
		}
	}
}

func FuzzPrintedQueryParsesBack(f *testing.F) {
	for _, q := range queries {
		f.Add(q.text)
	}
	for n := range 60 {
		f.Add(querygen.Generate(n).SQL)
	}
	f.Add(`SELECT "and"("and"(a, b), c), "not"(), plus(*, 1), "", "select"."x""y", "trim"(a)`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse(text)
		if err != nil {
			return
		}
		for e := range first.Query.Exprs() {
			ColumnName(e)
		}
		second, err := Parse(first.Query.String())
		if err != nil {
			t.Fatalf("%s: %v", first.Query, err)
		}
		both := reflect.ValueOf([]*Query{first.Query, second.Query})
		forgetPlaces(both)
		spellOutSets(both)
		if !reflect.DeepEqual(first.Query, second.Query) {
			t.Fatalf("%s came back as %s", first.Query, second.Query)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := Parse(`SELECT DATETRUNC('hour', ts) AS h, COUNT(*), SUM(cost) FROM requests
			WHERE tenant = 'acme' AND ts >= 1717200000000 AND status IN (500, 503) GROUP BY h ORDER BY h LIMIT 100`); err != nil {
			b.Fatal(err)
		}
	}
}
