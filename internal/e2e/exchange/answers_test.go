//go:build integration

package exchange

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

// queries read a large and a small table, in an order that leaves one right answer.
var queries = []string{
	`SELECT COUNT(*), SUM(a.id), SUM(b.d) FROM big a JOIN small b ON a.k = b.k`,
	`SELECT COUNT(*) FROM big a JOIN small b ON a.n = b.n AND a.s = b.s`,
	`SELECT COUNT(*), COUNT(b.id) FROM big a LEFT JOIN small b ON a.k = b.k AND a.d > b.d`,
	`SELECT COUNT(*), COUNT(b.id) FROM small a LEFT JOIN big b ON a.k = b.k AND b.n < 3`,
	`SELECT COUNT(*), COUNT(a.id), COUNT(b.id) FROM big a FULL JOIN small b ON a.k = b.k + 900`,
	`SELECT COUNT(*), COUNT(a.id), COUNT(b.id) FROM big a FULL JOIN small b ON a.k = b.k`,
	`SELECT COUNT(*) FROM big a JOIN small b ON a.n IS NOT DISTINCT FROM b.n`,
	`SELECT COUNT(*) FROM big a JOIN small b ON a.k = b.d - 0.5`,
	`SELECT COUNT(*) FROM big a, small b WHERE a.id < b.id AND b.n = 3`,
	`SELECT COUNT(*) FROM big a, small b WHERE b.id < 3`,
	`SELECT COUNT(*) FROM big a JOIN small b ON a.k = b.k WHERE b.id < 0`,
	`SELECT SUM(id) FROM big a WHERE EXISTS (SELECT 1 FROM small b WHERE a.k = b.k AND b.d <> a.d)`,
	`SELECT SUM(id) FROM small a WHERE NOT EXISTS (SELECT 1 FROM big b WHERE a.k = b.k AND b.n > 50)`,
	`SELECT COUNT(*) FROM big a WHERE n NOT IN (SELECT n FROM small b WHERE a.k = b.k)`,
	`SELECT SUM((SELECT MAX(b.d) FROM small b WHERE b.k = a.k)) FROM big a`,
	`SELECT SUM(b.id) FROM big a ASOF JOIN small b MATCH_CONDITION (a.id >= b.id) ON a.s = b.s`,
	`SELECT a.id, b.id, a.tags, b.s, NULL FROM big a JOIN small b ON a.k = b.k ORDER BY a.id DESC, b.id LIMIT 20 OFFSET 5`,
	`SELECT COUNT(*) FROM (SELECT a.id FROM big a JOIN small b ON a.k = b.k LIMIT 77) v`,
	`SELECT b.s, COUNT(*), AVG(a.d), COUNT(DISTINCT a.n), MIN(a.s) FROM big a JOIN small b ON a.k = b.k GROUP BY b.s HAVING COUNT(*) > 9 ORDER BY 1`,
	`SELECT a.k, SUM(b.n) FROM big a JOIN small b ON a.k = b.k GROUP BY a.k ORDER BY 2 DESC, 1 LIMIT 9`,
	`SELECT b.k, COUNT(*) FROM big a LEFT JOIN small b ON a.k = b.k GROUP BY b.k ORDER BY 2 DESC, 1 LIMIT 9`,
	`SELECT a.tags, COUNT(*) FILTER (WHERE b.n > 5) FROM big a JOIN small b ON a.k = b.k GROUP BY a.tags ORDER BY 1`,
	`SELECT a.d, COUNT(DISTINCT b.n) FROM big a JOIN small b ON a.k = b.k GROUP BY 1 ORDER BY 1`,
	`SELECT COUNT(DISTINCT n) FROM big`,
	`SELECT a.d, string_agg(b.s, '' ORDER BY a.id, b.id), SUM(DISTINCT b.n), median(b.id) FROM big a JOIN small b ON a.k = b.k GROUP BY 1 ORDER BY 1`,
	`SELECT id FROM big QUALIFY ROW_NUMBER() OVER (PARTITION BY d ORDER BY id DESC) <= 2 ORDER BY id`,
	`SELECT a.d, b.d, COUNT(*) FROM big a JOIN small b ON a.k = b.k GROUP BY ROLLUP (a.d, b.d) ORDER BY 1, 2`,
	`SELECT SUM(lookUp('names', 'n', 'id', a.n + b.n)) FROM big a JOIN small b ON a.k = b.k AND lookUp('names', 'n', 'id', a.id) > 3`,
	`SELECT DISTINCT a.n, b.d FROM big a JOIN small b ON a.k = b.k ORDER BY 1, 2`,
	`SELECT n, COUNT(*), MAX(s) FROM big GROUP BY n ORDER BY n`,
	`SELECT SUM(c.id) FROM big a JOIN small b ON a.k = b.k JOIN big c ON c.k = b.k AND c.n = a.n`,
	`SELECT SUM(a.id * g.c) FROM big a JOIN (SELECT s, COUNT(*) c FROM small GROUP BY s) g ON a.s = g.s`,
	`SELECT SUM(v.y) FROM big a JOIN (VALUES (1, 10), (2, 20), (NULL, 5)) v(x, y) ON a.n = v.x`,
	`WITH j AS (SELECT a.n, b.id FROM big a JOIN small b ON a.k = b.k WHERE a.id < 900) SELECT COUNT(*) FROM j x JOIN j y ON x.id = y.id JOIN big z ON z.id = x.n`,
	`SELECT COUNT(*) FROM big a JOIN small b ON a.k = b.k WHERE a.d + b.d > (SELECT AVG(d) FROM big) AND a.n + b.n IN (SELECT n FROM small WHERE id < 9)`,
	`SELECT s, COUNT(*) FROM (SELECT s FROM big UNION ALL SELECT b.s FROM big a JOIN small b ON a.k = b.k) u GROUP BY s ORDER BY s`,
	`SELECT SUM(n) FROM (SELECT a.n FROM big a JOIN small b ON a.k = b.k UNION ALL SELECT 7) u`,
	`SELECT k FROM big EXCEPT SELECT k FROM small ORDER BY k LIMIT 9`,
	`SELECT SUM(n) FROM (SELECT n FROM big INTERSECT ALL SELECT n FROM small) v`,
	`SELECT u.tag, COUNT(*) FROM big a JOIN small b ON a.k = b.k CROSS JOIN UNNEST(a.tags) u(tag) GROUP BY 1 ORDER BY 1`,
	`SELECT SUM(r * id), SUM(t) FROM (SELECT id, RANK() OVER (PARTITION BY n ORDER BY d) r, SUM(d) OVER (PARTITION BY s, k ORDER BY id ROWS 2 PRECEDING) t FROM big) v`,
	`SELECT a.id, LAG(a.n) OVER (PARTITION BY b.k ORDER BY a.id, b.id) FROM big a JOIN small b ON a.k = b.k ORDER BY a.id DESC, b.id LIMIT 9`,
	`SELECT MAX(r) FROM (SELECT ROW_NUMBER() OVER (ORDER BY a.id) r FROM big a JOIN small b ON a.k = b.k) v`,
	`SELECT SUM(a.id + 4611686018427387904) FROM big a JOIN small b ON a.k = b.k`,
}

