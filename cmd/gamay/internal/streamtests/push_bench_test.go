package streamtests

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/apitest"
	"github.com/gamaydb/gamay/internal/testenv"
)

// BenchmarkPush has one client post batches of 1,000 rows, each under an idempotency key, for GAMAY_BENCH_SECONDS.
// Flat out, it shows the rate of acknowledgement. Paced, it shows the time from there to a query's answer.
// Run it with -benchtime 1x.
func BenchmarkPush(b *testing.B) {
	const batch, pacedRate = 1000, 210_000
	requests := scale(b, "GAMAY_BENCH_SECONDS", 2) * pacedRate / batch
	random, bodies := rand.New(rand.NewPCG(1, 1)), make([]string, min(requests, 1000))
	for i := range bodies {
		var body []byte
		for row := range batch {
			body = append(appendInference(body, random, i*batch+row), '\n')
		}
		bodies[i] = string(body)
	}
	run := func(b *testing.B, interval time.Duration) []sample {
		n := node{apitest.Serve(b)}
		n.createInferenceTable(testenv.Settings("streamType=push", flushAt(1_000_000)))
		samples := measureFreshness(b, requests, interval, func(i int) (time.Time, error) {
			reply, err := n.With("Idempotency-Key", strconv.Itoa(i)).Send(http.MethodPost, "/ingest/events", bodies[i%len(bodies)])
			if err == nil && reply.Status != http.StatusOK {
				err = fmt.Errorf("status %d: %s", reply.Status, reply.Body)
			}
			return time.Now(), err
		}, func() int { return n.numbers("SELECT COUNT(*) FROM events")[0][0] / batch })
		n.ExpectRows("SELECT COUNT(*) FROM events", fmt.Sprintf("[[%d]]", requests*batch))
		last := samples[len(samples)-1]
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(requests*batch)/last.at.Seconds(), "acknowledged-rows/s")
		b.ReportMetric(float64(requests*batch)/(last.at+last.delay).Seconds(), "queryable-rows/s")
		return samples
	}
	b.Run("FlatOut", func(b *testing.B) { run(b, 0) })
	b.Run("Paced", func(b *testing.B) { reportDelays(b, run(b, time.Second*batch/pacedRate)) })
}
