// Package kafkatest makes topics and writes to them, on a real broker or on one in process. It uses
// franz-go, so that our consumer is tested against a client that shares no code with it.
package kafkatest

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gamaydb/gamay/internal/testkit"
)

// Fake starts brokers in process: one, unless the options say otherwise.
func Fake(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	check(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// A Topic has a name of its own, and is deleted when the test ends.
type Topic struct {
	Broker, Name string

	t          testing.TB
	partitions int
	configs    []string
	client     *kgo.Client
}

// NewTopic creates a topic. Each config has the form name=value.
func NewTopic(t testing.TB, broker string, partitions int, configs ...string) *Topic {
	t.Helper()
	topic := &Topic{Broker: broker, Name: "test-" + rand.Text(), t: t, partitions: partitions, configs: configs}
	topic.create()
	t.Cleanup(topic.delete)
	return topic
}

// Settings returns the stream config that reads the topic as JSON from its start, plus any name=value given.
func (p *Topic) Settings(more ...string) map[string]string {
	return testkit.Settings(append([]string{
		"streamType=kafka", "stream.kafka.topic.name=" + p.Name, "stream.kafka.broker.list=" + p.Broker,
		"stream.kafka.decoder.class.name=org.apache.pinot.plugin.stream.kafka.KafkaJSONMessageDecoder",
		"stream.kafka.consumer.prop.auto.offset.reset=smallest",
	}, more...)...)
}

// Producer returns a new client that writes to the topic, uncompressed, at each record's own partition.
func (p *Topic) Producer(options ...kgo.Opt) *kgo.Client {
	p.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(p.Broker), kgo.DefaultProduceTopic(p.Name), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(10 * time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}, options...)...)
	check(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

// Records returns a record for each value.
func Records(partition int, values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Partition: int32(partition), Value: []byte(value)}
	}
	return records
}

// Produce appends the values and waits until they are stored.
func (p *Topic) Produce(partition int, values ...string) {
	p.t.Helper()
	p.Send(Records(partition, values...)...)
}

// Send appends the records and waits until they are stored.
func (p *Topic) Send(records ...*kgo.Record) {
	p.t.Helper()
	check(p.t, p.client.ProduceSync(p.context(), records...).FirstErr())
}

// Begin writes the values in a new transaction, which stays open until the caller ends it.
func (p *Topic) Begin(partition int, values ...string) (end func(commit bool)) {
	p.t.Helper()
	client := p.Producer(kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(5*time.Minute), kgo.ProducerBatchMaxBytes(4096))
	check(p.t, client.BeginTransaction())
	check(p.t, client.ProduceSync(p.context(), Records(partition, values...)...).FirstErr())
	return func(commit bool) {
		p.t.Helper()
		check(p.t, client.EndTransaction(p.context(), kgo.TransactionEndTry(commit)))
	}
}

// StartsWith reports an error unless partition 0 begins with these values, followed by a tombstone.
func (p *Topic) StartsWith(want ...string) error {
	client := p.Producer(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{p.Name: {0: kgo.NewOffset().AtStart()}}))
	defer client.Close()
	for read, ctx := 0, p.context(); ; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for _, record := range fetches.Records() {
			if read == len(want) && record.Value == nil {
				return nil
			}
			if read == len(want) || string(record.Value) != want[read] {
				return fmt.Errorf("offset %d holds %s", record.Offset, record.Value)
			}
			read++
		}
	}
}

// Expire deletes a partition's records below the offset, as retention does.
func (p *Topic) Expire(partition int, below int64) {
	p.t.Helper()
	reply, err := (&kmsg.DeleteRecordsRequest{TimeoutMillis: timeoutMillis, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: p.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: int32(partition), Offset: below}},
	}}}).RequestWith(p.context(), p.client)
	check(p.t, err)
	check(p.t, kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode))
}

// Grow raises the number of partitions.
func (p *Topic) Grow(partitions int) {
	p.t.Helper()
	reply, err := (&kmsg.CreatePartitionsRequest{TimeoutMillis: timeoutMillis, Topics: []kmsg.CreatePartitionsRequestTopic{{
		Topic: p.Name, Count: int32(partitions),
	}}}).RequestWith(p.context(), p.client)
	check(p.t, err)
	check(p.t, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
	p.partitions = partitions
	p.await(partitions)
	p.client = p.Producer()
	p.awaitLogs()
}

// Recreate deletes the topic and makes an empty one of the same name.
func (p *Topic) Recreate() {
	p.t.Helper()
	p.delete()
	p.await(0)
	p.create()
}

func (p *Topic) create() {
	p.t.Helper()
	p.client = p.Producer()
	topic := kmsg.CreateTopicsRequestTopic{Topic: p.Name, NumPartitions: int32(p.partitions), ReplicationFactor: -1}
	for _, config := range p.configs {
		name, value, _ := strings.Cut(config, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.CreateTopicsRequest{TimeoutMillis: timeoutMillis, Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	reply, err := request.RequestWith(p.context(), p.client)
	check(p.t, err)
	check(p.t, kerr.ErrorForCode(reply.Topics[0].ErrorCode))
	p.await(p.partitions)
	p.awaitLogs()
}

func (p *Topic) delete() {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.Broker))
	check(p.t, err)
	defer client.Close()
	_, err = (&kmsg.DeleteTopicsRequest{
		TimeoutMillis: timeoutMillis, TopicNames: []string{p.Name}, Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &p.Name}},
	}).RequestWith(p.context(), client)
	check(p.t, err)
}

// await waits until the broker shows that many partitions: it hears of a change after the controller has answered.
func (p *Topic) await(partitions int) {
	p.t.Helper()
	for ctx := p.context(); ; time.Sleep(5 * time.Millisecond) {
		reply, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &p.Name}}}).RequestWith(ctx, p.client)
		check(p.t, err)
		if len(reply.Topics[0].Partitions) == partitions {
			return
		}
	}
}

// awaitLogs waits until each partition can be read: a broker lists one before it has made its log.
func (p *Topic) awaitLogs() {
	p.t.Helper()
	for ctx, partition := p.context(), 0; partition < p.partitions; {
		reply, err := (&kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{
			Topic: p.Name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: int32(partition), CurrentLeaderEpoch: -1, Timestamp: -1}},
		}}}).RequestWith(ctx, p.client)
		if err == nil {
			err = kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
		}
		if kerr.IsRetriable(err) && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
			continue
		}
		check(p.t, err)
		partition++
	}
}

const timeoutMillis = 60_000

func (p *Topic) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), timeoutMillis*time.Millisecond)
	p.t.Cleanup(cancel)
	return ctx
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
