package engine

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/index"
)

func listOf(n int, item, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(item, 7*i)
	}
	return strings.Join(items, separator)
}

func catalogOfNumbers(t testing.TB, options Options) *testCatalog {
	c := newTestCatalog(options)
	schema, rows := numbers(t, 100)
	c.add("t", schema, sealed(t, schema, rows, index.Options{}))
	return c
}

func TestAStatementIsChargedBeforeItIsParsed(t *testing.T) {
	c := catalogOfNumbers(t, Options{Memory: 8 << 20})
	long, refused := listOf(50_000, "%d", ","), "245: the query needs more than its 4 MiB of memory for parsing its text…"
	c.expect(t,
		"SELECT id FROM t WHERE id IN ("+listOf(5000, "%d", ",")+") ORDER BY id LIMIT 2", "0; 7",
		"SELECT id FROM t WHERE id IN ("+long, refused,
		"SELECT id AS \"it's\" -- it's\n /* it's */ FROM t WHERE id IN ("+long+")", refused,
		"SELECT id FROM t WHERE id = 7 AND name <> '"+long+"' LIMIT 1", "7",
	)
}

func TestACrowdedQueryWaitsForMemoryAndThenAnswers(t *testing.T) {
	for _, sql := range []string{
		"SELECT MAX(id) FROM t WHERE id < 8 AND id IN (" + listOf(5000, "%d", ",") + ")",
		"SELECT MIN(id) FROM (SELECT id, code, COUNT(*) FROM big WHERE id >= 7 GROUP BY id, code LIMIT 100000)",
		// The second attempt must read the text in the same dialect.
		"SET dialect = 'pinot'; SELECT MIN(id) FROM (SELECT id, code, COUNT(*) FROM big " +
			"WHERE id >= 7 AND CAST(DATE '1970-01-02' AS LONG) = 86400000 GROUP BY id, code LIMIT 100000)",
	} {
		pool := budget.NewPool(100 << 20)
		c := catalogOfNumbers(t, Options{Budget: pool})
		schema, rows := numbers(t, 20_000)
		c.add("big", schema, sealed(t, schema, rows, index.Options{}))
		others, err := pool.Reserve(t.Context(), budget.Queries, pool.Share(budget.Queries))
		if err != nil {
			t.Fatal(err)
		}
		answer := make(chan string, 1)
		go func() { answer <- c.answer(sql) }()
		for pool.Waiting() == 0 && len(answer) == 0 {
			runtime.Gosched()
		}
		c.expect(t, "SELECT id FROM t WHERE id = 3 LIMIT 1", "3")
		waited := pool.Waiting() == 1
		others.Release()
		if got := <-answer; got != "7" || !waited {
			t.Errorf("%.60s gave %.200s; it waited: %t", sql, got, waited)
		}
	}
}
