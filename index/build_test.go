package index

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

func TestBadOptionsAreRefusedByName(t *testing.T) {
	status, count := []string{"status"}, []Aggregate{{Function: "COUNT", Column: "*"}}
	unknown := []Aggregate{{Function: "X", Column: "cost"}}
	tree := func(tree StarTreeOptions) Options { return Options{StarTrees: []StarTreeOptions{tree}} }
	cost := func(opts ColumnOptions) Options { return Options{Columns: map[string]ColumnOptions{"cost": opts}} }
	table := starTreeTable()
	for want, opts := range map[string]Options{
		`"nope" is named as an indexed column`: {Columns: map[string]ColumnOptions{"nope": raw}},
		`"nope" is named as the time column`:   {TimeColumn: "nope"},
		`"sizes" is multi-value`:               {SortedColumn: "sizes"},
		"between 0 and 1":                      cost(ColumnOptions{BloomFPP: math.NaN()}),
		"Fibonacci":                            cost(ColumnOptions{Partition: Partitioning{Function: "Fibonacci", Count: 2}}),
		"no codec 9":                           {Columns: map[string]ColumnOptions{"country": {Raw: true, Codec: 9}}},
		"needs a dimension":                    tree(StarTreeOptions{Aggregates: count}),
		"named twice":                          tree(StarTreeOptions{Dimensions: []string{"status", "status"}, Aggregates: count}),
		"is not a dimension":                   tree(StarTreeOptions{Dimensions: status, SkipStar: []string{"cost"}, Aggregates: count}),
		"unknown aggregate function":           tree(StarTreeOptions{Dimensions: status, Aggregates: unknown}),
	} {
		if _, err := BuildBatch(t.Context(), io.Discard, &table.schema, table.rows, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("no space")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestBuildReportsFailedWritesAndCancellation(t *testing.T) {
	table := exampleTable()
	if _, err := BuildBatch(t.Context(), fullDisk{}, &table.schema, table.rows, table.opts); !errors.Is(err, errFull) {
		t.Errorf("writing to a full disk: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := BuildBatch(ctx, io.Discard, &table.schema, table.rows, table.opts); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestSummaryHasTheTimesAndThePartitionsSeen(t *testing.T) {
	table := new(table)
	byTen := ColumnOptions{Partition: Partitioning{Function: "Modulo", Count: 10}}
	table.add(format.Field{Name: "key", Type: format.Int}, byTen, 4, ints(cycle[int64](17, 3, 27, 103)), nil)
	table.add(format.Field{Name: "time", Type: format.Long}, raw, 4, ints(cycle[int64](50, 20, 90, 70)), nil)
	table.opts.TimeColumn = "time"
	data, built := table.build(t)
	s := fromBytes(t, data)
	if got := s.Summary(); !reflect.DeepEqual(got, built) || got.MinTime.Int != 20 || got.MaxTime.Int != 90 ||
		!slices.Equal(got.Partitions["key"], []int{3, 7}) {
		t.Fatalf("built %+v, opened %+v", built, got)
	}
	guard(t, s.Source(), func() {
		for key, want := range map[int64]bool{17: true, 47: true, 18: false} {
			if got := s.Source().Column("key").MayContain(format.Value{Type: format.Int, Int: key}); got != want {
				t.Errorf("MayContain(%d) = %v", key, got)
			}
		}
	})
}

func TestBloomFiltersKeepToTheirRate(t *testing.T) {
	const n, probes = 200_000, 20_000
	for _, opts := range []ColumnOptions{{Raw: true, BloomFPP: 0.05}, {Inverted: true, BloomFPP: 0.05}, {Raw: true, BloomFPP: 0.004}} {
		table := new(table)
		table.add(format.Field{Name: "x", Type: format.Long}, opts, n, ints(func(row int) int64 { return 2 * int64(row) }), nil)
		data, _ := table.build(t)
		src, admitted := fromBytes(t, data).Source(), 0
		guard(t, src, func() {
			for i := range int64(probes) {
				if src.Column("x").MayContain(format.Value{Type: format.Long, Int: 2*i + 1}) {
					admitted++
				}
			}
		})
		if rate := float64(admitted) / probes; rate > 1.25*opts.BloomFPP || rate < opts.BloomFPP/4 {
			t.Errorf("%+v admits absent values at a rate of %v", opts, rate)
		}
	}
}

func TestRangeIndexTakesOnlySelectiveRanges(t *testing.T) {
	const n = 100_000
	table := new(table)
	table.add(format.Field{Name: "x", Type: format.Int}, ColumnOptions{Raw: true, Range: true}, n,
		ints(func(row int) int64 { return int64(row) * 7919 % n }), nil)
	data, _ := table.build(t)
	src := fromBytes(t, data).Source()
	guard(t, src, func() {
		x := src.Column("x").(segment.Ranger)
		if rows, ok := x.AppendRange(nil, 5000, 5499); !ok || len(rows) != 500 || !slices.IsSorted(rows) {
			t.Errorf("a selective range gave %d rows, %v", len(rows), ok)
		}
		if _, ok := x.AppendRange(nil, 5000, 50_000); ok {
			t.Error("a wide range was not left to the scan")
		}
	})
}

func TestFirstReadsMayRace(t *testing.T) {
	table := requestLog(3 * segment.BlockRows).indexed()
	s := open(t, table.writeFile(t))
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			if !s.Acquire() {
				t.Error("the segment has gone")
				return
			}
			defer s.Release()
			var got vector.Vector
			err := s.Source().Guard(func() {
				for i, field := range table.schema.Fields {
					s.Source().Column(field.Name).Read(segment.WholeBlock(1, s.Source().Len()), &got)
					if got.Value(0).Compare(table.rows[i].Value(segment.BlockRows)) != 0 || len(s.Source().StarTrees()) != 1 {
						t.Errorf("%s read wrongly", field.Name)
					}
				}
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
}

func TestGoValuesSurviveAFile(t *testing.T) {
	schema := new(format.Schema)
	for typ := format.Int; typ <= format.BigDecimal; typ++ {
		schema.Fields = append(schema.Fields, format.Field{Name: typ.String(), Type: typ, Nullable: true})
	}
	schema.Fields = append(schema.Fields, format.Field{Name: "list", Type: format.String, Multi: true, Nullable: true})
	moment := time.Date(2025, 6, 1, 12, 0, 0, 5e6, time.UTC)
	good := []any{int8(-3), uint64(1 << 40), float32(0.5), 7, true, moment, []byte("é"), "{}", "\xff", "-12.50", []any{"a", nil}}
	w := NewWriter(schema, Options{})
	if err := errors.Join(w.Append(good...), w.Append(make([]any, len(good))...)); err != nil {
		t.Fatal(err)
	}
	for i, bad := range []any{1 << 31, uint64(1 << 63), 1e300, "7", 1, 1.5, 7, true, []int{1}, "twelve", []any{"a", 1}} {
		row := slices.Clone(good)
		row[i] = bad
		if err := w.Append(row...); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("column %q", schema.Fields[i].Name)) {
			t.Errorf("%v as %s: %v", bad, schema.Fields[i].Name, err)
		}
	}
	path := filepath.Join(t.TempDir(), "values.seg")
	if _, err := w.WriteFile(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	var got [][]any
	for row, err := range open(t, path).Rows() {
		got = append(got, row)
		if err != nil {
			t.Fatal(err)
		}
	}
	want := [][]any{
		{int64(-3), int64(1 << 40), 0.5, 7.0, true, moment, "é", "{}", []byte{0xff}, "-12.5", []any{"a", nil}}, make([]any, len(good)),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
