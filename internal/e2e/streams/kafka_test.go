//go:build integration

package streams

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

const (
	readCommitted = "stream.kafka.isolation.level=read_committed"
	smallFetches  = "max.partition.fetch.bytes=5000"
)

func newTopic(t testing.TB, partitions int, configs ...string) *kafkatest.Topic {
	t.Helper()
	return kafkatest.NewTopic(t, testkit.Kafka(t), partitions, configs...)
}

// awaitCaughtUp waits until partition 0 is at an offset, with no lag.
func (n node) awaitCaughtUp(offset string) {
	n.T.Helper()
	n.AwaitBody("/tables/events/consumingSegmentsInfo",
		`"currentOffsetsMap":{"0":"`+offset+`"},"latestUpstreamOffsetMap":{"0":"`+offset+`"},"recordsLagMap":{"0":"0"}`)
}

func TestIntegrationKafkaKilledInMidStreamKeepsEveryIDOnce(t *testing.T) {
	killInMidStream(t, testkit.Kafka(t), 8)
}

// A gate is an address of the broker that hangs up on everyone until it is opened.
type gate struct {
	net.Listener
	open atomic.Bool
}

func newGate(t *testing.T, broker string) *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	g := &gate{Listener: listener}
	go func() {
		for client, err := g.Accept(); err == nil; client, err = g.Accept() {
			go g.pass(client, broker)
		}
	}()
	return g
}

func (g *gate) pass(client net.Conn, broker string) {
	defer client.Close()
	if !g.open.Load() {
		return
	}
	if upstream, err := net.Dial("tcp", broker); err == nil {
		defer upstream.Close()
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}
}

func TestIntegrationKafkaReplicasThatCannotConnectRetry(t *testing.T) {
	topic := newTopic(t, 1)
	t.Setenv("BROKER", topic.Broker)
	t.Setenv("GAMAY_EXPOSE_ENV", "BROKER")
	front, servers := newCluster(t)
	gates := []*gate{newGate(t, topic.Broker), newGate(t, topic.Broker)}
	for i, server := range servers {
		server.Env = []string{"BROKER=" + gates[i].Addr().String()}
	}
	startAll(servers)
	topic.Produce(0, events(0, 50)...)
	front.CreateTable(eventsSchema, tableConfig{stream: topic.Settings("stream.kafka.broker.list=${BROKER}", flushAt(100)),
		replicas: 2}.String())
	front.awaitProblem(gates[0].Addr().String())
	front.awaitProblem(gates[1].Addr().String())

	gates[0].open.Store(true)
	front.awaitIDs(50)
	apitest.Eventually(t, func() error { // until its report arrives, the broker takes both replicas to be stuck
		if health := front.Get("/tables/events/health"); strings.Contains(health, gates[0].Addr().String()) {
			return errors.New(health)
		}
		return nil
	})
	for range 10 { // none may go to the replica that has read nothing
		front.ExpectRows("SELECT COUNT(*) FROM events", "[[50]]")
	}
	topic.Produce(0, events(50, 250)...)
	front.awaitSealed("events", 2)

	gates[1].open.Store(true)
	front.expectClean()
	servers[0].Kill()
	front.awaitIDs(250)
}

func TestIntegrationKafkaCompactedTopic(t *testing.T) {
	topic := newTopic(t, 1, "cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "max.compaction.lag.ms=100",
		"delete.retention.ms=0")
	doomed := func() *kgo.Record { return &kgo.Record{Key: []byte("doomed"), Value: []byte(events(999, 1000)[0])} }
	for _, event := range events(0, 25) { // a batch that will lose its tail, and one that will be emptied
		topic.Send(&kgo.Record{Key: []byte(event), Value: []byte(event)}, doomed())
		topic.Send(doomed())
	}
	apitest.Eventually(t, func() error {
		topic.Send(&kgo.Record{Key: []byte("doomed")}) // only a closed segment is cleaned, and an append closes one
		time.Sleep(200 * time.Millisecond)
		return topic.StartsWith(events(0, 25)...)
	})
	front, servers := newCluster(t)
	startAll(servers)
	front.CreateTable(eventsSchema, tableConfig{stream: topic.Settings(flushAt(10), "max.partition.fetch.bytes=1"),
		replicas: 2}.String())
	front.awaitIDs(25)
	front.Post("/tables/events/forceCommit", "") // this one ends among offsets that hold no row
	front.awaitSealed("events", 3)
	front.awaitIDs(25)
	front.expectClean()
}

