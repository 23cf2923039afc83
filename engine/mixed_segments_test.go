package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

// mixedSegments returns segments of every kind, in an order that the seed decides. Most have equal dictionaries, in
// which the default for null is also a value, so that only their nulls tell them apart. plain holds their valid rows
// without dictionaries, bounds or indexes, so that a query of it takes no shortcut.
func mixedSegments(t *testing.T, schema *format.Schema, seed uint64) (segments []segment.Snapshot, plain segment.Snapshot) {
	r, all := rand.New(rand.NewPCG(seed, 3)), vector.NewBatch(schema)
	layouts := []index.Options{
		{},
		{Columns: map[string]index.ColumnOptions{"ts": {Raw: true, BloomFPP: 0.05}, "n": {Raw: true}, "x": {Raw: true, BloomFPP: 0.05}}},
		{Columns: map[string]index.ColumnOptions{"ts": {Inverted: true}, "n": {Inverted: true}}},
		{StarTrees: []index.StarTreeOptions{{Dimensions: []string{"kind", "n"}, Aggregates: []index.Aggregate{{Function: "COUNT", Column: "*"}}}}},
	}
	for part := range 10 {
		rows, valid := vector.NewBatch(schema), roaring.New()
		nulls, shift, pace := r.IntN(3) == 0, r.IntN(5)/4, []int64{0, 1, 4}[r.IntN(3)]
		for row := range 2100 + r.IntN(2500) {
			ts := int64(row)*pace + r.Int64N(300) - 3000
			kind := format.Value{Text: []string{"null", "a", "b", "c"}[r.IntN(3)+shift]}
			kind.Null = nulls && kind.Text == "null" && row%2 == 0
			x := math.Copysign(float64(r.IntN(4))/2, r.Float64()-0.5)
			for c, v := range []format.Value{{Int: int64(part)<<16 + int64(row)}, {Int: ts}, kind, {Int: r.Int64N(40) + int64(shift)}, {Float: x}} {
				rows[c].Append(v)
			}
			if r.IntN(4) > 0 {
				valid.AddInt(row)
			}
		}
		store := []func(testing.TB, *format.Schema, vector.Batch, index.Options) segment.Snapshot{consuming, sealed, sealed, sealed}[r.IntN(4)]
		s := store(t, schema, rows, layouts[r.IntN(len(layouts))])
		if r.IntN(4) == 0 {
			s.Valid, rows = valid, rows.Take(valid.ToArray())
			if part%2 == 0 {
				s.Remainder = remainderOf(t, s, index.Options{})
			}
		}
		all.Extend(rows)
		segments = append(segments, s)
	}
	return segments, consuming(t, schema, all, index.Options{})
}

func TestWorkCarriedAcrossSegmentsChangesNoAnswer(t *testing.T) {
	schema := parseSchema(t, "id LONG, ts LONG, kind STRING, n INT, x DOUBLE")
	filters := []string{
		"id >= 0", "kind = 'null'", "kind <> 'a' AND n > 3 AND n < 30", "UPPER(kind) IN ('NULL', 'B')", "kind IS NULL OR n IN (1, 5, 40)",
		"n = 7", "n = 7 AND kind >= 'b'", "x = -0.0", "x = -1.5 AND ts > -2900", "ts = -2800",
	}
	queries := []string{
		"SELECT COUNT(*) FROM t WHERE %s",
		"SELECT kind, COUNT(*) FROM t WHERE %s GROUP BY 1 ORDER BY 1",
		"SELECT kind, n, COUNT(*) FROM t WHERE %s GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 999",
		"SELECT LENGTH(kind), x, PERCENTILE(n, 30), DISTINCTCOUNT(n) FROM t WHERE %s GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 999",
		"SELECT toEpochSeconds(ts), COUNT(*), SUM(id), SUM(x) FROM t WHERE %s GROUP BY 1 ORDER BY 1 LIMIT 999",
		"SELECT DATETRUNC('second', ts), kind, SUM(n), DISTINCTCOUNT(n) FROM t WHERE %s GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 999",
		"SELECT DATETRUNC('minute', ts), ROUND(id, 1500), COUNT(*) FROM t WHERE %s GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 999",
		"SELECT ts, ts FROM t WHERE %s ORDER BY ts DESC LIMIT 40",
		"SELECT id, kind, ts FROM t WHERE %s ORDER BY ts, id DESC LIMIT 5 OFFSET 30",
		"SELECT kind, n, id FROM t WHERE %s ORDER BY kind DESC NULLS LAST, id LIMIT 50",
		"SELECT id FROM t WHERE %s ORDER BY x DESC, id LIMIT 3",
	}
	for seed := range uint64(2) {
		c := newTestCatalog(Options{})
		segments, plain := mixedSegments(t, schema, seed)
		c.add("t", schema, segments...).remote = seed%2 == 1
		c.add("plain", schema, plain)
		for i, filter := range filters {
			for j, query := range queries {
				query = fmt.Sprintf("SET maxExecutionThreads=1; SET enableNullHandling=%t; "+query, (int(seed)+i+j)%2 == 0, filter)
				want := c.answer(strings.Replace(query, "FROM t", "FROM plain", 1))
				if strings.Contains(want, ": ") {
					t.Fatal(query, ": ", want)
				}
				c.expect(t, query, want)
			}
		}
	}
}
