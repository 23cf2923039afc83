package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
)

// timesCatalog has times around the morning on which New York's clocks went forward, half sealed and half consuming.
func timesCatalog(t *testing.T) *testCatalog {
	schema := parseSchema(t, "k STRING, us TIMESTAMP(6), d DATE, s LONG")
	schema.Fields[3].TimeFormat = "1:SECONDS:EPOCH"
	c := newTestCatalog(Options{Dialect: "standard"})
	c.add("t", schema,
		sealed(t, schema, parseRows(t, schema, "a,2024-03-09 12:00:00.000001,2024-03-09,1709985600; a,,,"), index.Options{}),
		consuming(t, schema, parseRows(t, schema, "a,2024-03-12 03:00:00,2024-03-12,1710212400"), index.Options{}),
	).remote = true
	return c
}

// expectJSON takes pairs of a query and a part of its reply.
func (c *testCatalog) expectJSON(t *testing.T, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		got, _, _ := strings.Cut(string(c.ask(pair[0]).AppendJSON(nil)), `,"partialResult"`)
		if !strings.Contains(got, pair[1]) {
			t.Errorf("%s\n got %s\nwant %s", pair[0], got, pair[1])
		}
	}
}

func TestTimesKeepTheirMeaningThroughAQuery(t *testing.T) {
	timesCatalog(t).expectJSON(t,
		"SELECT MIN(us), MAX(d), MAX(s), MAX(us) - MIN(us) FROM t",
		`["TIMESTAMP","STRING","LONG","STRING"]},"rows":[["2024-03-09 12:00:00.000001","2024-03-12",1710212400,"2 days 14:59:59.999999"]]`,
		"SELECT day(MAX(s)), day(AVG(s)), AVG(d), SUM(us - d) FROM t", `[[12,10,"2024-03-10 12:00:00.0","15:00:00.000001"]]`,
		"SELECT minMaxRange(us) FROM t", `[[2.26799999999E8]]`,
		"SELECT date_trunc('month', s) AS m, year(date_trunc('month', s)) FROM t GROUP BY m HAVING m < now()", `[[1709251200,2024]]`,
		"SELECT day(latest) FROM (SELECT MAX(s) AS latest FROM t) WHERE latest > '2024-03-11'", `[[12]]`,
		"SELECT d FROM t WHERE us = (SELECT MAX(s) FROM t)", `[["2024-03-12"]]`,
		"SELECT d FROM t WHERE us IN (SELECT s FROM t)", `[["2024-03-12"]]`,
		"SELECT d FROM t WHERE d = '2024-03-09' OR d = DATE '2024-03-12' ORDER BY d DESC", `[["2024-03-12"],["2024-03-09"]]`,
		"SELECT MIN(s) FROM t UNION ALL SELECT MAX(d) FROM t", `[["2024-03-09 12:00:00.0"],["2024-03-12 00:00:00.0"]]`,
		"SELECT day(x) FROM (SELECT MIN(s) AS x FROM t UNION ALL SELECT MAX(s) FROM t) ORDER BY 1", `[[9],[12]]`,
		"SET dialect = 'pinot'; SELECT year(s), DATE '2024-03-09', 1 || 2 + 3 FROM t WHERE s = 1709985600", `[[1970,"2024-03-09 00:00:00.0",15.0]]`,
	)
}

func TestAQueryHasAZone(t *testing.T) {
	const inNewYork = "SET timeZone = 'America/New_York'; "
	timesCatalog(t).expectJSON(t,
		inNewYork+"SELECT date_trunc('day', us), date_trunc('day', s), d FROM t WHERE s >= '2024-03-11 23:00'",
		`[["2024-03-11 00:00:00.0",1710129600,"2024-03-12"]]`,
		inNewYork+"SELECT x, hour(x) FROM (SELECT MAX(us AT TIME ZONE 'Asia/Tokyo') AS x FROM t)", `[["2024-03-12 12:00:00.0",12]]`,
		"SET timeZone = 'Mars'; SELECT 1", `unknown time zone`,
	)
}

func TestGapfillTakesEveryTypeOfTime(t *testing.T) {
	fill := func(time, format, start, end string) string {
		return "SELECT GAPFILL(x, '" + format + "', " + start + ", " + end + ", '1:DAYS', TIMESERIESON(k)) AS x, k, n " +
			"FROM (SELECT " + time + " AS x, k, COUNT(*) AS n FROM t GROUP BY 1, 2)"
	}
	timesCatalog(t).expectJSON(t,
		fill("d", "1:DAYS:EPOCH", "'2024-03-11'", "DATE '2024-03-13'"),
		`["STRING","STRING","LONG"]},"rows":[["2024-03-11","a",0],["2024-03-12","a",1]]`,
		"SET timeZone = 'America/New_York'; "+fill("date_trunc('day', us)", "TIMESTAMP", "'2024-03-09'", "'2024-03-12'"),
		`[["2024-03-09 00:00:00.0","a",1],["2024-03-10 00:00:00.0","a",0],["2024-03-11 00:00:00.0","a",1]]`,
		"SET timeZone = 'America/New_York'; "+fill("date_trunc('day', s)", "1:SECONDS:EPOCH", "DATE '2024-03-10'", "'2024-03-12'"),
		`[[1710046800,"a",0],[1710129600,"a",1]]`,
		fill("date_trunc('day', s)", "1:MILLISECONDS:EPOCH", "0", "86400000"), `the time has the format 1:SECONDS:EPOCH`,
	)
}
