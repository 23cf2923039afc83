package upkeep

import (
	"fmt"
	"strings"
	"testing"
)

const (
	salesSchema = `{"schemaName": "sales",
		"dimensionFieldSpecs": [{"name": "city", "dataType": "STRING"}, {"name": "tags", "dataType": "STRING", "singleValueField": false}],
		"metricFieldSpecs": [{"name": "orders", "dataType": "INT"}, {"name": "revenue", "dataType": "DOUBLE"}, {"name": "top", "dataType": "LONG"},
			{"name": "buyers", "dataType": "BYTES"}, {"name": "sets", "dataType": "BYTES"}, {"name": "prices", "dataType": "BYTES"}],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH"}]}`
	salesConfig = `{"tableName": "sales", "tableType": "REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
		"ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [{"streamType": "push"}]}, "aggregationConfigs": [
			{"columnName": "orders", "aggregationFunction": "COUNT(*)"}, {"columnName": "revenue", "aggregationFunction": "SUM(price)"},
			{"columnName": "top", "aggregationFunction": "MAX(price)"}, {"columnName": "buyers", "aggregationFunction": "DISTINCTCOUNTHLL(price)"},
			{"columnName": "sets", "aggregationFunction": "DISTINCTCOUNTTHETASKETCH(price)"},
			{"columnName": "prices", "aggregationFunction": "PERCENTILETDIGEST(price, 50)"}]}}`
)

func sale(city, tags string, price int) string {
	return fmt.Sprintf(`{"city": %q, "tags": %s, "price": %d, "ts": %d}`+"\n", city, tags, price, epoch)
}

func TestFoldingChangesNoAnswer(t *testing.T) {
	t.Parallel()
	answers := map[string]string{
		"SELECT COUNT(*), SUM(orders), AVG(revenue), MIN(top) FROM sales":                                                            "[[3,5,10.0,4]]",
		"SELECT city, COUNT(*) FROM sales GROUP BY city ORDER BY city":                                                               `[["Oslo",2],["Rome",1]]`,
		"SELECT city, orders, revenue, top FROM sales WHERE revenue > 5 ORDER BY orders":                                             `[["Rome",1,8.0,8],["Oslo",3,18.0,15]]`,
		"SELECT city, orders, revenue, top FROM sales WHERE revenue > 9 ORDER BY orders":                                             `[["Oslo",3,18.0,15]]`,
		"SELECT tags, orders FROM sales WHERE city = 'Oslo' ORDER BY orders":                                                         `[[["a"],1],[["a","b"],3]]`,
		"SELECT SUM(orders) FROM sales WHERE revenue > (SELECT AVG(revenue) FROM sales)":                                             "[[3]]",
		"WITH s AS (SELECT city FROM sales) SELECT COUNT(*) FROM s a JOIN s b USING (city)":                                          "[[5]]",
		"SELECT distinctCountHLL(buyers), distinctCountThetaSketch(sets) FROM sales":                                                 "[[5,5]]",
		"SELECT distinctCountHLL(buyers), distinctCountThetaSketch(sets), percentileTDigest(prices, 50) FROM sales WHERE orders > 1": "[[3,3,2.0]]",
	}
	n := start(t)
	n.CreateTable(salesSchema, salesConfig)
	check := func(stored string) {
		t.Helper()
		n.AwaitRows("SELECT COUNT($docId) FROM sales", stored)
		for sql, want := range answers {
			answer, err := n.Ask(sql)
			if err != nil || strings.ReplaceAll(answer.Rows(), ".0", "") != strings.ReplaceAll(want, ".0", "") {
				t.Errorf("with %s stored, %s gives %s, want %s: %v %v", stored, sql, answer.Rows(), want, err, answer.Exceptions)
			}
		}
	}
	n.commit("sales", sale("Oslo", `["a", "b"]`, 1)+sale("Rome", `["a"]`, 8))
	n.Post("/ingest/sales", sale("Oslo", `["a", "b"]`, 2)+sale("Oslo", `["a", "b"]`, 15)+sale("Oslo", `["a"]`, 4))
	check("[[5]]")
	n.Post("/backup", "")
	check("[[4]]")
	n.Query("OPTIMIZE TABLE sales")
	check("[[3]]")

	const explain = "EXPLAIN PLAN FOR SELECT city, SUM(orders), MAX(top), COUNT(DISTINCT ts) FROM sales WHERE ts > 0 GROUP BY city"
	if plan := n.Query(explain).Rows(); strings.Contains(plan, "tags") {
		t.Errorf("a query that folding cannot change reads every key: %s", plan)
	}
	if answer, _ := n.Ask("DELETE FROM sales WHERE revenue > 5"); !strings.Contains(fmt.Sprint(answer.Exceptions), "not aggregated") {
		t.Errorf("a DELETE by a sum gives %+v", answer)
	}
	n.ExpectRows("DELETE FROM sales WHERE city = 'Rome'", "[[1]]")
}
