package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/pool"
)

const (
	pointQuery = "SELECT id, price FROM t WHERE small = 7 AND name = 'name7' AND id < 100000 ORDER BY id DESC LIMIT 20"
	fullScan   = "SELECT name, SUM(price * small), AVG(id) FROM t WHERE small <> 5 GROUP BY name"
)

// twentyMillion returns a table that holds one segment of a million rows twenty times.
func twentyMillion(b *testing.B) *testCatalog {
	pool.Default.LeaveRoomForNetwork()
	schema, rows := numbers(b, 1_000_000)
	one := sealed(b, schema, rows, index.Options{Columns: map[string]index.ColumnOptions{"small": {Inverted: true}}})
	c := newTestCatalog(Options{})
	c.add("t", schema, slices.Repeat([]segment.Snapshot{one}, 20)...)
	return c
}

// during keeps clients sending a query until the returned function is called.
func during(c *testCatalog, clients int, sql string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for ctx.Err() == nil {
				c.engine.Run(ctx, Request{SQL: sql}, c).Release()
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// latencies returns the sorted milliseconds of n runs of a query, with a pause before each.
func latencies(b *testing.B, c *testCatalog, sql string, n int, pause time.Duration) []float64 {
	times := make([]float64, n)
	for i := range times {
		time.Sleep(pause)
		start := time.Now()
		if err := c.ask(sql).Err(); err != nil {
			b.Fatal(err)
		}
		times[i] = time.Since(start).Seconds() * 1000
	}
	slices.Sort(times)
	return times
}

func BenchmarkPointQueriesBesideFourScans(b *testing.B) {
	c := twentyMillion(b)
	for b.Loop() {
		b.ReportMetric(latencies(b, c, pointQuery, 1000, time.Millisecond)[990], "alone-p99-ms")
		stop := during(c, 4, fullScan)
		b.ReportMetric(latencies(b, c, pointQuery, 1000, time.Millisecond)[990], "beside-p99-ms")
		stop()
	}
}

func BenchmarkScanInAFloodOfPointQueries(b *testing.B) {
	c := twentyMillion(b)
	for b.Loop() {
		alone := latencies(b, c, fullScan, 21, 0)[10]
		stop := during(c, 64, pointQuery)
		flooded := latencies(b, c, fullScan, 21, 0)[10]
		stop()
		b.ReportMetric(alone, "alone-ms")
		b.ReportMetric(flooded/alone, "times-as-long")
	}
}

// BenchmarkCancel measures from cancelling a query to its return, when no core works for it any more. It cancels at
// twenty points of the query's life.
func BenchmarkCancel(b *testing.B) {
	c := twentyMillion(b)
	for name, sql := range map[string]string{
		"scan":       fullScan,
		"groups":     "SELECT code, COUNT(*) FROM t GROUP BY code ORDER BY 2 DESC",
		"distinct":   "SELECT small, DISTINCTCOUNT(code) FROM t GROUP BY small",
		"percentile": "SELECT PERCENTILE(price, 50) FROM t",
		"sort":       "SELECT code FROM t ORDER BY price LIMIT 3000000",
		"gapfill": "SELECT GAPFILL(t, '1:SECONDS:EPOCH', '0', '1000', '1:SECONDS', TIMESERIESON(name)) AS t, name " +
			"FROM (SELECT id AS t, name FROM t LIMIT 3000000) LIMIT 100000",
		"regexp": "SELECT COUNT(*) FROM t WHERE id < 200000 AND REGEXP_LIKE(code, '(a|b)+.*c.[0-9]$')",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				whole, worst := time.Duration(latencies(b, c, sql, 1, 0)[0]*1e6), time.Duration(0)
				for point := range time.Duration(20) {
					ctx, cancel := context.WithTimeout(b.Context(), whole*point/20)
					deadline, _ := ctx.Deadline()
					c.engine.Run(ctx, Request{SQL: sql}, c).Release()
					worst = max(worst, time.Since(deadline))
					cancel()
				}
				b.ReportMetric(whole.Seconds()*1000, "whole-ms")
				b.ReportMetric(worst.Seconds()*1000, "worst-ms")
			}
		})
	}
}
