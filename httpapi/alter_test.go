package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
)

func expectRefusedStatement(c apitest.Client, statement, reason string) {
	c.T.Helper()
	answer, err := c.Ask(statement)
	if err != nil || len(answer.Exceptions) != 1 || !strings.Contains(answer.Exceptions[0].Message, reason) {
		c.T.Errorf("%s gave %v %v, want %s", statement, err, answer.Exceptions, reason)
	}
}

func TestAStatementThatIsRefusedChangesNothing(t *testing.T) {
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"), pushed("t"))
	c.CreateTable(schema("u", millisColumn), offline("u", "DAILY"))
	c.Post("/schemas", schema("unused", millisColumn))
	c.Query("CREATE VIEW seen AS SELECT id FROM u")
	before := c.Get("/tableConfigs/t")
	for statement, reason := range map[string]string{
		"ALTER TABLE t DROP COLUMN city, DROP COLUMN ts":            "column ts cannot be dropped: it is the time column",
		"ALTER TABLE t ALTER COLUMN city TYPE INT":                  "INT does not hold every STRING",
		"ALTER TABLE t ADD COLUMN n INT NOT NULL":                   "needs a DEFAULT",
		"ALTER TABLE t ADD COLUMN n INT AS (id + 1)":                "cannot be added with an expression",
		"ALTER TABLE t ADD INDEX (id) USING TEXT":                   "not a STRING or JSON",
		"ALTER TABLE t ADD INDEX (nothing)":                         "table t has no column nothing",
		"ALTER TABLE t RENAME COLUMN id TO n, ADD COLUMN id STRING": "the stream's field id cannot fill both n and id",
		"ALTER TABLE t SET (time_column = 'id')":                    "timeColumnName cannot change",
		"ALTER TABLE nothing DROP COLUMN id":                        "Table nothing does not exist",
		"ALTER TABLE t RENAME TO u":                                 "there is already a table u",
		"ALTER TABLE t RENAME TO U":                                 "there is already a table u",
		"ALTER TABLE t RENAME TO unused":                            "there is already a schema unused",
		"ALTER TABLE t RENAME TO seen":                              "view",
		"ALTER TABLE t DROP INDEX (id)":                             "column id has no such index",
		"ALTER TABLE t RENAME TO a__b":                              "two underscores",
		"ALTER TABLE t_OFFLINE RENAME TO v":                         "write t, not t_OFFLINE",
		"EXCHANGE TABLES t AND T":                                   "cannot be exchanged with itself",
		"EXCHANGE TABLES t AND nothing":                             "Table nothing does not exist",
	} {
		expectRefusedStatement(c, statement, reason)
	}
	c.Query("ALTER TABLE t ADD COLUMN IF NOT EXISTS CITY INT, DROP COLUMN IF EXISTS nothing, DROP INDEX IF EXISTS (id)")
	c.Query("ALTER TABLE IF EXISTS nothing DROP COLUMN id")
	if after := c.Get("/tableConfigs/t"); after != before {
		t.Errorf("the table went from\n%s\nto\n%s", before, after)
	}
}

func TestIndexesFollowTheirColumnAndAreBuiltForStoredRows(t *testing.T) {
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "s", twoRows)
	const sizes = "/tables/t/metadata?columns=town"
	c.Query("ALTER TABLE t ADD INDEX (CITY), RENAME COLUMN city TO town")
	c.AwaitBody(sizes, "postings")
	holds(t, c.Get("/tables/t"), `"invertedIndexColumns":["town"]`)
	c.Query("ALTER TABLE t DROP INDEX (town)")
	apitest.Eventually(t, func() error {
		if reply := c.Get(sizes); strings.Contains(reply, "postings") {
			return fmt.Errorf("the index is still there: %s", reply)
		}
		return nil
	})
	c.ExpectRows("SELECT COUNT(*) FROM t WHERE town = 'Oslo'", "[[2]]")
}

func TestTheAPIKeepsTheHistoryOfColumns(t *testing.T) {
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	uploadAs(c, "t", "old", twoRows)
	c.Query("ALTER TABLE t DROP COLUMN city")
	c.Expect(http.StatusOK, "PUT", "/schemas/t", schema("t", millisColumn)) // as a deployment would, from its own file
	uploadAs(c, "t", "new", rowsAt("2024-01-01T00:00:00"))
	c.Expect(http.StatusOK, "PUT", "/tableConfigs/t", c.Get("/tableConfigs/t"))
	c.ExpectRows("SELECT city FROM t ORDER BY ts", `[[null],[null],["Oslo"]]`)
}

