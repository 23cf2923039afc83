package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index"
)

func shop(t *testing.T) *testCatalog {
	c := newTestCatalog(Options{})
	orders := parseSchema(t, "id INT, customer INT, city STRING, amount DOUBLE, tags STRING[]")
	c.add("orders", orders,
		sealed(t, orders, parseRows(t, orders, "1,10,Oslo,5,a|b; 2,20,Rome,7,b; 3,10,Oslo,,"), index.Options{}),
		consuming(t, orders, parseRows(t, orders, "4,30,Lima,1,c; 5,,Rome,9,a"), index.Options{}))
	customers := parseSchema(t, "key LONG, name STRING")
	c.add("customers", customers, sealed(t, customers, parseRows(t, customers, "10,Ada; 20,Bo"), index.Options{})).keyedBy("key")
	return c
}

func TestSubqueries(t *testing.T) {
	for _, remote := range []bool{false, true} {
		c := shop(t)
		c.tables["orders"].remote = remote
		c.expect(t,
			"SELECT MAX(n) FROM (SELECT city, COUNT(*) AS n FROM orders GROUP BY city)", "2",
			"SELECT s.city FROM (SELECT * FROM orders WHERE id > 3) s ORDER BY id", "Lima; Rome",
			"WITH a AS (SELECT id FROM orders), b (x) AS (SELECT id * 2 FROM a) SELECT SUM(x) FROM b", "30",
			"SELECT id FROM orders WHERE id < 3 UNION ALL SELECT key FROM customers ORDER BY id DESC LIMIT 3", "20; 10; 2",
			"SELECT NULL AS x UNION ALL SELECT 10 UNION ALL SELECT 9 ORDER BY x LIMIT 9; SET enableNullHandling=true", "9; 10; <nil>",
			"SELECT id FROM orders WHERE customer IN (SELECT key FROM customers WHERE name = 'Ada') ORDER BY id", "1; 3",
			"SELECT COUNT(*) FROM orders WHERE id NOT IN (SELECT key FROM customers WHERE key < 0)", "5",
			"SELECT id FROM orders WHERE amount = (SELECT MAX(amount) FROM orders)", "5",
			"SELECT (SELECT id FROM orders)", "200: the subquery at line 1, column…",
			"SELECT lookUp('customers', 'name', 'key', customer) AS n, COUNT(*) FROM orders GROUP BY n ORDER BY n", "Ada,2; Bo,1; null,2",
			"SELECT lookUp('customers', 'name', 'key', customer) FROM orders WHERE id = 2 GROUP BY customer", "Bo",
			"SELECT id FROM orders WHERE lookUp('customers', 'name', 'key', customer) = 'Bo'", "2",
			"SELECT lookUp('orders', 'city', 'id', id) FROM orders", "700: lookUp needs a table with isDimTable…",
		)
	}
}

func TestNames(t *testing.T) {
	shop(t).expect(t,
		"SELECT UPPER(city) AS city, COUNT(*) FROM orders GROUP BY UPPER(city) ORDER BY city LIMIT 1", "LIMA,1",
		"SELECT city, SUM(id) AS id FROM orders GROUP BY 1 HAVING id > 4 ORDER BY SUM(id)", "Rome,7",
		"SELECT DISTINCT city FROM orders LIMIT 1, 5", "Oslo; Rome",
		"SELECT $docId, $segmentName FROM orders WHERE id = 5", "1,consuming2",
		"SELECT SUM(CAST(city AS INT)) FILTER (WHERE id < 0) FROM orders", "0",
		"SELECT amout FROM orders", "710: unknown column amout at line 1, column 8: did you mean amount?",
		"SELECT id FROM ordres", "190: there is no table ordres: did you mean orders?",
		"SELECT id FROM orders WHERE SUM(id) > 1", "150: sum(id) cannot stand in WHERE…",
		"SELECT id FROM orders ORDER BY 2", "150: ORDER BY 2 is out of range…",
		"SET useMultistageEngine=true; SELECT 1", "1",
		"SET timeoutMs='soon'; SELECT 1", "700: the option timeoutMs…",
	)
}