func TestIntegrationServersAnswerAsOneNodeDoes(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.load("big", 6000, 1000, true)
	w.load("small", 300, 150, true)
	w.loadNames()
	for _, query := range queries {
		for _, distribution := range []string{"auto", "broker", "broadcast", "shuffle"} {
			w.compare(forced(distribution), query)
		}
		w.compare("SET spillThresholdBytes = 1; "+forced("shuffle"), query)
	}
	for _, query := range queries[:6] {
		w.compare("SET dialect = pinot; "+forced("shuffle"), query)
	}

	const join = `SELECT b.s, COUNT(*) FROM big a JOIN small b ON a.k = b.k GROUP BY b.s`
	for range 4 { // whichever replicas have their turn
		w.expectPlan("", join, "MERGE_GROUPS", "GATHER", "PARTIAL_GROUP_BY", "distribution:colocated")
	}
	w.expectPlan(forced("broadcast"), join, "GATHER", "PARTIAL_GROUP_BY", "distribution:broadcast", "table:big", "BROADCAST", "table:small")
	w.expectPlan(forced("shuffle"), join, "GATHER", "MERGE_GROUPS", "SHUFFLE(keys:s)", "distribution:shuffle", "SHUFFLE(keys:k)", "SHUFFLE(keys:k)")
	w.expectPlan(forced("shuffle"), `SELECT RANK() OVER (PARTITION BY n ORDER BY d) FROM big`, "GATHER", "WINDOW", "SHUFFLE(keys:n)")

	// Each of the 900 rows with a key below 150 has two matches.
	for _, distribution := range []string{"auto", "broadcast", "shuffle"} {
		analysis := w.front.Query(forced(distribution) + "EXPLAIN ANALYZE " + join).Rows()
		if !regexp.MustCompile(`"HASH_JOIN[^\]]*,1800,`).MatchString(analysis) || strings.Contains(analysis, "as above") {
			t.Errorf("under %s the analysis is %s", distribution, analysis)
		}
	}

	answer, _ := w.front.Ask(forced("shuffle") + `SELECT SUM((SELECT b.id FROM small b WHERE b.k = a.k)) FROM big a`)
	if len(answer.Exceptions) != 1 || answer.Exceptions[0].ErrorCode != 200 {
		t.Errorf("a fault of the query on a server gives %s with %v", answer.Rows(), answer.Exceptions)
	}
	w.servers[1].Expect(http.StatusForbidden, http.MethodPost, "/node/stream", "without the cluster's secret")
	w.awaitIdle()
}

