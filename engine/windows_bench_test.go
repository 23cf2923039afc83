//go:build unix

package engine

import (
	"syscall"
	"testing"
	"time"

	"github.com/gamaydb/gamay/index"
)

func BenchmarkSortsAndWindows(b *testing.B) {
	c := newTestCatalog(Options{Dialect: "standard", SpillFolder: b.TempDir()})
	schema, rows := numbers(b, 2_000_000)
	c.add("t", schema, sealed(b, schema, rows, index.Options{})).info.Local = true
	over := func(call string) string { return "SELECT MAX(v) FROM (SELECT " + call + " AS v FROM t)" }
	for _, query := range [][2]string{
		{"deep offset", "SELECT id, code FROM t ORDER BY price, id LIMIT 10 OFFSET 400000"},
		{"large top", "SELECT id, code FROM t ORDER BY price, id LIMIT 10 OFFSET 100000"},
		{"spilled", "SET spillThresholdBytes=16000000; SELECT MAX(id), COUNT(code) FROM (SELECT id, code FROM t ORDER BY price, id LIMIT 1999000)"},
		{"lag", over("LAG(small, 1, 0) OVER (PARTITION BY id % 100000 ORDER BY price, id)")},
		{"first three", "SELECT COUNT(*) FROM (SELECT id FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY small ORDER BY price) <= 3)"},
		{"moving mean", over("AVG(price) OVER (PARTITION BY name ORDER BY id ROWS 100 PRECEDING)")},
		{"moving deviation", over("STDDEV_POP(price) OVER (PARTITION BY small ORDER BY id ROWS 100 PRECEDING)")},
		{"running distinct", over("COUNT(DISTINCT name) OVER (PARTITION BY small ORDER BY id)")},
	} {
		b.Run(query[0], func(b *testing.B) {
			start := processorTime(b)
			for b.Loop() {
				if err := c.ask(query[1]).Err(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64((processorTime(b)-start).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
}

// processorTime varies less than the time on the clock, on a machine that is busy.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
