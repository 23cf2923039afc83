package kafka

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

const readCommitted = "stream.kafka.isolation.level=read_committed"

func open(t testing.TB, topic *kafkatest.Topic, settings ...string) stream.Source {
	t.Helper()
	return sourcetest.MustOpen(t, Open, topic.Settings(append([]string{"stream.kafka.fetch.timeout.millis=50"}, settings...)...))
}

func playAll(t *testing.T, topic *kafkatest.Topic, settings ...string) *sourcetest.Tape {
	t.Helper()
	return sourcetest.Play(t, open(t, topic, settings...), 0, stream.Offset1(0))
}

// reach reads up to an offset. A transaction's marker is written a moment after the transaction ends.
func reach(tape *sourcetest.Tape, offset uint64) {
	for tape.Last.Next.Before(stream.Offset1(offset)) {
		tape.Step()
	}
}

func runContract(t *testing.T, broker string) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Fixture {
		topic := kafkatest.NewTopic(t, broker, 1)
		return sourcetest.Fixture{
			Source:   open(t, topic),
			Produce:  func(values ...string) { topic.Produce(0, values...) },
			Recreate: topic.Recreate,
			Expire: func(end stream.Offset) {
				below, _, _ := end.Parts()
				topic.Expire(0, int64(below))
			},
		}
	})
}

// runScenarios runs what both the broker in process and a real one can show.
func runScenarios(t *testing.T, broker string) {
	for name, scenario := range map[string]func(*testing.T, string){
		"MarkersAreNeverMessages":           markersAreNeverMessages,
		"AbortedRecordsAreHidden":           abortedRecordsAreHidden,
		"AbortedRunLongerThanAFetch":        abortedRunLongerThanAFetch,
		"AbortedRecordsAreHiddenByDefault":  abortedRecordsAreHiddenByDefault,
		"BookmarksHoldOnTheSameLog":         bookmarksHoldOnTheSameLog,
		"OpenTransactionIsNoLag":            openTransactionIsNoLag,
		"ExpiredRangeIsExact":               expiredRangeIsExact,
		"OffsetPastTheEndIsReplaced":        offsetPastTheEndIsReplaced,
		"KeysHeadersAndTombstones":          keysHeadersAndTombstones,
		"EveryCodec":                        everyCodec,
		"NewPartitionsAreListed":            newPartitionsAreListed,
		"MissingTopicIsNamedAndNotCreated":  missingTopicIsNamedAndNotCreated,
		"MessageLargerThanTheFetchSizeFits": messageLargerThanTheFetchSizeFits,
	} {
		t.Run(name, func(t *testing.T) { scenario(t, broker) })
	}
}

func markersAreNeverMessages(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Begin(0, "a", "b")(true)
	topic.Begin(0, "c")(false)
	tape := playAll(t, topic, "stream.kafka.isolation.level=read_uncommitted")
	reach(tape, 5)
	if !slices.Equal(tape.Values, []string{"a", "b", "c"}) || tape.Last.Lag != 0 {
		t.Fatalf("read %v with lag %d", tape.Values, tape.Last.Lag)
	}
}

func abortedRecordsAreHidden(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	doomed := topic.Begin(0, "aborted")
	kept := topic.Begin(0, "a")
	topic.Produce(0, "b")
	doomed(false)
	kept(true)
	producer := topic.Producer(kgo.TransactionalID(topic.Name))
	for _, value := range []string{"c", "aborted", "d", "aborted", "aborted", "e"} { // one producer, both outcomes
		err := errors.Join(producer.BeginTransaction(),
			producer.ProduceSync(sourcetest.Context(t), kafkatest.Records(0, value)...).FirstErr(),
			producer.EndTransaction(sourcetest.Context(t), value != "aborted"))
		if err != nil {
			t.Fatal(err)
		}
	}
	want := []string{"a", "b", "c", "d", "e"}
	for _, fetchSize := range []string{"max.partition.fetch.bytes=1", "max.partition.fetch.bytes=1000000"} {
		source := open(t, topic, readCommitted, fetchSize)
		spans := sourcetest.Play(t, source, 0, stream.Offset1(0)).Expect(want...).Spans
		for from := range uint64(16) {
			n := slices.IndexFunc(spans, func(r stream.Range) bool { return !r.From.Before(stream.Offset1(from)) })
			if n < 0 {
				n = len(want)
			}
			sourcetest.Play(t, source, 0, stream.Offset1(from)).Expect(want[n:]...)
		}
	}
}

func abortedRecordsAreHiddenByDefault(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Begin(0, "aborted")(false)
	topic.Produce(0, "a")
	playAll(t, topic).Expect("a")
}

func bookmarksHoldOnTheSameLog(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Produce(0, "a", "b")
	topic.Begin(0, "aborted")(false)
	reach(playAll(t, topic), 4)
	topic.Produce(0, "c")
	for offset, want := range [][]string{{"a", "b", "c"}, {"b", "c"}, {"c"}, {"c"}, {"c"}, nil} {
		at, first := stream.Offset1(uint64(offset)), playAll(t, topic)
		reach(first, uint64(offset))
		bookmark := first.Bookmark(at)
		if (bookmark == "") != (offset == 0) {
			t.Fatalf("offset %d has the bookmark %q", offset, bookmark)
		}
		sourcetest.Play(t, open(t, topic), 0, at).Restore(bookmark).Expect(want...)
	}
}

