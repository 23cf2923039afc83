package compat

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// Release 1 took a segment's range from its least and greatest value, and recorded no periods.

func timesSchema(table, dataType, format string) string {
	return fmt.Sprintf(`{"schemaName":%q,"dateTimeFieldSpecs":[{"name":"ts","dataType":%q,"format":%q}]}`, table, dataType, format)
}

func timesTable(table, kind, more string) string {
	return fmt.Sprintf(`{"tableName":%q,"tableType":%q,"segmentsConfig":{"timeColumnName":"ts"%s},
		"tableIndexConfig":{"streamConfigs":{"streamType":"push"}}}`, table, kind, more)
}

func rowsAt(times ...int) (lines string) {
	for _, ts := range times {
		lines += fmt.Sprintf(`{"ts":%d}`+"\n", ts)
	}
	return lines
}

func writeTimes(t *testing.T) {
	const in2000, in2070 = 946_684_800_000, 3_155_760_000_000
	c := apitest.Serve(t).Client
	c.CreateTable(timesSchema("texts", "STRING", "1:MILLISECONDS:EPOCH"), timesTable("texts", "OFFLINE", ""))
	upload(c, "texts", "mixed", rowsAt(in2070, in2070, in2000))
	upload(c, "texts", "old", rowsAt(in2000))

	c.CreateTable(timesSchema("zoned", "LONG", "SIMPLE_DATE_FORMAT|yyyyMMddHH|America/New_York"), timesTable("zoned", "OFFLINE", ""))
	upload(c, "zoned", "skipped", rowsAt(2024031002, 2024031005))

	c.CreateTable(timesSchema("gaps", "LONG", "1:MILLISECONDS:EPOCH"), timesTable("gaps", "OFFLINE", ""), timesTable("gaps", "REALTIME", ""))
	upload(c, "gaps", "days", rowsAt(firstDay, firstDay+2*day, firstDay+5*day))
	for i := range 2 {
		c.Post("/ingest/gaps", rowsAt(firstDay+i*day))
		commit(c, "gaps", i+1)
	}
	check(t, os.WriteFile(golden("times.tar"), []byte(c.Post("/backup", "")), 0o600))
}

func TestTimesThatRelease1RecordedAreMended(t *testing.T) {
	if toWrite("times.tar") {
		writeTimes(t)
	}
	node := apitest.Serve(t)
	node.Post("/restore", readFile(t, golden("times.tar")))
	node.ExpectRows("SELECT COUNT(*) FROM zoned WHERE ts = 2024031002", "[[1]]")
	node.AwaitRows("SELECT COUNT(*) FROM gaps", "[[4]]")

	const retention = `,"retentionTimeUnit":"DAYS","retentionTimeValue":"30"`
	node.Expect(200, "PUT", "/tables/texts", timesTable("texts", "OFFLINE", retention))
	node.Expect(200, "PUT", "/tables/gaps", timesTable("gaps", "REALTIME", retention))
	node.AwaitBody("/segments/texts_OFFLINE/mixed/metadata", `"segment.end.time":"3155760000000"`)
	apitest.Eventually(t, func() error { // a segment is kept until its range has been checked
		node.Get("/periodictask/run?taskname=RetentionManager")
		if strings.Contains(node.Get("/segments/texts_OFFLINE"), `"old"`) {
			return errors.New("the old segment is still there")
		}
		return nil
	})
	node.ExpectRows("SELECT COUNT(*) FROM texts", "[[3]]")
	node.ExpectRows("SELECT COUNT(*) FROM gaps_REALTIME", "[[1]]")
	node.ExpectRows("SELECT COUNT(*) FROM gaps", "[[4]]")
	if strings.Contains(node.Log(), "cannot summarize") {
		t.Error("summarizing has failed")
	}
}
