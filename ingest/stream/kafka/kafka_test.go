package kafka

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	runContract(t, kafkatest.Fake(t).ListenAddrs()[0])
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	runScenarios(t, kafkatest.Fake(t).ListenAddrs()[0])
}

func TestEveryFetchVersion(t *testing.T) {
	for version := int16(oldestFetch); version <= fetchByID; version++ {
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), version)
		if version < fetchByEpoch {
			versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), 8) // no topic ids
		}
		topic := kafkatest.NewTopic(t, kafkatest.Fake(t, kfake.MaxVersions(versions)).ListenAddrs()[0], 1)
		topic.Begin(0, "aborted")(false)
		topic.Produce(0, "a")
		playAll(t, topic, readCommitted).Expect("a")
	}
}

func TestLeaderMovesAreUnseen(t *testing.T) {
	cluster := kafkatest.Fake(t, kfake.NumBrokers(3))
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	tape := playAll(t, topic)
	for i, value := range sourcetest.Numbers(0, 7) {
		if err := cluster.MoveTopicPartition(topic.Name, 0, int32(i%3)); err != nil {
			t.Fatal(err)
		}
		topic.Produce(0, value)
		tape.Expect(value)
	}
}

func TestDroppedConnectionIsRenewed(t *testing.T) {
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	tape := playAll(t, topic).Expect()
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
	topic.Produce(0, "a")
	tape.Expect("a")
}

func TestDeadBrokerInTheListIsPassedOver(t *testing.T) {
	topic := kafkatest.NewTopic(t, kafkatest.Fake(t).ListenAddrs()[0], 1)
	// A client's own port refuses connections and, unlike a freed one, cannot pass to another test's server.
	dead, err := net.Dial("tcp", topic.Broker)
	if err != nil {
		t.Fatal(err)
	}
	defer dead.Close()
	topic.Produce(0, "a")
	playAll(t, topic, "stream.kafka.broker.list="+dead.LocalAddr().String()+", PLAINTEXT://"+topic.Broker).Expect("a")
}

func TestQuotaLeavesThePartitionOut(t *testing.T) {
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Produce(0, "a")
	cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) { return r.ResponseKind(), nil, true })
	tape := playAll(t, topic)
	if batch := tape.Step(); batch.Lag == 0 || len(batch.Messages) > 0 {
		t.Fatalf("a throttled fetch gave %+v", batch)
	}
	tape.Expect("a")
}

func TestQuotaMayMuteTheConnectionForLongerThanItsTimeout(t *testing.T) {
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Produce(0, "a")
	cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		reply := r.ResponseKind().(*kmsg.FetchResponse)
		reply.ThrottleMillis = 60_000
		return reply, nil, true
	})
	tape := playAll(t, topic)
	tape.Step()
	muted := tape.Reader.(*reader).conn
	muted.config.ConnectTimeout = time.Second // only now, or a slow first reply would be given up
	cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		cluster.SleepControl(func() { time.Sleep(1500 * time.Millisecond) })
		return nil, nil, false
	})
	tape.Expect("a")
	if tape.Reader.(*reader).conn != muted {
		t.Fatal("the reader left the connection")
	}
}

func TestEpochsFromBeforeKafka24AreNotSent(t *testing.T) {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), reliableEpochs-1)
	cluster := kafkatest.Fake(t, kfake.MaxVersions(versions))
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	sent := make(chan int32, 1)
	cluster.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		sent <- r.(*kmsg.FetchRequest).Topics[0].Partitions[0].CurrentLeaderEpoch
		return r.ResponseKind(), nil, true
	})
	playAll(t, topic).Expect()
	if epoch := <-sent; epoch != noEpoch {
		t.Fatalf("the fetch bore epoch %d", epoch)
	}
}

// wireBatch spells a batch of offsets first to last, of which only those in kept survive.
func wireBatch(first, last int64, kept ...int64) []byte {
	batch := kmsg.RecordBatch{FirstOffset: first, Magic: 2, LastOffsetDelta: int32(last - first), ProducerID: -1,
		NumRecords: int32(len(kept))}
	for _, offset := range kept {
		record := kmsg.Record{OffsetDelta: int32(offset - first), Value: fmt.Appendf(nil, `{"id":%d,"padding":"%250s"}`, offset, "")}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-12), int32(crc32.Checksum(raw[21:], castagnoli))
	return batch.AppendTo(nil)
}

func TestPositionPassesWhatCompactionRemoved(t *testing.T) {
	log := append(append(wireBatch(0, 9, 2, 4), wireBatch(20, 29)...), wireBatch(30, 39, 35)[:40]...)
	var u unpacker
	at, err := u.unpack(fetched{records: log}, position{offset: 3})
	if err != nil || at.offset != 30 || len(u.messages) != 1 || u.messages[0].Offset != stream.Offset1(4) {
		t.Fatalf("reached %v with %d messages, %v", at, len(u.messages), err)
	}
}

