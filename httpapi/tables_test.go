package httpapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func TestSchemaAndTableLifeCycle(t *testing.T) {
	t.Parallel()
	c := start(t)
	holds(t, c.Get("/schemas"), "[]")
	holds(t, c.Expect(400, "POST", "/tables", offline("t", "DAILY")), `"code":400`, "chema")
	holds(t, c.Post("/schemas/validate", schema("t", millisColumn)), `"schemaName":"t"`, `"unrecognizedProperties":{}`)
	sender, body := form(c, "t.json", schema("t", millisColumn+`,"colour":"red"`))
	holds(t, sender.Post("/schemas", body), "t successfully added", `/colour":"red"`)
	c.Expect(409, "POST", "/schemas?override=false", schema("t", millisColumn))
	holds(t, c.Expect(400, "PUT", "/schemas/other", schema("t", millisColumn)), "the path names other")

	holds(t, c.Post("/tables/validate", offline("t", "DAILY")), `"OFFLINE":{`)
	holds(t, c.Post("/tables", offline("t", "DAILY")), "Table t_OFFLINE successfully added")
	c.Expect(409, "POST", "/tables", offline("t", "DAILY"))
	c.Expect(409, "DELETE", "/schemas/t", "")
	c.Post("/tables", pushed("t"))
	holds(t, c.Expect(200, "PUT", "/tables/t", offline("t", "HOURLY")), "Table config updated for t")

	holds(t, c.Get("/tables"), `{"tables":["t"]}`)
	holds(t, c.Get("/tables?type=realtime"), `{"tables":["t_REALTIME"]}`)
	holds(t, c.Get("/tables/t"), `"OFFLINE":{`, `"REALTIME":{`, "HOURLY")
	holds(t, c.Get("/tables/t_OFFLINE/schema"), `"dateTimeFieldSpecs"`)
	holds(t, c.Expect(400, "GET", "/tables/t?type=both", ""), "OFFLINE or REALTIME")
	holds(t, c.Expect(400, "DELETE", "/tables/t_OFFLINE?type=realtime", ""), "not of type")
	holds(t, c.Expect(400, "DELETE", "/tables/t?retention=soon", ""), "a period")

	holds(t, c.Delete("/tables/t?type=offline"), "Tables: [t_OFFLINE] deleted")
	holds(t, c.Delete("/tables/t?retention=0d"), "Tables: [t_REALTIME] deleted")
	c.Expect(404, "GET", "/tables/t", "")
	holds(t, c.Delete("/schemas/t"), "Schema t deleted")
}

func TestTableConfigsInOneDocument(t *testing.T) {
	t.Parallel()
	c := start(t)
	bundle := func(halves string) string {
		return fmt.Sprintf(`{"tableName":"t","schema":%s,%s}`, schema("t", millisColumn), halves)
	}
	first := bundle(`"offline":` + offline("t", "DAILY"))
	holds(t, c.Post("/tableConfigs/validate", first), `"offline":{`)
	holds(t, c.Expect(400, "POST", "/tableConfigs", bundle(`"offline":`+pushed("t"))), "must be the config of t_OFFLINE")
	holds(t, c.Post("/tableConfigs", first), "TableConfigs t successfully added")
	c.Expect(400, "POST", "/tableConfigs", first)
	c.Expect(200, "PUT", "/tableConfigs/t", bundle(`"offline":`+offline("t", "DAILY")+`,"realtime":`+pushed("t")))
	c.Expect(200, "PUT", "/tableConfigs/t", c.Get("/tableConfigs/t"))
	holds(t, c.Get("/tableConfigs/t"), `"schema":{`, `"offline":{`, `"realtime":{`)
	c.Delete("/tableConfigs/t")
	holds(t, c.Get("/tableConfigs")+c.Get("/schemas"), "[]\n[]")
}

