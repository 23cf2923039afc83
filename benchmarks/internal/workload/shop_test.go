package workload

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/internal/sql"
)

func TestGrammarDraws(t *testing.T) {
	rules := parseGrammar("# a comment\npair\n\t2* {digit#1}{digit#1}\n\t{a|b{c|d}}¦\n\ndigit\n\t{1..3}\n")
	r, seen := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for range 200 {
		seen[rules.expand(r, "{pair}", map[string]string{})] = true
	}
	for text := range seen {
		if len(seen) != 6 || !regexp.MustCompile(`^(11|22|33|(a|bc|bd)\|)$`).MatchString(text) {
			t.Fatalf("the rule gives %v", seen)
		}
	}
}

func TestGeneratedQueriesParse(t *testing.T) {
	queries := Generated(1, 2000).Queries
	for _, query := range queries {
		if _, err := sql.Parse(query.SQL); err != nil {
			t.Errorf("%s: %v", query.SQL, err)
		}
	}
	if !slices.Equal(Generated(1, 10).Queries, queries[:10]) {
		t.Error("a query depends on how many there are")
	}
}
