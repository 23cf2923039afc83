package httpapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

func fromTopic(topic *kafkatest.Topic) string {
	settings := topic.Settings()
	return fmt.Sprintf("topic = '%s', brokers = '%s'", settings["stream.kafka.topic.name"], settings["stream.kafka.broker.list"])
}

// goFromATopicToAChart needs a topic of two partitions.
func goFromATopicToAChart(c apitest.Client, topic *kafkatest.Topic) {
	from := fromTopic(topic)
	script(c, "CREATE TABLE events WITH ("+from+")", "error: no messages yet")
	topic.Produce(0,
		`{"ts": "2026-03-01T08:00:10Z", "id": 1, "User Name": "ann", "cost": 1.5, "tags": ["a"], "more": {"k": 1}, "due": "Mar 5, 2026"}`,
		`{"ts": "2026-03-01T08:00:50Z", "id": 2, "User Name": "bob", "cost": 2}`)
	topic.Produce(1, `not JSON`, `{"ts": "2026-03-01T08:01:00Z", "id": 3, "User Name": "ann", "cost": 4, "ok": true}`)
	script(c,
		"CREATE TABLE events WITH ("+from+", retention = '36500 days')", "",
		"CREATE TABLE latest (PRIMARY KEY (id)) WITH ("+from+")", "",
		"CREATE TABLE ids (id INT) WITH ("+from+", start_from = 'latest', 'ssl.key.password' = 'sesame')", "",
		"SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'events' ORDER BY ordinal_position",
		`[["ts","TIMESTAMP"],["id","LONG"],["User_Name","STRING"],["cost","DOUBLE"],["tags","STRING[]"],["more","JSON"],["due","STRING"],["ok","BOOLEAN"]]`,
	)
	c.AwaitRows("SELECT MINUTE(ts), SUM(cost), COUNT(DISTINCT user_name) FROM events GROUP BY 1 ORDER BY 1", `[[0,3.5,2],[1,4.0,1]]`)
	holds(c.T, shownStatement(c, "events"), "time_column = 'ts'")
	masked := shownStatement(c, "ids")
	script(c,
		strings.Replace(masked, "ids", "again", 1), "error: is masked",
		"ALTER TABLE ids SET (topic = 'other')", "error: pause the table",
		"INSERT INTO latest (id, ts, cost) VALUES (4, '2026-03-01', 8), (4, '2026-03-01', 16)", `[[2]]`,
	)
	c.AwaitRows("SELECT COUNT(*), SUM(cost) FROM latest", `[[4,23.5]]`)
	c.AwaitRows("SELECT id FROM ids", `[[4],[4]]`)
	c.Post("/tables/ids/forceCommit", "")
	c.AwaitBody("/segments/ids/metadata", "DONE")
	c.AwaitRows("SELECT id FROM ids", `[[4],[4]]`)
}

func TestATableInfersItsColumnsFromATopic(t *testing.T) {
	topic := kafkatest.NewTopic(t, kafkatest.Fake(t).ListenAddrs()[0], 2)
	goFromATopicToAChart(start(t), topic)
}

func TestATableInfersItsColumnsFromAvro(t *testing.T) {
	topic := kafkatest.NewTopic(t, kafkatest.Fake(t).ListenAddrs()[0], 1)
	const schema = `{"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}, {"name": "raw", "type": "bytes"},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}]}`
	topic.Produce(0, "\x0e\x02\xff\x80\xa0\xab\xfe\xf9\x62") // 7, ff and 1,700,000,000,000
	c := start(t)
	script(c, "CREATE TABLE t WITH ("+fromTopic(topic)+", format = 'avro', stream.kafka.decoder.prop.schema = '"+schema+"')", "")
	c.AwaitRows("SELECT n, raw, YEAR(at) FROM t", `[[7,"ff",2023]]`)
}
