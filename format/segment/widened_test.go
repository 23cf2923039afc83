package segment_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/expr"
)

func built(t *testing.T, schema *format.Schema, options index.Options, columns ...*vector.Vector) segment.Source {
	t.Helper()
	var file bytes.Buffer
	if _, err := index.BuildBatch(t.Context(), &file, schema, columns, options); err != nil {
		t.Fatal(err)
	}
	opened, err := index.FromBytes("test", file.Bytes())
	if err == nil {
		err = opened.Verify()
	}
	if err != nil {
		t.Fatal(err)
	}
	return opened.Source()
}

// randomColumn returns the same numbers, drawn as values of drawn, for any type of field.
func randomColumn(t *testing.T, field *format.Field, drawn format.Type, nulls bool) *vector.Vector {
	random, column := rand.New(rand.NewPCG(1, 2)), vector.New(field.Type, field.Multi)
	appendOne := func() {
		value := format.Value{Type: drawn, Int: random.Int64N(2000) - 1000}
		if drawn == format.Float {
			value = format.Value{Type: drawn, Float: float64(random.Float32())}
		}
		converted, err := expr.Convert(value, field.Type)
		if err != nil {
			t.Fatal(err)
		}
		if drawn == format.Float {
			converted.Float = value.Float
		}
		if nulls && random.IntN(5) == 0 {
			converted = field.NullDefault()
			converted.Null = true
		}
		column.Append(converted)
	}
	for range segment.BlockRows + 100 {
		appendOne()
		if field.Multi {
			appendOne()
			column.EndRow(false)
		}
	}
	return column
}

func TestAWidenedColumnReadsAsIfItHadBeenWrittenWide(t *testing.T) {
	for _, types := range [][2]format.Type{
		{format.Int, format.Long}, {format.Int, format.Double}, {format.Int, format.Decimal(12, 2)}, {format.Int, format.BigDecimal},
		{format.Long, format.BigDecimal}, {format.Float, format.Double},
		{format.Decimal(6, 2), format.Decimal(9, 4)}, {format.Decimal(6, 2), format.BigDecimal},
	} {
		for variant := range 4 {
			nulls, multi := variant&1 != 0, variant&2 != 0
			narrow, wide := format.Field{Name: "x", Type: types[0], Multi: multi}, format.Field{Name: "x", Type: types[1], Multi: multi}
			raw := index.Options{Columns: map[string]segment.ColumnOptions{"x": {Raw: true}}}
			old := built(t, &format.Schema{Fields: []format.Field{narrow}}, index.Options{}, randomColumn(t, &narrow, narrow.Type, nulls))
			rebuilt := built(t, &format.Schema{Fields: []format.Field{wide}}, raw, randomColumn(t, &wide, narrow.Type, nulls))
			if difference := compare(segment.ColumnOf(old, &wide), rebuilt.Column("x"), old.Len()); difference != "" {
				t.Errorf("%s as %s, with nulls %t and lists %t: they differ in %s", narrow.Type, wide.Type, nulls, multi, difference)
			}
		}
	}
}

func values(c segment.Column, rows segment.Rows) (all []format.Value) {
	var v vector.Vector
	c.Read(rows, &v)
	for i := range v.Elements() {
		all = append(all, v.Value(i))
	}
	return all
}

func compare(got, want segment.Column, n int) (difference string) {
	var some segment.Mask
	some.Fill(7, 90)
	for _, rows := range []segment.Rows{
		segment.WholeBlock(0, n), segment.WholeBlock(1, n), {N: some.Count(), Block: 1, Mask: &some}, segment.Listed([]uint32{2100, 3, 4, 2101, 9}),
	} {
		if !reflect.DeepEqual(values(got, rows), values(want, rows)) {
			return "values"
		}
	}
	stats := got.Stats()
	if !stats.Min.Null && (stats.Min != want.Stats().Min || stats.Max != want.Stats().Max) {
		return "extremes"
	}
	if got.Field().Multi {
		return ""
	}
	var found, wanted segment.Mask
	if got.Field().Type == format.BigDecimal {
		text := values(want, segment.Listed([]uint32{5}))[0].Text
		got.FilterText(0, text, &found)
		want.FilterText(0, text, &wanted)
	} else {
		_, hi := got.Bounds(0)
		got.Filter(0, 0, hi, &found)
		want.Filter(0, 0, 1<<63-1, &wanted)
		if got.Totals(1, &some, segment.WantMinMax).Max != want.Totals(1, &some, segment.WantMinMax).Max {
			return "totals"
		}
	}
	if found != wanted {
		return "what a filter finds"
	}
	return ""
}

func TestColumnsAreFoundByIdentity(t *testing.T) {
	number := func(n int64) *vector.Vector { return &vector.Vector{Type: format.Long, Ints: []int64{n}} }
	field := func(name, id string) format.Field { return format.Field{Name: name, ID: id, Type: format.Long} }
	written := &format.Schema{Fields: []format.Field{field("a", ""), field("b", "c")}, Dropped: []string{"b"}}
	src := built(t, written, index.Options{}, number(1), number(2))
	if !reflect.DeepEqual(src.Schema(), written) {
		t.Errorf("the file has the schema %v", src.Schema())
	}
	for wanted, value := range map[format.Field]int64{
		field("a", ""): 1, field("b", "a"): 1, field("a", "c"): 2, field("c", ""): 2, field("b", ""): 0, field("a", "a#2"): 0,
	} {
		column := segment.ColumnOf(src, &wanted)
		if (column == nil) != (value == 0) || column != nil && column.Stats().Min.Int != value {
			t.Errorf("%s with the id %q is not the column that holds %d", wanted.Name, wanted.ID, value)
		}
	}
}
