package textmatch

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/gamaydb/gamay/internal/testkit/segmenttest"
)

func TestTextSplitsIntoTerms(t *testing.T) {
	for text, want := range map[string]string{
		"The Quick, brown-fox; it JUMPS.":      "the quick brown fox it jumps",
		"don't visit example.com/a_b?x=1":      "don't visit example.com a_b x 1",
		"v1.2.3 costs 1,000.50 at 10:30, a.1":  "v1.2.3 costs 1,000.50 at 10 30 a 1",
		"ZÜRICH cafe\u0301s \u0301 __ _x \xff": "zürich cafe\u0301s _x",
		"東京のタワーtower":                          "東 京 の タワー tower",
		strings.Repeat("é", 256):               strings.Repeat("é", 255) + " é",
	} {
		var got []string
		new(Scratch).Terms([]string{text}, func(term string) { got = append(got, strings.Clone(term)) })
		if strings.Join(got, " ") != want {
			t.Errorf("%q has the terms %q, want %s", text, got, want)
		}
	}
}

var rows = [][]string{
	0: {"Request timed out after retry"},
	1: {"out of memory; request timed"},
	2: {"Disk full on shard seven"},
	3: {"cache miss", "model timed", "out"},
	4: {""},
	5: {"retry retry then fail"},
}

var queries = map[string]string{
	`REQUEST`:                      "{0,1}",
	`disk cache`:                   "{2,3}",
	`disk OR cache || fail`:        "{2,3,5}",
	`request AND retry`:            "{0}",
	`cache && out`:                 "{3}",
	`+request retry`:               "{0,1}",
	`timed -memory`:                "{0,3}",
	`timed AND NOT (memory cache)`: "{0}",
	`NOT timed`:                    "{2,4,5}",
	`retry AND (!timed)`:           "{5}",
	`request AND retry OR disk`:    "{0}",
	`(request AND retry) OR disk`:  "{0,2}",
	`disk and cache`:               "{2,3}",
	`ORder NOTdisk disk^2.5`:       "{2}",
	`the`:                          "{}",
	`the AND disk`:                 "{2}",
	`disk-cache`:                   "{2,3}",
	`full\:\ seven`:                "{2}",
	`"timed out"`:                  "{0}",
	`"out memory"`:                 "{}",
	`"out the memory"`:             "{1}",
	`"out memory"~1`:               "{1}",
	`"out timed"~1`:                "{}",
	`"out timed"~2`:                "{0}",
	`"retry retry"~5`:              "{5}",
	`"disk"`:                       "{2}",
	`Re*`:                          "{0,1,5}",
	`*ull`:                         "{2}",
	`m?ss`:                         "{3}",
	`re\*`:                         "{}",
	`/s.*D/`:                       "{2}",
	`/re|retry/`:                   "{0,5}",
	`/equest/`:                     "{}",
	`dsik~1`:                       "{2}",
	`shr~1`:                        "{}",
	`shr~`:                         "{2}",
	`memry~0.7`:                    "{1}",
	`[cache TO disk]`:              "{2,3}",
	`{cache TO disk}`:              "{}",
	`[shard TO *]`:                 "{0,1,2,3}",
}

// search returns the rows that a scan finds, having checked that an index finds the same.
func search(t *testing.T, q *Query, rows [][]string) string {
	index := segmenttest.TermIndex{Values: rows, Terms: func(values []string, visit func(string)) {
		for _, w := range new(Scratch).split(values, q.NeedsStopWords()) {
			visit(w.term)
		}
	}}
	scanned := index.Scan(func(values []string) bool { return q.Match(values, new(Scratch)) })
	if indexed := q.Search(index); !indexed.Equals(scanned) {
		t.Errorf("the index finds %v, but a scan %v", indexed, scanned)
	}
	return scanned.String()
}

func TestQueriesFindTheirRows(t *testing.T) {
	for text, want := range queries {
		if q, err := Parse(text, "", dialect.Pinot); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := search(t, q, rows); got != want {
			t.Errorf("%s finds %s, want %s", text, got, want)
		}
	}
}

func TestStandardQueriesKeepEveryWordAndOperator(t *testing.T) {
	standard := maps.Clone(queries)
	maps.Copy(standard, map[string]string{
		`request AND retry OR disk`: "{0,2}", `disk OR request AND retry`: "{0,2}", `disk request AND retry`: "{0,2}",
		`memory OR NOT timed`: "{1,2,4,5}", `NOT timed AND retry`: "{5}", `disk OR timed -memory -cache`: "{0,2}",
		`the AND disk`: "{}", `of`: "{1}", `"out the memory"`: "{}", `"out of memory"`: "{1}", `"full on"`: "{2}",
		`the*`: "{5}", `NOT of`: "{0,2,3,4,5}", `[shard TO *]`: "{0,1,2,3,5}", `shr~`: "{2}",
	})
	for text, want := range standard {
		if q, err := Parse(text, "", dialect.Standard); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := search(t, q, rows); got != want {
			t.Errorf("%s finds %s, want %s", text, got, want)
		}
	}
	q, err := Parse("request retry OR disk full", "defaultOperator=AND", dialect.Standard)
	if err != nil || search(t, q, rows) != "{0,2}" {
		t.Errorf("words side by side do not bind tighter than OR: %v", err)
	}
}

func TestClausesCanBeJoinedByAndByDefault(t *testing.T) {
	for text, want := range map[string]string{"request retry": "{0}", "request-retry": "{0}", "disk OR cache": "{2,3}"} {
		if q, err := Parse(text, "parser=CLASSIC, defaultOperator=AND", dialect.Pinot); err != nil || search(t, q, rows) != want {
			t.Errorf("%s does not find %s: %v", text, want, err)
		}
	}
	if _, err := Parse("a", "parser=COMPLEX", dialect.Pinot); !strings.Contains(fmt.Sprint(err), `"parser=COMPLEX" is not supported`) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		``:                         "at character 1 of the text query: expected a term",
		`é AND`:                    "at character 6 of the text query: expected a term",
		`OR x`:                     "expected a term",
		`(x`:                       "expected )",
		`x) y`:                     "closes nothing",
		`"x y`:                     `closing " is missing`,
		`/(/`:                      "missing closing )",
		`level:error`:              "fields are not supported",
		`[error]`:                  "expected a range",
		`x^`:                       "expected a number",
		`"x y"~5000`:               "limit of 1000",
		strings.Repeat("(", 200):   "limit of 100",
		strings.Repeat("x ", 2000): "limit of 1024",
		strings.Repeat("x-", 2000): "limit of 1024",
	} {
		if _, err := Parse(text, "", dialect.Pinot); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzQuery(f *testing.F) {
	for text := range queries {
		f.Add(text, "Zürich's request, timed out 1.5", false)
	}
	f.Fuzz(func(t *testing.T, text, value string, requireAll bool) {
		options := map[bool]string{true: "defaultOperator=AND"}[requireAll]
		for _, d := range []dialect.Dialect{dialect.Pinot, dialect.Standard} {
			if q, err := Parse(text, options, d); err == nil {
				search(t, q, append([][]string{{value}, {text}}, rows...))
			}
		}
	})
}
