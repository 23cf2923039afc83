package crosscheck

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
)

const (
	firstTime = 1_709_000_000_000 // a few days before a leap day, and two weeks before clocks change in New York
	rowCount  = 5000
)

var (
	cities   = []string{"Oslo", "oslo", "Zürich", "São Paulo", "東京", "", "it's", "100%", "a_b", "New York"}
	colours  = []string{"red", "green", "blue", "Red", "teal"}
	segments = []int{4300, 670, 30} // rows in each: several blocks, part of one, a handful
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

// layout is one way of storing the rows. It is a catalog of the table t and of the dimension table grades.
type layout struct {
	name     string
	engine   *engine.Engine
	segments []segment.Snapshot
	// remote puts each segment on a server of its own, which scans and partials reach as bytes.
	remote bool
	info   engine.TableInfo
	grades *layout
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func everyColumn(options index.ColumnOptions) map[string]index.ColumnOptions {
	all := map[string]index.ColumnOptions{}
	for _, c := range columns {
		all[c.Name] = options
	}
	return all
}

var layouts = sync.OnceValue(func() []*layout {
	tree := index.StarTreeOptions{
		Dimensions: []string{"colour", "grade", "batch", "city", "ok"}, MaxLeafRecords: 10,
		Aggregates: []index.Aggregate{{Function: "COUNT", Column: "*"}},
	}
	for _, function := range []string{"SUM", "MIN", "MAX", "AVG"} {
		for _, name := range []string{"cost", "weight", "id"} {
			tree.Aggregates = append(tree.Aggregates, index.Aggregate{Function: function, Column: name})
		}
	}
	indexed := everyColumn(index.ColumnOptions{Inverted: true, BloomFPP: 0.05})
	for _, name := range []string{"cost", "ts", "size", "id"} {
		indexed[name] = index.ColumnOptions{Range: true}
	}
	return []*layout{
		newLayout("plain", sealed, index.Options{}),
		newLayout("raw", sealed, index.Options{Columns: everyColumn(index.ColumnOptions{Raw: true})}),
		newLayout("indexed", sealed, index.Options{Columns: indexed, SortedColumn: "grade"}),
		newLayout("remote", sealed, index.Options{SortedColumn: "city"}),
		newLayout("star-tree", sealed, index.Options{StarTrees: []index.StarTreeOptions{tree}}),
		newLayout("mutable", mutable, index.Options{Columns: indexed}),
	}
})

type store func(*format.Schema, vector.Batch, index.Options) segment.Source

func sealed(schema *format.Schema, rows vector.Batch, options index.Options) segment.Source {
	var file bytes.Buffer
	must(index.BuildBatch(context.Background(), &file, schema, rows, options))
	return must(index.FromBytes("test", file.Bytes())).Source()
}

func mutable(schema *format.Schema, rows vector.Batch, options index.Options) segment.Source {
	m := index.NewMutable(schema, options)
	must(0, m.Append(rows))
	return m.Source()
}

func newLayout(name string, store store, options index.Options) *layout {
	e := engine.New(engine.Options{Dialect: "pinot", Timeout: time.Minute, Memory: 512 << 20, Logger: slog.New(panicOnError{})})
	l := &layout{name: name, engine: e, remote: name == "remote", info: engine.TableInfo{Name: "t", Schema: schema}}
	next := uint32(0)
	for i, size := range segments {
		part := make([]uint32, size)
		for j := range part {
			part[j], next = next, next+1
		}
		l.segments = append(l.segments, segment.Snapshot{Name: fmt.Sprint(i), Source: store(schema, rows.Take(part), options)})
	}
	grades := &format.Schema{Fields: []format.Field{field("grade", format.Int), field("label", format.String)}}
	labels := vector.Batch{{Type: format.Int, Ints: []int64{0, 1, 2, 4}}, {Type: format.String, Texts: []string{"A", "B", "C", "E"}}}
	l.grades = &layout{
		engine: e, info: engine.TableInfo{Name: "grades", Schema: grades},
		segments: []segment.Snapshot{{Source: store(grades, labels, index.Options{})}},
	}
	read := func(ctx context.Context, scan *engine.Scan) (*engine.Partial, error) {
		return e.Execute(ctx, scan, l.grades.segments)
	}
	l.grades.info.Dimension = &engine.Dimension{ID: "grades", Key: []string{"grade"}, Read: read}
	return l
}

func (l *layout) execute(ctx context.Context, scan *engine.Scan, segments []segment.Snapshot) (*engine.Partial, error) {
	grades := func(context.Context, string, string) (*engine.Dimension, error) { return l.grades.info.Dimension, nil }
	if err := l.engine.OpenLookups(ctx, scan, grades); err != nil {
		return nil, err
	}
	return l.engine.Execute(ctx, scan, segments)
}

// panicOnError brings back the panics that the engine turns into a log line and an error.
type panicOnError struct{ slog.Handler }

func (panicOnError) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError
}

func (panicOnError) Handle(_ context.Context, record slog.Record) error {
	message := record.Message
	record.Attrs(func(a slog.Attr) bool {
		message += "\n" + a.String()
		return true
	})
	panic(message)
}

func (l *layout) TableNames() []string   { return []string{"t", "grades"} }
func (l *layout) Info() engine.TableInfo { return l.info }
func (l *layout) Rows() int64            { return 0 }

func (l *layout) Table(name string) (engine.Table, error) {
	switch strings.ToLower(name) {
	case "t":
		return l, nil
	case "grades":
		return l.grades, nil
	}
	return nil, nil
}

func (l *layout) Scan(ctx context.Context, scan *engine.Scan) (gathered engine.Gathered, err error) {
	if !l.remote {
		partial, err := l.execute(ctx, scan, l.segments)
		return engine.Gathered{Partials: []*engine.Partial{partial}}, err
	}
	for i := range l.segments {
		reply, err := l.serve(ctx, must(scan.AppendBinary(nil)), l.segments[i:i+1])
		if err != nil {
			return gathered, err
		}
		partial, err := scan.DecodePartial(ctx, reply)
		if err != nil {
			return gathered, err
		}
		gathered.Partials = append(gathered.Partials, partial)
	}
	return gathered, nil
}

func (l *layout) serve(ctx context.Context, request []byte, segments []segment.Snapshot) ([]byte, error) {
	scan, err := l.engine.DecodeScan(request)
	if err != nil {
		return nil, err
	}
	defer scan.Release()
	partial, err := l.execute(ctx, scan, segments)
	if err != nil {
		return nil, err
	}
	return scan.AppendPartial(ctx, nil, partial)
}
