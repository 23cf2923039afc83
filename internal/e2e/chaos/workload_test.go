//go:build integration

package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

const (
	modelledSegmentRows = 200
	// keyLife is how many offsets a key stays in use, unless it is one of those that are updated all the time. What becomes
	// of a later message for a deleted row depends on when it is read, so only rows that are older than this are deleted.
	keyLife = 75
	// Each message is ten minutes later than the one before, so that a run spans many days of a hybrid table.
	timeStep       = 10 * time.Minute
	messagesPerDay = int(24 * time.Hour / timeStep)
)

// workload feeds the modelled tables from one topic, and checks their answers.
type workload struct {
	*cluster
	model  *model
	tasks  string    // of the tables
	origin time.Time // a midnight, and the time of the first message

	mu      sync.Mutex
	topic   *kafkatest.Topic
	random  *rand.Rand
	sent    []message
	offsets []int // the next of each partition

	checked, flagged, failed atomic.Int64
}

func startWorkload(c *cluster, seed int) *workload {
	w := &workload{
		cluster: c, model: newModel(), tasks: noMerges, origin: time.Now().UTC().AddDate(-20, 0, 0).Truncate(24 * time.Hour),
		random: rand.New(rand.NewPCG(uint64(seed), 1)), offsets: make([]int, 2),
	}
	w.topic = kafkatest.NewTopic(c, testkit.Kafka(c), len(w.offsets))
	for _, table := range modelledTables {
		c.controllers[0].CreateTable(modelledSchema(table), w.config(table, 0))
	}
	c.controllers[0].Post("/tables", fmt.Sprintf(`{"tableName": %q, "tableType": "OFFLINE",
		"segmentsConfig": {"timeColumnName": "ts", "replication": %d}}`, hybrid, replication))
	w.feed(3 * modelledSegmentRows * len(w.offsets)) // so that the first operation has segments to work on
	return w
}

func modelledSchema(table string) string {
	key := map[string]string{fullUpsert: `"id"`, partialUpsert: `"id"`, dedup: `"ticket"`}[table]
	return fmt.Sprintf(`{"schemaName": %q, "primaryKeyColumns": [%s],
		"dimensionFieldSpecs": [{"name": "part", "dataType": "INT"}, {"name": "seq", "dataType": "LONG"}, {"name": "id", "dataType": "LONG"},
			{"name": "ticket", "dataType": "LONG"}, {"name": "version", "dataType": "LONG"}, {"name": "gone", "dataType": "BOOLEAN"}],
		"metricFieldSpecs": [{"name": "amount", "dataType": "LONG"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`,
		table, key)
}

// config returns that of a table's realtime half. A retention of 0 keeps everything.
func (w *workload) config(table string, retention time.Duration) string {
	const upsert = `"comparisonColumns": ["version"], "deleteRecordColumn": "gone", "deletedKeysTTL": 1000`
	keys := map[string]string{
		fullUpsert:    `"upsertConfig": {"mode": "FULL", ` + upsert + `},`,
		partialUpsert: `"upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"amount": "INCREMENT"}, ` + upsert + `},`,
		dedup:         `"dedupConfig": {"dedupEnabled": true},`,
	}[table]
	if keys != "" {
		keys += `"routing": {"instanceSelectorType": "strictReplicaGroup"},`
	}
	var kept string
	if retention > 0 {
		kept = fmt.Sprintf(`, "retentionTimeUnit": "MINUTES", "retentionTimeValue": "%d"`, int(retention.Minutes()))
	}
	settings, _ := json.Marshal(streamSettings(w.topic, modelledSegmentRows))
	return fmt.Sprintf(`{"tableName": %q, "tableType": "REALTIME", %s "segmentsConfig": {"timeColumnName": "ts", "replication": %d%s},
		"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [%s]}}, "task": {"taskTypeConfigsMap": {%s}}}`,
		table, keys, replication, kept, settings, w.tasks)
}

// next makes up a message: a new key, an update, a late row, a deletion or a duplicate. The caller holds mu.
func (w *workload) next() message {
	const keysPerPartition, busyKeys = 1_000_000_000, 8
	part := len(w.sent) % len(w.offsets)
	seq := w.offsets[part]
	w.offsets[part]++
	firstKey := part*keysPerPartition + (1+seq/keyLife)*keyLife
	m := message{
		Part: part, Seq: seq, ID: firstKey + w.random.IntN(keyLife/3), Ticket: firstKey + w.random.IntN(keyLife),
		Version: keyLife + seq, Amount: 1 + w.random.IntN(1000), Gone: w.random.IntN(10) == 0,
		Time: w.origin.Add(time.Duration(len(w.sent)) * timeStep).UnixMilli(),
	}
	if seq%3 == 0 {
		m.ID = part*keysPerPartition + seq/3%busyKeys
	} else if w.random.IntN(8) == 0 {
		m.Version -= w.random.IntN(keyLife)
	}
	w.sent = append(w.sent, m)
	return m
}

// feed adds n messages to the topic.
func (w *workload) feed(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var messages []message
	var records []*kgo.Record
	for range n {
		m := w.next()
		messages, records = append(messages, m), append(records, kafkatest.Records(m.Part, asLines(m))...)
	}
	acknowledge := w.model.send(messages...)
	w.topic.Send(records...)
	acknowledge()
}

func asLines(messages ...message) (lines string) {
	for _, m := range messages {
		line, _ := json.Marshal(m)
		lines += string(line) + "\n"
	}
	return lines
}

// ask fails the test if a broker's answer has no exception, and differs from the model at every moment of the last
// maxStaleness. It returns nil if the answer has no exception and is at least as new as the given time.
func (w *workload) ask(broker *apitest.Process, table string, since time.Time) error {
	return w.askWith(broker, table, "SELECT part, COUNT(*), SUM(seq), SUM(amount) FROM "+table+" GROUP BY part LIMIT 1000", since)
}

// askWith is ask with another query for the digest of each partition.
func (w *workload) askWith(broker *apitest.Process, table, sql string, since time.Time) error {
	asked := time.Now()
	answer, err := broker.Ask(sql)
	if err != nil {
		w.failed.Add(1)
		return err
	}
	if len(answer.Exceptions) > 0 {
		w.flagged.Add(1)
		return fmt.Errorf("%s: %+v", table, answer.Exceptions)
	}
	got := map[int]digest{}
	for _, row := range apitest.Decode[[][4]float64](w, answer.Rows()) {
		got[int(row[0])] = digest{int(row[1]), int(row[2]), int(row[3])}
	}
	w.checked.Add(1)
	oldest := asked.Add(-maxStaleness)
	err = w.model.check(table, got, oldest)
	if err != nil && !w.Failed() {
		w.Errorf("%s: %s gave a wrong answer to %s without an exception: %v", asked.Format(clock), broker.Address, sql, err)
	}
	if since.Before(oldest) { // each edit since then would double the states to try
		return err
	}
	return w.model.check(table, got, since)
}

// clock is how the test's log writes times.
const clock = "15:04:05.000"
