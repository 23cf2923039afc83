// Package pulsartest makes topics on a Pulsar broker and writes to them.
package pulsartest

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/gamaydb/gamay/internal/testkit"
)

// A Topic has a name of its own.
type Topic struct {
	Name        string
	t           testing.TB
	client      pulsar.Client
	partitioned bool
	producers   map[int]pulsar.Producer
}

// NewTopic creates a partitioned topic, or a plain one for 0 partitions.
func NewTopic(t testing.TB, partitions int) *Topic {
	t.Helper()
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: testkit.Pulsar(t), Logger: log.DefaultNopLogger(), OperationTimeout: 3 * time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	p := &Topic{Name: "test-" + rand.Text(), t: t, client: client, partitioned: partitions > 0, producers: map[int]pulsar.Producer{}}
	if p.partitioned {
		p.Admin(http.MethodPut, "/partitions", strconv.Itoa(partitions))
	} else {
		p.Admin(http.MethodPut, "", "")
	}
	// A broker that has just started is slow to load its first topic. Wait for that here.
	reader, err := client.CreateReader(pulsar.ReaderOptions{Topic: p.Name, StartMessageID: pulsar.EarliestMessageID()})
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	return p
}

// Settings returns the stream config that reads the topic as JSON from its start, plus any name=value given.
func (p *Topic) Settings(more ...string) map[string]string {
	return testkit.Settings(append([]string{
		"streamType=pulsar", "stream.pulsar.topic.name=" + p.Name, "stream.pulsar.bootstrap.servers=" + testkit.Pulsar(p.t),
		"stream.pulsar.decoder.class.name=org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder",
		"stream.pulsar.consumer.prop.auto.offset.reset=smallest",
	}, more...)...)
}

// Produce appends the values as one batch, and waits until they are stored.
func (p *Topic) Produce(partition int, values ...string) {
	p.t.Helper()
	messages := make([]*pulsar.ProducerMessage, len(values))
	for i, value := range values {
		messages[i] = &pulsar.ProducerMessage{Payload: []byte(value)}
	}
	p.Send(partition, messages...)
}

// Send is Produce for whole messages.
func (p *Topic) Send(partition int, messages ...*pulsar.ProducerMessage) {
	p.t.Helper()
	producer, results := p.producer(partition), make(chan error, len(messages)+1)
	for _, m := range messages {
		producer.SendAsync(context.Background(), m, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { results <- err })
	}
	results <- producer.FlushWithCtx(context.Background())
	for range cap(results) {
		if err := <-results; err != nil {
			p.t.Fatal(err)
		}
	}
}

// SendAlone sends one message to a plain topic, unbatched, through a producer with the options given.
func (p *Topic) SendAlone(options pulsar.ProducerOptions, value string) {
	p.t.Helper()
	options.Topic, options.DisableBatching = p.Name, true
	producer, err := p.client.CreateProducer(options)
	if err == nil {
		defer producer.Close()
		_, err = producer.Send(context.Background(), &pulsar.ProducerMessage{Payload: []byte(value)})
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *Topic) producer(partition int) pulsar.Producer {
	p.t.Helper()
	if p.producers[partition] == nil {
		name := p.Name
		if p.partitioned {
			name += "-partition-" + strconv.Itoa(partition)
		}
		producer, err := p.client.CreateProducer(pulsar.ProducerOptions{
			Topic: name, BatchingMaxPublishDelay: time.Hour, BatchingMaxMessages: 10_000, BatchingMaxSize: 4 << 20,
			MaxPendingMessages: 20_000,
		})
		if err != nil {
			p.t.Fatal(err)
		}
		p.producers[partition] = producer
	}
	return p.producers[partition]
}

// Admin calls the broker's API at a path below the topic's. It tries again after a 500, which the broker gives
// while it removes the cursor of a reader that has just closed.
func (p *Topic) Admin(method, path, body string) {
	p.t.Helper()
	status, text := p.call(method, path, body)
	for deadline := time.Now().Add(time.Minute); status == http.StatusInternalServerError && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		status, text = p.call(method, path, body)
	}
	if status >= 300 {
		p.t.Fatalf("%s %s%s: %d %s", method, p.Name, path, status, text)
	}
}

func (p *Topic) call(method, path, body string) (status int, text []byte) {
	p.t.Helper()
	url := testkit.PulsarAdmin(p.t) + "/admin/v2/persistent/public/default/" + p.Name + path
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		p.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ = io.ReadAll(reply.Body)
	return reply.StatusCode, text
}
