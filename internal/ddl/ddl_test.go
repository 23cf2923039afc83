package ddl

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

func define(text string) (Table, error) {
	command, err := sql.ParseCommand(text, "", dialect.Standard)
	if err != nil {
		return Table{}, err
	}
	table, err := Define(command.Action.(*sql.CreateTable))
	if err != nil {
		return table, err
	}
	return table, table.Config.Validate(table.Schema)
}

func mustDefine(t *testing.T, text string) Table {
	t.Helper()
	table, err := define(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return table
}

func TestAStatementIsShownInOneForm(t *testing.T) {
	table := mustDefine(t, `CREATE TABLE orders (id BIGINT, "from" varchar(9) not null default 'it''s', total DECIMAL(9, 2) METRIC DEFAULT 1.5,
		ts TIMESTAMP, day DATE AS (CAST(TS AS DATE)), tags TEXT[], PRIMARY KEY (ID), INDEX ("FROM", tags), INDEX (id) USING BLOOM) ORDER BY id
		WITH (Topic = 'orders', brokers = 'kafka:9092', time_column = ts, retention = '30d',
		version_column = TS, sasl.jaas.config = 'password="sesame"')`)
	const want = `CREATE TABLE orders (
  id LONG,
  "from" STRING(9) NOT NULL DEFAULT 'it''s',
  total DECIMAL(9,2) METRIC DEFAULT 1.50,
  ts TIMESTAMP,
  day DATE AS (CAST(CAST(ts AS TIMESTAMP) AS DATE)),
  tags STRING[],
  PRIMARY KEY (id),
  INDEX ("from", tags) USING INVERTED,
  INDEX (id) USING BLOOM,
  INDEX (id) USING SORTED
) WITH (
  stream = 'kafka',
  topic = 'orders',
  brokers = 'kafka:9092',
  start_from = 'earliest',
  'sasl.jaas.config' = '*****',
  time_column = 'ts',
  retention = '30 days',
  version_column = 'ts'
)`
	if got := Show(table); got != want {
		t.Errorf("got\n%s", got)
	}
	c := table.Config
	if c.Retention != 30*24*time.Hour || !c.Stream.Start.Smallest || c.Upsert.Comparison[0] != "ts" || len(c.Unrecognized) > 0 {
		t.Errorf("got %+v", c)
	}
}

// meaning returns what acts of a table, without the JSON that it was read from.
func meaning(t *testing.T, table Table) []any {
	t.Helper()
	c := table.Config
	transforms, err := c.Transforms(table.Schema)
	if err != nil {
		t.Fatal(err)
	}
	all := []any{
		c.Columns(table.Schema), table.Schema.PrimaryKey, c.IndexOptions(), c.Type, c.TimeColumn, c.Replication, c.Retention, c.IsDimTable,
		c.Upsert, c.Selector, c.StorageQuota, c.Dedup != nil, c.Ingestion.Flatten, c.Ingestion.Filter != nil,
	}
	for _, f := range table.Schema.Fields {
		all = append(all, f.NotNull, f.MaxLength, f.TooLong)
	}
	for _, transform := range transforms {
		all = append(all, transform.Column, transform.Tree.String(), transform.Dialect)
	}
	if s := c.Stream; s != nil {
		all = append(all, s.Type, s.Topic, s.Start, s.Decoder, s.Flush, s.Pauseless)
	}
	return all
}

func expectRoundTrip(t *testing.T, table Table) {
	t.Helper()
	text := Show(table)
	again := mustDefine(t, text)
	if Show(again) != text {
		t.Errorf("%s\nbecomes\n%s", text, Show(again))
	}
	got, want := meaning(t, again), meaning(t, table)
	for i := range want {
		if i >= len(got) || !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%s\nloses part %d: %+v", text, i, want[i])
		}
	}
}

