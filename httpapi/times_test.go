package httpapi_test

import (
	"fmt"
	"testing"
)

func timesSchema(dataType string) string {
	return fmt.Sprintf(`{"schemaName": "t", "primaryKeyColumns": ["day"],
		"dimensionFieldSpecs": [{"name": "day", "dataType": "DATE"}, {"name": "id", "dataType": "INT"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": %q, "granularity": "1:DAYS"}]}`, dataType)
}

func TestDatesAndMicrosecondsServeAsTimeColumns(t *testing.T) {
	t.Parallel()
	for dataType, clock := range map[string]string{"DATE": "", "TIMESTAMP(6)": " 10:00:00.000123"} {
		c := start(t)
		c.CreateTable(timesSchema(dataType), offline("t", "DAILY"), pushed("t"))
		c.Upload("t", `{"id": 1, "ts": "2024-03-01`+clock+`"}`)
		c.Upload("t", `{"id": 2, "ts": "2024-03-05`+clock+`"}`)
		c.Post("/ingest/t", `{"id": 3, "ts": "2024-03-09`+clock+`"}`)
		c.AwaitRows("SELECT COUNT(*), MAX(ts) FROM t", `[[3,"2024-03-09`+clock+`"]]`)
		c.ExpectRows("SELECT id FROM t WHERE ts = '2024-03-05 10:00:00.000123'", "[[2]]")
		c.ExpectRows("SELECT id FROM t WHERE ts < DATE '2024-03-05'", "[[1]]")
	}
}

func TestUpsertTellsMicrosecondsApart(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.CreateTable(timesSchema("TIMESTAMP(6)"), `{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
		"upsertConfig": {"mode": "FULL"}, "routing": {"instanceSelectorType": "strictReplicaGroup"},
		"tableIndexConfig": {"streamConfigs": {"streamType": "push"}}}`)
	c.Post("/ingest/t", `{"day": "2024-01-01", "id": 2, "ts": "2024-03-01 10:00:00.000002"}
		{"day": "2024-01-01", "id": 1, "ts": "2024-03-01 10:00:00.000001"}
		{"day": "2024-01-02", "id": 3, "ts": "2024-03-01 10:00:00"}`)
	c.AwaitRows("SELECT day, id FROM t ORDER BY day", `[["2024-01-01",2],["2024-01-02",3]]`)
}
