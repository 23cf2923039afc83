package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"net"
	"strconv"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// A topicID is new each time a topic is created. It is zero from brokers before Kafka 2.8.
type topicID struct{ high, low int64 }

// String returns the id as Kafka's tools print it, or nothing for the zero id.
func (id topicID) String() string {
	if id == (topicID{}) {
		return ""
	}
	raw := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(id.high)), uint64(id.low))
	return base64.RawURLEncoding.EncodeToString(raw)
}

type topic struct {
	id      topicID
	leaders map[int]leader // by partition
}

type leader struct {
	address string // empty during an election
	epoch   int32
}

func (t topic) leaderOf(partition int) (leader, error) {
	found, ok := t.leaders[partition]
	switch {
	case !ok:
		return found, errUnknownTopic
	case found.address == "":
		return found, errNoLeader
	}
	return found, nil
}

// reliableEpochs is the Metadata version of Kafka 2.4. An older broker tells a stale epoch all through a reassignment,
// and the leader would refuse every fetch that bears it.
const reliableEpochs = 9

func (c *conn) describeTopic(ctx context.Context) (t topic, err error) {
	reply, err := call[*metadata.Response](ctx, c, &metadata.Request{TopicNames: []string{c.config.Topic}})
	if err != nil {
		return t, err
	}
	if len(reply.Topics) != 1 {
		return t, errMalformed
	}
	if err := errorOf(reply.Topics[0].ErrorCode); err != nil {
		return t, err
	}
	addresses := map[int32]string{}
	for _, broker := range reply.Brokers {
		addresses[broker.NodeID] = net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	}
	t.leaders = map[int]leader{}
	for _, p := range reply.Topics[0].Partitions {
		if c.newest[protocol.Metadata] < reliableEpochs {
			p.LeaderEpoch = noEpoch
		}
		t.leaders[int(p.PartitionIndex)] = leader{addresses[p.LeaderID], p.LeaderEpoch}
	}
	t.id, err = c.topicID(ctx)
	return t, err
}

// topicIDRequest is Metadata version 10, the first to return topic ids. kafka-go stops at 8.
type topicIDRequest struct {
	_                 struct{}     `kafka:"min=v10,max=v10,tag"`
	Topics            []namedTopic `kafka:"min=v10,max=v10"`
	AllowCreation     bool         `kafka:"min=v10,max=v10"`
	ClusterOperations bool         `kafka:"min=v10,max=v10"`
	TopicOperations   bool         `kafka:"min=v10,max=v10"`
}

type namedTopic struct {
	IDHigh, IDLow int64  `kafka:"min=v10,max=v10"`
	Name          string `kafka:"min=v10,max=v10"`
}

const topicIDVersion = 10

func (*topicIDRequest) ApiKey() protocol.ApiKey           { return protocol.Metadata }
func (*topicIDRequest) TypeKey() protocol.OverrideTypeKey { return ownRequest }

func init() { protocol.RegisterOverride(&topicIDRequest{}, &metadata.Response{}, ownRequest) }

func (c *conn) topicID(ctx context.Context) (id topicID, err error) {
	if c.newest[protocol.Metadata] < topicIDVersion {
		return id, nil
	}
	if err := c.send(ctx, topicIDVersion, &topicIDRequest{Topics: []namedTopic{{Name: c.config.Topic}}}); err != nil {
		return id, err
	}
	d, err := c.receive(ctx, 0, true)
	if err != nil {
		return id, cmp.Or(ctx.Err(), err)
	}
	d.int32() // throttle time
	for range d.length() {
		d.int32()      // broker id
		d.skipString() // host
		d.int32()      // port
		d.skipString() // rack
		d.skipTags()
	}
	d.skipString() // cluster id
	d.int32()      // controller id
	d.length()     // topics: the one that we asked for
	code := d.int16()
	d.skipString() // its name
	id = topicID{d.int64(), d.int64()}
	return id, cmp.Or(d.err(), errorOf(code))
}