func TestIntegrationKafkaMarkersAreNeitherRowsNorErrors(t *testing.T) {
	topic := newTopic(t, 1)
	n := serveEvents(t, topic.Settings(flushAt(3), "stream.kafka.isolation.level=read_uncommitted"))
	topic.Begin(0, events(0, 3)...)(true)
	topic.Begin(0, events(3, 5)...)(false) // which that level keeps
	n.awaitCaughtUp("7")
	n.awaitSealed("events", 1)
	n.awaitIDs(5)
	n.expectClean()
}

func TestIntegrationKafkaAbortedRowsNeverAppearByDefault(t *testing.T) {
	topic := newTopic(t, 1)
	n := serveEvents(t, topic.Settings(smallFetches, flushAt(4)))
	abort := topic.Begin(0, events(1000, 1003)...)
	topic.Begin(0, events(0, 6)...)(true) // a segment ends inside both transactions
	abort(false)
	topic.Begin(0, events(2000, 7000)...)(false) // many fetches long
	topic.Produce(0, events(6, 7)...)
	n.awaitIDs(7)
	n.awaitSealed("events", 1)
	n.crash(nil)
	n.awaitCaughtUp("5013")
	n.awaitIDs(7)
	n.expectClean()
}

func TestIntegrationKafkaQuietTopicEndingInAMarkerOrOpenTransactionIsCaughtUp(t *testing.T) {
	topic := newTopic(t, 1)
	n := serveEvents(t, topic.Settings(readCommitted))
	topic.Begin(0, events(0, 3)...)(true)
	var end func(bool)
	for _, meanwhile := range []func(){nil, func() { end = topic.Begin(0, events(3, 5)...) }} {
		n.awaitCaughtUp("4")
		n.crash(meanwhile)
		n.AwaitHealthy()
		n.ExpectRows("SELECT COUNT(*) FROM events", "[[3]]")
	}
	n.awaitCaughtUp("4")
	end(true)
	n.awaitIDs(5)
}

func TestIntegrationKafkaExpiredOffsetsAreRecordedExactly(t *testing.T) {
	topic := newTopic(t, 1)
	n := serveEvents(t, topic.Settings(flushAt(3)))
	topic.Produce(0, events(0, 3)...)
	n.awaitSealed("events", 1)
	n.crash(func() {
		topic.Produce(0, events(3, 10)...)
		topic.Expire(0, 8)
	})
	n.AwaitBody("/tables/events/consumingSegmentsInfo", `"lostOffsets":[{"from":"3","to":"8"}]`)
	n.awaitMetric("streamDataLoss", 1)
	n.AwaitBody("/alerts", "streamDataLoss")
	topic.Produce(0, events(10, 11)...)
	n.crash(nil)
	n.AwaitHealthy()
	n.AwaitBody("/tables/events/partitions", `"from":"3","to":"8"`)
	if answer, err := n.Ask("SELECT COUNT(*) FROM events"); err != nil || !strings.Contains(fmt.Sprint(answer.Exceptions), "3 to 8") {
		t.Fatalf("the reply has the exceptions %v: %v", answer.Exceptions, err)
	}
	n.Delete("/tables/events/losses")
	n.awaitList(0, 1, 2, 8, 9, 10)
	n.expectClean()
}

