package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// The goldens must not change their answers with the date. So no table has a retention period, and what was deleted is
// kept for a century. A consuming segment stays open for 10 minutes after a start, however old it is.
const (
	timeField = `"dateTimeFieldSpecs":[{"name":"ts","dataType":"LONG","format":"1:MILLISECONDS:EPOCH","granularity":"1:SECONDS"}]`
	byTime    = `"segmentsConfig":{"timeColumnName":"ts","deletedSegmentsRetentionPeriod":"36500d"}`
	pushed    = `"tableType":"REALTIME",` + byTime + `,"routing":{"instanceSelectorType":"strictReplicaGroup"},
		"ingestionConfig":{"streamIngestionConfig":{"streamConfigMaps":[{"streamType":"push"}]}}`

	tripsSchema = `{"schemaName":"trips","dimensionFieldSpecs":[{"name":"city","dataType":"STRING"}%s],
		"metricFieldSpecs":[{"name":"fare","dataType":"DOUBLE"}],` + timeField + `}`

	day = 86_400_000
	// Rows lie a whole number of days after 2020-01-01.
	firstDay = 1_577_836_800_000
)

// trip returns a line of JSON.
func trip(city string, fare float64, days int) string {
	return fmt.Sprintf(`{"city":%q,"fare":%v,"ts":%d}`+"\n", city, fare, firstDay+days*day)
}

func keyed(id, more string, days int) string {
	return fmt.Sprintf(`{"id":%q,%s,"ts":%d}`+"\n", id, more, firstDay+days*day)
}

func upload(c apitest.Client, table, segment, lines string) {
	c.T.Helper()
	c.Post(apitest.IngestPath(table, fmt.Sprintf(
		`{"inputFormat":"json","segmentNameGenerator.type":"fixed","segmentNameGenerator.configs.segment.name":%q}`, segment)), lines)
}

// commit seals the consuming segment, once the table has stored that many rows in all.
func commit(c apitest.Client, table string, rows int) {
	c.T.Helper()
	c.AwaitRows("SET skipUpsert = true; SELECT COUNT(*) FROM "+table+"_REALTIME", fmt.Sprintf("[[%d]]", rows))
	job := apitest.Decode[struct{ ForceCommitJobID string }](c.T, c.Post("/tables/"+table+"/forceCommit", ""))
	c.AwaitBody("/tables/forceCommitStatus/"+job.ForceCommitJobID, `"numberOfSegmentsYetToBeCommitted":0`)
}

// writeOfflineTrips leaves a segment that was reloaded, one that was deleted, and one that has replaced another.
func writeOfflineTrips(c apitest.Client, replication int) {
	c.CreateTable(fmt.Sprintf(tripsSchema, ""), `{"tableName":"trips","tableType":"OFFLINE",`+
		strings.Replace(byTime, "{", fmt.Sprintf(`{"replication":"%d",`, replication), 1)+`,
		"tableIndexConfig":{"sortedColumn":["city"],"rangeIndexColumns":["fare"],"bloomFilterColumns":["city"],
		"segmentPartitionConfig":{"columnPartitionMap":{"city":{"functionName":"Murmur","numPartitions":4}}}}}`)
	upload(c, "trips", "kept", trip("Oslo", 1, 0)+trip("Lima", 2, 1))
	c.Expect(200, "PUT", "/schemas/trips", fmt.Sprintf(tripsSchema, `,{"name":"class","dataType":"STRING","defaultNullValue":"plain"}`))
	reload := apitest.Decode[struct{ Status string }](c.T, c.Post("/segments/trips_OFFLINE/reload", ""))
	job := apitest.Decode[map[string]struct{ ReloadJobID string }](c.T, reload.Status)["trips_OFFLINE"]
	c.AwaitBody("/segments/segmentReloadStatus/"+job.ReloadJobID, fmt.Sprintf(`"successCount":%d`, replication))

	upload(c, "trips", "removed", trip("Rome", 4, 1))
	c.Delete("/segments/trips_OFFLINE/removed")
	upload(c, "trips", "old", trip("Oslo", 1000, 2))
	replacement := apitest.Decode[struct{ SegmentLineageEntryID string }](c.T,
		c.Post("/segments/trips/startReplaceSegments?type=OFFLINE", `{"segmentsFrom":["old"],"segmentsTo":["new"]}`))
	upload(c, "trips", "new", trip("Oslo", 8, 2))
	c.Post("/segments/trips/endReplaceSegments?type=OFFLINE&segmentLineageEntryId="+replacement.SegmentLineageEntryID, "")
}