func TestSegmentLifeCycle(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "day1", wholeDay(1))
	uploadAs(c, "t", "day2", wholeDay(2))
	secondDay := fmt.Sprintf("startTimestamp=%d&endTimestamp=%d", at("2023-01-02T00:00:00").UnixMilli(), at("2023-01-03T00:00:00").UnixMilli())
	holds(t, c.Get("/segments/t"), `[{"OFFLINE":["day1","day2"]}]`)
	holds(t, c.Get("/segments/t?"+secondDay), `[{"OFFLINE":["day2"]}]`)
	holds(t, c.Get("/segments/t/day1/metadata"), `"segment.total.docs":"3"`, `"segment.start.time":"1672531205000"`)
	holds(t, c.Get("/tables/t/metadata"), `"numRows":6`, `"numSegments":2`)
	holds(t, c.Get("/tables/t/externalview"), `"day1":{"Server_127.0.0.1_`, `"ONLINE"`, `"REALTIME":null`)

	file := c.Get("/segments/t/day1")
	if size := field(t, c.Get("/tables/t/size"), "reportedSizeInBytes"); size != fmt.Sprint(len(file)+len(c.Get("/segments/t/day2"))) {
		t.Errorf("the size is %s, and one of the two files has %d bytes", size, len(file))
	}
	sender, body := form(c, "copy.gamay", file)
	holds(t, sender.Post("/v2/segments?tableName=t", body), "uploaded segment: copy of table: t_OFFLINE")
	sender.Expect(409, "POST", "/v2/segments?tableName=t&allowRefresh=false", body)
	c.Expect(400, "POST", "/segments?tableName=t&segmentName=torn", file[:len(file)-1])
	c.ExpectRows("SELECT COUNT(*) FROM t", "[[9]]")

	c.Expect(400, "DELETE", "/segments/t", "")
	c.Expect(400, "DELETE", "/segments/t?type=OFFLINE&segments=", "")
	c.Expect(400, "DELETE", "/segments/t/choose", "")
	c.Delete("/segments/t?type=OFFLINE&segments=copy")
	holds(t, c.Delete("/segments/t/choose?"+secondDay), "Deleted 1 segments")
	c.ExpectRows("SELECT COUNT(*) FROM t", "[[3]]")
	holds(t, c.Get("/segments/t/deleted"), `"day2"`, `"copy"`)
	c.Post("/segments/t/day2/restore", "")
	c.ExpectRows("SELECT COUNT(*) FROM t", "[[6]]")
}

func TestCountsDuringReplacementsSeeOneSideOrTheOther(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "a0", twoRows)
	uploadAs(c, "t", "b0", twoRows)
	defer apitest.Meanwhile(t, func() error {
		answer, err := c.Ask("SELECT COUNT(*) FROM t")
		if err == nil && (answer.Rows() != "[[4]]" || answer.PartialResult) {
			err = fmt.Errorf("the count is %s, with %v", answer.Rows(), answer.Exceptions)
		}
		return err
	})()
	for n := range 5 {
		reply := c.Post("/segments/t/startReplaceSegments?type=OFFLINE",
			fmt.Sprintf(`{"segmentsFrom":["a%d","b%[1]d"],"segmentsTo":["a%d","b%[2]d"]}`, n, n+1))
		uploadAs(c, "t", fmt.Sprint("a", n+1), wholeDay(1))
		uploadAs(c, "t", fmt.Sprint("b", n+1), rowsAt("2023-01-02T00:00:00"))
		c.Post("/segments/t/endReplaceSegments?type=OFFLINE&segmentLineageEntryId="+field(t, reply, "segmentLineageEntryId"), "")
	}
	holds(t, c.Get("/segments/t?excludeReplacedSegments=true"), `["a5","b5"]`)
	holds(t, c.Get("/segments/t/lineage"), `"state":"COMPLETED"`)
}

func TestReloadAddsAnIndex(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "s", twoRows)
	indexed := strings.Replace(offline("t", "DAILY"), `"tableIndexConfig":{}`, `"tableIndexConfig":{"bloomFilterColumns":["id"]}`, 1)
	c.Expect(200, "PUT", "/tables/t", indexed)
	jobs := apitest.Decode[map[string]map[string]string](t, field(t, c.Post("/segments/t/reload", ""), "status"))
	c.AwaitBody("/segments/segmentReloadStatus/"+jobs["t_OFFLINE"]["reloadJobId"], `"status":"COMPLETED","successCount":1`)
	holds(t, c.Get("/tables/t/metadata?columns=id"), `"columnIndexSizeMap":{"id":{"bloom":`)
	holds(t, c.Get("/tables/t/size?columns=id"), `"columnSizes":{"id":{"bloom":`)
	holds(t, c.Get("/segments/t/s/metadata?columns=*"), `"columnName":"city"`, `"bloom":`)
	c.ExpectRows("SELECT COUNT(*) FROM t WHERE id = 1", "[[1]]")
}

func TestTableMetadataAveragesColumnsOverSegments(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(`{"schemaName":"t","dimensionFieldSpecs":[{"name":"city","dataType":"STRING"},
		{"name":"tags","dataType":"INT","singleValueField":false}]}`, `{"tableName":"t","tableType":"OFFLINE"}`)
	uploadAs(c, "t", "a", `{"city":"Oslo","tags":[1,2,3]} {"city":"Zürich","tags":[1]}`)
	uploadAs(c, "t", "b", `{"city":"Rome","tags":[1,2]}`)
	holds(t, c.Get("/tables/t/metadata?columns=*"), `"columnCardinalityMap":{"city":1.5,"tags":2.5}`,
		`"columnLengthMap":{"city":5.5,"tags":4}`, `"maxNumMultiValuesMap":{"tags":2.5}`, `"numRows":3,"numSegments":2`)
	holds(t, c.Get("/tables/t/metadata?columns=tags"), `"columnLengthMap":{"tags":4}`)
}