func TestIntegrationKafkaRecreatedTopicStopsUntilReset(t *testing.T) {
	for name, c := range map[string]struct {
		whileDown bool
		newRows   int
	}{"running": {false, 9}, "down, and the new log is longer": {true, 9}, "down, and it is shorter": {true, 2}} {
		t.Run(name, func(t *testing.T) {
			topic := newTopic(t, 1)
			n := serveEvents(t, topic.Settings(flushAt(4)))
			old := 6 // two of them only in memory
			if c.whileDown {
				old = 4
			}
			topic.Produce(0, events(0, old)...)
			n.awaitIDs(old)
			n.awaitSealed("events", 1)
			recreate := func() {
				topic.Recreate()
				topic.Produce(0, events(old, old+c.newRows)...)
			}
			if c.whileDown {
				n.crash(recreate)
			} else {
				recreate()
			}
			n.awaitProblem("recreated")
			if answer, err := n.Ask("SELECT COUNT(*) FROM events WHERE id >= " + strconv.Itoa(old)); err != nil ||
				answer.Rows() != "[[0]]" {
				t.Fatalf("rows of the new topic were read without a reset: %+v, %v", answer, err)
			}
			n.Post("/tables/events/pauseConsumption", "")
			n.AwaitBody("/tables/events/pauseStatus", `"consumingSegments":[]`)
			n.Post("/tables/events/resumeConsumption?consumeFrom=smallest", "")
			n.awaitIDs(old + c.newRows)
			n.AwaitBody("/tables/events/health", `"healthy":true`)
		})
	}
}

func TestIntegrationKafkaTombstonesAreSkippedAndCounted(t *testing.T) {
	topic := newTopic(t, 1)
	n := serveEvents(t, topic.Settings())
	topic.Produce(0, events(0, 2)...)
	topic.Send(&kgo.Record{Key: []byte("a")}, &kgo.Record{Key: []byte("b")}, &kgo.Record{Key: []byte("c")})
	n.awaitCaughtUp("5")
	n.awaitMetric("realtimeTombstonesSkipped", 3)
	n.awaitIDs(2)
	n.expectClean()
}

func TestIntegrationKafkaBadMessagesAreDroppedAlikeOnEveryReplica(t *testing.T) {
	topic := newTopic(t, 1)
	front, servers := newCluster(t)
	startAll(servers)
	front.CreateTable(eventsSchema, tableConfig{stream: topic.Settings(flushAt(5)), replicas: 2}.String())
	bad := []string{`{"id":100,"ts":`, `{"id":101,"part":"seven","ts":1700000000101}`, "\xff\xfe", strings.Repeat("[", 500_000)}
	topic.Produce(0, slices.Concat(events(0, 2), bad, events(2, 7))...)
	front.awaitSealed("events", 1)
	for _, server := range servers {
		server.awaitMetric("invalidRealtimeRowsDropped", len(bad))
		server.awaitMetric("realtimeRowsConsumed", 7)
	}
	front.awaitIDs(7)
	reply := apitest.Decode[struct {
		Rejected []struct{ Offset, Reason string }
	}](t, front.Get("/tables/events/rejectedMessages"))
	for i := range bad {
		if len(reply.Rejected) != len(bad) || reply.Rejected[i].Offset != strconv.Itoa(2+i) || reply.Rejected[i].Reason == "" {
			t.Fatalf("got %+v", reply.Rejected)
		}
	}
}

func TestIntegrationKafkaNewPartitionsAreReadFromTheirStart(t *testing.T) {
	topic := newTopic(t, 1)
	topic.Produce(0, events(500, 503)...)
	n := serveEvents(t, topic.Settings("stream.kafka.consumer.prop.auto.offset.reset=largest"))
	topic.Grow(3)
	for partition := range 3 {
		topic.Produce(partition, events(10*partition, 10*partition+10)...)
	}
	n.awaitIDs(30)
	n.expectClean()
}

func TestIntegrationKafkaChangeEventsGiveTheirTable(t *testing.T) { mirrorOrders(t, testkit.Kafka(t)) }

func TestIntegrationKeysThatMoveWithAGrownTopicAreNotStored(t *testing.T) {
	t.Parallel()
	growKeyedTopic(t, testkit.Kafka(t))
}