// writeNodeAndBackup takes a backup of a lone node, pushes some more rows, and kills the node.
func writeNodeAndBackup(t *testing.T) {
	node := apitest.Serve(t)
	c := node.Client
	writeOfflineTrips(c, 1)
	c.Post("/tables", `{"tableName":"trips","tableIndexConfig":{"invertedIndexColumns":["city"]},`+pushed+`}`)
	c.Post("/tables/trips/timeBoundary", "")
	c.With("Idempotency-Key", "sealed").Post("/ingest/trips", trip("Oslo", 2000, 2)+trip("Lima", 16, 3)) // the boundary hides the first
	commit(c, "trips", 2)

	c.CreateTable(`{"schemaName":"cities","primaryKeyColumns":["city"],
		"dimensionFieldSpecs":[{"name":"city","dataType":"STRING"},{"name":"country","dataType":"STRING"}]}`,
		`{"tableName":"cities","tableType":"OFFLINE","isDimTable":true,"segmentsConfig":{},"tableIndexConfig":{}}`)
	upload(c, "cities", "all", `{"city":"Oslo","country":"Norway"}`+"\n"+`{"city":"Lima","country":"Peru"}`)

	const keyedSchema = `{"schemaName":%q,"primaryKeyColumns":["id"],"metricFieldSpecs":[{"name":"paid","dataType":"LONG"}],
		"dimensionFieldSpecs":[{"name":"id","dataType":"STRING"},{"name":"gone","dataType":"BOOLEAN"}],` + timeField + `}`
	c.CreateTable(fmt.Sprintf(keyedSchema, "orders"), `{"tableName":"orders","tableIndexConfig":{"sortedColumn":["id"]},`+pushed+`,
		"upsertConfig":{"mode":"PARTIAL","deleteRecordColumn":"gone","partialUpsertStrategies":{"paid":"INCREMENT"}}}`)
	c.Post("/ingest/orders", keyed("c", `"paid":1`, 1)+keyed("a", `"paid":2`, 1)+keyed("b", `"paid":4`, 1)+keyed("a", `"paid":8`, 1))
	commit(c, "orders", 4)
	c.Post("/ingest/orders", keyed("c", `"gone":true`, 5)+keyed("b", `"paid":16`, 2))
	commit(c, "orders", 6)

	c.CreateTable(fmt.Sprintf(keyedSchema, "visits"), `{"tableName":"visits","tableIndexConfig":{},"dedupConfig":{},`+pushed+`}`)
	c.Post("/ingest/visits", keyed("a", `"paid":1`, 1)+keyed("a", `"paid":1000`, 1)+keyed("b", `"paid":2`, 1))
	commit(c, "visits", 2)

	expectAnswers(c, atBackup)
	writeFile(t, golden("backup.tar"), c.Post("/backup", ""))

	c.With("Idempotency-Key", "unsealed").Post("/ingest/trips", trip("Oslo", 32, 4))
	c.Post("/ingest/orders", keyed("a", `"paid":32`, 3))
	c.Post("/ingest/visits", keyed("b", `"paid":1000`, 2)+keyed("c", `"paid":4`, 2))
	expectAnswers(c, atKill)
	apitest.Eventually(t, func() error { return holdsEveryKindOfFile(node.Dir) })
	node.Kill()
	keepFolder(t, node.Dir, golden("node"))
}

func keepFolder(t *testing.T, from, to string) {
	check(t, os.RemoveAll(to))
	check(t, os.CopyFS(to, os.DirFS(from)))
	check(t, os.Remove(filepath.Join(to, "LOCK")))
}
