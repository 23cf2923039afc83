package streams

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// BenchmarkPush posts batches of 1,000 rows, each under an idempotency key. Four clients going flat out show the rate
// of acknowledgement. One client, paced for GAMAY_BENCH_SECONDS, shows the time from there to a query's answer.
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
	serve := func(b *testing.B) (n node, post func(i int) error) {
		n = node{apitest.Serve(b)}
		n.createInferenceTable(testkit.Settings("streamType=push", flushAt(1_000_000)))
		return n, func(i int) error {
			reply, err := n.With("Idempotency-Key", strconv.Itoa(i)).Send(http.MethodPost, "/ingest/events", bodies[i%len(bodies)])
			if err == nil && reply.Status != http.StatusOK {
				err = fmt.Errorf("status %d: %s", reply.Status, reply.Body)
			}
			return err
		}
	}
	const count = "SELECT COUNT(*) FROM events"
	rows := requests * batch
	b.Run("FlatOut", func(b *testing.B) {
		n, post := serve(b)
		var clients errgroup.Group
		clients.SetLimit(4)
		start := time.Now()
		for i := range requests {
			clients.Go(func() error { return post(i) })
		}
		if err := clients.Wait(); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(rows)/time.Since(start).Seconds(), "acknowledged-rows/s")
		n.AwaitRows(count, fmt.Sprintf("[[%d]]", rows))
		b.ReportMetric(float64(rows)/time.Since(start).Seconds(), "queryable-rows/s")
		b.ReportMetric(0, "ns/op")
	})
	b.Run("Paced", func(b *testing.B) {
		n, post := serve(b)
		samples := measureFreshness(b, requests, time.Second*batch/pacedRate, func(i int) (time.Time, error) {
			err := post(i)
			return time.Now(), err
		}, func() int { return n.numbers(count)[0][0] / batch })
		n.ExpectRows(count, fmt.Sprintf("[[%d]]", rows))
		b.ReportMetric(float64(rows)/samples[requests-1].at.Seconds(), "acknowledged-rows/s")
		reportDelays(b, samples)
	})
}
