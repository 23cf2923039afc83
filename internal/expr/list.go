package expr

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/simd"
)

func init() {
	register("Lists", Function{
		Signature: "generate_series(first[, last[, step]])", Returns: "array", bind: series(true),
		Doc:      "The whole numbers, or the times by an INTERVAL, from first to last. In FROM it gives a row for each, up to about four million.",
		Examples: []Example{{"generate_series(1, 7, 3)", "[1, 4, 7]"}, {"generate_series(DATE '2024-01-01', DATE '2024-02-01', INTERVAL 1 MONTH)", "[2024-01-01 00:00:00.0, 2024-02-01 00:00:00.0]"}},
	}, Function{
		Signature: "range(first[, end[, step]])", Returns: "array", bind: series(false),
		Doc:      "The same, without the end. `range(n)` counts from 0.",
		Examples: []Example{{"range(3)", "[0, 1, 2]"}},
	}, Function{
		Signature: "list_position(array, value)", Aliases: []string{"array_position", "array_indexof"}, Returns: "INT",
		bind:     definedAs("nullif(arrayIndexOfInt(a, b) + 1, 0)::INT"),
		Doc:      "Where the value first is, from 1, or null.",
		Examples: []Example{{"list_position([5, 6], 6)", "2"}, {"array_indexof([5, 6], 5)", "1"}},
	}, Function{
		Signature: "list_slice(array, first, last)", Aliases: []string{"array_slice"}, Returns: "array",
		bind:     definedAs("arraySliceInt(a, b + if(b < 0, len(a), -1), c + if(c < 0, len(a) + 1, 0))"),
		Doc:      "`array[first:last]`: the elements from first to last, counted from 1, or from the end if negative.",
		Examples: []Example{{"list_slice([5, 6, 7], 2, -1)", "[6, 7]"}, {"[5, 6, 7][:2]", "[5, 6]"}, {"array_slice([5, 6, 7], 1, 2)", "[5, 6]"}},
	}, Function{
		Signature: "list_sort(array)", Aliases: []string{"array_sort"}, Returns: "array", bind: rearranging(sortValues),
		Doc:      "The elements in ascending order, with nulls last.",
		Examples: []Example{{"list_sort([3, NULL, 1])", "[1, 3, null]"}},
	}, Function{
		Signature: "list_reverse(array)", Aliases: []string{"array_reverse"}, Returns: "array", bind: rearranging(reverseValues),
		Doc:      "The elements, last first.",
		Examples: []Example{{"list_reverse([1, 2])", "[2, 1]"}},
	}, Function{
		Signature: "list_distinct(array)", Aliases: []string{"array_distinct"}, Returns: "array", bind: rearranging(distinctValues),
		Doc:      "The distinct elements that are not null, in ascending order.",
		Examples: []Example{{"list_distinct([2, 1, 2, NULL])", "[1, 2]"}},
	}, Function{
		Signature: "list_concat(a, b, ...)", Aliases: []string{"array_cat", "array_concat"}, Returns: "array", bind: bindListConcat,
		Doc:      "The elements of each array in turn. A null array adds none.",
		Examples: []Example{{"list_concat([1], [2, 3])", "[1, 2, 3]"}},
	}, Function{
		Signature: "list_append(array, value)", Aliases: []string{"array_append"}, Returns: "array",
		bind:     definedAs("list_concat(a, [b])"),
		Doc:      "The array, and then the value.",
		Examples: []Example{{"list_append([1], 2)", "[1, 2]"}},
	}, Function{
		Signature: "list_prepend(value, array)", Aliases: []string{"array_prepend"}, Returns: "array",
		bind:     definedAs("list_concat([a], b)"),
		Doc:      "The value, and then the array.",
		Examples: []Example{{"list_prepend(1, [2])", "[1, 2]"}},
	}, Function{
		Signature: "list_intersect(a, b)", Aliases: []string{"array_intersect"}, Returns: "array", bind: bindListIntersect,
		Doc:      "The distinct elements that both have, in ascending order.",
		Examples: []Example{{"list_intersect([3, 1, 2], [2, 3])", "[2, 3]"}},
	}, Function{
		Signature: "list_has_any(a, b)", Aliases: []string{"array_has_any"}, Returns: "BOOLEAN",
		bind:     definedAs("len(list_intersect(a, b)) > 0"),
		Doc:      "`a && b`: whether they share an element.",
		Examples: []Example{{"list_has_any([1, 2], [2, 3])", "true"}},
	}, Function{
		Signature: "list_has_all(a, b)", Aliases: []string{"array_has_all"}, Returns: "BOOLEAN",
		bind:     definedAs("len(list_intersect(a, b)) = len(list_distinct(b))"),
		Doc:      "`a @> b`: whether a has every element of b.",
		Examples: []Example{{"list_has_all([1, 2], [2, 3])", "false"}},
	}, Function{
		Signature: "list_within(a, b)", Returns: "BOOLEAN", bind: definedAs("b @> a"),
		Doc:      "`a <@ b`: whether b has every element of a.",
		Examples: []Example{{"[2] <@ [2, 3]", "true"}},
	})
}

