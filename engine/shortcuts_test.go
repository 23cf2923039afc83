package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

type event struct {
	ts, amount int64
	kind, id   string
}

// eventTables stores runs of events in several ways. Their kinds are the same in some runs and differ in others,
// with dictionaries of one size.
func eventTables(t *testing.T) (*testCatalog, []event) {
	r, schema := rand.New(rand.NewPCG(1, 2)), parseSchema(t, "ts LONG, amount INT, kind STRING, id STRING")
	layouts := map[string]index.Options{
		"raw":     {Columns: map[string]index.ColumnOptions{"ts": {Raw: true, BloomFPP: 0.05}, "id": {Raw: true, BloomFPP: 0.05}}},
		"indexed": {Columns: map[string]index.ColumnOptions{"ts": {Inverted: true}, "amount": {Inverted: true}, "id": {Raw: true}}},
	}
	var events []event
	tables := map[string][]segment.Snapshot{}
	for part, n := range []int{9000, 9000, 9000, 140_000} {
		rows := vector.NewBatch(schema)
		for range n {
			e := event{int64(len(events))*10 + r.Int64N(900), r.Int64N(50), fmt.Sprint("k", r.IntN(4)+part/2), fmt.Sprint("e", len(events))}
			for c, v := range []format.Value{{Int: e.ts}, {Int: e.amount}, {Text: e.kind}, {Text: e.id}} {
				rows[c].Append(v)
			}
			events = append(events, e)
		}
		for name, options := range layouts {
			tables[name] = append(tables[name], sealed(t, schema, rows, options))
		}
		tables["open"] = append(tables["open"], consuming(t, schema, rows, layouts["raw"]))
	}
	c := newTestCatalog(Options{})
	for name, segments := range tables {
		c.add(name, schema, segments...)
	}
	return c, events
}

func TestShortcutsAgreeWithPlainLoops(t *testing.T) {
	c, events := eventTables(t)
	expect := func(query string, rows []string) {
		t.Helper()
		for name := range c.tables {
			c.expect(t, "SET maxExecutionThreads=1; "+strings.Replace(query, "FROM t", "FROM "+name, 1), strings.Join(rows, "; "))
		}
	}
	totals := func(keyOf func(event) string) (rows []string) {
		sums := map[string]int64{}
		for _, e := range events {
			if e.amount != 7 && e.kind != "k1" {
				sums[keyOf(e)] += e.amount
			}
		}
		for _, key := range slices.Sorted(maps.Keys(sums)) {
			rows = append(rows, fmt.Sprint(strings.TrimLeft(key, " "), ",", sums[key]))
		}
		return rows
	}
	const rest = "CAST(SUM(amount) AS LONG) FROM t WHERE amount <> 7 AND kind <> 'k1' GROUP BY "
	expect("SELECT kind, "+rest+"1 ORDER BY 1", totals(func(e event) string { return e.kind }))
	for _, where := range []string{"kind > 'k1' AND kind < 'k3'", "kind LIKE '%2'", "kind IN ('k2', 'none')"} {
		others := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.kind == "k2" })
		expect("SELECT COUNT(*) FROM t WHERE "+where, []string{fmt.Sprint(len(events) - len(others))})
	}
	for _, seconds := range []int64{1, 4, 5, 20, 60} { // from twenty buckets in a block to three blocks in a bucket
		bucket := fmt.Sprintf("DATETIMECONVERT(ts, '1:MILLISECONDS:EPOCH', '1:SECONDS:EPOCH', '%d:SECONDS'), ", seconds)
		start := func(e event) string { return fmt.Sprintf("%9d", e.ts/1000/seconds*seconds) }
		expect("SELECT "+bucket+rest+"1 ORDER BY 1 LIMIT 99999", totals(start))
		expect("SELECT "+bucket+"kind, "+rest+"1, 2 ORDER BY 1, 2 LIMIT 99999", totals(func(e event) string { return start(e) + "," + e.kind }))
	}

	for _, row := range []int{0, 26_999, 27_000, 27_000 + 65_535, 27_000 + 65_536, len(events) - 1} { // the ends of bloom zones
		e := events[row]
		expect("SELECT ts FROM t WHERE id = '"+e.id+"'", []string{fmt.Sprint(e.ts)})
		expect(fmt.Sprint("SELECT id FROM t WHERE ts = ", e.ts, " AND CONCAT(id, '') = '", e.id, "'"), []string{e.id})
	}

	var times []int64
	for _, e := range events {
		if e.amount == 3 && e.kind == "k2" {
			times = append(times, e.ts)
		}
	}
	slices.Sort(times)
	for _, direction := range []string{"ASC", "DESC"} {
		for _, limit := range []int{1, 40, 500} {
			rows := strings.Fields(strings.Trim(fmt.Sprint(times[:limit]), "[]"))
			expect(fmt.Sprint("SELECT ts FROM t WHERE amount = 3 AND kind = 'k2' ORDER BY ts ", direction, " LIMIT ", limit), rows)
		}
		slices.Reverse(times)
	}
}

func TestALongSortIsTakenInPieces(t *testing.T) {
	c, events := eventTables(t)
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(b.amount, a.amount), cmp.Compare(a.id, b.id)) })
	e := events[70_000]
	c.expect(t, "SELECT kind, id, ts FROM raw ORDER BY amount DESC, id LIMIT 1 OFFSET 70000", fmt.Sprint(e.kind, ",", e.id, ",", e.ts),
		"SELECT COUNT(*), MIN(amount) FROM (SELECT amount, id FROM raw ORDER BY amount DESC, id LIMIT 70001)", fmt.Sprint("70001,", e.amount))
}

func TestExtremesPassOverWhatStandsInForNulls(t *testing.T) {
	c := newTestCatalog(Options{Dialect: "standard"})
	schema := parseSchema(t, "above INT, below INT, none INT")
	rows := vector.NewBatch(schema)
	for i := range schema.Fields {
		schema.Fields[i].Role = format.Metric // whose nulls are stored as 0
	}
	for n := range int64(3) {
		rows[0].Append(format.Value{Int: n, Null: n == 0})
		rows[1].Append(format.Value{Int: -n, Null: n == 0})
		rows[2].Append(format.Value{Null: true})
	}
	c.add("t", schema, sealed(t, schema, rows, index.Options{}))
	c.expect(t,
		"SELECT MAX(above), MIN(below) FROM t", "2,-2",
		"SELECT MIN(above) FROM t", "1",
		"SELECT MAX(below) FROM t", "-1",
		"SELECT MAX(none) IS NULL FROM t", "true",
	)
}
