package mutable

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// requestLog makes batches of rows with fourteen columns: a time, labels, ids and measures.
func requestLog(rows, batchRows int) (*format.Schema, []vector.Batch) {
	random := rand.New(rand.NewPCG(1, 2))
	skewed := func(n float64) int64 { return int64(math.Pow(n, random.Float64())) }
	label := func(n float64) format.Value {
		return format.Value{Type: format.String, Text: fmt.Sprint("label-", skewed(n))}
	}
	long := func(v int64) format.Value { return format.Value{Type: format.Long, Int: v} }
	names := []string{"time", "account", "service", "release", "zone", "route", "message", "code", "user", "trace", "a", "b", "c", "d"}
	schema := new(format.Schema)
	var batches []vector.Batch
	for i := range rows {
		row := []format.Value{
			long(int64(i)*30 + random.Int64N(2000)), label(2000), label(25), label(4), label(13), label(7), label(5000),
			long(skewed(5)), long(skewed(2e6) * 500_009), {Type: format.String, Text: fmt.Sprintf("%016x", random.Uint64())},
			long(skewed(1e4)), long(skewed(8000)), long(skewed(2000)), {Type: format.Double, Float: random.Float64()},
		}
		for c := len(schema.Fields); c < len(row); c++ {
			schema.Fields = append(schema.Fields, format.Field{Name: names[c], Type: row[c].Type})
		}
		if i%batchRows == 0 {
			batches = append(batches, vector.NewBatch(schema))
		}
		for c, v := range batches[len(batches)-1] {
			v.Append(row[c])
		}
	}
	return schema, batches
}

func BenchmarkAppend(b *testing.B) {
	const rows = 500_000
	schema, batches := requestLog(rows, 500)
	for _, inverted := range []bool{false, true} {
		options := segment.Options{Columns: map[string]segment.ColumnOptions{"trace": {Raw: true}}}
		for _, name := range []string{"account", "service", "code", "user"} {
			options.Columns[name] = segment.ColumnOptions{Inverted: inverted}
		}
		b.Run(fmt.Sprint("inverted=", inverted), func(b *testing.B) {
			var s *Segment
			for b.Loop() {
				s = New(schema, options)
				for _, batch := range batches {
					if err := s.Append(batch); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
			b.ReportMetric(float64(s.Size())/rows, "B/row")
		})
	}
}

// BenchmarkSmallSegment shows what a partition with few rows costs.
func BenchmarkSmallSegment(b *testing.B) {
	schema, batches := requestLog(10, 1)
	b.ReportAllocs()
	for b.Loop() {
		s := New(schema, segment.Options{})
		for _, batch := range batches {
			if err := s.Append(batch); err != nil {
				b.Fatal(err)
			}
		}
	}
}
