//go:build integration

package streams

import (
	"slices"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/kinesistest"
)

func TestIntegrationKinesisKilledAcrossASplitAndAMerge(t *testing.T) {
	stream := kinesistest.New(t)
	n := serveEvents(t, stream.Settings(flushAt(70), "maxRecordsToFetch=40"))
	stream.Produce(events(0, 200)...)
	n.awaitCount(80)
	n.crash(func() {
		stream.Produce(events(200, 300)...)
		stream.Split(0)
		stream.Produce(events(300, 600)...)
	})
	n.awaitCount(301)
	n.ExpectRows("SELECT COUNT(*) FROM events WHERE id < 300", "[[300]]") // the parent came first
	n.crash(nil)
	n.awaitIDs(600)

	stream.Merge(1, 2)
	stream.Produce(events(600, 650)...)
	n.awaitIDs(650)
	open := slices.DeleteFunc(n.segments("events"), func(s segment) bool { return s.Status != "IN_PROGRESS" })
	if len(open) != 1 || open[0].partition != 3 {
		t.Fatalf("only the merged shard should be consuming: %+v", open)
	}
	n.awaitSealed("events", len(n.segments("events"))-1)
	n.crash(nil)
	n.awaitIDs(650)
	n.expectClean()
}
