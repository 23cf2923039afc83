package crosscheck

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/testkit/querygen"
)

// layout is one way of storing some tables.
type layout struct {
	name   string
	engine *engine.Engine
	tables map[string]table
	// remote puts each segment on a server of its own, which scans and partials reach as bytes.
	remote bool
}

type table struct {
	layout   *layout
	info     engine.TableInfo
	segments []segment.Snapshot
	rows     int64
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// layouts hold the tables of the standard dialect's queries.
var layouts = sync.OnceValue(func() []*layout {
	tree := starTree([]string{"color", "grade", "k", "city", "ok"}, "n", "ratio", "id")
	return newLayouts("standard", querygen.Tables, tree, "price", "seen", "due", "big", "id")
})

func starTree(dimensions []string, metrics ...string) index.StarTreeOptions {
	tree := index.StarTreeOptions{Dimensions: dimensions, MaxLeafRecords: 10, Aggregates: []index.Aggregate{{Function: "COUNT", Column: "*"}}}
	for _, function := range []string{"SUM", "MIN", "MAX", "AVG"} {
		for _, name := range metrics {
			tree.Aggregates = append(tree.Aggregates, index.Aggregate{Function: function, Column: name})
		}
	}
	return tree
}

// newLayouts stores tables, whose columns have the same names, in every way. Some columns get a range index.
func newLayouts(dialect string, tables []querygen.Table, tree index.StarTreeOptions, ranged ...string) []*layout {
	raw, indexed := map[string]index.ColumnOptions{}, map[string]index.ColumnOptions{}
	for _, f := range tables[0].Schema.Fields {
		raw[f.Name], indexed[f.Name] = index.ColumnOptions{Raw: true}, index.ColumnOptions{Inverted: true, BloomFPP: 0.05}
	}
	for _, name := range ranged {
		indexed[name] = index.ColumnOptions{Range: true}
	}
	newLayout := func(name string, store store, options index.Options) *layout {
		e := engine.New(engine.Options{Dialect: dialect, Timeout: time.Minute, Memory: 512 << 20, Logger: slog.New(panicOnError{})})
		l := &layout{name: name, engine: e, remote: name == "remote", tables: map[string]table{}}
		for _, t := range tables {
			stored := table{layout: l, info: engine.TableInfo{Name: t.Name, Schema: t.Schema}, rows: int64(t.Rows.Len())}
			for i, part := range segmentRows(t.Rows) {
				stored.segments = append(stored.segments, segment.Snapshot{Name: fmt.Sprint(i), Source: store(t.Schema, part, options)})
			}
			l.tables[t.Name] = stored
		}
		return l
	}
	return []*layout{
		newLayout("plain", sealed, index.Options{}),
		newLayout("raw", sealed, index.Options{Columns: raw}),
		newLayout("indexed", sealed, index.Options{Columns: indexed, SortedColumn: "grade"}),
		newLayout("remote", sealed, index.Options{SortedColumn: "city"}),
		newLayout("star-tree", sealed, index.Options{StarTrees: []index.StarTreeOptions{tree}}),
		newLayout("mutable", mutable, index.Options{Columns: indexed}),
	}
}

// segmentRows cuts rows in three. Of thousands, that makes several blocks, part of one, and a handful.
func segmentRows(rows vector.Batch) (parts []vector.Batch) {
	n, next := rows.Len(), 0
	for _, end := range []int{max(n-400, n/2), max(n-30, n*5/6), n} {
		var part []uint32
		for ; next < end; next++ {
			part = append(part, uint32(next))
		}
		if part != nil {
			parts = append(parts, rows.Take(part))
		}
	}
	return parts
}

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

func (l *layout) execute(ctx context.Context, scan *engine.Scan, segments []segment.Snapshot) (*engine.Partial, error) {
	grades := func(context.Context, string, string) (*engine.Dimension, error) {
		return l.tables["grades"].info.Dimension, nil
	}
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

// catalog is a layout as one query sees it. Unless its seed is 0 it misstates the sizes of the tables, so that
// joins run in every order and build either side.
type catalog struct {
	*layout
	seed uint64
}

func (c catalog) TableNames() []string { return slices.Sorted(maps.Keys(c.tables)) }

func (c catalog) Table(name string) (engine.Table, error) {
	t, found := c.tables[strings.ToLower(name)]
	if !found {
		return nil, nil
	}
	if c.seed != 0 {
		t.rows = 1 << rand.New(rand.NewPCG(c.seed, uint64(t.rows))).IntN(20)
	}
	return t, nil
}

func (t table) Info() engine.TableInfo { return t.info }
func (t table) Rows() int64            { return t.rows }

func (t table) Scan(ctx context.Context, scan *engine.Scan) (gathered engine.Gathered, err error) {
	l := t.layout
	if !l.remote {
		partial, err := l.execute(ctx, scan, t.segments)
		return engine.Gathered{Partials: []*engine.Partial{partial}}, err
	}
	for i := range t.segments {
		reply, err := l.serve(ctx, must(scan.AppendBinary(nil)), t.segments[i:i+1])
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