func TestStatementsSurviveARoundTrip(t *testing.T) {
	for _, text := range []string{
		"(a INT)",
		"(a INT PRIMARY KEY) WITH (dimension = true)",
		"(a INT PRIMARY KEY, b BOOLEAN DEFAULT true, c BYTEA DEFAULT X'00') WITH (delete_column = b, on_duplicate = 'merge')",
		"(a TEXT PRIMARY KEY, at TIMESTAMP DEFAULT now(), d DATE DEFAULT '2026-03-01') WITH (on_duplicate = 'ignore')",
		"(a DOUBLE DEFAULT '-Infinity', b FLOAT DEFAULT -0.1, c NUMERIC DEFAULT 1234567890123456789012.5) WITH (stream = 'push')",
		"(a INT PRIMARY KEY) WITH (topic = 't', brokers = 'k:1', format = 'debezium')",
		"(a INT PRIMARY KEY) WITH (topic = 't', brokers = 'k:1', format = 'debezium', on_duplicate = 'keep')",
		`(a TEXT AS ("A field"), INDEX (a) USING TEXT) WITH (stream = 'kinesis', topic = 't', region = 'eu-west-1', replication = 2)`,
	} {
		expectRoundTrip(t, mustDefine(t, "CREATE TABLE t "+text))
	}
}

func TestTablesOfTheAPISurviveARoundTrip(t *testing.T) {
	schema, err := config.ParseSchema([]byte(`{"schemaName": "t", "primaryKeyColumns": ["id"],
		"dimensionFieldSpecs": [{"name": "id", "dataType": "STRING", "maxLength": 9}, {"name": "at", "dataType": "TIMESTAMP"},
			{"name": "tags", "dataType": "INT", "singleValueField": false, "defaultNullValue": 7}],
		"metricFieldSpecs": [{"name": "n", "dataType": "LONG", "defaultNullValue": -1}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:SECONDS:EPOCH", "granularity": "1:HOURS"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	const keyed = `"tableType": "REALTIME", "routing": {"instanceSelectorType": "strictReplicaGroup"}, "segmentsConfig": {"timeColumnName": "ts"}, `
	for _, text := range []string{
		`"tableType": "OFFLINE", "segmentsConfig": {"replication": 3, "retentionTimeUnit": "DAYS", "retentionTimeValue": "5"}`,
		`"tableType": "OFFLINE", "quota": {"storage": "1G"}, "fieldConfigList": [{"name": "id", "indexes": {"inverted": {}}}],
			"tableIndexConfig": {"nullHandlingEnabled": true, "enableDefaultStarTree": true, "sortedColumn": [], "rangeIndexColumns": ["n"]},
			"ingestionConfig": {"transformConfigs": [{"columnName": "n", "transformFunction": "x / 2"}], "filterConfig": {"filterFunction": "x < 0"}}`,
		keyed + `"upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"n": "INCREMENT"}}, "tableIndexConfig": {"streamConfigs":
			{"streamType": "kafka", "stream.kafka.topic.name": "t", "realtime.segment.flush.threshold.rows": 9, "odd": "x"}}`,
		keyed + `"upsertConfig": {"comparisonColumns": ["ts", "n"]}, "tableIndexConfig": {"streamConfigs": {"streamType": "push"}}`,
		keyed + `"dedupConfig": {}, "ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [{"streamType": "push"}]}}`,
	} {
		table, err := config.ParseTable([]byte(`{"tableName": "t", ` + text + `}`))
		if err != nil {
			t.Fatal(err)
		}
		expectRoundTrip(t, Table{Schema: schema, Config: table})
	}
}

func TestMistakesInADefinitionAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"(a INT) WITH (retension = '1d')":                 "did you mean retention?",
		"(a INT) WITH (retention = '1d')":                 "name it with time_column",
		"(a DATE) WITH (retention = 30)":                  "neither a period",
		"(a DATE) WITH (retention = '6m')":                "neither a period",
		"(a INT) WITH (brokers = 'k:1')":                  "needs a topic",
		"(a INT) WITH (security.protocol = 'SSL')":        "the table has none",
		"(a INT) WITH (on_duplicate = 'merge')":           "need a PRIMARY KEY",
		"(a INT) WITH (config = '[]')":                    "not a JSON object",
		"(a INT) WITH (replication = 1, REPLICATION = 2)": "given twice",
		"(a INT DEFAULT 'x')":                             "the DEFAULT of column a",
		"(a INT AS (b + 1))":                              "reads b, which is not a column",
		"(a INT, INDEX (b))":                              `"b", which is not a column`,
		"(a INT, b INT) ORDER BY (a, b)":                  "one column only",
		"(a TEXT METRIC)":                                 "make it a dimension",
	} {
		if _, err := define("CREATE TABLE t " + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