func TestDamagedBatchIsAnErrorAfterTheGoodOnes(t *testing.T) {
	bad := wireBatch(1, 1, 1)
	bad[len(bad)-5] ^= 1
	var u unpacker
	at, err := u.unpack(fetched{records: append(wireBatch(0, 0, 0), bad...)}, position{})
	if err != nil || at.offset != 1 || len(u.messages) != 1 {
		t.Fatalf("reached %v with %d messages, %v", at, len(u.messages), err)
	}
	if at, err = u.unpack(fetched{records: bad}, at); at.offset != 1 ||
		!strings.Contains(fmt.Sprint(err), "offset 1 fails its checksum") {
		t.Fatalf("reached %v, %v", at, err)
	}
}

func TestUnpackingAllocatesNothing(t *testing.T) {
	var u unpacker
	f := fetched{records: append(wireBatch(0, 2, 0, 1, 2), wireBatch(3, 4, 3, 4)...)}
	if n := testing.AllocsPerRun(10, func() { _, _ = u.unpack(f, position{}) }); n > 0 || len(u.messages) != 5 {
		t.Fatalf("%v allocations for %d messages", n, len(u.messages))
	}
}

func FuzzReply(f *testing.F) {
	reply := kmsg.FetchResponse{Version: fetchByID, Topics: []kmsg.FetchResponseTopic{{
		Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: wireBatch(0, 1, 0, 1)}},
	}}}
	f.Add(reply.AppendTo(nil))
	f.Add(wireBatch(0, 1, 0, 1)[61:])
	f.Fuzz(func(_ *testing.T, data []byte) {
		u := unpacker{readCommitted: true, aborting: map[int64]bool{}}
		_ = u.unpackRecords(&recordBatch{count: 1 << 30}, data, 0)
		if got, err := decodeFetched(&decoder{data: data, flexible: true}, fetchByID); err == nil {
			_, _ = u.unpack(got, position{})
		}
	})
}

func TestJAASOptions(t *testing.T) {
	for entry, want := range map[string]map[string]string{
		`a.B required username="u" password="p";`:                   {"username": "u", "password": "p"},
		"a.B required\n username = 'u' password='p=\"; x=y' ;":      {"username": "u", "password": `p="; x=y`},
		`a.B required username=u password="a\"b\\c username=v $1";`: {"username": "u", "password": `a"b\c username=v $1`},
	} {
		if got := jaasOptions(entry); !maps.Equal(got, want) {
			t.Errorf("%s gives %q", entry, got)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	topic := kafkatest.Topic{Broker: "127.0.0.1:1", Name: "t"}
	for settings, want := range map[string]string{
		"stream.kafka.topic.name=":                                      "needs stream.kafka.topic.name",
		"stream.kafka.broker.list=":                                     "needs stream.kafka.broker.list",
		"stream.kafka.broker.list=no-port":                              "want host:port",
		"stream.kafka.fetch.timeout.millis=soon":                        "fetch.timeout.millis",
		"stream.kafka.partition.ids=3-1":                                "partition.ids",
		"stream.kafka.consumer.prop.isolation.level=serializable":       "isolation.level",
		"security.protocol=TLS":                                         "security.protocol",
		"security.protocol=SASL_SSL sasl.mechanism=GSSAPI":              "sasl.mechanism",
		"security.protocol=SASL_SSL sasl.mechanism=PLAIN":               "sasl.jaas.config",
		"security.protocol=SSL ssl.truststore.location=no-such-store":   "no-such-store",
		"security.protocol=SSL ssl.truststore.certificates=not-a-store": "ssl.truststore",
	} {
		if _, err := Open(topic.Settings(strings.Fields(settings)...)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", settings, err)
		}
	}
}

// BenchmarkUnpack is the cost of a message of 270 bytes once the socket has delivered it.
func BenchmarkUnpack(b *testing.B) {
	var f fetched
	for first := int64(0); first < 3500; first += 50 {
		kept := make([]int64, 50)
		for i := range kept {
			kept[i] = first + int64(i)
		}
		f.records = append(f.records, wireBatch(first, first+49, kept...)...)
	}
	var u unpacker
	for b.Loop() {
		_, _ = u.unpack(f, position{})
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(u.messages)), "ns/message")
}

func TestCompactedTopic(t *testing.T) {
	cluster := kafkatest.Fake(t)
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1, "cleanup.policy=compact")
	for _, value := range sourcetest.Numbers(0, 6) {
		topic.Send(&kgo.Record{Key: []byte("once " + value), Value: []byte("kept")},
			&kgo.Record{Key: []byte("often"), Value: []byte(value)})
	}
	cluster.Compact()
	tape := playAll(t, topic, "max.partition.fetch.bytes=1")
	reach(tape, 12)
	if len(tape.Values) > 8 || tape.Lost != nil || tape.Values[len(tape.Values)-1] != "5" {
		t.Fatalf("read %v, lost %v", tape.Values, tape.Lost)
	}
}