func TestAFileFromAnotherHistoryIsRefused(t *testing.T) {
	c := start(t)
	c.CreateTable(schema("t", millisColumn), offline("t", "DAILY"))
	c.CreateTable(schema("u", millisColumn), offline("u", "DAILY"))
	c.Query("ALTER TABLE t RENAME COLUMN city TO town")
	uploadAs(c, "t", "s", twoRows)
	c.ExpectRows("SELECT COUNT(town) FROM t", "[[2]]")
	file := c.Get("/segments/t_OFFLINE/s")
	const upload = "/v2/segments?segmentName=s&tableName="
	holds(t, c.Expect(http.StatusBadRequest, "POST", upload+"u", file), "its column town was renamed from city in another table")
	c.CreateTable(strings.Replace(schema("v", millisColumn), "city", "town", 1), offline("v", "DAILY"))
	holds(t, c.Expect(http.StatusBadRequest, "POST", upload+"v", file), "its column town has another columnId")
}

func TestARenamedColumnKeepsItsFieldAndItsTransforms(t *testing.T) {
	c := start(t)
	c.CreateTable(`{"schemaName":"t","dimensionFieldSpecs":[{"name":"user.id","dataType":"INT"},{"name":"city","dataType":"STRING"},
		{"name":"loud","dataType":"STRING"},{"name":"__metadata$offset","dataType":"STRING"}],
		"dateTimeFieldSpecs":[{"name":"ts",`+millisColumn+`}]}`,
		`{"tableName":"t","tableType":"REALTIME","segmentsConfig":{"timeColumnName":"ts"},"ingestionConfig":{"dialect":"standard",
		"complexTypeConfig":{"delimiter":"."},"filterConfig":{"filterFunction":"city = 'nowhere'"},
		"transformConfigs":[{"columnName":"loud","transformFunction":"upper(city) || '!'"}],
		"streamIngestionConfig":{"streamConfigMaps":[{"streamType":"push"}]}}}`)
	c.Query(`ALTER TABLE t RENAME COLUMN "user.id" TO id, RENAME COLUMN city TO place, RENAME COLUMN loud TO shout,
		RENAME COLUMN "__metadata$offset" TO at_offset`)
	c.Query("ALTER TABLE t RENAME COLUMN place TO town")
	c.Post("/ingest/t", `{"user":{"id":1},"city":"Oslo","town":"unrelated"}
		{"id":2,"place":"Rome"}
		{"id":3,"town":"Bern"}
		{"id":4,"city":"nowhere"}`)
	c.AwaitRows("SELECT id, town, shout, at_offset IS NOT NULL FROM t ORDER BY 1",
		`[[1,"Oslo","OSLO!",true],[2,"Rome","ROME!",true],[3,"Bern","BERN!",true]]`)
}

func TestStreamsCarryOnThroughRenamesAndExchanges(t *testing.T) {
	c, broker := start(t), kafkatest.Fake(t).ListenAddrs()[0]
	topics := map[string]*kafkatest.Topic{}
	for _, name := range []string{"blue", "green"} {
		topics[name] = kafkatest.NewTopic(t, broker, 2)
		var settings []string
		for key, value := range topics[name].Settings() {
			settings = append(settings, fmt.Sprintf("%q:%q", key, value))
		}
		c.CreateTable(schema(name, millisColumn), streaming(name, strings.Join(settings, ",")))
	}
	sent := 0
	produce := func() error {
		for name, topic := range topics {
			topic.Produce(sent%2, fmt.Sprintf(`{"id":%d,"city":%q}`, sent, name))
		}
		sent++
		return nil
	}
	_ = produce()
	const both = "SELECT COUNT(DISTINCT city) FROM (SELECT city FROM blue UNION ALL SELECT city FROM green) AS b"
	c.AwaitRows(both, "[[2]]")
	stopProducing := apitest.Meanwhile(t, produce)
	stopReading := apitest.Meanwhile(t, func() error {
		answer, err := c.Ask(both)
		if err == nil && (answer.Rows() != "[[2]]" || len(answer.Exceptions) > 0) {
			err = fmt.Errorf("a query saw %s of the tables: %v", answer.Rows(), answer.Exceptions)
		}
		return err
	})
	for range 5 {
		c.Query("EXCHANGE TABLES blue AND green")
	}
	stopReading()
	c.Query("ALTER TABLE blue RENAME TO red")
	stopProducing()
	for table, origin := range map[string]string{"red": "green", "green": "blue"} {
		c.AwaitRows("SELECT city, COUNT(*), COUNT(DISTINCT id) FROM "+table+" GROUP BY city", fmt.Sprintf(`[[%q,%d,%[2]d]]`, origin, sent))
	}
	c.Expect(http.StatusNotFound, "GET", "/schemas/blue", "")
	metrics := c.Get("/metrics")
	holds(t, metrics, `realtimeRowsConsumed{table="red_REALTIME"}`)
	if strings.Contains(metrics, `{table="blue_REALTIME"}`) {
		t.Error("the metrics still name the table blue")
	}
}
