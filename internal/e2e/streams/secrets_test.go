package streams

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

func TestSecretsOfAURLShowNowhereAndSurviveAnUpdate(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	down.Store(true)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, _, _ := r.BasicAuth()
		if down.Load() || token != "hush1" || r.URL.Query().Get("api_key") != "hush2" {
			w.WriteHeader(http.StatusServiceUnavailable)
			_ = json.NewEncoder(w).Encode(object{"message": "cannot serve " + r.URL.RequestURI()})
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
		"stream.kafka.decoder.prop.schema.registry.rest.url="+strings.Replace(registry.URL, "://", "://hush1@", 1)+"?api_key=hush2"))
	topic.Produce(0, avroEvent(1, 0))
	n.awaitProblem("503")

	shown := n.Post("/query/sql", `{"sql": "SELECT COUNT(*) FROM events"}`) + n.Get("/tableConfigs/events") + n.Get("/alerts")
	for _, route := range []string{"", "/health", "/consumingSegmentsInfo", "/pauseStatus", "/partitions", "/externalview"} {
		shown += n.Get("/tables/events" + route)
	}
	config := string(apitest.Decode[map[string]json.RawMessage](t, n.Get("/tables/events"))["REALTIME"])
	shown += n.Expect(200, "PUT", "/tables/events", config)
	shown += n.Expect(400, "POST", "/tables/validate", strings.ReplaceAll(strings.Replace(config, "http://", "ftp://", 1), "*****", "hush3"))

	down.Store(false)
	n.awaitIDs(1)
	for line := range strings.Lines(shown + n.Log()) {
		if strings.Contains(line, "hush") {
			t.Errorf("a secret shows in %s", line)
		}
	}
}
