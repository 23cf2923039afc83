//go:build integration

package exchange

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func TestIntegrationResultsReachTheClientThroughAnyNode(t *testing.T) {
	w := newWorld(t, engine.Options{})
	w.load("t", 1200, 600, false)
	plain := w.servers[1] // which forwards queries

	t.Run("a long answer streams", func(t *testing.T) {
		got := plain.Get("/query/sql?format=csv&sql=" + url.QueryEscape("SELECT a.id, b.id FROM t a, t b"))
		if lines := strings.Count(got, "\n"); lines != 1200*1200+1 {
			t.Errorf("got %d lines", lines)
		}
		const failsLate = "SELECT CAST(CASE WHEN x < 1199 THEN '12345' ELSE 'x' END AS INT) FROM (SELECT a.id x FROM t a, t b ORDER BY 1 LIMIT 2000000) v"
		if response, err := plain.Send("GET", "/query/sql?format=csv&sql="+url.QueryEscape(failsLate), ""); err == nil {
			t.Errorf("a failure gave status %d and %.200s", response.Status, response.Body)
		}
	})
	t.Run("a cursor is found", func(t *testing.T) {
		first := plain.Post("/query/sql?getCursor=true&numRows=2", `{"sql": "SELECT id FROM t ORDER BY id"}`)
		path := "/responseStore/" + apitest.Decode[struct{ RequestID string }](t, first).RequestID
		for _, c := range []apitest.Client{plain.Client, w.front.Client, w.servers[0].Client} {
			if rows := apitest.Decode[apitest.Answer](t, c.Get(path+"/results?offset=1198")).Rows(); rows != "[[1198],[1199]]" {
				t.Errorf("the last page is %s", rows)
			}
		}
		plain.Delete(path)
		w.front.Expect(404, "GET", path, "")
	})
	t.Run("EXPLAIN ANALYZE counts the work of servers", func(t *testing.T) {
		for _, distribution := range []string{"broker", "broadcast", "shuffle"} {
			plan := w.front.Query(forced(distribution) + "EXPLAIN ANALYZE SELECT a.s, COUNT(*) FROM t a JOIN t b ON a.k = b.k WHERE a.id % 4 = 0 GROUP BY a.s").Rows()
			rows := map[string]string{}
			for _, row := range apitest.Decode[[][]any](t, plan) {
				name, _, _ := strings.Cut(row[0].(string), "(")
				rows[name] = fmt.Sprint(row[5])
			}
			if rows["HASH_JOIN"] != "600" || rows["FILTER_EXPRESSION"] != "300" {
				t.Errorf("%s: the plan is %s", distribution, plan)
			}
		}
	})
	w.awaitIdle()
}
