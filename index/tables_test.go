package index

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// table is rows in memory: what a file is built from, and what it is compared with.
type table struct {
	schema format.Schema
	rows   vector.Batch
	opts   Options
}

// source makes the value of a row, or of one of its elements.
type source func(row int) format.Value

func ints(f func(row int) int64) source {
	return func(row int) format.Value { return format.Value{Int: f(row)} }
}

func floats(f func(row int) float64) source {
	return func(row int) format.Value { return format.Value{Float: f(row)} }
}

func texts(f func(row int) string) source {
	return func(row int) format.Value { return format.Value{Text: f(row)} }
}

// add appends a column of n rows. Those for which null is true are null; a multi-value row has 1 to 3 elements.
func (t *table) add(field format.Field, opts ColumnOptions, n int, value source, null func(row int) bool) {
	v := vector.New(field.Type, field.Multi)
	for row := range n {
		isNull := null != nil && null(row)
		if isNull {
			standIn := field.NullDefault()
			standIn.Null = true
			v.Append(standIn)
		}
		for element := 0; !isNull && (element == 0 || field.Multi && element <= row*7%11%3); element++ {
			v.Append(value(row))
		}
		if field.Multi {
			v.EndRow(isNull)
		}
	}
	if t.opts.Columns == nil {
		t.opts.Columns = map[string]ColumnOptions{}
	}
	t.schema.Fields, t.rows, t.opts.Columns[field.Name] = append(t.schema.Fields, field), append(t.rows, v), opts
}

// makeListsIrregular empties some lists of a column, and makes some elements null.
func (t *table) makeListsIrregular(column int, empty, null func(int) bool) {
	before, standIn := t.rows[column], t.schema.Fields[column].NullDefault()
	standIn.Null = true
	after := vector.New(before.Type, true)
	for row := range before.Len() {
		for i, to := before.Span(row); i < to && (before.IsNull(row) || !empty(row)); i++ {
			if null(i) {
				after.Append(standIn)
			} else {
				after.Append(before.Value(i))
			}
		}
		after.EndRow(before.IsNull(row))
	}
	t.rows[column] = after
}

func (t *table) build(tb testing.TB) ([]byte, Summary) {
	tb.Helper()
	var file bytes.Buffer
	summary, err := BuildBatch(tb.Context(), &file, &t.schema, t.rows, t.opts)
	if err != nil {
		tb.Fatal(err)
	}
	return file.Bytes(), summary
}

// inOrder returns the rows as a file holds them.
func (t *table) inOrder(order []uint32) vector.Batch {
	if order == nil {
		return t.rows
	}
	sorted := vector.NewBatch(&t.schema)
	for i, v := range t.rows {
		sorted[i].Take(v, order)
	}
	return sorted
}

