//go:build integration

package streams

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// BenchmarkIntegrationKafkaJSON fills a topic with GAMAY_BENCH_MILLIONS of rows, at 270 MB of disk each, and has a node
// consume and seal them all. It reports rows for each second of the node's CPU time, and the peak of the node's
// memory, apart from mapped files, in each quarter of the run. Run it with -benchtime 1x.
func BenchmarkIntegrationKafkaJSON(b *testing.B) {
	const partitions, segmentRows, chunk = 2, 500_000, 10_000
	rows := scale(b, "GAMAY_BENCH_MILLIONS", 1) * 1_000_000
	topic, random := newTopic(b, partitions, "file.delete.delay.ms=0"), rand.New(rand.NewPCG(1, 1))
	for from := 0; from < rows; from += chunk {
		records := make([]*kgo.Record, chunk)
		for i := range records {
			records[i] = &kgo.Record{Partition: int32(i % partitions), Value: appendInference(make([]byte, 0, 320), random, from+i)}
		}
		topic.Send(records...)
	}
	n := node{apitest.Serve(b)}
	start, idle := time.Now(), n.cpuTime()
	n.createInferenceTable(topic.Settings(flushAt(segmentRows)))
	var peaks [4]float64
	for count, moved := 0, time.Now(); count < rows; time.Sleep(100 * time.Millisecond) {
		if now := n.numbers("SELECT COUNT(*) FROM events")[0][0]; now > count {
			count, moved = now, time.Now()
		} else if time.Since(moved) > time.Minute {
			b.Fatalf("stuck at %d rows: %s", count, n.Get("/tables/events/health"))
		}
		quarter := min(count*len(peaks)/rows, len(peaks)-1)
		peaks[quarter] = max(peaks[quarter], n.procNumber("status", "RssAnon:", 1)/1024)
	}
	n.awaitSealed("events", rows/segmentRows)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(rows)/(n.cpuTime()-idle), "rows/cpu-s")
	b.ReportMetric(float64(rows)/time.Since(start).Seconds(), "rows/s")
	for i, peak := range peaks {
		b.ReportMetric(peak, fmt.Sprintf("q%d-peak-MB", i+1))
	}
	n.ExpectRows("SELECT COUNT(*) FROM events", fmt.Sprintf("[[%d]]", rows))
}

// cpuTime returns the seconds that the node has spent, in its own code and in the kernel.
func (n node) cpuTime() float64 {
	const user, system, ticksPerSecond = 13, 14, 100
	pid := strconv.Itoa(n.PID())
	return (n.procNumber("stat", pid, user) + n.procNumber("stat", pid, system)) / ticksPerSecond
}

// procNumber returns the number that lies some fields after a word in one of the node's files under /proc.
func (n node) procNumber(file, word string, after int) float64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", n.PID(), file))
	if err != nil {
		n.T.Fatal(err)
	}
	fields := strings.Fields(string(text))
	number, err := strconv.ParseFloat(fields[slices.Index(fields, word)+after], 64)
	if err != nil {
		n.T.Fatal(err)
	}
	return number
}
