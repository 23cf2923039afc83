package index

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
)

// treeQuery groups the rows whose dimensions pass some filters.
type treeQuery struct {
	groupBy []string
	filters map[string]func(format.Value) bool
}

type treeGroup struct {
	Values   []any            `json:"values"`
	Partials map[string][]any `json:"partials"`
}

func bindAggregate(t *testing.T, schema *format.Schema, a Aggregate) (f *agg.Func, key string) {
	var field *format.Field
	if a.Column != "*" {
		field = &schema.Fields[schema.Index(a.Column)]
	}
	f, err := agg.ForStarTree(a.Function, field)
	if err != nil {
		t.Fatal(err)
	}
	return f, agg.Key(f, a.Column)
}

// answer groups some rows or records, and has feed give one of them to an accumulator.
func (q treeQuery) answer(t *testing.T, schema *format.Schema, aggregates []Aggregate, rows []uint32,
	value func(dimension string, row uint32) format.Value, feed func(*agg.Accumulator, Aggregate, uint32) error,
) (groups []treeGroup) {
	members, values := map[string][]uint32{}, map[string][]any{}
	for _, row := range rows {
		passes, key := true, []any{}
		for name, filter := range q.filters {
			passes = passes && filter(value(name, row))
		}
		for _, name := range q.groupBy {
			key = append(key, jsonValue(value(name, row)))
		}
		if text := marshal(t, key); passes {
			members[text], values[text] = append(members[text], row), key
		}
	}
	for _, text := range slices.Sorted(maps.Keys(members)) {
		group := treeGroup{Values: values[text], Partials: map[string][]any{}}
		for _, a := range aggregates {
			f, key := bindAggregate(t, schema, a)
			accumulator := f.NewAccumulator(false)
			accumulator.Grow(1)
			for _, row := range members[text] {
				if err := feed(accumulator, a, row); err != nil {
					t.Fatal(err)
				}
			}
			for _, partial := range accumulator.Partials() {
				group.Partials[key] = append(group.Partials[key], jsonValue(partial.Value(0)))
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func (q treeQuery) overRows(t *testing.T, table *table, aggregates []Aggregate) []treeGroup {
	column := func(name string) *vector.Vector { return table.rows[table.schema.Index(name)] }
	value := func(name string, row uint32) format.Value { return column(name).Value(int(row)) }
	var input vector.Vector
	return q.answer(t, &table.schema, aggregates, count(table.rows.Len()), value, func(to *agg.Accumulator, a Aggregate, row uint32) error {
		if a.Column == "*" {
			return to.Add([]uint32{0}, nil, nil)
		}
		input.Take(column(a.Column), []uint32{row})
		input.Nulls = nil // a tree aggregates the default in their place
		return to.Add([]uint32{0}, vector.Batch{&input}, nil)
	})
}

func (q treeQuery) records(tree segment.StarTree) []uint32 {
	var uses []segment.DimensionUse
	for _, name := range tree.Dimensions() {
		use := segment.DimensionUse{Grouped: slices.Contains(q.groupBy, name)}
		if filter := q.filters[name]; filter != nil {
			use.Accept = func(id uint32) bool {
				var v vector.Vector
				tree.Column(name).Dictionary().Read([]uint32{id}, &v)
				return filter(v.Value(0))
			}
		}
		uses = append(uses, use)
	}
	return tree.AppendRecords(nil, uses)
}

func readOne(c segment.Column, row uint32) *vector.Vector {
	v := new(vector.Vector)
	c.Read(segment.Listed([]uint32{row}), v)
	return v
}

func (q treeQuery) overTree(t *testing.T, schema *format.Schema, tree segment.StarTree, aggregates []Aggregate) []treeGroup {
	value := func(name string, record uint32) format.Value { return readOne(tree.Column(name), record).Value(0) }
	return q.answer(t, schema, aggregates, q.records(tree), value, func(to *agg.Accumulator, a Aggregate, record uint32) error {
		_, key := bindAggregate(t, schema, a)
		var partials vector.Batch
		for _, c := range tree.Partials(key) {
			partials = append(partials, readOne(c, record))
		}
		return to.AddPartials([]uint32{0}, partials)
	})
}

func checkTree(t *testing.T, r *rand.Rand, table *table, tree segment.StarTree, aggregates []Aggregate) {
	for range 8 {
		q := treeQuery{filters: map[string]func(format.Value) bool{}}
		for _, name := range tree.Dimensions() {
			if r.IntN(3) == 0 {
				q.groupBy = append(q.groupBy, name)
			}
			if pivot := table.rows[table.schema.Index(name)].Value(r.IntN(table.rows.Len())); r.IntN(3) == 0 {
				q.filters[name] = func(v format.Value) bool { return v.Compare(pivot) >= 0 }
			}
		}
		if got, want := q.overTree(t, &table.schema, tree, aggregates), q.overRows(t, table, aggregates); !reflect.DeepEqual(got, want) {
			t.Fatalf("grouped by %v and filtered on %v:\n got %v\nwant %v", q.groupBy, slices.Collect(maps.Keys(q.filters)), got, want)
		}
		if !slices.IsSorted(q.records(tree)) {
			t.Fatal("the records do not ascend")
		}
	}
}

func TestStarTreesAnswerAsTheRowsDo(t *testing.T) {
	for seed := range seeds(40) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r, table := rand.New(rand.NewPCG(seed, 9)), new(table)
			n := oneOf(r, 1, 5, 200, 200, 2100)
			tree := StarTreeOptions{MaxLeafRecords: oneOf(r, 0, 1, 3, 20)}
			for i := range 1 + r.IntN(4) {
				field, values := format.Field{Name: fmt.Sprint("d", i), Type: oneOf(r, format.Int, format.String)}, oneOf(r, 1, 2, 5, 30)
				table.add(field, ColumnOptions{Raw: r.IntN(2) == 0}, n, func(int) format.Value {
					return format.Value{Int: r.Int64N(int64(values)), Text: fmt.Sprint(r.IntN(values))}
				}, oneOf(r, nil, every(9)))
				tree.Dimensions = append(tree.Dimensions, field.Name)
				if r.IntN(4) == 0 {
					tree.SkipStar = append(tree.SkipStar, field.Name)
				}
			}
			quarters := floats(func(int) float64 { return float64(r.IntN(4000)-100) / 4 }) // which add up exactly in any order
			table.add(format.Field{Name: "x", Type: format.Double, Role: format.Metric, Multi: r.IntN(3) == 0}, ColumnOptions{},
				n, quarters, every(7))
			tree.Aggregates = []Aggregate{{Function: "COUNT", Column: "*"}}
			for _, function := range []string{"SUM", "MIN", "MAX", "AVG", "MINMAXRANGE", "COUNTMV", "DISTINCTCOUNTHLL", "PERCENTILEKLL"} {
				if r.IntN(3) == 0 {
					tree.Aggregates = append(tree.Aggregates, Aggregate{Function: function, Column: "x"})
				}
			}
			table.opts.StarTrees, table.opts.SortedColumn = []StarTreeOptions{tree}, oneOf(r, "", "d0")
			checkTable(t, r, table)
		})
	}
}

func TestDefaultStarTreeTakesSmallDimensionsLargestFirst(t *testing.T) {
	const n = 10_050
	table := new(table)
	add := func(field format.Field, opts ColumnOptions, values int) {
		table.add(field, opts, n, ints(func(row int) int64 { return int64(row % values) }), nil)
	}
	add(format.Field{Name: "day", Type: format.Long, Role: format.DateTime}, ColumnOptions{}, 9)
	add(format.Field{Name: "few", Type: format.Int}, ColumnOptions{}, 2)
	add(format.Field{Name: "more", Type: format.Int}, ColumnOptions{}, 5)
	add(format.Field{Name: "too many", Type: format.Int}, ColumnOptions{}, 10_001)
	add(format.Field{Name: "raw", Type: format.Int}, raw, 3)
	add(format.Field{Name: "multi", Type: format.Int, Multi: true}, ColumnOptions{}, 3)
	add(format.Field{Name: "x", Type: format.Long, Role: format.Metric}, ColumnOptions{}, 77)
	table.opts.DefaultStarTree = true
	data, _ := table.build(t)
	src := fromBytes(t, data).Source()
	guard(t, src, func() {
		tree := src.StarTrees()[0]
		if want := []string{"more", "few", "day"}; !slices.Equal(tree.Dimensions(), want) {
			t.Fatalf("dimensions %v, want %v", tree.Dimensions(), want)
		}
		aggregates := []Aggregate{{Function: "COUNT", Column: "*"}, {Function: "SUM", Column: "x"}}
		checkTree(t, rand.New(rand.NewPCG(1, 1)), table, tree, aggregates)
	})
}

func TestRollupsReadUnderOnePercentOfTheRows(t *testing.T) {
	const rows = 100_000
	src := open(t, requestLog(rows).indexed().writeFile(t)).Source()
	one := func(v format.Value) bool { return v.Text == "service-3" }
	other := func(v format.Value) bool { return !one(v) }
	guard(t, src, func() {
		for _, q := range []treeQuery{
			{groupBy: []string{"service", "release"}, filters: map[string]func(format.Value) bool{"service": other}},
			{groupBy: []string{"zone", "code"}, filters: map[string]func(format.Value) bool{"service": one}},
		} {
			if n := len(q.records(src.StarTrees()[0])); n == 0 || n >= rows/100 {
				t.Errorf("grouping by %v reads %d records", q.groupBy, n)
			}
		}
	})
}