func fromBytes(tb testing.TB, data []byte) *Segment {
	tb.Helper()
	s, err := FromBytes("test.seg", data)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func guard(tb testing.TB, src segment.Source, read func()) {
	tb.Helper()
	if err := src.Guard(read); err != nil {
		tb.Fatal(err)
	}
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomTable(r *rand.Rand, n int) *table {
	t := new(table)
	for i := range 1 + r.IntN(5) {
		field := format.Field{
			Name: fmt.Sprint("c", i), Type: format.Type(1 + r.IntN(10)), Role: format.Role(r.IntN(3)),
			Multi: r.IntN(5) == 0, Nullable: r.IntN(2) == 0,
		}
		opts := ColumnOptions{
			Raw: r.IntN(3) > 0, Codec: oneOf(r, 0, 0, 0, CodecLZ4, CodecZstandard, CodecSnappy),
			Inverted: r.IntN(4) == 0, Range: r.IntN(4) == 0, BloomFPP: oneOf(r, 0, 0, 0.05),
		}
		if r.IntN(6) == 0 {
			opts.Partition = Partitioning{Function: "Murmur", Count: 1 + r.IntN(50)}
		}
		rare, run := 1+r.IntN(300), 1+r.IntN(5000)
		null := oneOf(r, nil, nil, func(int) bool { return r.IntN(rare) == 0 }, func(row int) bool { return row/run%2 == 0 },
			func(int) bool { return r.IntN(2) == 0 })
		t.add(field, opts, n, repeated(r, randomSource(r, field.Type)), null)
		if field.Multi && r.IntN(2) == 0 {
			t.makeListsIrregular(i, every(oneOf(r, 2, 50, 1<<30)), every(oneOf(r, 2, 50, 1<<30)))
		}
		if !field.Multi && r.IntN(6) == 0 {
			t.opts.SortedColumn, t.opts.KeepArrivalOrder = field.Name, r.IntN(2) == 0
		}
	}
	return t
}

// repeated may turn a source into one with runs, or with few values.
func repeated(r *rand.Rand, value source) source {
	few := make([]format.Value, oneOf(r, 1, 2, 3, 40))
	for i := range few {
		few[i] = value(i)
	}
	last, meanRun := few[0], oneOf(r, 30, 100, 3000)
	return oneOf(r, value, value, value, func(int) format.Value { return oneOf(r, few...) }, func(row int) format.Value {
		if r.IntN(meanRun) == 0 {
			last = value(row)
		}
		return last
	})
}

func randomSource(r *rand.Rand, t format.Type) source {
	switch t {
	case format.Boolean:
		return ints(func(int) int64 { return r.Int64N(2) })
	case format.Int:
		value := randomInts(r)
		return ints(func(row int) int64 { return int64(int32(value(row))) })
	case format.Long, format.Timestamp:
		return ints(randomInts(r))
	case format.Float:
		value := randomFloats(r)
		return floats(func(row int) float64 { return float64(float32(value(row))) })
	case format.Double:
		return floats(randomFloats(r))
	case format.BigDecimal:
		return texts(func(int) string {
			encoded, _ := format.EncodeDecimal(fmt.Sprintf("%d.%d", r.IntN(2000)-1000, r.IntN(100)))
			return encoded
		})
	default:
		return texts(randomTexts(r))
	}
}

func randomInts(r *rand.Rand) func(int) int64 {
	base, step, shift := int64(r.Uint64())>>r.IntN(64), oneOf[int64](r, 1, 1, 7, 1024, 1000), r.IntN(64)
	spread := func(int) int64 { return base + int64(r.Uint64()>>shift)*step }
	return oneOf(r, spread, spread, func(row int) int64 { return base + int64(row)*step },
		func(int) int64 { return oneOf[int64](r, math.MinInt64, 5) },
		func(int) int64 { return oneOf[int64](r, math.MinInt64, -1, 0, math.MaxInt64) })
}

func randomFloats(r *rand.Rand) func(int) float64 {
	scale, span, shift := math.Pow10(r.IntN(12)), int64(1)<<r.IntN(53), oneOf[int64](r, 0, 1)
	decimal := func(int) float64 { return float64(r.Int64N(span)-shift*span/2) / scale }
	return oneOf(r, decimal, decimal, func(int) float64 { return r.NormFloat64() * scale }, func(int) float64 { return r.Float64() },
		func(row int) float64 { return float64(row) / 8 },
		func(int) float64 {
			return oneOf(r, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1.5, math.SmallestNonzeroFloat64)
		})
}

var words = strings.Fields("timeout calling shard quota exceeded on out of memory in the model returned naïve 東京 \x00 \xff")

func sentence(r *rand.Rand) string {
	var s strings.Builder
	for range r.IntN(9) {
		s.WriteString(oneOf(r, words...) + " ")
	}
	return s.String() + fmt.Sprint(r.IntN(1000))
}

func noise(r *rand.Rand, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return string(b)
}

func randomTexts(r *rand.Rand) func(int) string {
	length := r.IntN(20)
	return oneOf(r,
		func(int) string { return fmt.Sprintf("%016x", r.Uint64()) },
		func(int) string { return fmt.Sprintf("req-%03x-%0*x!", r.IntN(4096), length, r.IntN(16)) },
		func(row int) string { return fmt.Sprint("row ", row) },
		func(int) string { return sentence(r) },
		func(int) string { return noise(r, length) },
		func(int) string { return noise(r, r.IntN(length+1)) },
		func(int) string { return strings.Repeat("\x00", r.IntN(4)*length*10) + noise(r, r.IntN(2)) })
}
