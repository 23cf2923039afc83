package streams

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const eventsSchema = `{"schemaName":"events",
	"dimensionFieldSpecs":[{"name":"id","dataType":"LONG"},{"name":"part","dataType":"INT"}],
	"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH","granularity":"1:MILLISECONDS"}]}`

const eventTime = 1_700_000_000_000

type object = map[string]any

func flushAt(rows int) string {
	return "realtime.segment.flush.threshold.segment.rows=" + strconv.Itoa(rows)
}

// events returns the messages with the ids from "from" up to, and not including, "to".
func events(from, to int) (messages []string) {
	for id := from; id < to; id++ {
		messages = append(messages, fmt.Sprintf(`{"id":%d,"ts":%d}`, id, eventTime+id))
	}
	return messages
}

// A tableConfig is the parts of a realtime table's config that these tests vary.
type tableConfig struct {
	name     string // "events" if empty
	stream   map[string]string
	replicas int
	blocking bool
	raw      []string // columns without a dictionary
}

func (c tableConfig) String() string {
	text, _ := json.Marshal(object{
		"tableName": cmp.Or(c.name, "events"), "tableType": "REALTIME", "tenants": object{},
		"segmentsConfig":   object{"timeColumnName": "ts", "replication": max(c.replicas, 1), "peerSegmentDownloadScheme": "http"},
		"tableIndexConfig": object{"noDictionaryColumns": c.raw},
		"ingestionConfig": object{"streamIngestionConfig": object{
			"streamConfigMaps": []any{c.stream}, "pauselessConsumptionEnabled": !c.blocking,
		}},
	})
	return string(text)
}

// A node is a process that knows the events table.
type node struct{ *apitest.Process }

// serveEvents starts a node, and creates the table on a stream.
func serveEvents(t testing.TB, stream map[string]string, flags ...string) node {
	t.Helper()
	n := node{apitest.Serve(t, flags...)}
	n.CreateTable(eventsSchema, tableConfig{stream: stream}.String())
	return n
}

// crash kills the node, runs what is to happen while it is down, and starts it again.
func (n node) crash(meanwhile func()) {
	n.T.Helper()
	n.Kill()
	if meanwhile != nil {
		meanwhile()
	}
	n.Start()
}

// awaitIDs waits until the table holds each id from 0 up to count exactly once, and nothing else.
func (n node) awaitIDs(count int) {
	n.T.Helper()
	n.AwaitRows("SELECT COUNT(*), DISTINCTCOUNT(id), SUM(CASE WHEN id BETWEEN 0 AND "+strconv.Itoa(count-1)+
		" AND ts - id = "+strconv.Itoa(eventTime)+" THEN 0 ELSE 1 END) = 0 FROM events", fmt.Sprintf("[[%d,%d,true]]", count, count))
}

// awaitList waits until the table's ids are those given, in any order.
func (n node) awaitList(ids ...int) {
	n.T.Helper()
	rows := make([]string, len(ids))
	for i, id := range slices.Sorted(slices.Values(ids)) {
		rows[i] = fmt.Sprintf("[%d]", id)
	}
	n.AwaitRows("SELECT id FROM events ORDER BY id LIMIT 1000", "["+strings.Join(rows, ",")+"]")
}

// awaitCount waits until the table has at least that many rows.
func (n node) awaitCount(rows int) {
	n.T.Helper()
	n.AwaitRows(fmt.Sprintf("SELECT COUNT(*) >= %d FROM events", rows), "[[true]]")
}

type segment struct {
	partition, sequence int

	Status string `json:"segment.realtime.status"`
	Start  string `json:"segment.realtime.startOffset"`
	End    string `json:"segment.realtime.endOffset"`
	Rows   string `json:"segment.total.docs"`
	Hash   string `json:"segment.hash"`
}

// segments lists a table's segments by partition and sequence.
func (n node) segments(table string) []segment {
	n.T.Helper()
	byName := apitest.Decode[map[string]segment](n.T, n.Get("/segments/"+table+"/metadata"))
	for name, s := range byName {
		if _, err := fmt.Sscanf(strings.ReplaceAll(name, "__", " "), table+" %d %d", &s.partition, &s.sequence); err != nil {
			n.T.Fatalf("segment %s: %v", name, err)
		}
		byName[name] = s
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b segment) int {
		return cmp.Or(a.partition-b.partition, a.sequence-b.sequence)
	})
}

// awaitSealed waits until a table has that many finished segments and none half committed, and checks
// that each begins where the one before it ends. It returns the finished ones.
func (n node) awaitSealed(table string, count int) (done []segment) {
	n.T.Helper()
	var all []segment
	apitest.Eventually(n.T, func() error {
		all = n.segments(table)
		done = slices.DeleteFunc(slices.Clone(all), func(s segment) bool { return s.Status != "DONE" })
		if len(done) != count || slices.ContainsFunc(all, func(s segment) bool { return s.Status == "COMMITTING" }) {
			return fmt.Errorf("want %d sealed segments, got %+v", count, all)
		}
		return nil
	})
	for i := 1; i < len(all); i++ {
		if before, s := all[i-1], all[i]; before.partition == s.partition && before.End != s.Start {
			n.T.Fatalf("%+v does not adjoin %+v", s, before)
		}
	}
	return done
}

func (n node) awaitProblem(cause string) {
	n.T.Helper()
	n.AwaitBody("/tables/events/health", cause)
}

func (n node) awaitMetric(name string, value int) {
	n.T.Helper()
	n.AwaitBody("/metrics", fmt.Sprintf("gamay_%s{table=\"events_REALTIME\"} %d\n", name, value))
}

// expectClean checks that the table is healthy, and has lost and rejected nothing.
func (n node) expectClean() {
	n.T.Helper()
	n.AwaitBody("/tables/events/health", `"healthy":true`)
	warnings, rejected := n.Query("SELECT COUNT(*) FROM events").Warnings, n.Get("/tables/events/rejectedMessages")
	if alerts := n.Get("/alerts"); len(warnings) > 0 || strings.Contains(rejected, `"reason"`) ||
		strings.Contains(alerts, "streamDataLoss") {
		n.T.Fatalf("warnings %v, rejected %s, alerts %s", warnings, rejected, alerts)
	}
}
