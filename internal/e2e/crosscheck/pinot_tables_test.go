package crosscheck

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

const (
	firstTime = 1_709_000_000_000 // a few days before a leap day, and two weeks before clocks change in New York
	rowCount  = 5000
)

var (
	cities  = []string{"Oslo", "oslo", "Zürich", "São Paulo", "東京", "", "it's", "100%", "a_b", "New York"}
	colours = []string{"red", "green", "blue", "Red", "teal"}
)

func integer(n int) format.Value  { return format.Value{Int: int64(n)} }
func text(s string) format.Value  { return format.Value{Text: s} }
func real(f float64) format.Value { return format.Value{Float: f} }

// column is a field and how its values are drawn. Numbers are multiples of an eighth, so that their sums are
// exact in any order and can decide the order of rows.
type column struct {
	format.Field
	draw func(r *rand.Rand, row int) format.Value
}

func field(name string, t format.Type) format.Field { return format.Field{Name: name, Type: t} }

func nullable(name string, t format.Type, absent format.Value) format.Field {
	absent.Type = t
	return format.Field{Name: name, Type: t, Nullable: true, Default: absent}
}

func list(name string, t format.Type) format.Field {
	return format.Field{Name: name, Type: t, Multi: true}
}

var columns = []column{
	{field("id", format.Int), func(_ *rand.Rand, row int) format.Value { return integer(row) }},
	{field("grade", format.Int), func(r *rand.Rand, _ int) format.Value { return integer(r.IntN(6)) }},
	{field("batch", format.Long), func(_ *rand.Rand, row int) format.Value { return integer(row / 700) }},
	{nullable("clicks", format.Int, integer(-1)), func(r *rand.Rand, _ int) format.Value { return integer(r.IntN(60) - 10) }},
	{nullable("size", format.Long, integer(0)), func(r *rand.Rand, _ int) format.Value { return integer(r.IntN(1 << r.IntN(12))) }},
	{nullable("cost", format.Double, real(0)), func(r *rand.Rand, _ int) format.Value { return real(float64(r.IntN(4000)-500) / 8) }},
	{field("weight", format.Float), func(r *rand.Rand, _ int) format.Value { return real(float64(r.IntN(40)) / 4) }},
	{field("account", format.Long), func(r *rand.Rand, _ int) format.Value { return integer(1<<53 + r.IntN(40)) }},
	{field("ts", format.Long), func(r *rand.Rand, row int) format.Value { return integer(firstTime + row*400_000 + r.IntN(1e6)) }},
	{field("tick", format.Long), func(_ *rand.Rand, row int) format.Value { return integer(firstTime + row*900) }},
	{nullable("seen", format.Timestamp, integer(0)), func(r *rand.Rand, _ int) format.Value { return integer(r.IntN(2e9) * 1000) }},
	{nullable("city", format.String, text("null")), func(r *rand.Rand, _ int) format.Value { return text(cities[r.IntN(len(cities))]) }},
	{field("colour", format.String), func(r *rand.Rand, _ int) format.Value { return text(colours[r.IntN(len(colours))]) }},
	{field("url", format.String), func(r *rand.Rand, _ int) format.Value {
		return text(fmt.Sprintf("v%d/Item/%d", r.IntN(3), r.IntN(900)))
	}},
	{nullable("ok", format.Boolean, integer(0)), func(r *rand.Rand, _ int) format.Value { return integer(min(r.IntN(4), 1)) }},
	{list("tags", format.String), func(r *rand.Rand, _ int) format.Value { return text(colours[r.IntN(len(colours))]) }},
	{list("codes", format.Int), func(r *rand.Rand, _ int) format.Value { return integer(r.IntN(30)) }},
}

var schema, rows = drawRows()

func drawRows() (*format.Schema, vector.Batch) {
	schema, r := new(format.Schema), rand.New(rand.NewPCG(1, 1))
	for _, c := range columns {
		schema.Fields = append(schema.Fields, c.Field)
	}
	rows := vector.NewBatch(schema)
	for i, c := range columns {
		for row := range rowCount {
			v := c.draw(r, row)
			// Some stretches have no nulls, as that opens other paths.
			if c.Nullable && (row+i*900)%4000 < 2500 && r.IntN(8) == 0 {
				v = c.Default
				v.Null = true
			}
			rows[i].Append(v)
			if !c.Multi {
				continue
			}
			for range r.IntN(3) {
				rows[i].Append(c.draw(r, row))
			}
			rows[i].EndRow(false)
		}
	}
	return schema, rows
}

// pinotLayouts hold the table t, and the dimension table grades.
var pinotLayouts = sync.OnceValue(func() []*layout {
	tree := starTree([]string{"colour", "grade", "batch", "city", "ok"}, "cost", "weight", "id")
	all := newLayouts("pinot", []querygen.Table{{Name: "t", Schema: schema, Rows: rows}}, tree, "cost", "ts", "size", "id")
	grades := &format.Schema{Fields: []format.Field{field("grade", format.Int), field("label", format.String)}}
	labels := vector.Batch{{Type: format.Int, Ints: []int64{0, 1, 2, 4}}, {Type: format.String, Texts: []string{"A", "B", "C", "E"}}}
	for _, l := range all {
		segments := []segment.Snapshot{{Source: sealed(grades, labels, index.Options{})}}
		read := func(ctx context.Context, scan *engine.Scan) (*engine.Partial, error) {
			return l.engine.Execute(ctx, scan, segments)
		}
		info := engine.TableInfo{Name: "grades", Schema: grades, Dimension: &engine.Dimension{ID: "grades", Key: []string{"grade"}, Read: read}}
		l.tables["grades"] = table{layout: l, info: info, segments: segments, rows: int64(labels.Len())}
	}
	return all
})
