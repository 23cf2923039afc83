package streams

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

// The broker says once that the offset is past the end. From then on the log looks whole, as one that has grown back does.
func TestTruncatedTopicStaysStoppedThoughItGrowsBack(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	n := serveEvents(t, topic.Settings("stream.kafka.fetch.timeout.millis=50"))
	topic.Produce(0, events(0, 5)...)
	n.awaitIDs(5)
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.ErrorCode = kerr.OffsetOutOfRange.Code
		reply.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return reply, nil, true
	})
	n.awaitProblem("truncated")
	topic.Produce(0, events(5, 10)...)
	time.Sleep(time.Second) // several retries
	n.awaitIDs(5)

	n.Post("/tables/events/pauseConsumption", "")
	n.AwaitBody("/tables/events/pauseStatus", `"consumingSegments":[]`)
	n.Post("/tables/events/resumeConsumption?consumeFrom=largest", "")
	topic.Produce(0, events(10, 11)...)
	n.awaitList(0, 1, 2, 3, 4, 10)
}
