package chaos

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// A row of the table events is a partition and its number there, which counts from 0.
const schema = `{"schemaName": "events",
	"dimensionFieldSpecs": [{"name": "part", "dataType": "INT"}, {"name": "seq", "dataType": "LONG"}],
	"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH", "granularity": "1:MILLISECONDS"}]}`

// noMerges is for the tests that delete segments by name, or check the offsets of each.
const noMerges = `"AutoMergeTask": {"enabled": false}`

func realtimeConfig(replication int, stream map[string]string) string {
	settings, _ := json.Marshal(stream)
	return fmt.Sprintf(`{"tableName": "events", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "ts", "replication": %d},
		"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [%s]}}, "task": {"taskTypeConfigsMap": {%s}}}`, replication, settings, noMerges)
}

func rows(partition, from, n int) (lines []string) {
	for seq := from; seq < from+n; seq++ {
		lines = append(lines, fmt.Sprintf(`{"part": %d, "seq": %d, "ts": %d}`, partition, seq, time.Now().UnixMilli()))
	}
	return lines
}

// census is an answer that says how many rows each partition has.
type census struct {
	counts map[int]int
	// flagged says that the answer admits to being incomplete.
	flagged error
	// wrong says that it has a row twice, or lacks one without admitting it.
	wrong error
}

func takeCensus(c apitest.Client) (got census) {
	answer, err := c.Ask("SELECT part, COUNT(*), DISTINCTCOUNT(seq), MAX(seq) FROM events_REALTIME GROUP BY part LIMIT 100")
	got.flagged = err
	if err == nil && len(answer.Exceptions) > 0 {
		got.flagged = fmt.Errorf("%+v", answer.Exceptions)
	}
	var groups [][4]float64
	if err := json.Unmarshal(answer.ResultTable.Rows, &groups); err != nil && got.flagged == nil {
		got.wrong = err
	}
	got.counts = map[int]int{}
	for _, g := range groups {
		partition, count, distinct, last := int(g[0]), int(g[1]), int(g[2]), int(g[3])
		got.counts[partition] = count
		if count != distinct || got.flagged == nil && count != last+1 {
			got.wrong = fmt.Errorf("partition %d has %d rows, %d of them distinct, up to number %d", partition, count, distinct, last)
		}
	}
	return got
}

// segment is a segment's metadata.
type segment struct {
	Status    string `json:"segment.realtime.status"`
	Start     int    `json:"segment.realtime.startOffset,string"`
	End       int    `json:"segment.realtime.endOffset,string"`
	Rows      int    `json:"segment.total.docs,string"`
	StartTime int64  `json:"segment.start.time,string"`
	EndTime   int64  `json:"segment.end.time,string"`
	Hash      string `json:"segment.hash"`
	Location  string `json:"segment.download.url"`
}

func segments(t testing.TB, c apitest.Client) map[string]segment {
	t.Helper()
	return apitest.Decode[map[string]segment](t, c.Get("/segments/events_REALTIME/metadata"))
}

func push(c apitest.Client, from, n int) error {
	response, err := c.Send("POST", "/ingest/events", strings.Join(rows(0, from, n), "\n"))
	if err == nil && response.Status != 200 {
		return fmt.Errorf("pushing gave %d: %s", response.Status, response.Body)
	}
	return err
}
