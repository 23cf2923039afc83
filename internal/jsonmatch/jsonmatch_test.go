package jsonmatch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/gamaydb/gamay/internal/testkit/segmenttest"
)

var longKey = strings.Repeat("k", maxTermPath)

var documents = []string{
	0: `{"user": {"name": "ann", "age": 30}, "items": [{"sku": "a", "n": 1}, {"sku": "b", "n": 3}], "tags": ["x", "y"]}`,
	1: `{"user": {"name": "bo\u0062", "age": "7"}, "items": [{"sku": "a", "n": 3}], "tags": [], "ratio": 1.50, "ok": true}`,
	2: `{"user.name": "ann", "user": {"age": null}, "id": 9007199254740993, "a b": 1, "` + longKey + `": 1}`,
	3: `{"orders": [{"id": 1, "lines": [{"p": 1, "q": 2}, {"p": 2, "q": 1}]}, {"id": 2, "lines": [{"p": 1, "q": 1}]}]}`,
	4: `[[1, 2], [3]]`,
	5: `"text"`,
	6: `{"user": `,
}

var queries = map[string]string{
	`"$.user.name" = 'ann'`:                                             "{0,2}",
	`user.name = 'bob'`:                                                 "{1}",
	`"$.user.name" != 'ann'`:                                            "{1}",
	`"$.user.name" NOT IN ('bob', 'cy')`:                                "{0,2}",
	`NOT "$.user.name" = 'ann'`:                                         "{1,3,4,5,6}",
	`"$.user.age" IN (7, 30)`:                                           "{0,1}",
	`"$.user.age" > 8`:                                                  "{0}",
	`"$.user.age" > '4'`:                                                "{1}",
	`"$.user.age" BETWEEN 6.5 AND 7`:                                    "{1}",
	`"$.user.age" NOT BETWEEN 6.5 AND 7`:                                "{0}",
	`"$.user.name" < 5`:                                                 "{}",
	`"$.user.age" IS NOT NULL`:                                          "{0,1}",
	`"$.user.age" IS NULL`:                                              "{2,3,4,5,6}",
	`"$.user" IS NOT NULL`:                                              "{}",
	`"$.ratio" = 15e-1 AND "$.ok" = TRUE`:                               "{1}",
	`"$.id" > 9007199254740992`:                                         "{2}",
	`"$['a b']" = 1`:                                                    "{2}",
	`"$.` + longKey + `" = 1`:                                           "{2}",
	`REGEXP_LIKE("$.user.name", 'a|b.*')`:                               "{1}",
	`"$" = 'text'`:                                                      "{5}",
	`"$[*][*]" = 3`:                                                     "{4}",
	`"$[0][1]" = 2 AND "$[1][0]" = 3`:                                   "{4}",
	`"$.tags[1]" = 'x'`:                                                 "{}",
	`"$.tags[1]" IS NULL AND "$.ok" IS NOT NULL`:                        "{1}",
	`"$.tags[*]" != 'x'`:                                                "{0}",
	`"$.tags[*]" = 'x' AND "$.tags[*]" = 'y'`:                           "{}",
	`"$.items[*].sku" = 'a' AND "$.items[*].n" = 3`:                     "{1}",
	`"$.items[*].sku" = 'b' OR "$.items[*].n" = 9`:                      "{0}",
	`"$.items[*].n" = 3 AND NOT "$.items[*].n" = 1`:                     "{1}",
	`"$.items[*].sku" = 'b' AND "$.tags[*]" = 'x'`:                      "{0}",
	`"items[*].n" = 1 AND ("items[*].sku" = 'b' OR ok = TRUE)`:          "{}",
	`("tags[*]" = 'x' OR ok = TRUE) AND ("tags[*]" = 'y' OR ratio > 1)`: "{1}",
	`"orders[*].lines[*].p" = 1 AND "orders[*].lines[*].q" = 1 AND "orders[*].id" = 2`:      "{3}",
	`"orders[*].lines[*].p" = 1 AND "orders[*].lines[*].q" = 1 AND "orders[*].id" = 1`:      "{}",
	`"a[*]" > 1 AND "a[*]" < 2 AND "b[*]" > 1 AND "b[*]" < 2 AND "c[*]" > 1 AND "c[*]" < 2`: "{}",
}

// search returns the rows that a scan finds, having checked that an index finds the same.
func search(t *testing.T, q *Query, documents []string) string {
	index := segmenttest.TermIndex{Terms: new(Scratch).Terms}
	for _, document := range documents {
		index.Values = append(index.Values, []string{document})
	}
	var scratch Scratch
	scanned := index.Scan(func(values []string) bool { return q.Match(values[0], &scratch) })
	if indexed := q.Search(index); !indexed.Equals(scanned) {
		t.Errorf("the index finds %v, but a scan %v", indexed, scanned)
	}
	return scanned.String()
}

func TestConditionsFindTheirRows(t *testing.T) {
	for text, want := range queries {
		if q, err := Parse(text, dialect.Pinot); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := search(t, q, documents); got != want {
			t.Errorf("%s finds %s, want %s", text, got, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const tangle = `("a[*]" = 1 OR "b[*]" = 1 OR "c[*]" = 1)`
	for text, want := range map[string]string{
		`"$.a" =`:                    "line 1",
		`'$.a' = 1`:                  "expected a path in double quotes",
		`"$.a"`:                      "expected a path in double quotes",
		`"$.a[x]" = 1`:               `"$.a[x]" is not a path`,
		`"$a" = 1`:                   "is not a path",
		`"$.a" = "$.b"`:              "expected a number, a text or a boolean",
		`"$.a" = NULL`:               "expected a number, a text or a boolean",
		`"$.a" LIKE 'x%'`:            "is not supported",
		`REGEXP_LIKE("$.a", 'a)(b')`: "unexpected )",
		tangle + " AND " + tangle:    "more than two separate arrays",
		strings.Repeat("a = 1 OR ", 300) + "a = 1": "the limit is 256 conditions",
	} {
		if _, err := Parse(text, dialect.Pinot); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzCondition(f *testing.F) {
	for text := range queries {
		f.Add(text, documents[len(text)%len(documents)])
	}
	f.Fuzz(func(t *testing.T, text, document string) {
		if q, err := Parse(text, dialect.Pinot); err == nil {
			search(t, q, append([]string{document}, documents...))
		}
	})
}
