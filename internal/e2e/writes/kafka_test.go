package writes

import (
	"fmt"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

// createOnTopic creates the table t, which reads a new topic of three partitions.
func (n node) createOnTopic(columns, settings string) *kafkatest.Topic {
	broker := kafkatest.Fake(n.T).ListenAddrs()[0]
	topic := kafkatest.NewTopic(n.T, broker, 3)
	name := topic.Settings()["stream.kafka.topic.name"]
	n.Query(fmt.Sprintf("CREATE TABLE t (%s) WITH (%s topic = '%s', brokers = '%s')", columns, settings, name, broker))
	return topic
}

func TestARangeOfKeysIsReplacedThroughATopic(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.createOnTopic("id INT PRIMARY KEY, n INT, ts TIMESTAMP", "time_column = ts, version_column = ts,")
	n.Post("/ingest/t", oldLines)
	n.AwaitRows(idsAndNs, oldRows)
	for range 2 {
		n.Post(replaceDay, newLines)
		n.AwaitRows(idsAndNs, newRows)
	}
}

func TestAMessageWithoutARequiredValueIsRejected(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.createOnTopic("id INT, n INT NOT NULL", "").Produce(0, `{"id": 1, "n": 1}`, `{"id": 2}`, `{"id": 3, "n": 3}`)
	n.AwaitRows(idsAndNs, "[[1,1],[3,3]]")
	n.AwaitBody("/tables/t/rejectedMessages", "column n: it is empty, but the column is NOT NULL")
}