func TestAColumnAddedLaterReadsAsItsDefault(t *testing.T) {
	c := shop(t)
	c.tables["customers"].info.Schema = parseSchema(t, "key LONG, name STRING, age INT, pets STRING[]")
	c.expect(t,
		"SELECT age, pets FROM customers WHERE age < 0 AND pets = 'null' LIMIT 1", "-2147483648,[null]",
		"SET enableNullHandling=true; SELECT age, COUNT(*), COUNT(age) FROM customers WHERE age IS NULL GROUP BY age", "<nil>,2,0",
	)
	c.tables["customers"].info.Schema = parseSchema(t, "key STRING")
	c.expect(t, "SELECT key FROM customers", "200: segment sealed2 holds column key as LONG, but the schema says STRING…")
}

func TestExplainNamesTheIndexOfEachPredicate(t *testing.T) {
	c := newTestCatalog(Options{})
	schema, rows := numbers(t, 20_000)
	c.add("t", schema, sealed(t, schema, rows, index.Options{
		Columns:   map[string]index.ColumnOptions{"name": {Inverted: true}, "code": {Raw: true, BloomFPP: 0.001}},
		StarTrees: []index.StarTreeOptions{{Dimensions: []string{"name"}, Aggregates: []index.Aggregate{{Function: "SUM", Column: "price"}}}},
	}))
	for query, want := range map[string]string{
		"SELECT id FROM t WHERE name = 'name7' AND small > 5 AND small < 9 AND id < 9000": "FILTER_AND,5,4; " +
			"FILTER_SORTED_INDEX(predicate:id < 9000),6,5; FILTER_INVERTED_INDEX(predicate:name = 'name7'),7,5; " +
			"FILTER_FULL_SCAN(predicate:small < 9 AND small > 5),8,5",
		"SELECT id FROM t WHERE code = 'abc'":                            "FILTER_EMPTY",
		"SELECT id FROM t WHERE small + id = 3":                          "FILTER_EXPRESSION",
		"SELECT MAX(price), COUNT(*) FROM t WHERE small >= 0":            "AGGREGATE_NO_SCAN",
		"SELECT SUM(price) FROM t WHERE name LIKE '%1' AND id >= 0":      "FILTER_STARTREE_INDEX",
		"SELECT SUM(price) FROM t OPTION(useStarTree=false)":             "FILTER_MATCH_ENTIRE_SEGMENT",
		"SELECT name FROM t GROUP BY name ORDER BY MAX(id) DESC LIMIT 3": "BROKER_REDUCE(sort:[max(id) DESC],limit:3),1,0; COMBINE_GROUP_BY,2,1",
		"SELECT 1": "BROKER_EVALUATE,0,-1",
	} {
		if got := c.answer("EXPLAIN PLAN FOR " + query); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestReplyIsJSONWhateverTheText(t *testing.T) {
	c := shop(t)
	result := c.engine.Run(t.Context(), Request{SQL: "SELECT 'a\"\\\n\xff' AS \"<\"\"\", 1/0, tags FROM orders LIMIT 1", Trace: true}, c)
	var reply struct {
		ResultTable struct {
			DataSchema struct{ ColumnNames, ColumnDataTypes []string }
			Rows       [][]any
		}
		TotalDocs int
		TraceInfo map[string]string
	}
	if err := json.Unmarshal(result.AppendJSON(nil), &reply); err != nil {
		t.Fatal(err)
	}
	want := "{{[<\" divide('1','0') tags] [STRING DOUBLE STRING_ARRAY]} [[a\"\\\n\ufffd Infinity [a b]]]}"
	if got := fmt.Sprint(reply.ResultTable); got != want || reply.TotalDocs != 5 {
		t.Errorf("got %q of %d rows, want %q of 5; %v", got, reply.TotalDocs, want, result.Err())
	}
	if !strings.HasSuffix(reply.TraceInfo["4 COMBINE_SELECT"], "rows=1") {
		t.Errorf("trace is %v", reply.TraceInfo)
	}
}

func TestAQueryOverItsMemoryFailsAlone(t *testing.T) {
	c := newTestCatalog(Options{Memory: 4 << 20})
	schema, rows := numbers(t, 200_000)
	c.add("t", schema, consuming(t, schema, rows, index.Options{}))
	const refused = "245: the query needs more than its 2 MiB of memory for…"
	c.expect(t,
		"SELECT code, COUNT(*) FROM t GROUP BY code LIMIT 1000000", refused,
		"SELECT DISTINCTCOUNT(code) FROM t", "200000",
		"SELECT MODE(id) FROM t", refused,
		"SELECT PERCENTILE(price, 50), PERCENTILE(price, 9) FROM t", refused,
		"SELECT code FROM t ORDER BY price LIMIT 1000000", refused,
		"SELECT LPAD(name, 100000, 'x') FROM t LIMIT 100", refused,
		"SELECT COUNT(*) FROM t WHERE id IN (SELECT id FROM t LIMIT 10000)", refused,
		"SELECT name, COUNT(*) FROM t GROUP BY name ORDER BY name LIMIT 1", "name0,…",
	)
	if used := c.engine.memory.Used(); used != 0 {
		t.Errorf("%d bytes are still counted", used)
	}
}

// stalled is a table whose scans last until their query ends.
type stalled struct {
	*testTable
	entered chan struct{}
}

func (s stalled) Table(string) (Table, error) { return s, nil }
func (s stalled) TableNames() []string        { return nil }

func (s stalled) Scan(ctx context.Context, _ *Scan) (Gathered, error) {
	s.entered <- struct{}{}
	<-ctx.Done()
	return Gathered{}, ctx.Err()
}

func TestAdmissionCancellingAndTimeouts(t *testing.T) {
	c := shop(t)
	c.engine = New(Options{MaxQueries: 2, SlowQuery: time.Nanosecond, Timeout: time.Hour, Logger: c.engine.options.Logger})
	slow := stalled{c.tables["orders"], make(chan struct{}, 1)}
	done := make(chan *Reply)
	go func() {
		done <- c.engine.Run(t.Context(), Request{SQL: "SELECT id FROM orders", Caller: "dashboard"}, slow)
	}()
	<-slow.entered
	c.expect(t,
		"SELECT COUNT(*) FROM orders", "211: 1 queries of table orders are running…",
		"SELECT COUNT(*) FROM customers", "2")
	running := c.engine.Running()
	if len(running) != 1 || running[0].Caller != "dashboard" || !c.engine.Cancel(running[0].ID) {
		t.Fatalf("running: %v", running)
	}
	if code := (<-done).Exceptions[0].Code; code != 503 || len(c.engine.Running()) > 0 {
		t.Errorf("a cancelled query gave code %d", code)
	}
	if log := c.engine.Slow(); log[len(log)-1].Caller != "dashboard" {
		t.Errorf("slow queries: %v", log)
	}

	slow.info.Timeout = time.Millisecond
	if code := c.engine.Run(t.Context(), Request{SQL: "SELECT id FROM orders"}, slow).Exceptions[0].Code; code != 250 {
		t.Errorf("the table's timeout gave code %d", code)
	}
	c.tables["customers"].info.MaxQueriesPerSecond = 0.001
	c.expect(t, "SELECT COUNT(*) FROM customers", "2", "SELECT COUNT(*) FROM customers", "429: table customers is over its quota…")
}

// TestAScanAllocatesNothingPerBlock compares the allocations of a query over few blocks and over many.
func TestAScanAllocatesNothingPerBlock(t *testing.T) {
	const few, many = 8, 264
	c := newTestCatalog(Options{})
	options := index.Options{Columns: map[string]index.ColumnOptions{"price": {Raw: true}, "code": {Raw: true}, "id": {Raw: true}}}
	for name, blocks := range map[string]int{"few": few, "many": many} {
		schema, rows := numbers(t, blocks*segment.BlockRows)
		c.add(name, schema, sealed(t, schema, rows, options))
	}
	for _, query := range []string{
		"SELECT COUNT(*) FROM %s WHERE small > 300",
		"SELECT SUM(price), MAX(price) FROM %s WHERE small = 3 OR name IN ('name1', 'name50')",
		"SELECT SUM(price * small) FROM %s WHERE small + id > 5 AND code LIKE '%%a%%'",
		"SELECT name, AVG(price), DISTINCTCOUNT(small > 5) FROM %s WHERE small <> 7 GROUP BY name",
		"SELECT DATETRUNC('day', id), SUM(CASE WHEN small > 500 THEN 1 ELSE 0 END) FROM %s GROUP BY 1",
	} {
		allocations := func(table string) float64 {
			sql := "SET maxExecutionThreads=1; " + fmt.Sprintf(query, table)
			return testing.AllocsPerRun(1, func() {
				// Two collections empty the pools, from which the race detector would drop buffers at random.
				runtime.GC()
				runtime.GC()
				if err := c.ask(sql).Err(); err != nil {
					t.Fatal(err)
				}
			})
		}
		if a, b := allocations("few"), allocations("many"); b-a > (many-few)/8 {
			t.Errorf("%s: %v allocations for %d blocks, %v for %d", query, a, few, b, many)
		} else {
			t.Logf("%s: %v allocations for %d blocks, %v for %d", query, a, few, b, many)
		}
	}
}

func TestDamagedMessagesAreRefused(t *testing.T) {
	c := shop(t)
	var scan *Scan
	capture := capturing{c.tables["orders"], &scan}
	c.engine.Run(t.Context(), Request{SQL: "SELECT city, PERCENTILE(id, 5), DISTINCTCOUNT(tags) FROM orders WHERE id > 1 GROUP BY city"}, capture)
	partial, err := c.engine.Execute(t.Context(), scan, capture.servers[0])
	if err != nil {
		t.Fatal(err)
	}
	request, _ := scan.AppendBinary(nil)
	reply, _ := scan.AppendPartial(t.Context(), nil, partial)
	for n := range request {
		if _, err := c.engine.DecodeScan(request[:n]); err == nil {
			t.Errorf("a scan cut to %d bytes was accepted", n)
		}
	}
	for n := range reply {
		if _, err := scan.DecodePartial(t.Context(), reply[:n]); err == nil {
			t.Errorf("a partial cut to %d bytes was accepted", n)
		}
	}
	request[0]++
	if _, err := c.engine.DecodeScan(request); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer version gave %v", err)
	}
}

type capturing struct {
	*testTable
	scan **Scan
}

func (c capturing) Table(string) (Table, error) { return c, nil }
func (c capturing) TableNames() []string        { return nil }

func (c capturing) Scan(_ context.Context, scan *Scan) (Gathered, error) {
	*c.scan = scan
	return Gathered{}, nil
}

func TestGapfillIsLabelledAsPinotDoesUnlessExactTypesAreAskedFor(t *testing.T) {
	const filled = `SELECT GAPFILL(t, 'EPOCH', 0, 2, '1:MILLISECONDS', TIMESERIESON(k)) AS t, k, n
		FROM (SELECT CAST(1 AS LONG) AS t, 'x' AS k, 1.5 AS n)`
	for query, want := range map[string]string{
		filled:                           `["LONG","LONG","LONG"]`,
		"SET exactTypes=true; " + filled: `["LONG","STRING","DOUBLE"]`,
		"SELECT * FROM (" + filled + ")": `["LONG","STRING","DOUBLE"]`,
	} {
		reply := string(newTestCatalog(Options{}).ask(query).AppendJSON(nil))
		if !strings.Contains(reply, want+`},"rows":[[0,"x",0.0],[1,"x",1.5]]`) {
			t.Errorf("%s\n got %.200s\nwant %s", query, reply, want)
		}
	}
}
