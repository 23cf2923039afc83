package streams

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

// avroEvent spells an event in Confluent's framing. Avro's longs are Go's varints.
func avroEvent(schema uint32, id int64) string {
	return string(binary.AppendVarint(binary.AppendVarint(binary.BigEndian.AppendUint32([]byte{0}, schema), id), eventTime+id))
}

func TestPartitionWaitsWhileTheSchemaRegistryFails(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			http.Error(w, "out to lunch", http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(object{
			"schema": `{"type":"record","name":"event","fields":[{"name":"id","type":"long"},{"name":"ts","type":"long"}]}`,
		})
	}))
	t.Cleanup(registry.Close)
	topic := kafkatest.NewTopic(t, kafkatest.Fake(t).ListenAddrs()[0], 1)
	n := serveEvents(t, topic.Settings(
		"stream.kafka.decoder.class.name=org.apache.pinot.plugin.inputformat.avro.confluent.KafkaConfluentSchemaRegistryAvroMessageDecoder",
		"stream.kafka.decoder.prop.schema.registry.rest.url="+registry.URL))
	topic.Produce(0, avroEvent(1, 0))
	n.awaitIDs(1)

	down.Store(true)
	topic.Produce(0, avroEvent(1, 1), avroEvent(2, 2), avroEvent(1, 3), "not Avro", avroEvent(2, 4))
	n.awaitProblem("503")
	n.AwaitBody("/tables/events/consumingSegmentsInfo", `"currentOffsetsMap":{"0":"2"}`)
	n.awaitIDs(2)

	down.Store(false)
	n.awaitIDs(5)
	n.AwaitBody("/tables/events/health", `"healthy":true`)
	if rejected := n.Get("/tables/events/rejectedMessages"); strings.Count(rejected, `"offset"`) != 1 ||
		!strings.Contains(rejected, `"offset":"4"`) {
		t.Fatalf("only the message at offset 4 is at fault, but got %s", rejected)
	}
}
