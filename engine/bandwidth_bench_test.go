package engine

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/pool"
)

// BenchmarkCountBesideBandwidth counts a range of 20 million latencies, and takes turns with a plain read of memory on
// all cores. The read is far larger than any cache, so it also drives the column out of them.
func BenchmarkCountBesideBandwidth(b *testing.B) {
	pool.Default.LeaveRoomForNetwork()
	r, schema := rand.New(rand.NewPCG(1, 2)), parseSchema(b, "latency INT")
	var segments []segment.Snapshot
	var packed float64
	for range 20 {
		rows := vector.NewBatch(schema)
		for range 1_000_000 {
			rows[0].Ints = append(rows[0].Ints, int64(math.Exp(5+r.NormFloat64())))
		}
		var file bytes.Buffer
		options := index.Options{Columns: map[string]index.ColumnOptions{"latency": {Raw: true}}}
		if _, err := index.BuildBatch(b.Context(), &file, schema, rows, options); err != nil {
			b.Fatal(err)
		}
		segments, packed = append(segments, sealed(b, schema, rows, options)), packed+float64(file.Len())
	}
	c, ones := newTestCatalog(Options{}), bytes.Repeat([]byte{1}, 512<<20)
	c.add("t", schema, segments...)

	var reads, counts []float64
	for b.Loop() {
		start := time.Now()
		var readers sync.WaitGroup
		for share := range slices.Chunk(ones, len(ones)/pool.Default.Cores()+1) {
			readers.Go(func() { bytes.IndexByte(share, 0) })
		}
		readers.Wait()
		reads = append(reads, float64(len(ones))/time.Since(start).Seconds()/1e9)
		counts = append(counts, packed/latencies(b, c, "SELECT COUNT(*) FROM t WHERE latency > 200", 1, 0)[0]/1e6)
	}
	median := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
	b.ReportMetric(packed/1e6, "packed-MB")
	b.ReportMetric(median(reads), "memory-GB/s")
	b.ReportMetric(median(counts), "count-GB/s")
}
