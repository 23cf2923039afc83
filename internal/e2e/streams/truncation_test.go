package streams

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

// truncatedTopic returns a topic with the ids below 5. Truncating has its broker come back from a copy of its disk that
// lacks the last two, and then writes some other messages.
func truncatedTopic(t *testing.T) (topic *kafkatest.Topic, truncate func(others []string)) {
	disk, older := t.TempDir(), filepath.Join(t.TempDir(), "older")
	cluster := kafkatest.Fake(t, kfake.DataDir(disk), kfake.SyncWrites())
	t.Cleanup(func() { cluster.Close() }) // the second one, once the topic has been deleted
	topic = kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Produce(0, events(0, 3)...)
	if err := os.CopyFS(older, os.DirFS(disk)); err != nil {
		t.Fatal(err)
	}
	topic.Produce(0, events(3, 5)...)
	return topic, func(others []string) {
		cluster.Close()
		port, _ := strconv.Atoi(topic.Broker[strings.LastIndexByte(topic.Broker, ':')+1:])
		var err error
		if cluster, err = kfake.NewCluster(kfake.DataDir(older), kfake.Ports(port)); err != nil {
			t.Fatal(err)
		}
		records := kafkatest.Records(0, others...)
		if err := topic.Producer(kgo.DisableIdempotentWrite()).ProduceSync(t.Context(), records...).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
}

// awaitLoss waits until the table has that many rows, and an exception with the cause of a loss.
func (n node) awaitLoss(rows int, cause string) {
	n.T.Helper()
	apitest.Eventually(n.T, func() error {
		answer, err := n.Ask("SELECT COUNT(*) FROM events")
		if err == nil && (answer.Rows() != fmt.Sprintf("[[%d]]", rows) || !strings.Contains(fmt.Sprint(answer.Exceptions), cause)) {
			err = fmt.Errorf("the answer is %s with the exceptions %v", answer.Rows(), answer.Exceptions)
		}
		return err
	})
}

func TestLogThatWasTruncatedAndRegrewWhileNobodyReadStopsItsPartition(t *testing.T) {
	t.Parallel()
	for start, committed := range map[string]int{"smallest": 5, "largest": 0} {
		t.Run(start, func(t *testing.T) {
			topic, truncate := truncatedTopic(t)
			n := serveEvents(t, topic.Settings(flushAt(5), "stream.kafka.consumer.prop.auto.offset.reset="+start))
			n.awaitSealed("events", committed/5)
			n.AwaitBody("/tables/events/partitions", "message before 5")
			n.crash(func() { truncate(events(100, 110)) })
			n.awaitProblem("offset 4 now holds another message")

			n.Post("/tables/events/resumeConsumption?consumeFrom=largest", "")
			n.AwaitBody("/tables/events/partitions", `"from":"5","to":"13"`)
			n.AwaitRows("SELECT COUNT(*) FROM events", "[["+strconv.Itoa(committed)+"]]")
			n.expectClean()
		})
	}
}

func TestLogThatWasTruncatedAboveTheCommittedOffsetIsALoss(t *testing.T) {
	t.Parallel()
	for name, others := range map[string][]string{"shorter": events(3, 4), "regrown": events(100, 110)} {
		t.Run(name, func(t *testing.T) {
			topic, truncate := truncatedTopic(t)
			n := serveEvents(t, topic.Settings(flushAt(3)))
			n.awaitSealed("events", 1)
			n.awaitIDs(5)
			n.crash(nil) // which alone loses nothing
			n.awaitIDs(5)
			n.crash(func() { truncate(others) })
			n.awaitLoss(3+len(others), "offsets 3 to 5 of partition 0 (the log was truncated")

			n.Delete("/tables/events/losses")
			n.crash(nil)
			n.AwaitRows("SELECT COUNT(*) FROM events", fmt.Sprintf("[[%d]]", 3+len(others)))
			n.expectClean()
		})
	}
}