func abortedRunLongerThanAFetch(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Begin(0, sourcetest.Numbers(0, 5000)...)(false)
	topic.Produce(0, "after")
	playAll(t, topic, "max.partition.fetch.bytes=5000").Expect("after")
}

func openTransactionIsNoLag(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Produce(0, "a")
	end := topic.Begin(0, "b", "c")
	source := open(t, topic, readCommitted)
	tape := sourcetest.Play(t, source, 0, stream.Offset1(0)).Expect("a")
	if largest := sourcetest.Locate(t, source, 0, stream.Largest()); largest != stream.Offset1(1) || tape.Last.Next != largest {
		t.Fatalf("the reader is at %v and the largest offset is %v, want 1", tape.Last.Next, largest)
	}
	end(true)
	tape.Expect("b", "c")
	if tape.Last.Next != stream.Offset1(4) {
		t.Fatalf("the reader stopped at %v, before the marker's end", tape.Last.Next)
	}
}

func expiredRangeIsExact(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Produce(0, sourcetest.Numbers(0, 10)...)
	topic.Expire(0, 7) // inside a batch
	tape := sourcetest.Play(t, open(t, topic, readCommitted), 0, stream.Offset1(2)).Expect("7", "8", "9")
	if fmt.Sprint(tape.Lost) != "[[2, 7)]" {
		t.Fatalf("lost %v", tape.Lost)
	}
}

func offsetPastTheEndIsReplaced(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	topic.Produce(0, "a", "b")
	source := open(t, topic)
	for range 2 {
		tape := sourcetest.Play(t, source, 0, stream.Offset1(5))
		if _, err := tape.Read(sourcetest.Context(t)); !errors.Is(err, stream.ErrReplaced) ||
			!strings.Contains(err.Error(), "is 5, and the log holds [0, 2)") {
			t.Fatalf("got %v", err)
		}
		tape.Close()
		topic.Produce(0, sourcetest.Numbers(0, 10)...) // growing back must not hide it
	}
}

func keysHeadersAndTombstones(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	at := time.Now().Add(-time.Hour)
	topic.Send(
		&kgo.Record{Key: []byte("k"), Value: []byte("v"), Timestamp: at,
			Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "null"}}},
		&kgo.Record{Key: []byte("gone"), Timestamp: at.Add(-time.Second)},
		&kgo.Record{Value: []byte{}, Timestamp: at})
	want := []stream.Message{
		{Key: []byte("k"), Value: []byte("v"), Timestamp: at.UnixMilli(),
			Headers: []stream.Header{{Key: []byte("h"), Value: []byte("1")}, {Key: []byte("null")}}},
		{Key: []byte("gone"), Timestamp: at.UnixMilli() - 1000},
		{Value: []byte{}, Timestamp: at.UnixMilli()},
	}
	for i := range want {
		want[i].Offset, want[i].Next = stream.Offset1(uint64(i)), stream.Offset1(uint64(i+1))
	}
	if got := playAll(t, topic).Step().Messages; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v\nwant %+v", got, want)
	}
}

func everyCodec(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	var want []string
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(),
		kgo.ZstdCompression()} {
		values := sourcetest.Numbers(len(want), len(want)+2000)
		for i := range values {
			values[i] += strings.Repeat(" compressible", 10)
		}
		producer := topic.Producer(kgo.ProducerBatchCompression(codec))
		if err := producer.ProduceSync(sourcetest.Context(t), kafkatest.Records(0, values...)...).FirstErr(); err != nil {
			t.Fatal(err)
		}
		want = append(want, values...)
	}
	playAll(t, topic).Expect(want...)
}

func newPartitionsAreListed(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	all, some := open(t, topic), open(t, topic, "stream.kafka.partition.ids=0, 2-3")
	expect := func(source stream.Source, want ...int) {
		t.Helper()
		partitions, err := source.Partitions(sourcetest.Context(t))
		if err != nil || !slices.EqualFunc(partitions, want, func(p stream.Partition, id int) bool { return p.ID == id }) {
			t.Fatalf("got %v, %v; want %v", partitions, err, want)
		}
	}
	expect(all, 0)
	topic.Grow(5)
	expect(all, 0, 1, 2, 3, 4)
	expect(some, 0, 2, 3)
	topic.Produce(4, "a")
	sourcetest.Play(t, all, 4, sourcetest.Locate(t, all, 4, stream.Smallest())).Expect("a")
}

func missingTopicIsNamedAndNotCreated(t *testing.T, broker string) {
	source := open(t, &kafkatest.Topic{Broker: broker, Name: "never-created"})
	if _, err := source.Partitions(sourcetest.Context(t)); !errors.Is(err, errUnknownTopic) ||
		!strings.Contains(err.Error(), "never-created") {
		t.Fatalf("got %v", err)
	}
}

func messageLargerThanTheFetchSizeFits(t *testing.T, broker string) {
	topic := kafkatest.NewTopic(t, broker, 1)
	large := strings.Repeat("x", 100_000)
	topic.Produce(0, "a")
	topic.Produce(0, large)
	playAll(t, topic, "max.partition.fetch.bytes=200").Expect("a", large)
}
