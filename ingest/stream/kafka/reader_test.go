package kafka

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

func TestOutOfRangeInsideTheLogIsTriedAgain(t *testing.T) {
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Produce(0, "a")
	end := topic.Begin(0, "b", "c") // so that offset 2 lies past the last stable one
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.ErrorCode = kerr.OffsetOutOfRange.Code
		reply.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return reply, nil, request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset == 2
	})
	tape := sourcetest.Play(t, open(t, topic), 0, stream.Offset1(2)).Expect()
	end(true)
	if tape.Expect("c").Lost != nil {
		t.Fatalf("lost %v", tape.Lost)
	}
}

func TestEpochOfTheRecordsBeforeAnOffset(t *testing.T) {
	inEpoch := func(epoch byte, batch []byte) []byte {
		batch[15] = epoch // which the checksum does not cover
		return batch
	}
	log := append(inEpoch(3, wireBatch(0, 4, 0, 4)), inEpoch(5, wireBatch(10, 14, 10, 14))...)
	var u unpacker
	if _, err := u.unpack(fetched{records: log}, position{2, noEpoch}); err != nil {
		t.Fatal(err)
	}
	for offset, want := range map[int64]int32{1: noEpoch, 2: noEpoch, 3: 3, 5: 3, 10: 3, 11: 5, 15: 5} {
		if got := u.epochBefore(offset); got != want {
			t.Errorf("offset %d follows epoch %d, want %d", offset, got, want)
		}
	}
}

func TestRestoredEpochGoesToTheBroker(t *testing.T) {
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Produce(0, "a", "b", "c")
	bookmark := playAll(t, topic).Expect("a", "b", "c").Bookmark(stream.Offset1(2))
	cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked := request.(*kmsg.FetchRequest).Topics[0].Partitions[0]
		reply, partition := request.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopicPartition()
		partition.DivergingEpoch.Epoch, partition.DivergingEpoch.EndOffset = 0, 1
		reply.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return reply, nil, asked.FetchOffset == 2 && asked.LastFetchedEpoch == 0
	})
	tape := sourcetest.Play(t, open(t, topic), 0, stream.Offset1(2)).Restore(bookmark)
	if _, err := tape.Read(sourcetest.Context(t)); !errors.Is(err, stream.ErrReplaced) {
		t.Fatalf("with the bookmark %q, got %v", bookmark, err)
	}
}