func TestIntegrationAQuerySeesOneSnapshot(t *testing.T) {
	w := newWorld(t, engine.Options{})
	checkSnapshots(t, w.front, "", forced("broadcast"), forced("shuffle"))
	w.awaitIdle()
}

func TestIntegrationSizeChoosesTheWayAndMemoryStaysBounded(t *testing.T) {
	w := newWorld(t, engine.Options{QueryMemory: 6 << 20})
	w.load("big", 240_000, 200_003, false)
	w.load("small", 300, 150, false)
	for query, plan := range map[string][]string{
		`SELECT COUNT(*) FROM small a JOIN small b ON a.n = b.n`:                            {"HASH_JOIN(type:INNER,on"},
		`SELECT SUM(a.id) FROM big a JOIN small b ON a.n = b.id`:                            {"distribution:broadcast"},
		`SELECT SUM(a.id), MAX(b.s) FROM big a JOIN big b ON a.k = b.id`:                    {"distribution:shuffle"},
		`SELECT SUM(r) FROM (SELECT RANK() OVER (PARTITION BY k ORDER BY id) r FROM big) v`: {"WINDOW", "SHUFFLE"},
		// These groups and rows take far more than the memory that a query has on any node.
		`SELECT id, s, k, MAX(d), COUNT(*) FROM big GROUP BY id, s, k ORDER BY 4, 1 LIMIT 5`:                nil,
		`SELECT MAX(w), MAX(r) FROM (SELECT repeat(s, 20) w, ROW_NUMBER() OVER (ORDER BY id) r FROM big) v`: nil,
	} {
		w.expectPlan("", query, plan...)
		w.compare("", query)
	}

	// The servers have sent only the few chunks that they had credit for when the reader stops.
	sent := w.countReplyBytes()
	w.compare("", `SELECT COUNT(w) FROM (SELECT repeat(a.s, 300) w FROM big a JOIN small b ON a.n = b.id LIMIT 10) v`)
	w.compare(forced("broker"), `SELECT COUNT(w) FROM (SELECT repeat(s, 300) w FROM big UNION ALL SELECT s FROM small LIMIT 10) v`)
	w.awaitIdle()
	if all := int64(240_000 * 300 * 3); sent.Load() > all/4 {
		t.Errorf("the servers sent %d bytes for a LIMIT, of %d", sent.Load(), all)
	}

	endless := forced("broadcast") + `SELECT COUNT(*) FROM big a, big b WHERE b.n < 5 AND a.id + b.id < 0`
	answer, _ := w.front.Ask("SET timeoutMs = 300; " + endless)
	if !strings.Contains(fmt.Sprint(answer.Exceptions), "ran out of time") {
		t.Errorf("a query that takes too long gives %s with %v", answer.Rows(), answer.Exceptions)
	}
	w.awaitIdle()
}

// loadNames makes a dimension table.
func (w *world) loadNames() {
	var lines strings.Builder
	for id := range 100 {
		fmt.Fprintf(&lines, `{"id":%d,"n":%d}`+"\n", id, id%7)
	}
	for _, node := range []nodetest.Node{w.front, w.alone} {
		node.CreateTable(`{"schemaName":"names","primaryKeyColumns":["id"],
			"dimensionFieldSpecs":[{"name":"id","dataType":"INT"},{"name":"n","dataType":"INT"}]}`,
			`{"tableName":"names","tableType":"OFFLINE","isDimTable":true,"segmentsConfig":{}}`)
		node.Upload("names", lines.String())
		node.AwaitRows("SELECT COUNT(*) FROM names", "[[100]]")
	}
}

func (w *world) countReplyBytes() *atomic.Int64 {
	sent := new(atomic.Int64)
	for _, link := range w.links {
		link.Rewrite(func(data []byte, reply bool) []byte {
			if reply {
				sent.Add(int64(len(data)))
			}
			return data
		})
	}
	return sent
}
