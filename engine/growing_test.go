package engine

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
)

func TestStarTreesFollowAConsumingSegment(t *testing.T) {
	schema := new(format.Schema)
	for _, column := range randomColumns {
		schema.Fields = append(schema.Fields, format.Field{Name: column.name, Type: column.kind, Multi: column.multi, Nullable: true})
	}
	schema.Fields[1].TimeFormat = "1:MILLISECONDS:EPOCH"
	tree := index.StarTreeOptions{Dimensions: []string{"small", "runs", "city"}, MaxLeafRecords: 50}
	for _, function := range []string{"COUNT", "SUM", "MIN", "MAX", "AVG", "DISTINCTCOUNTHLL"} {
		tree.Aggregates = append(tree.Aggregates, index.Aggregate{Function: function, Column: "latency"})
	}
	options := index.Options{Columns: map[string]index.ColumnOptions{"small": {Inverted: true}}, StarTrees: []index.StarTreeOptions{tree}}
	for seed := range uint64(2) {
		r, c, growing := rand.New(rand.NewPCG(seed, 2)), newTestCatalog(Options{}), index.NewMutable(schema, options)
		show := func(rows int) {
			c.add("t", schema, segment.Snapshot{Source: growing.SourceAt(rows), Consuming: true})
		}
		for _, more := range []int{20_000, 100, 30_000} {
			if err := growing.Append(batchOf(schema, randomRows(r, more))); err != nil {
				t.Fatal(err)
			}
			show(growing.Len())
			for c.ask("SELECT small, SUM(latency) FROM t WHERE ts > 5 GROUP BY small").stats.Docs > 8000 && t.Context().Err() == nil {
				runtime.Gosched() // until the trees have caught up
			}
			compareWithScans(t, c, r, growing.Len())
		}
		for _, rows := range []int{17_000, 24 * segment.BlockRows} { // as a query that began earlier sees it
			show(rows)
			compareWithScans(t, c, r, rows)
		}
	}
}

func compareWithScans(t *testing.T, c *testCatalog, r *rand.Rand, rows int) {
	t.Helper()
	for range 25 {
		key := pick(r, "small", "city", "UPPER(city)", "runs", "small + 1")
		sql := fmt.Sprintf("SELECT %s, %s FROM t WHERE %s", key,
			pick(r, "COUNT(*)", "SUM(latency), MIN(latency)", "MAX(latency), AVG(latency)", "COUNT(latency)", "DISTINCTCOUNTHLL(latency)"),
			pick(r, "true", "small = 3", "small > 0 AND city <> 'City1'", "city LIKE '%7'", "city IN ('City2', 'City9')", "latency > 50", "ts > 5", "ts > 1700000200000"))
		sql = pick(r, "", "", "SET enableNullHandling = true; ", "SET dialect = 'standard'; ") + sql + " GROUP BY 1 ORDER BY 1 LIMIT 1000"
		if got, want := c.answer(sql), c.answer("SET useStarTree = false; "+sql); got != want {
			t.Errorf("%s\n got %.300s\nwant %.300s", sql, got, want)
		}
		if stats := c.ask(sql).stats; stats.TotalDocs != int64(rows) || stats.Queried != 1 || stats.Processed+stats.PrunedByValue != 1 {
			t.Errorf("%s counts %+v", sql, stats)
		}
	}
}
