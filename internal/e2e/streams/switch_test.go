package streams

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

var keyedSchema = strings.Replace(eventsSchema, "{", `{"primaryKeyColumns":["id"],`, 1)

func keyed(stream map[string]string) string {
	const upsert = `{"upsertConfig":{"mode":"FULL"},"routing":{"instanceSelectorType":"strictReplicaGroup"},`
	return strings.Replace(tableConfig{stream: stream}.String(), "{", upsert, 1)
}

func (n node) expectRefusal(status int, method, path, body, cause string) {
	n.T.Helper()
	if reply := n.Expect(status, method, path, body); !strings.Contains(reply, cause) {
		n.T.Errorf("%s %s gives %s, want %q in it", method, path, reply, cause)
	}
}

func TestPausedUpsertTableSwitchesToKafkaWithItsKeysAndItsBacklog(t *testing.T) {
	t.Parallel()
	topic, n := fakeTopic(t, 1), node{apitest.Serve(t)}
	n.CreateTable(keyedSchema, keyed(testkit.Settings("streamType=push")))
	n.Post("/ingest/events", strings.Join(events(0, 6), "\n"))
	n.Post("/tables/events/pauseConsumption", "")
	n.AwaitBody("/tables/events/pauseStatus", `"consumingSegments":[]`)
	n.Post("/ingest/events", strings.Join(events(4, 8), "\n"))

	for cause, stream := range map[string]map[string]string{
		"count twice":      kafkatest.NewTopic(t, topic.Broker, 2).Settings(),
		"read_uncommitted": topic.Settings("isolation.level=read_uncommitted"),
		"streamType":       testkit.Settings("streamType=pulsar"),
	} {
		n.expectRefusal(http.StatusBadRequest, http.MethodPut, "/tables/events", keyed(stream), cause)
	}
	n.Expect(http.StatusOK, http.MethodPut, "/tables/events", keyed(topic.Settings()))
	n.Post("/ingest/events", strings.Join(events(7, 10), "\n"))
	n.Post("/tables/events/resumeConsumption", "")
	n.awaitIDs(10)
	n.ExpectRows("SET skipUpsert = true; SELECT COUNT(*) FROM events", "[[13]]")
	n.expectRefusal(http.StatusBadRequest, http.MethodPost, "/ingest/events", `{"id":1,"x":"`+strings.Repeat("x", 1<<20)+`"}`, "max.request.size")
	n.expectRefusal(http.StatusBadRequest, http.MethodPut, "/tables/events", keyed(testkit.Settings("streamType=push")), "streamType")
}

func TestPushedRowsThatKafkaRefusesAreShownAndSentLater(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	n := serveEvents(t, topic.Settings())
	var allowed atomic.Bool
	cluster.ControlKey(kmsg.AddOffsetsToTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := request.ResponseKind().(*kmsg.AddOffsetsToTxnResponse)
		reply.ErrorCode = kerr.GroupAuthorizationFailed.Code
		return reply, nil, !allowed.Load()
	})
	replied := make(chan int, 1)
	go func() {
		reply, _ := n.Send(http.MethodPost, "/ingest/events", strings.Join(events(0, 5), "\n"))
		replied <- reply.Status
	}()
	n.awaitProblem("GROUP_AUTHORIZATION_FAILED")
	n.AwaitBody("/alerts", "pushed rows wait")
	n.expectRefusal(http.StatusServiceUnavailable, http.MethodPost, "/ingest/events", events(99, 100)[0], "nothing was stored")
	allowed.Store(true)
	if status := <-replied; status != http.StatusOK {
		t.Errorf("the push that waited got %d", status)
	}
	n.awaitIDs(5)
	n.expectClean()
}

func (n node) losePushLog() {
	logs, _ := filepath.Glob(filepath.Join(n.Dir, "server", "tables", "*", "push"))
	if len(logs) != 1 || os.RemoveAll(logs[0]) != nil {
		n.T.Fatalf("cannot remove the push log among %v", logs)
	}
}

func TestPushLogThatIsLostDuringTheSwitchToKafkaIsReported(t *testing.T) {
	t.Parallel()
	for name, committed := range map[string]int{"before the first commit": 0, "after it": 3} {
		t.Run(name, func(t *testing.T) {
			cluster := kafkatest.Fake(t)
			topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
			cluster.ControlKey(kmsg.AddOffsetsToTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				reply := request.ResponseKind().(*kmsg.AddOffsetsToTxnResponse)
				reply.ErrorCode = kerr.GroupAuthorizationFailed.Code
				return reply, nil, true
			})
			n := serveEvents(t, testkit.Settings("streamType=push"))
			if committed > 0 {
				n.Post("/ingest/events?await=true", strings.Join(events(0, committed), "\n"))
			}
			n.Post("/tables/events/pauseConsumption", "")
			n.AwaitBody("/tables/events/pauseStatus", `"consumingSegments":[]`)
			n.Post("/ingest/events", strings.Join(events(3, 6), "\n"))
			n.Expect(http.StatusOK, http.MethodPut, "/tables/events", tableConfig{stream: topic.Settings()}.String())
			n.Post("/tables/events/resumeConsumption", "")
			n.awaitProblem("pushed rows wait in the log")

			n.crash(n.losePushLog)
			n.awaitLoss(committed, "the push log was lost")
		})
	}
}