// values returns the elements of an operand's row, in scratch that lasts until the next row. There may be two operands.
func (r *row) values(operand int) []format.Value {
	scratch := &stateOf[[2][]format.Value](r)[operand]
	*scratch = (*scratch)[:0]
	for i, to := r.args[operand].Span(r.at); i < to; i++ {
		*scratch = append(*scratch, r.args[operand].Value(i))
	}
	return *scratch
}

func rearranging(change func([]format.Value) []format.Value) func(*call) *Expr {
	return func(c *call) *Expr {
		array := c.multi(0)
		return arrayPerRow(array.Type, func(r *row) {
			for _, element := range change(r.values(0)) {
				r.add(element)
			}
		}, array).withFormat(array.timeFormat)
	}
}

func compareNullsLast(a, b format.Value) int {
	if a.Null || b.Null {
		return int(bit(a.Null) - bit(b.Null))
	}
	return a.Compare(b)
}

// compareLists orders two lists by the first elements in which they differ.
func (c *call) compareLists(holds simd.Comparison) *Expr {
	_, lists := c.arrays()
	outcomes := [...]simd.Comparison{simd.Less, simd.Equal, simd.Greater}
	return perRow(format.Boolean, func(r *row) int64 {
		order := slices.CompareFunc(r.values(0), r.values(1), compareNullsLast)
		return bit(holds&outcomes[1+cmp.Compare(order, 0)] != 0)
	}, lists...)
}

func sortValues(values []format.Value) []format.Value {
	slices.SortFunc(values, compareNullsLast)
	return values
}

func reverseValues(values []format.Value) []format.Value {
	slices.Reverse(values)
	return values
}

func distinctValues(values []format.Value) []format.Value {
	values = slices.DeleteFunc(values, func(v format.Value) bool { return v.Null })
	return slices.CompactFunc(sortValues(values), func(a, b format.Value) bool { return a.Compare(b) == 0 })
}

// arrays returns the arguments, which must be arrays, in one type. An empty constant has no say in it.
func (c *call) arrays() (format.Type, []*Expr) {
	arrays := slices.Clone(c.args)
	for i, array := range arrays {
		elements, fixed := array.Elements()
		if array.untyped || fixed && !slices.ContainsFunc(elements, func(v format.Value) bool { return !v.Null }) {
			arrays[i] = Constant(format.Value{Null: true})
		} else {
			c.multi(i)
		}
	}
	t, arrays := c.unify(arrays)
	for i, array := range c.args {
		if !arrays[i].Multi {
			arrays[i] = constantArray(t, slices.Repeat([]format.Value{null(t)}, len(array.elements)))
			arrays[i].value.Null = array.isNull()
		}
	}
	return t, arrays
}

func bindListConcat(c *call) *Expr {
	t, arrays := c.arrays()
	return withOwnNulls(arrayPerRow(t, func(r *row) {
		for _, array := range r.args {
			for i, to := array.Span(r.at); i < to && !array.IsNull(r.at); i++ {
				r.add(array.Value(i))
			}
		}
	}, arrays...))
}

func bindListIntersect(c *call) *Expr {
	t, arrays := c.arrays()
	return arrayPerRow(t, func(r *row) {
		others := distinctValues(r.values(1))
		for _, element := range distinctValues(r.values(0)) {
			if _, found := slices.BinarySearchFunc(others, element, format.Value.Compare); found {
				r.add(element)
			}
		}
	}, arrays...)
}

func bindConcatenate(c *call) *Expr {
	if c.args[0].Multi && c.args[1].Multi {
		return bindListConcat(c)
	}
	return bindConcat(c)
}
