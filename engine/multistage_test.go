package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const staged = "SET dialect=pinot; SET useMultistageEngine=true; SET enableNullHandling=true; "

// inStages puts the queries among pairs of queries and answers into Pinot's multi-stage dialect.
func inStages(pairs ...string) []string {
	for i := 0; i < len(pairs); i += 2 {
		pairs[i] = staged + pairs[i]
	}
	return pairs
}

func TestWhatSelectsTheMultiStageDialect(t *testing.T) {
	c := market(t)
	for request, want := range map[Request]string{
		{MultiStage: true}:                                                     "3.5",
		{Options: "useMultistageEngine=true"}:                                  "3.5",
		{Options: "dialect=pinot"}:                                             "3.5",
		{Options: "dialect=pinot", MultiStage: true}:                           "3",
		{Options: "dialect=pinot;useMultistageEngine=true"}:                    "3",
		{Options: "dialect=pinot;useMultistageEngine=false", MultiStage: true}: "3.5",
	} {
		request.SQL = "SELECT 7 / 2"
		result, err := c.engine.Run(context.Background(), request, c).Collect(context.Background())
		if err != nil || fmt.Sprint(result.Rows[0][0]) != want {
			t.Errorf("%+v gave %v and %v, want %s", request, result, err, want)
		}
	}
}

func TestMultiStageNamesAndTypes(t *testing.T) {
	c := market(t)
	for query, want := range map[string]string{
		"SELECT p.ID, id + 1, id * 1.5, id + 3000000000, 4. AS n FROM people p":                      "[ID INT EXPR$1 INT EXPR$2 DOUBLE EXPR$3 LONG n INT]",
		"SELECT * FROM rates a JOIN rates b ON a.ts = b.ts":                                          "[buyer LONG rate INT ts LONG buyer0 LONG rate0 INT ts0 LONG]",
		"SELECT SUM(id) s, MIN(id) m, COUNT(DISTINCT id) c, SUM(CAST(id AS FLOAT)) f FROM people":    "[s LONG m INT c LONG f FLOAT]",
		"SELECT ABS(id) a, FLOOR(CAST(id AS FLOAT)) f, COALESCE(id, CAST(1 AS FLOAT)) c FROM people": "[a INT f FLOAT c FLOAT]",
		"SELECT NOW() n, NOW() - NOW() d, NOW() + 1 p, YEAR(NOW()) y, CAST(1 AS DECIMAL(10, 2)) c":   "[n TIMESTAMP d TIMESTAMP p LONG y LONG c DOUBLE]",
		"VALUES (1, 'a')": "[EXPR$0 INT EXPR$1 STRING]",
	} {
		reply := c.ask(staged + query)
		var got []any
		for _, column := range reply.Columns() {
			got = append(got, column.Name, column.Type)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s gave %v and %v, want %s", query, got, reply.Err(), want)
		}
	}
}

func TestMultiStageAnswers(t *testing.T) {
	market(t).expectEverywhere(t, inStages(
		"SELECT -7 / 2, -7 % 2, CAST(-3.9 AS INT), 1 || 'a', SUBSTRING('abc' FROM 2), substr('abc', 2)", "-3,-1,-3,1a,bc,c",
		"SELECT id / 2 * 2 FROM people WHERE id / 2 = 1 ORDER BY id", "2; 2",
		"SELECT SUM(id / 2), SUM(id) / COUNT(*), MAX(name) FROM people", "2,1,dee",
		"SELECT MAX(id + 9007199254740990), AVG(CAST(id / 2 AS DECIMAL)) FROM people", "9007199254740993,0.66666666666666666666666666666666…",
		"SELECT COUNT(*) FROM (SELECT a.id FROM sales a, sales b)", "25",
		"SELECT /*+ joinOptions(join_strategy='hash') */ id FROM sales ORDER BY id LIMIT 1, 2", "11; 12",
		`SELECT U&'d\0061t\+000061\\', 2 BETWEEN SYMMETRIC 3 AND 1`, `data\,true`,
		"SELECT name FROM people WHERE ARRAY_TO_MV(tags) = 'a' AND ARRAY_TO_MV(tags) = 'b'", "ann",
		"SELECT ARRAY_TO_MV(tags), COUNT(*) FROM people WHERE id < 3 GROUP BY 1 ORDER BY 1", "a,1; b,2",
		"SELECT id FROM sales WHERE CAST(ts AS VARCHAR) > 99.5 AND id = '10'", "10",
		"SELECT buyer FROM sales ORDER BY buyer DESC LIMIT 2", "<nil>; 9",
		"SELECT getThetaSketchEstimate(thetaSketchDiff(distinctCountRawThetaSketch(id), distinctCountRawThetaSketch(id + 2))) FROM sales", "2",
		"SET enableNullHandling=false; SELECT SUM(id), AVG(id), COUNT(id) FROM sales WHERE id < 0", "<nil>,<nil>,0",
	)...)
}

func TestMultiStageErrors(t *testing.T) {
	market(t).expect(t, inStages(
		"SELECT id * 2000000000 FROM people", "200: …",
		"SELECT id / (id - id) FROM people", "200: divide: division by zero",
		"SELECT id FROM people WHERE name = 5", "200: …",
		"SELECT id FROM people WHERE id = 'a'", "720: …",
		"SELECT nobody FROM people", "700: unknown column…",
		"SELECT id FROM people p WHERE p.nobody = 1", "700: unknown column…",
		"SELECT id FROM people WHERE nobody = 1", "710: unknown column…",
		"SELECT name, COUNT(*) FROM people", "700: name must be among the keys…",
		"SELECT 1 FROM sales s ASOF JOIN rates r ON s.ts > r.ts", "150: …",
		`SELECT U&'\00'`, "150: …",
	)...)
}

