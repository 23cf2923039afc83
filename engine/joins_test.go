package engine

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/index"
)

func market(t *testing.T) *testCatalog {
	t.Helper()
	c := newTestCatalog(Options{Dialect: "standard", SpillFolder: t.TempDir()})
	for name, table := range map[string][2]string{
		"people": {"id INT, name STRING, city STRING, tags STRING[]", "1,ann,rome,a|b; 2,bob,oslo,b; 3,cy,,; ,dee,rome,c"},
		"sales":  {"id LONG, buyer LONG, amount DOUBLE, ts LONG", "10,1,5,100; 11,1,7,200; 12,2,1,150; 13,9,2,120; 14,,3,130"},
		"rates":  {"buyer LONG, ts LONG, rate INT", "1,50,1; 1,200,2; 2,160,3; 1,,4"},
	} {
		schema := parseSchema(t, table[0])
		c.add(name, schema, sealed(t, schema, parseRows(t, schema, table[1]), index.Options{}))
	}
	return c
}

// expectEverywhere is expect in memory and on disk, with scans on this node and on another.
func (c *testCatalog) expectEverywhere(t *testing.T, pairs ...string) {
	t.Helper()
	for _, remote := range []bool{false, true} {
		for _, table := range c.tables {
			table.remote = remote
		}
		for _, option := range []string{"", "SET spillThresholdBytes=1; "} {
			for pair := range slices.Chunk(pairs, 2) {
				c.expect(t, option+pair[0], pair[1])
			}
		}
		if t.Failed() {
			return
		}
	}
	if left, _ := os.ReadDir(c.engine.options.SpillFolder); len(left) > 0 || c.engine.disk.Used() != 0 || c.engine.memory.Used() != 0 {
		t.Errorf("left behind: files %v, %d bytes of disk and %d of memory", left, c.engine.disk.Used(), c.engine.memory.Used())
	}
}

func TestJoins(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT name, s.id FROM people p JOIN sales s ON p.id = buyer ORDER BY 2", "ann,10; ann,11; bob,12",
		"SELECT name, s.id FROM people p, sales s WHERE p.id = buyer AND amount > 1 ORDER BY 2", "ann,10; ann,11",
		"SELECT name, s.id FROM people p LEFT JOIN sales s ON p.id = buyer AND amount > 5 ORDER BY 1", "ann,11; bob,<nil>; cy,<nil>; dee,<nil>",
		"SELECT name, s.id FROM people p LEFT JOIN sales s ON p.id = buyer AND city = 'oslo' ORDER BY 1", "ann,<nil>; bob,12; cy,<nil>; dee,<nil>",
		"SELECT name, s.id FROM people p RIGHT JOIN sales s ON p.id = buyer ORDER BY 2", "ann,10; ann,11; bob,12; <nil>,13; <nil>,14",
		"SELECT name, s.id FROM people p FULL JOIN sales s ON p.id = buyer ORDER BY 1, 2", "ann,10; ann,11; bob,12; cy,<nil>; dee,<nil>; <nil>,13; <nil>,14",
		"SELECT COUNT(*) FROM people CROSS JOIN sales", "20",
		"SELECT COUNT(*) FROM people a JOIN people b ON a.id < b.id", "3",
		"SELECT name, s.id FROM people p JOIN sales s ON p.id IS NOT DISTINCT FROM buyer AND amount < 5 ORDER BY 1", "bob,12; dee,14",
		"SELECT name FROM people p JOIN sales s ON p.id = amount ORDER BY 1", "ann; bob; cy",
		"SELECT a.name, b.name FROM people a JOIN people b ON a.city = b.city AND a.name < b.name", "ann,dee",
		"SELECT * FROM sales JOIN rates USING (buyer, ts)", "1,200,11,7,2",
		"SELECT buyer FROM sales FULL JOIN rates USING (buyer) GROUP BY 1 ORDER BY 1", "1; 2; 9; <nil>",
		"SELECT name FROM people p SEMI JOIN sales ON p.id = buyer ORDER BY 1", "ann; bob",
		"SELECT name FROM people p ANTI JOIN sales ON p.id = buyer ORDER BY 1", "cy; dee",
		"SELECT id, rate FROM sales s ASOF JOIN rates r ON s.buyer = r.buyer AND s.ts >= r.ts ORDER BY 1", "10,1; 11,2",
		"SELECT id, rate FROM sales s ASOF LEFT JOIN rates r ON s.buyer = r.buyer AND s.ts < r.ts ORDER BY 1", "10,2; 11,<nil>; 12,3; 13,<nil>; 14,<nil>",
		"SELECT s.id, tags FROM sales s LEFT JOIN people p ON p.id = buyer WHERE s.id > 11 ORDER BY 1", "12,[b]; 13,<nil>; 14,<nil>",
		"SELECT city, SUM(amount), COUNT(*) FILTER (WHERE amount > 5) FROM people p JOIN sales ON p.id = buyer GROUP BY 1 ORDER BY 1", "oslo,1,0; rome,12,1",
		"SELECT tags, COUNT(*) FROM people p JOIN sales ON p.id = buyer GROUP BY 1 ORDER BY 1", "a,2; b,3",
		"SELECT id FROM people, sales", "700: several tables have a column id…",
	)
}