func TestPushTakesAnArrayAndRefusesWhatIsNotJSON(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), pushed("t"))
	holds(t, c.Expect(400, "POST", "/ingest/t", "id,ts\n1,1672531200000"), "nothing was stored", "line 1")
	holds(t, c.Post("/ingest/t", "[{\"id\": 1},\n {\"id\": 2}]"), `{"rows":2}`)
	c.AwaitRows("SELECT SUM(id) FROM t", "[[3]]")
}

func TestConsumptionControls(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), pushed("t"))
	holds(t, c.With("Idempotency-Key", "k").Post("/ingest/t", twoRows), `{"rows":2}`)
	holds(t, c.With("Idempotency-Key", "k").Post("/ingest/t", twoRows), `"duplicate":true`)
	holds(t, c.Get("/tables/t/rejectedMessages"), `"rejected":[]`)
	c.AwaitRows("SELECT COUNT(*) FROM t", "[[2]]")
	holds(t, c.Get("/tables/t/consumingSegmentsInfo"), `"_segmentToConsumingInfoMap":{"t__0__0__`, `"consumerState":"CONSUMING"`)
	holds(t, c.Get("/tables/t/health"), `"healthy":true`)

	job := field(t, c.Post("/tables/t/forceCommit?partitions=0", ""), "forceCommitJobId")
	c.AwaitBody("/tables/forceCommitStatus/"+job, `"numberOfSegmentsYetToBeCommitted":0`)
	holds(t, c.Get("/segments/t/metadata"), `"segment.realtime.status":"DONE"`, `"IN_PROGRESS"`)

	holds(t, c.Post("/tables/t/pauseConsumption?comment=lunch", ""), `"pauseFlag":true`, "lunch")
	c.AwaitBody("/tables/t/pauseStatus", `"consumingSegments":[]`)
	c.Post("/ingest/t", twoRows)
	c.ExpectRows("SELECT COUNT(*) FROM t", "[[2]]")
	holds(t, c.Post("/tables/t/resumeConsumption", ""), `"pauseFlag":false`)
	c.AwaitRows("SELECT COUNT(*) FROM t", "[[4]]")
	holds(t, c.Get("/tables/t/partitions"), `"consumingSegment":"t__0__`)
}

func TestDiscoveryGivesWhatPinotsClientsRead(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "s", twoRows)
	port := c.URL[strings.LastIndexByte(c.URL, ':')+1:]
	brokers := fmt.Sprintf(`[{"instanceName":"Broker_127.0.0.1_%s","host":"127.0.0.1","port":%[1]s}]`, port)
	server := "Server_127.0.0.1_" + port
	for path, want := range map[string]string{
		"/v2/brokers/tables?state=ONLINE":                `{"t":` + brokers + `}`,
		"/v2/brokers/tenants/DefaultTenant?state=ONLINE": brokers,
		"/tables/livebrokers":                            `{"t_OFFLINE":` + brokers + `}`,
		"/tables/t/instances":                            `"server":[{"instances":["` + server + `"],"tableType":"offline"}]`,
		"/instances":                                     server,
		"/instances/" + server:                           `"port":"` + port + `"`,
		"/instances/Broker_127.0.0.1_" + port:            `"hostName":"127.0.0.1"`,
		"/debug/routingTable/t":                          `{"t_OFFLINE":{"` + server + `":["s"]}}`,
		"/databases":                                     `["default"]`,
		"/periodictask/names":                            "RetentionManager",
		"/periodictask/run?taskname=RetentionManager":    `"isSuccessful":true`,
		"/alerts":  `{"alerts":[]}`,
		"/metrics": "gamay_query_seconds_count",
	} {
		holds(t, c.Get(path), want)
	}
	c.Expect(404, "HEAD", "/mytables", "")
	c.Expect(200, "HEAD", "/health", "")
	c.Expect(404, "GET", "/periodictask/run?taskname=Nap", "")
	holds(t, c.Post("/tables/t/rebalance?type=OFFLINE", ""), "NO_OP")
	holds(t, c.Expect(405, "PUT", "/tables", ""), "GET, POST")
	holds(t, c.Expect(404, "GET", "/debug/pprof/heap", ""), "--pprof")
}
