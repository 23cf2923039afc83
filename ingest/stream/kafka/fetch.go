package kafka

import (
	"cmp"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const (
	oldestFetch  = 4  // Kafka 0.11, which brought transactions
	fetchByEpoch = 12 // Kafka 2.7: the broker tells when the log has diverged from what we read
	fetchByID    = 13 // Kafka 3.1: a topic recreated between two fetches cannot pass for the old one

	// ownRequest makes kafka-go encode our request types, and leaves its own as they are.
	ownRequest protocol.OverrideTypeKey = 0x6761
)

// fetchRequest is kafka-go's fetch.Request, carried on from version 11 to 13.
type fetchRequest struct {
	_              struct{}     `kafka:"min=v12,max=v13,tag"`
	ReplicaID      int32        `kafka:"min=v4,max=v13"`
	MaxWaitMillis  int32        `kafka:"min=v4,max=v13"`
	MinBytes       int32        `kafka:"min=v4,max=v13"`
	MaxBytes       int32        `kafka:"min=v4,max=v13"`
	IsolationLevel int8         `kafka:"min=v4,max=v13"`
	SessionID      int32        `kafka:"min=v7,max=v13"`
	SessionEpoch   int32        `kafka:"min=v7,max=v13"`
	Topics         []fetchTopic `kafka:"min=v4,max=v13"`
	Forgotten      []fetchTopic `kafka:"min=v7,max=v13"`
	Rack           string       `kafka:"min=v11,max=v13"`
}

type fetchTopic struct {
	Name          string           `kafka:"min=v4,max=v12"`
	IDHigh, IDLow int64            `kafka:"min=v13,max=v13"`
	Partitions    []fetchPartition `kafka:"min=v4,max=v13"`
}

type fetchPartition struct {
	Partition        int32 `kafka:"min=v4,max=v13"`
	LeaderEpoch      int32 `kafka:"min=v9,max=v13"`
	Offset           int64 `kafka:"min=v4,max=v13"`
	LastFetchedEpoch int32 `kafka:"min=v12,max=v13"`
	LogStartOffset   int64 `kafka:"min=v5,max=v13"`
	MaxBytes         int32 `kafka:"min=v4,max=v13"`
}

func (*fetchRequest) ApiKey() protocol.ApiKey           { return protocol.Fetch }
func (*fetchRequest) TypeKey() protocol.OverrideTypeKey { return ownRequest }

func init() { protocol.RegisterOverride(&fetchRequest{}, &fetch.Response{}, ownRequest) }

// fetched is the broker's answer for one partition. We decode it ourselves: kafka-go drops the last
// offset of each batch, which a consumer needs to pass what compaction removed, and copies every value.
type fetched struct {
	highWatermark int64
	lastStable    int64
	aborted       []fetch.ResponseTransaction // in order of first offset
	records       []byte
	divergedAt    int64         // where the log stops agreeing with what we read, or -1
	throttled     bool          // a quota made the broker leave the partition out
	muted         time.Duration // how long a quota makes it ignore the connection after this reply
}

func decodeFetched(d *decoder, version int16) (f fetched, err error) {
	f.muted = time.Duration(max(d.int32(), 0)) * time.Millisecond
	if version >= 7 {
		if err := errorOf(d.int16()); err != nil {
			return f, err
		}
		d.int32() // session id
	}
	if d.length() < 1 {
		return fetched{throttled: true, muted: f.muted, divergedAt: -1}, d.err()
	}
	if version >= fetchByID {
		d.take(16)
	} else {
		d.skipString()
	}
	if d.length() != 1 {
		return f, errMalformed
	}
	d.int32() // partition
	code := d.int16()
	f.highWatermark, f.lastStable = d.int64(), d.int64()
	if version >= 5 {
		d.int64() // log start
	}
	for range d.length() {
		f.aborted = append(f.aborted, fetch.ResponseTransaction{ProducerID: d.int64(), FirstOffset: d.int64()})
		d.skipTags()
	}
	slices.SortFunc(f.aborted, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	if version >= 11 {
		d.int32() // preferred replica
	}
	f.records, f.divergedAt = d.take(d.length()), -1
	if diverging := (decoder{data: d.skipTags()}); diverging.data != nil {
		diverging.int32() // epoch
		f.divergedAt = diverging.int64()
	}
	return f, cmp.Or(d.err(), errorOf(code))
}
