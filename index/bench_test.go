package index

import (
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

const benchRows = 1_000_000

// requestLog returns n rows of skewed logs: the stretch that one segment of a larger table would hold.
func requestLog(n int) *table {
	r, t := rand.New(rand.NewPCG(1, 3)), new(table)
	skewed := func(values float64) int64 { return int64(math.Pow(values, r.Float64())) }
	label := func(name string, values float64) {
		t.add(format.Field{Name: name, Type: format.String}, ColumnOptions{}, n,
			texts(func(int) string { return fmt.Sprint(name, "-", skewed(values)) }), nil)
	}
	metric := func(name string, typ format.Type, value source) {
		t.add(format.Field{Name: name, Type: typ, Role: format.Metric}, ColumnOptions{Raw: true}, n, value, nil)
	}
	t.add(format.Field{Name: "time", Type: format.Long, Role: format.DateTime}, ColumnOptions{Raw: true}, n,
		ints(func(row int) int64 { return 1_750_000_000_000 + 30*int64(row) + r.Int64N(2000) }), nil)
	label("customer", 2000)
	label("service", 25)
	label("release", 4)
	label("zone", 13)
	label("route", 7)
	label("message", 15_000)
	t.add(format.Field{Name: "code", Type: format.Int}, ColumnOptions{}, n, ints(func(int) int64 { return 100 * skewed(6) }), nil)
	t.add(format.Field{Name: "user", Type: format.Long}, ColumnOptions{}, n,
		ints(func(int) int64 { return int64(uint64(math.Pow(r.Float64(), 3)*2e6) * 0x9e3779b97f4a7c15 >> 24) }), nil)
	t.add(format.Field{Name: "trace", Type: format.String}, ColumnOptions{Raw: true}, n,
		texts(func(int) string { return fmt.Sprintf("%016x", r.Uint64()) }), nil)
	metric("millis", format.Int, ints(func(int) int64 { return int64(math.Exp(5 + r.NormFloat64())) }))
	metric("read", format.Int, ints(func(int) int64 { return skewed(8000) }))
	metric("written", format.Int, ints(func(int) int64 { return skewed(2000) }))
	metric("price", format.Double, floats(func(int) float64 { return float64(skewed(500_000)) / 1e6 }))
	t.opts.TimeColumn = "time"
	return t
}

// indexed returns the same rows with postings, bloom filters, a range index and a star-tree.
func (t table) indexed() *table {
	t.opts.Columns = map[string]ColumnOptions{
		"time": {Raw: true}, "customer": {Inverted: true}, "service": {Inverted: true}, "code": {Inverted: true},
		"user": {Inverted: true, BloomFPP: 0.05}, "trace": {Raw: true, BloomFPP: 0.05},
		"millis": {Raw: true}, "read": {Raw: true}, "written": {Raw: true}, "price": {Raw: true},
	}
	t.opts.StarTrees = []StarTreeOptions{{
		Dimensions: []string{"service", "zone", "release", "code"}, MaxLeafRecords: 100,
		Aggregates: []Aggregate{{Function: "COUNT", Column: "*"}, {Function: "SUM", Column: "price"}, {Function: "MAX", Column: "millis"}},
	}}
	return &t
}

var benchLog = sync.OnceValue(func() *table { return requestLog(benchRows) })

func (t *table) writeFile(tb testing.TB) string {
	tb.Helper()
	data, _ := t.build(tb)
	path := filepath.Join(tb.TempDir(), "test.seg")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}

func open(tb testing.TB, path string) *Segment {
	tb.Helper()
	s, err := Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Release)
	return s
}

func perRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(rows), "ns/row")
}

func BenchmarkBuild(b *testing.B) {
	run := func(name string, build func() (Summary, error)) {
		b.Run(name, func(b *testing.B) {
			var summary Summary
			var err error
			for b.Loop() {
				if summary, err = build(); err != nil {
					b.Fatal(err)
				}
			}
			perRow(b, benchRows)
			b.ReportMetric(float64(summary.Bytes)/benchRows, "bytes/row")
		})
	}
	for name, t := range map[string]*table{"plain": benchLog(), "indexed": benchLog().indexed()} {
		run(name, func() (Summary, error) { return BuildBatch(b.Context(), io.Discard, &t.schema, t.rows, t.opts) })
		mutable := NewMutable(&t.schema, t.opts)
		if err := mutable.Append(t.rows); err != nil {
			b.Fatal(err)
		}
		run(name+"-mutable", func() (Summary, error) { return Build(b.Context(), io.Discard, mutable.Source(), t.opts) })
	}
}