func TestSubqueriesThatReadTheQueryAroundThem(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT id, (SELECT COUNT(*) FROM people AS x WHERE x.id < people.id) FROM people ORDER BY 1", "1,0; 2,1; 3,2; <nil>,0",
		"SELECT name, (SELECT SUM(amount) FROM sales WHERE buyer = p.id), (SELECT COUNT(*) FROM sales WHERE buyer = p.id) FROM people p ORDER BY 1",
		"ann,12,2; bob,1,1; cy,<nil>,0; dee,<nil>,0",
		"SELECT name FROM people p WHERE EXISTS (SELECT 1 FROM sales WHERE buyer = p.id AND amount > p.id) ORDER BY 1", "ann",
		"SELECT name, NOT EXISTS (SELECT 1 FROM sales WHERE buyer = p.id) FROM people p ORDER BY 1", "ann,false; bob,false; cy,true; dee,true",
		"SELECT name, id IN (SELECT buyer FROM sales WHERE amount <> p.id) FROM people p ORDER BY 1", "ann,true; bob,true; cy,false; dee,false",
		"SELECT name FROM people WHERE id NOT IN (SELECT buyer FROM sales)", "",
		"SELECT name FROM people WHERE (id, 5) IN (SELECT buyer, amount FROM sales)", "ann",
		"SELECT id FROM sales WHERE amount >= ALL (SELECT amount FROM sales)", "11",
		"SELECT id FROM sales WHERE amount < ANY (SELECT id FROM people) ORDER BY 1", "12; 13",
		"SELECT (SELECT amount FROM sales WHERE buyer = p.id) FROM people p", "200: a subquery stands for one value…",
		"SELECT name, n FROM people p, LATERAL (SELECT MAX(amount) + p.id AS n FROM sales WHERE buyer <= p.id) ORDER BY 1", "ann,8; bob,9; cy,10; dee,<nil>",
		"SELECT name, tag, n FROM people, UNNEST(tags) WITH ORDINALITY AS u(tag, n) ORDER BY 1, 2", "ann,a,1; ann,b,2; bob,b,1; dee,c,1",
	)
}

func TestSetsAndGroupingSets(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT id FROM people UNION SELECT buyer FROM sales ORDER BY 1", "1; 2; 3; 9; <nil>",
		"SELECT id FROM people INTERSECT SELECT buyer FROM sales ORDER BY 1", "1; 2; <nil>",
		"SET maxRows=2; SELECT id FROM people UNION SELECT buyer FROM sales ORDER BY 1", "1; 2",
		"SELECT tags || tags, name || '!' FROM people WHERE id = 1", "[a b a b],ann!",
		"SELECT id FROM people EXCEPT SELECT buyer FROM sales", "3",
		"SELECT * FROM (VALUES (1, 'a'), (2.5, NULL)) v(n, s) ORDER BY n DESC", "2.5,<nil>; 1.0,a",
		"SELECT buyer, GROUPING(buyer), COUNT(*) FROM sales GROUP BY ROLLUP (buyer) ORDER BY 2, 1", "1,0,2; 2,0,1; 9,0,1; <nil>,0,1; <nil>,1,5",
		"WITH s AS (SELECT buyer, SUM(amount) AS total FROM sales GROUP BY 1) SELECT buyer FROM s WHERE total = (SELECT MAX(total) FROM s)", "1",
		"WITH s AS (SELECT buyer, SUM(amount) AS total FROM sales GROUP BY 1) SELECT COUNT(*) FROM s a, s b WHERE a.total < b.total", "6",
	)
}