func TestMultiStageReplies(t *testing.T) {
	c := market(t)
	for query, parts := range map[string][]string{
		"SELECT NULL, CAST('1' AS JSON)": {`"columnDataTypes":["UNKNOWN","STRING"]`, `"maxRowsInJoinReached":false`},
		"SELECT name, COUNT(*) FROM people p JOIN sales ON p.id = buyer GROUP BY 1": {
			`"maxRowsInJoin":3,`, `"numGroups":2,`, `"stageStats":{"type":"MAILBOX_RECEIVE"`, `"type":"HASH_JOIN"`, `"traceInfo":{}`,
		},
		"SET dropResults=true; SELECT id FROM sales":                   {`{"exceptions":[]`, `"maxRowsInOperator":5`},
		"EXPLAIN PLAN WITHOUT IMPLEMENTATION FOR SELECT id FROM sales": {`["SQL","PLAN","RULE_TIMINGS"]`, `"Execution Plan\nBROKER_REDUCE()\n  `},
		"EXPLAIN PLAN AS JSON FOR SELECT id FROM sales":                {`"{\"rels\":[{\"id\":\"1\"`},
	} {
		reply := c.ask(staged + query).AppendJSON(nil)
		for _, part := range parts {
			if !json.Valid(reply) || !strings.Contains(string(reply), part) {
				t.Errorf("%s gave %s, without %s", query, reply, part)
			}
		}
	}
}

func TestPlanOnlyRunsNothing(t *testing.T) {
	c := market(t)
	for query, valid := range map[string]bool{"SELECT CAST(name AS INT) FROM people": true, "SELECT upper() FROM people": false} {
		if reply := c.engine.Run(context.Background(), Request{SQL: query, PlanOnly: true}, c); (reply.Err() == nil) != valid {
			t.Errorf("%s gave %v", query, reply.Err())
		}
	}
}

func TestQueriesOfCube(t *testing.T) {
	const day = "CAST(dateTrunc('day', CAST(toDateTime(ts * 500000, 'yyyy-MM-dd HH:mm:ss.SSS', 'UTC') AS TIMESTAMP)) AS TIMESTAMP)"
	pairs := []string{
		"SELECT " + day + " d, COUNT(*) FROM sales GROUP BY 1 ORDER BY d IS NULL, d OFFSET 1 LIMIT 5", "1970-01-02 00:00:00 +0000 UTC,1",
		"SELECT CAST(CAST('2024-03-01T00:00:00.000' AS TIMESTAMP) - fromEpochDays(1) AS TIMESTAMP)", "2024-02-29 00:00:00 +0000 UTC",
		"SELECT COUNT(id) FROM (SELECT CAST(f AS TIMESTAMP) f, CAST(t AS TIMESTAMP) t FROM (" +
			"select '1970-01-02T00:00:00.000' f, '1970-01-02T23:59:59.999' t UNION ALL select '1970-01-03T00:00:00.000' f, '1970-01-03T23:59:59.999' t) dates" +
			") series LEFT JOIN (SELECT id, " + day + " d FROM sales) base ON d >= f AND d <= t GROUP BY f ORDER BY f", "1; 0",
		`SELECT name FROM people WHERE LOWER(name) LIKE CONCAT('%', LOWER('E'), '%') ESCAPE '\'`, "dee",
		"SELECT * FROM (SELECT name FROM people) LIMIT 0", "",
		"SELECT COUNT(*) FROM (SELECT " + day + " d FROM sales) WHERE CAST(d as TIMESTAMP) + fromEpochHours(24) > CAST('1970-01-02 12:00:00.000' as TIMESTAMP)", "1",
		"SELECT COUNT(id) FROM (SELECT CAST('1970-01-03 00:00:00.000' as TIMESTAMP) date_to) series LEFT JOIN (SELECT id, " + day + " d FROM sales) base " +
			"ON d > CAST(date_to as TIMESTAMP) - fromEpochdays(2) AND d <= date_to", "1",
		"SELECT CAST(toDateTime(CAST('2024-03-01 23:30:00.000' as TIMESTAMP), 'yyyy-MM-dd HH:mm:ss.SSS', 'Asia/Tokyo') as TIMESTAMP)", "2024-03-02 08:30:00 +0000 UTC",
		"SELECT COUNT(*) FROM sales WHERE ts >= CAST('1970-01-01 00:00:00.140' as TIMESTAMP) AND ts <= CAST('1970-01-01 00:00:00.200' as TIMESTAMP)", "2",
		"SELECT COUNT(1) FILTER (WHERE amount > CAST('2' AS DOUBLE)), DistinctCountHLLPlus(buyer) FROM sales", "3,3",
		"SELECT FLOOR(NOW() / 120) > 0", "true",
		"SELECT name FROM people ORDER BY city IS NULL DESC, city ASC, name OFFSET 0 LIMIT 2", "cy; bob",
	}
	c := market(t)
	for _, dialect := range []string{"standard", "pinot"} {
		for pair := range slices.Chunk(pairs, 2) {
			c.expect(t, "SET dialect="+dialect+"; SET useMultistageEngine=true; SET enableNullHandling=true; SET workloadName='cube'; "+pair[0], pair[1])
		}
	}
}
