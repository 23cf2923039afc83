package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
)

// analyzed is a row of EXPLAIN ANALYZE.
type analyzed struct {
	name                      string
	ms                        float64
	in, rows, memory, spilled int64
}

func analyze(t *testing.T, c *testCatalog, options, sql string) (rows []analyzed, reply *Reply) {
	t.Helper()
	reply = c.ask("SET dialect = standard; " + options + "EXPLAIN ANALYZE " + sql)
	if reply.Err() != nil {
		t.Fatal(reply.Err())
	}
	for row := range reply.Rows() {
		count := func(i int) int64 { n, _ := row[i].(int64); return n }
		rows = append(rows, analyzed{row[0].(string), row[3].(float64), count(4), count(5), count(6), count(7)})
	}
	return rows, reply
}

func find(t *testing.T, rows []analyzed, part string) analyzed {
	t.Helper()
	for _, row := range rows {
		if strings.Contains(row.name, part) {
			return row
		}
	}
	t.Fatalf("no row has %s: %v", part, rows)
	return analyzed{}
}

func TestAnalyzeCountsEachOperatorAndPredicate(t *testing.T) {
	c := newTestCatalog(Options{SpillFolder: t.TempDir()})
	schema, batch := numbers(t, 20_000)
	c.add("orders", schema, sealed(t, schema, batch, index.Options{}), consuming(t, schema, batch, index.Options{}))
	count := func(from string) (n int64) {
		if _, err := fmt.Sscan(c.answer("SET dialect = standard; SELECT COUNT(*) FROM "+from), &n); err != nil {
			t.Fatal(from, err)
		}
		return n
	}
	const filter = "a.id % 2 = 0 AND (a.id % 3 = 0 OR a.id % 5 = 0)"
	const join = "orders a JOIN orders b ON a.id = b.id WHERE " + filter
	for _, remote := range []bool{false, true} {
		c.tables["orders"].remote = remote
		rows, _ := analyze(t, c, "", "SELECT name, COUNT(*) FROM orders a WHERE "+filter+" GROUP BY name")
		even, third := find(t, rows, "% 2)"), find(t, rows, "% 3)")
		if even.in != count("orders") || even.rows != count("orders WHERE id % 2 = 0") || third.in != even.rows || third.rows != count("orders WHERE id % 6 = 0") {
			t.Errorf("the predicates are %v", rows)
		}
		if scan := find(t, rows, "table:orders"); scan.in != count("orders a WHERE "+filter) {
			t.Errorf("the scan is %v", scan)
		}
	}
	c.tables["orders"].remote = false
	rows, reply := analyze(t, c, "SET maxExecutionThreads = 1; SET spillThresholdBytes = 1; ", "SELECT a.id, b.name FROM "+join+" ORDER BY a.id + b.id")
	joined, sorted := find(t, rows, "JOIN("), find(t, rows, "SORT(")
	if joined.rows != count(join) || sorted.in != joined.rows || sorted.spilled == 0 || sorted.memory == 0 {
		t.Errorf("got %v", rows)
	}
	var total float64
	for _, row := range rows {
		total += row.ms
	}
	if total <= 0 || total > reply.info.Elapsed.Seconds()*1000 {
		t.Errorf("on one lane, the operators of a query of %v took %.3f ms: %v", reply.info.Elapsed, total, rows)
	}
}
