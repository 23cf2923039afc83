package streams

import (
	"slices"
	"testing"
	"time"
)

// A sample is how long one write took to become visible to queries.
type sample struct{ at, delay time.Duration }

// measureFreshness makes a write at each interval, and meanwhile asks how many of them a query sees.
// write returns the time from which its delay counts. A delay includes the query that first saw the write.
func measureFreshness(b *testing.B, writes int, interval time.Duration, write func(i int) (time.Time, error),
	visible func() int) []sample {
	start, written := time.Now(), make(chan time.Time, writes)
	var failure error
	go func() {
		defer close(written)
		for i := 0; i < writes && failure == nil && b.Context().Err() == nil; i++ {
			time.Sleep(time.Until(start.Add(time.Duration(i) * interval)))
			var from time.Time
			from, failure = write(i)
			if failure == nil {
				written <- from
			}
		}
	}()
	var samples []sample
	var seen int
	var seenAt time.Time
	for from := range written {
		for tries := 0; seen <= len(samples); tries++ {
			if time.Since(from) > 5*time.Minute {
				b.Fatalf("write %d never became visible", len(samples))
			}
			time.Sleep(min(time.Duration(tries)*100*time.Microsecond, 5*time.Millisecond))
			seen, seenAt = visible(), time.Now()
		}
		samples = append(samples, sample{from.Sub(start), max(seenAt.Sub(from), 0)})
	}
	if failure != nil {
		b.Fatal(failure)
	}
	return samples
}

func reportDelays(b *testing.B, samples []sample) {
	delays := make([]float64, len(samples))
	for i, s := range samples {
		delays[i] = s.delay.Seconds() * 1000
	}
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(delays[len(delays)/2], "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100], "p99-ms")
	b.ReportMetric(delays[len(delays)-1], "max-ms")
}
