package soak

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/footprint"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

var workloads = []workload{
	{name: "pushed", source: push, keys: appendOnly},
	{name: "pushedUpsert", source: push, keys: upsert},
	{name: "pushedDedup", source: push, keys: dedup},
	{name: "streamed", source: kafka, keys: appendOnly},
	{name: "streamedUpsert", source: kafka, keys: upsert},
	{name: "streamedDedup", source: kafka, keys: dedup},
	{name: "uploaded", source: upload, keys: appendOnly},
	{name: "briefPushed", source: push, keys: upsert, brief: true},
	{name: "briefStreamed", source: kafka, keys: dedup, brief: true},
	{name: "briefUploaded", source: upload, keys: appendOnly, brief: true},
}

// A run is what the workloads share.
type run struct {
	ctx            context.Context
	client         apitest.Client
	broker         string
	retention      time.Duration
	pause, tending time.Duration // between a table's batches, and between its reloads and deletes
	done           tally
}

func TestSoak(t *testing.T) {
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("GAMAY_SOAK"), "4s"))
	if err != nil {
		t.Fatal("GAMAY_SOAK: ", err)
	}
	node := apitest.Serve(t, "--pprof")
	node.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2 * len(workloads)}, Timeout: time.Minute}
	t.Logf("process %d serves %s at %s", node.PID(), node.Dir, node.URL)
	r := &run{
		client: node.Client, broker: os.Getenv("GAMAY_TEST_KAFKA"), retention: min(duration/4, 20*time.Second),
		pause: min(duration/60, 400*time.Millisecond), tending: min(duration/8, 4*time.Second),
	}
	if r.broker == "" {
		r.broker = kafkatest.Fake(t).ListenAddrs()[0]
	}
	idle := footprint.Measure(node)

	var stop context.CancelFunc
	r.ctx, stop = context.WithTimeout(t.Context(), duration)
	defer stop()
	var working sync.WaitGroup
	defer working.Wait()
	for _, w := range workloads {
		working.Go(func() {
			if !t.Run(w.name, func(t *testing.T) { w.repeat(t, r) }) {
				stop()
			}
		})
	}
	var samples []footprint.Sample
	for r.sleep(min(duration/16, 5*time.Second)) {
		samples = append(samples, footprint.Measure(node))
		if len(samples)%12 == 0 {
			t.Log(samples[len(samples)-1])
		}
	}
	working.Wait()
	if t.Failed() {
		return
	}
	t.Logf("%s, with %.0f%% of a core:\n%s\n%s", duration, 100*footprint.CPUSeconds(node)/duration.Seconds(), &r.done, footprint.ByQuarter(samples))
	if duration >= 10*time.Minute { // a shorter run is still filling its retention and its lists of jobs
		footprint.ExpectFlat(t, "the node", samples)
	}
	footprint.AwaitIdle(node, idle)
	node.Stop()
}

// sleep reports whether the run goes on.
func (r *run) sleep(d time.Duration) bool {
	select {
	case <-r.ctx.Done():
	case <-time.After(d):
	}
	return r.ctx.Err() == nil
}