// BenchmarkOpen includes unmapping. It also reports the heap that an open segment keeps.
func BenchmarkOpen(b *testing.B) {
	for _, t := range []*table{requestLog(1000), requestLog(30_000), benchLog()} {
		path := t.indexed().writeFile(b)
		b.Run(fmt.Sprint("rows=", t.rows.Len()), func(b *testing.B) {
			for b.Loop() {
				s, err := Open(path)
				if err != nil {
					b.Fatal(err)
				}
				s.Release()
			}
			const held = 1000
			before := liveHeap()
			for range held {
				open(b, path)
			}
			b.ReportMetric((liveHeap()-before)/held, "heap-bytes")
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkVerify(b *testing.B) {
	s := open(b, benchLog().indexed().writeFile(b))
	b.SetBytes(s.Summary().Bytes)
	for b.Loop() {
		if err := s.Verify(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkWarm(b *testing.B) {
	path := benchLog().indexed().writeFile(b)
	for b.Loop() {
		s, err := Open(path)
		if err == nil {
			err = s.Warm(b.Context())
		}
		if err != nil {
			b.Fatal(err)
		}
		b.SetBytes(s.Summary().Bytes)
		s.Release()
	}
}

// blockReads lists the ways of reading a block of the request log, for timing them and counting their allocations.
func blockReads(src segment.Source) map[string]func(block int) {
	var half, found segment.Mask
	for w := range half {
		half[w] = 0x9e3779b97f4a7c15 * uint64(w+1)
	}
	var out vector.Vector
	ids, list := make([]uint32, segment.BlockRows), make([]uint32, 0, segment.BlockRows)
	reads := map[string]func(int){}
	for _, name := range []string{"time", "millis", "price", "customer", "user", "trace"} {
		c := src.Column(name)
		masked := func(block int) segment.Rows { return segment.Rows{N: half.Count(), Block: block, Mask: &half} }
		reads["read/"+name] = func(block int) { c.Read(segment.WholeBlock(block, src.Len()), &out) }
		reads["read-half/"+name] = func(block int) { c.Read(masked(block), &out) }
		reads["read-one/"+name] = func(block int) { c.Read(segment.Listed(append(list, uint32(block*segment.BlockRows+block))), &out) }
		if name == "trace" {
			reads["filter/"+name] = func(block int) { c.FilterText(block, "0123456789abcdef", &found) }
			continue
		}
		reads["filter/"+name] = func(block int) {
			lo, hi := c.Bounds(block)
			c.Filter(block, hi-(hi-lo)/1000-1, math.MaxInt64, &found)
		}
		if c.Dictionary() != nil {
			reads["ids/"+name] = func(block int) { c.IDs(segment.WholeBlock(block, src.Len()), ids) }
		} else {
			reads["sum-half/"+name] = func(block int) { c.Totals(block, &half, segment.WantSum) }
		}
	}
	return reads
}

func BenchmarkBlock(b *testing.B) {
	src := open(b, benchLog().writeFile(b)).Source()
	runEach(b, blockReads(src), benchRows/segment.BlockRows)
}

// lookups lists the steps of point queries on the indexed request log.
func lookups(src segment.Source, t *table) map[string]func(i int) {
	customer, user, trace := src.Column("customer"), src.Column("user"), src.Column("trace")
	value := func(column string, i int) format.Value {
		return t.rows[t.schema.Index(column)].Value(i * 997 % src.Len())
	}
	var out vector.Vector
	var mask segment.Mask
	var rows []uint32
	sparse := customer.Postings().AppendRows(nil, uint32(customer.Dictionary().Len()/8), 0, src.Len())
	return map[string]func(int){
		"find/customer": func(i int) { customer.Dictionary().Find(value("customer", i)) },
		"find/user":     func(i int) { user.Dictionary().Find(value("user", i)) },
		"bloom/user":    func(i int) { user.MayContain(format.Value{Type: format.Long, Int: int64(i)}) },
		"bloom/trace":   func(i int) { trace.MayContain(value("trace", i)) },
		"search/trace": func(i int) {
			for block := range segment.Blocks(src.Len()) {
				trace.FilterText(block, value("trace", i).Text, &mask)
			}
		},
		"postings/user": func(i int) {
			rows = user.Postings().AppendRows(rows[:0], uint32(i*997%user.Dictionary().Len()), 0, src.Len())
		},
		"postings/customer": func(int) {
			rows = customer.Postings().AppendRows(rows[:0], uint32(customer.Dictionary().Len()/8), 0, src.Len())
		},
		fmt.Sprint("gather/millis/rows=", len(sparse)): func(int) { src.Column("millis").Read(segment.Listed(sparse), &out) },
		fmt.Sprint("gather/price/rows=", len(sparse)):  func(int) { src.Column("price").Read(segment.Listed(sparse), &out) },
		fmt.Sprint("gather/trace/rows=", len(sparse)):  func(int) { trace.Read(segment.Listed(sparse), &out) },
	}
}

func BenchmarkLookup(b *testing.B) {
	runEach(b, lookups(open(b, benchLog().indexed().writeFile(b)).Source(), benchLog()), 1000)
}

func runEach(b *testing.B, steps map[string]func(int), cycle int) {
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		b.Run(name, func(b *testing.B) {
			for i, step := 0, steps[name]; b.Loop(); i++ {
				step(i % cycle)
			}
		})
	}
}

func TestSteadyReadsDoNotAllocate(t *testing.T) {
	log := requestLog(4 * segment.BlockRows).indexed()
	src := open(t, log.writeFile(t)).Source()
	steps := blockReads(src)
	maps.Copy(steps, lookups(src, log))
	for name, step := range steps {
		if allocations := testing.AllocsPerRun(20, func() { step(1) }); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}

// BenchmarkRange lists the rows of a range by scanning and, where it agrees to, by the range index.
func BenchmarkRange(b *testing.B) {
	const values = 1 << 17
	r, t := rand.New(rand.NewPCG(1, 4)), new(table)
	t.add(format.Field{Name: "x", Type: format.Int}, ColumnOptions{Raw: true, Range: true}, benchRows,
		ints(func(int) int64 { return r.Int64N(values) }), nil)
	c := open(b, t.writeFile(b)).Source().Column("x")
	rows := make([]uint32, benchRows+segment.BlockRows)
	var mask segment.Mask
	steps := map[string]func(int){}
	for _, share := range []int64{100_000, 10_000, 1000, 300, 150, 70} {
		span := values/share - 1
		steps[fmt.Sprintf("one-in-%06d/scan", share)] = func(i int) {
			for block, n := 0, 0; block < segment.Blocks(benchRows); block++ {
				c.Filter(block, int64(100*i), int64(100*i)+span, &mask)
				n += simd.Rows(rows[n:], mask[:], uint32(block*segment.BlockRows))
			}
		}
		if _, ok := c.(segment.Ranger).AppendRange(nil, 0, span); ok {
			steps[fmt.Sprintf("one-in-%06d/index", share)] = func(i int) {
				c.(segment.Ranger).AppendRange(rows[:0], int64(100*i), int64(100*i)+span)
			}
		}
	}
	runEach(b, steps, 1000)
}

// BenchmarkColdGather reads sparse rows, as posting lists give them, of a column that is larger than the caches.
func BenchmarkColdGather(b *testing.B) {
	const rows = 32 << 20
	r := rand.New(rand.NewPCG(1, 5))
	values := &vector.Vector{Type: format.Int, Ints: make([]int64, rows)}
	for i := range values.Ints {
		values.Ints[i] = r.Int64N(1 << 24)
	}
	t := table{rows: vector.Batch{values}, opts: Options{Columns: map[string]ColumnOptions{"x": raw}}}
	t.schema.Fields = []format.Field{{Name: "x", Type: format.Int}}
	c := open(b, t.writeFile(b)).Source().Column("x")
	var out vector.Vector
	for block := range segment.Blocks(rows) {
		c.Read(segment.WholeBlock(block, rows), &out)
	}
	for _, gap := range []uint32{30, 1000, 10_000} {
		b.Run(fmt.Sprint("one-in-", gap), func(b *testing.B) {
			const n = 256
			var list []uint32
			for row := uint32(0); len(list) < 1<<22; row += 1 + r.Uint32N(2*gap) {
				list = append(list, row%rows)
			}
			for i := 0; b.Loop(); i += n {
				c.Read(segment.Listed(list[i%len(list):][:n]), &out)
			}
			perRow(b, n)
		})
	}
}
