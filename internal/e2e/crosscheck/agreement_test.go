package crosscheck

import (
	"flag"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

var (
	first       = flag.Int("first", 0, "the number of the first generated query")
	queries     = flag.Int("queries", 300, "how many queries to generate")
	maxFailures = flag.Int("failures", 10, "after how many wrong answers to stop")
)

// forceSpill makes every operator put its rows on disk.
const forceSpill = "SET spillThresholdBytes=1; "

// variant returns the layout for query n. Every other query on it is told wrong sizes of the tables.
func variant(n int) catalog {
	all := layouts()
	return catalog{all[n%len(all)], uint64(n / len(all) % 2 * n)}
}

func TestLayoutsJoinOrdersAndSpillingGiveTheSameAnswer(t *testing.T) {
	failures := 0
	for n := *first; n < *first+*queries && failures < *maxFailures; n++ {
		q, other := querygen.Generate(n), variant(n)
		want, errPlain := layouts()[0].ask(q.SQL)
		got, err := other.ask(forceSpill + q.SQL)
		diff := difference(got, want, q.Ordered)
		if err != nil || errPlain != nil || diff != "" {
			failures++
			t.Errorf("query %d, %s against plain: %s (errors: %v, %v)\n%s", n, other.name, diff, err, errPlain, q.SQL)
		}
	}
}

func TestEveryLayoutGivesTheSameAnswerInPinotsDialect(t *testing.T) {
	failures := 0
	for n := *first; n < *first+*queries && failures < *maxFailures; n++ {
		q, plain, other := generate(n), pinotLayouts()[0], pinotLayouts()[1+n%(len(pinotLayouts())-1)]
		want, errPlain := plain.ask(q.ours)
		got, err := other.ask(q.ours)
		if diff := difference(got, want, q.ordered); err != nil || errPlain != nil || diff != "" {
			failures++
			t.Errorf("query %d, %s against plain: %s (errors: %v, %v)\n%s", n, other.name, diff, err, errPlain, q.ours)
		}
	}
}
