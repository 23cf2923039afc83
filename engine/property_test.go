package engine

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/simd"
)

var seeds = flag.Int("seeds", 12, "random tables for the property test")

// randomColumns have shapes that call for different encodings.
var randomColumns = []struct {
	name     string
	kind     format.Type
	multi    bool
	fallback any // stored in place of a null
	value    func(r *rand.Rand, i int) any
}{
	{"id", format.Long, false, nil, func(_ *rand.Rand, i int) any { return int64(i) }},
	{"ts", format.Long, false, nil, func(r *rand.Rand, i int) any { return 1_700_000_000_000 + int64(i)*20 + r.Int64N(500) }},
	{"small", format.Int, false, int64(math.MinInt32), func(r *rand.Rand, _ int) any { return r.Int64N(7) - 2 }},
	{"runs", format.Int, false, int64(math.MinInt32), func(_ *rand.Rand, i int) any { return int64(i / 700 % 5 * 1000) }},
	{"city", format.String, false, "null", func(r *rand.Rand, _ int) any { return fmt.Sprint("City", int(math.Pow(300, r.Float64()))) }},
	{"latency", format.Int, false, int64(math.MinInt32), func(r *rand.Rand, _ int) any { return int64(math.Pow(90_000, r.Float64())) - 3 }},
	{"price", format.Double, false, math.Inf(-1), func(r *rand.Rand, _ int) any { return float64(r.IntN(100_000)) / 100 }},
	{"ratio", format.Double, false, math.Inf(-1), func(r *rand.Rand, _ int) any { return r.NormFloat64() + 2 }},
	{"wide", format.Long, false, nil, func(r *rand.Rand, _ int) any { return (r.Int64N(3000) - 5) * 1_000_000_000_000_037 }},
	{"token", format.String, false, "null", func(r *rand.Rand, _ int) any { return fmt.Sprintf("%016x", r.Uint64()) }},
	{"note", format.String, false, "null", func(r *rand.Rand, _ int) any { return strings.Repeat("ab ", r.IntN(4)) + fmt.Sprint(r.IntN(900)) }},
	{"tags", format.String, true, "null", func(r *rand.Rand, _ int) any { return fmt.Sprint("tag", int(math.Pow(60, r.Float64()))) }},
	{"codes", format.Int, true, int64(math.MinInt32), func(r *rand.Rand, _ int) any { return r.Int64N(9) }},
}

var (
	allColumns     = []int{0, 1, 1, 2, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	numericColumns = []int{1, 2, 3, 5, 6, 7, 12}
	starDimensions = []int{2, 3, 4}
	starMetrics    = []int{5, 6}
)

func randomRows(r *rand.Rand, n int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = make(row, len(randomColumns))
	}
	for c, column := range randomColumns {
		nulls := pick(r, 0, 0, 0, 0.02, 0.3)
		for i := range rows {
			elements := 1
			if column.multi {
				elements += r.IntN(3)
			}
			if column.fallback != nil && r.Float64() < nulls {
				elements = 0
			}
			for range elements {
				rows[i][c] = append(rows[i][c], column.value(r, i))
			}
		}
	}
	return rows
}

func batchOf(schema *format.Schema, rows []row) vector.Batch {
	batch := vector.NewBatch(schema)
	for _, r := range rows {
		for c, cell := range r {
			values := make([]format.Value, len(cell))
			for i, element := range cell {
				values[i].Int, _ = element.(int64)
				values[i].Float, _ = element.(float64)
				values[i].Text, _ = element.(string)
			}
			appendCellValues(batch[c], &schema.Fields[c], values)
		}
	}
	return batch
}

func randomOptions(r *rand.Rand) index.Options {
	options := index.Options{Columns: map[string]index.ColumnOptions{}, SortedColumn: pick(r, "", "", "", "city", "latency", "ts")}
	for _, column := range randomColumns {
		o := index.ColumnOptions{Raw: r.IntN(2) == 0, Inverted: r.IntN(3) == 0, BloomFPP: pick(r, 0, 0, 0.05)}
		if column.kind == format.String {
			o.Codec = pick(r, index.CodecNone, index.CodecNone, index.CodecLZ4, index.CodecZstandard, index.CodecSnappy)
		} else {
			o.Range = !column.multi && r.IntN(3) == 0
		}
		options.Columns[column.name] = o
	}
	for range r.IntN(3) {
		tree := index.StarTreeOptions{MaxLeafRecords: pick(r, 1, 20, 0), Aggregates: []index.Aggregate{{Function: "COUNT", Column: "*"}}}
		for _, i := range r.Perm(len(starDimensions))[r.IntN(2):] {
			tree.Dimensions = append(tree.Dimensions, randomColumns[starDimensions[i]].name)
		}
		tree.SkipStar = tree.Dimensions[:r.IntN(2)]
		for _, metric := range starMetrics {
			for _, f := range reducers[:storedReducers] {
				name, _, _ := strings.Cut(f.sql, "(")
				tree.Aggregates = append(tree.Aggregates, index.Aggregate{Function: name, Column: randomColumns[metric].name})
			}
		}
		options.StarTrees = append(options.StarTrees, tree)
	}
	return options
}

