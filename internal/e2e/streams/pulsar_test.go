//go:build integration

package streams

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/pulsartest"
)

func TestIntegrationPulsarKilledWithSealsInsideBatches(t *testing.T) {
	const batch, segmentRows, kills = 100, 130, 3
	topic := pulsartest.NewTopic(t, 2)
	n, produced := serveEvents(t, topic.Settings(flushAt(segmentRows))), 0
	for range kills {
		before := produced
		for i := range 8 {
			topic.Produce(i%2, events(produced, produced+batch)...)
			produced += batch
		}
		n.awaitCount(before + 1)
		n.crash(nil)
	}
	n.awaitIDs(produced)
	if first := n.awaitSealed("events", 2*(produced/2/segmentRows))[0]; !strings.HasSuffix(first.End, ":1:30") {
		t.Errorf("the first segment should end at index 30 of entry 1: %+v", first)
	}
	n.crash(nil)
	n.awaitIDs(produced)
	n.expectClean()
}

func TestIntegrationPulsarCommittingSegmentLostByBothReplicasIsReplayed(t *testing.T) {
	topic := pulsartest.NewTopic(t, 0)
	for from := 0; from < 300; from += 100 {
		topic.Produce(0, events(from, from+100)...)
	}
	front, servers := newCluster(t)
	for _, server := range servers {
		server.BuildDelay = time.Hour
	}
	startAll(servers)
	config := tableConfig{stream: topic.Settings(flushAt(130)), replicas: 2}
	front.CreateTable(eventsSchema, config.String())
	front.AwaitBody("/segments/events/metadata", "COMMITTING")
	for _, server := range servers {
		server.Kill()
		server.BuildDelay = 0
		tables := filepath.Join(server.Dir, "server", "tables")
		if _, err := os.Stat(tables); errors.Join(err, os.RemoveAll(tables)) != nil {
			t.Fatalf("could not wipe %s", tables)
		}
	}
	if first := front.segments("events")[0]; first.Status != "COMMITTING" {
		t.Fatalf("the segment was not lost: %+v", first)
	}
	startAll(servers)
	replayed := front.awaitSealed("events", 2)
	front.awaitIDs(300)
	front.expectClean()

	config.name = "faultless"
	front.CreateTable(strings.Replace(eventsSchema, "events", config.name, 1), config.String())
	if want := front.awaitSealed(config.name, 2); !slices.Equal(replayed, want) {
		t.Fatalf("the replay gave %+v, and a run without faults %+v", replayed, want)
	}
}