func TestFiltersAndLimitsReachTheScan(t *testing.T) {
	c := newTestCatalog(Options{Dialect: "standard"})
	schema, rows := numbers(t, 50_000)
	c.add("t", schema, sealed(t, schema, rows, index.Options{}))
	for query, want := range map[string]int64{
		"SELECT * FROM (SELECT * FROM t) v WHERE id < 7":                                  7,
		"SELECT * FROM (SELECT * FROM t) v LIMIT 0":                                       0,
		"WITH v AS (SELECT id AS n FROM t) SELECT * FROM v WHERE n = 3":                   1,
		"SELECT * FROM (SELECT id FROM t UNION ALL SELECT id + 1 FROM t) v WHERE id = 5":  2,
		"SELECT * FROM (SELECT id, COUNT(*) FROM t GROUP BY 1) v WHERE id < 3":            3,
		"SELECT COUNT(*) FROM t a JOIN t b ON a.id = b.id WHERE b.id < 5":                 10,
		"SELECT COUNT(*) FROM t a JOIN t b ON a.id = b.id WHERE b.id % 100 = 0":           1000,
		"SELECT COUNT(*) FROM t a JOIN t b ON a.code = b.code WHERE b.id BETWEEN 1 AND 4": 8,
	} {
		if reply := c.ask(query); reply.Err() != nil || reply.stats.Docs != want {
			t.Errorf("%s scans %d rows, want %d; error %v", query, reply.stats.Docs, want, reply.Err())
		}
	}
}

func TestWhatOutgrowsMemoryGoesToDisk(t *testing.T) {
	const n = 300_000
	c := newTestCatalog(Options{Dialect: "standard", QueryMemory: 8 << 20, SpillFolder: t.TempDir()})
	schema, rows := numbers(t, n)
	c.add("t", schema, sealed(t, schema, rows, index.Options{}))
	queries := []string{
		"SELECT COUNT(*), SUM(n) FROM (SELECT code, COUNT(*) AS n FROM t GROUP BY 1)", fmt.Sprint(n, ",", n),
		"SELECT COUNT(*), SUM(b.id) FROM t a JOIN t b ON a.code = b.code", fmt.Sprint(n, ",", n*(n-1)/2),
		"SELECT id FROM (SELECT id, code FROM t ORDER BY -id, code LIMIT 2 OFFSET 299990)", "9; 8",
		"SELECT COUNT(*) FROM t WHERE id + 1 NOT IN (SELECT id FROM t)", "1",
	}
	c.expect(t, queries...)
	c.engine.disk.Quota = 1 << 16
	for pair := range slices.Chunk(queries[:6], 2) {
		c.expect(t, pair[0], "245: the query has outgrown its memory, and running queries hold all of their…")
	}
	if used := c.engine.disk.Used(); used != 0 {
		t.Errorf("%d bytes are still on disk", used)
	}
}

func TestAJoinInParenthesesTakesAnAlias(t *testing.T) {
	market(t).expectEverywhere(t,
		"SELECT j.name, SUM(j.amount) FROM (people p JOIN sales s ON p.id = s.buyer) AS j GROUP BY 1 ORDER BY 1", "ann,12; bob,1",
		"SELECT j.who, p.name FROM (sales JOIN rates USING (buyer, ts)) j (who) LEFT JOIN people p ON p.id = j.who", "1,ann",
	)
}

func TestAnAggregateStaysInTheQueryWhoseWithItReads(t *testing.T) {
	market(t).expectEverywhere(t, `SELECT name, (WITH own AS (SELECT amount FROM sales WHERE buyer = p.id)
		SELECT SUM((SELECT MAX(amount) FROM own)) FROM rates) FROM people p WHERE id < 3 ORDER BY name`, "ann,28; bob,4")
}