// layOut stores rows as random segments on random servers.
func layOut(t *testing.T, r *rand.Rand, schema *format.Schema, rows []row) *testCatalog {
	c := newTestCatalog(Options{})
	table := c.add("t", schema)
	table.remote, table.servers = r.IntN(2) == 0, make([][]segment.Snapshot, 1+r.IntN(2))
	for len(rows) > 0 {
		part := rows[:min(len(rows), pick(r, len(rows), 1+r.IntN(len(rows)), 2*segment.BlockRows))]
		rows = rows[len(part):]
		options, store := randomOptions(r), pick(r, sealed, sealed, consuming)
		var valid *roaring.Bitmap
		if r.IntN(5) == 0 { // as under upsert: each row once more, where it does not count
			valid, options.SortedColumn = roaring.Flip(roaring.New(), 0, uint64(len(part))), ""
			part = slices.Concat(part, part)
		}
		snapshot, server := store(t, schema, batchOf(schema, part), options), &table.servers[r.IntN(len(table.servers))]
		snapshot.Valid = valid
		if valid != nil && r.IntN(2) == 0 { // as after a DELETE
			snapshot.Remainder = remainderOf(t, snapshot, options)
		}
		*server = append(*server, snapshot)
	}
	return c
}

func (q *question) check(result *Reply) error {
	if err := result.Err(); err != nil {
		return err
	}
	got := slices.Collect(result.Rows())
	if len(got) != len(q.want) {
		return fmt.Errorf("%d rows, want %d", len(got), len(q.want))
	}
	for i, want := range q.want {
		for c, cell := range want {
			if got[i][c] == cell {
				continue
			}
			tolerance := q.tolerances[c]
			if tolerance == 0 || cell == nil || got[i][c] == nil {
				return fmt.Errorf("row %d is %v, want %v", i, got[i], want)
			}
			slack := 0.0
			if _, sketch := cell.(int64); sketch {
				slack = 2 // among a few values, a collision is a large share
			}
			if !(math.Abs(asFloat(got[i][c])-asFloat(cell)) <= tolerance*math.Abs(asFloat(cell))+slack) {
				return fmt.Errorf("row %d is %v, want about %v", i, got[i], want)
			}
		}
	}
	return nil
}

// TestAnswersMatchANaiveEvaluator asks each question of several layouts of the same rows, on every instruction set.
func TestAnswersMatchANaiveEvaluator(t *testing.T) {
	schema := new(format.Schema)
	for _, column := range randomColumns {
		schema.Fields = append(schema.Fields, format.Field{Name: column.name, Type: column.kind, Multi: column.multi, Nullable: true})
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			rows, questions := pick(r, 1+r.IntN(100), 2000+r.IntN(7000), 2000+r.IntN(7000)), 40
			if seed%16 == 15 { // large enough for a segment to have several parts
				rows, questions = 150_000, 25
			}
			g := generator{Rand: r, rows: randomRows(r, rows)}
			layouts := []*testCatalog{layOut(t, r, schema, g.rows), layOut(t, r, schema, g.rows), layOut(t, r, schema, g.rows)}
			for n := range questions {
				q := g.question()
				for i, layout := range layouts {
					set := simd.Supported()[(n+i)%len(simd.Supported())]
					restore := simd.Use(set)
					if err := q.check(layout.ask(q.sql)); err != nil {
						plan := layout.answer(strings.Replace(q.sql, "SELECT", "SET explainPlanVerbose=true; EXPLAIN PLAN FOR SELECT", 1))
						t.Errorf("%s\non layout %d with %v: %v\n%s", q.sql, i, set, err, plan)
					}
					restore()
				}
			}
		})
	}
}
