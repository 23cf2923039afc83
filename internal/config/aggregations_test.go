package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAggregationConfigs(t *testing.T) {
	schema, err := ParseSchema([]byte(`{"schemaName": "t", "primaryKeyColumns": ["city"],
		"dimensionFieldSpecs": [{"name": "city", "dataType": "STRING"}, {"name": "users", "dataType": "BYTES"}],
		"metricFieldSpecs": [{"name": "total", "dataType": "LONG"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	outcome := func(sections string) string {
		table, err := ParseTable([]byte(`{"tableName": "t_REALTIME", "segmentsConfig": {"timeColumnName": "ts"}, ` + sections + `}`))
		if err == nil {
			err = table.Validate(schema)
		}
		if err != nil {
			return err.Error()
		}
		return fmt.Sprint(table.Rollup(schema))
	}
	const push, summed = `"tableIndexConfig": {"streamConfigs": {"streamType": "push"}}`,
		`"tableIndexConfig": {"aggregateMetrics": true, "streamConfigs": {"streamType": "push"}}`
	with := func(index, column, function string) string {
		return fmt.Sprintf(`%s, "ingestionConfig": {"aggregationConfigs": [{"columnName": %q, "aggregationFunction": %q}]}`, index, column, function)
	}
	for sections, want := range map[string]string{
		push:                              "map[]",
		summed:                            "map[total:SUM]",
		with(push, "total", "COUNT(*)"):   "map[total:SUM]",
		with(summed, "total", "min(a+b)"): "map[total:MIN]",
		with(summed, "users", "DISTINCT_COUNT_HLL(id, 12)"): "map[total:SUM users:DISTINCTCOUNTHLL]",
		with(summed, "users", "DISTINCTCOUNTHLL(id, 40)"):   "from 4 to 18",
		with(push, "users", "DISTINCTCOUNTHLL(id)"):         "the metric total needs an entry",
		with(push, "total", "DISTINCTCOUNTHLL(id)"):         "in a BYTES column",
		with(push, "total", "AVG(price)"):                   `cannot be rolled up by "avg"`,
		with(push, "total", "COUNT(DISTINCT id)"):           "plain call",
		with(push, "total", "price"):                        "plain call",
		with(summed, "ts", "MAX(ts)"):                       "time column",
		with(summed, "other", "MAX(ts)"):                    "not a column",
		summed + `, "dedupConfig": {"dedupEnabled": true}`:  "upsert or dedup",
	} {
		if got := outcome(sections); !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", sections, got, want)
		}
	}
}
