package streams

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

// The broker comes back from an older copy of its disk, and its log grows past the stored offset.
func TestLogThatWasTruncatedAndRegrewWhileNobodyReadStopsItsPartition(t *testing.T) {
	t.Parallel()
	for start, committed := range map[string]int{"smallest": 5, "largest": 0} {
		t.Run(start, func(t *testing.T) {
			disk, older := t.TempDir(), filepath.Join(t.TempDir(), "older")
			cluster := kafkatest.Fake(t, kfake.DataDir(disk), kfake.SyncWrites())
			t.Cleanup(func() { cluster.Close() }) // the second one, once the topic has been deleted
			topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
			topic.Produce(0, events(0, 3)...)
			if err := os.CopyFS(older, os.DirFS(disk)); err != nil {
				t.Fatal(err)
			}
			topic.Produce(0, events(3, 5)...)
			n := serveEvents(t, topic.Settings(flushAt(5), "stream.kafka.consumer.prop.auto.offset.reset="+start))
			n.awaitSealed("events", committed/5)
			n.AwaitBody("/tables/events/partitions", "message before 5")
			n.crash(func() {
				cluster.Close()
				port, _ := strconv.Atoi(topic.Broker[strings.LastIndexByte(topic.Broker, ':')+1:])
				var err error
				if cluster, err = kfake.NewCluster(kfake.DataDir(older), kfake.Ports(port)); err != nil {
					t.Fatal(err)
				}
				records := kafkatest.Records(0, events(100, 110)...)
				if err := topic.Producer(kgo.DisableIdempotentWrite()).ProduceSync(t.Context(), records...).FirstErr(); err != nil {
					t.Fatal(err)
				}
			})
			n.awaitProblem("offset 4 now holds another message")

			n.Post("/tables/events/resumeConsumption?consumeFrom=largest", "")
			n.AwaitBody("/tables/events/partitions", `"from":"5","to":"13"`)
			n.AwaitRows("SELECT COUNT(*) FROM events", "[["+strconv.Itoa(committed)+"]]")
			n.expectClean()
		})
	}
}
