package expr

import (
	"slices"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("Arrays", Function{
		Signature: "arrayValueConstructor([x, ...])", Aliases: []string{"array"}, Returns: "array", bind: bindArray,
		Doc:      "`ARRAY[x, ...]`. Null if any element is.",
		Examples: []Example{{"ARRAY[1, 2.5]", "[1.0, 2.5]"}},
	}, Function{
		Signature: "arrayLength(array)", Aliases: []string{"cardinality"}, Returns: "INT", bind: bindArrayLength,
		Doc:      "The number of elements.",
		Examples: []Example{{"arrayLength(ARRAY['a', 'b'])", "2"}},
	}, Function{
		Signature: "valueIn(array, value, ...)", Returns: "array", bind: bindValueIn,
		Doc:      "The elements that are among the constants. As a group key, it leaves the other elements out.",
		Examples: []Example{{"valueIn(ARRAY[3, 2, 1], 1, 3)", "[3, 1]"}},
	}, Function{
		Signature: "arrayContains(array, value)", Aliases: typed("arrayContains"), Returns: "BOOLEAN", bind: bindArrayContains,
		Doc:      "Whether an element equals the value.",
		Examples: []Example{{"arrayContainsString(ARRAY['a', 'b'], 'b')", "true"}},
	}, Function{
		Signature: "arrayIndexOf(array, value)", Aliases: typed("arrayIndexOf"), Returns: "INT", bind: bindArrayIndexOf,
		Doc:      "Where the value first is, **from 0**, or -1.",
		Examples: []Example{{"arrayIndexOfInt(ARRAY[5, 6], 6)", "1"}},
	}, Function{
		Signature: "arrayElementAt(array, position)", Aliases: typed("arrayElementAt"), Returns: "element", bind: bindElementAt,
		Doc:      "An element, **from 1**. Past either end, 0 or empty text.",
		Examples: []Example{{"arrayElementAtInt(ARRAY[5, 6], 1)", "5"}, {"arrayElementAtInt(ARRAY[5, 6], 3)", "0"}},
	}, Function{
		Signature: "arraySlice(array, begin, end)", Aliases: typed("arraySlice"), Returns: "array", bind: bindArraySlice,
		Doc:      "The elements from begin, counted from 0, up to but not including end.",
		Examples: []Example{{"arraySliceInt(ARRAY[5, 6, 7], 1, 9)", "[6, 7]"}},
	}, Function{
		Signature: "arrayToString(array, separator)", Returns: "STRING", bind: bindArrayToString,
		Doc:      "The elements, joined.",
		Examples: []Example{{"arrayToString(ARRAY[1, 2], '+')", "1+2"}},
	}, Function{
		Signature: "arraySum(array)", Returns: "DOUBLE", bind: ofNumbers(sumOf),
		Doc:      "The sum of the elements.",
		Examples: []Example{{"arraySum(ARRAY[1, 2])", "3.0"}},
	}, Function{
		Signature: "arrayAverage(array)", Returns: "DOUBLE",
		bind:     ofNumbers(func(numbers []float64) float64 { return sumOf(numbers) / float64(len(numbers)) }),
		Doc:      "The mean of the elements.",
		Examples: []Example{{"arrayAverage(ARRAY[1, 2])", "1.5"}},
	}, Function{
		Signature: "arrayMin(array)", Returns: "element", bind: extremeElement(-1),
		Doc:      "The smallest element.",
		Examples: []Example{{"arrayMin(ARRAY[2, 1])", "1"}},
	}, Function{
		Signature: "arrayMax(array)", Returns: "element", bind: extremeElement(+1),
		Doc:      "The largest element.",
		Examples: []Example{{"arrayMax(ARRAY['a', 'b'])", "b"}},
	})
}

// typed returns Pinot's names for a function, which has one for each type of array.
func typed(name string) []string { return []string{name + "Int", name + "Long", name + "String"} }

func bindArray(c *call) *Expr {
	t, elements := c.unify(c.allSingle())
	return arrayPerRow(t, func(r *row) {
		for _, arg := range r.args {
			r.add(arg.Value(r.at))
		}
	}, elements...)
}

func bindArrayLength(c *call) *Expr {
	return perRow(format.Int, func(r *row) int64 {
		from, to := r.span()
		return int64(to - from)
	}, c.multi(0))
}

func bindValueIn(c *call) *Expr {
	array := c.multi(0)
	if slices.ContainsFunc(c.args[1:], func(e *Expr) bool { return !isPlainConstant(e) }) {
		c.failf("the values must be constants")
		return array
	}
	wanted := c.setTest(array, c.args[1:])
	return arrayPerRow(array.Type, func(r *row) {
		for i, to := r.span(); i < to; i++ {
			if element := r.args[0].Value(i); wanted.Passes(element) {
				r.add(element)
			}
		}
	}, array)
}

func bindArrayContains(c *call) *Expr {
	if array := c.multi(0); isPlainConstant(c.args[1]) {
		return tested(c.setTest(array, c.args[1:]))
	}
	return mapLongs(format.Boolean, c.part(bindArrayIndexOf(c)), func(index int64) int64 { return bit(index >= 0) })
}

func bindArrayIndexOf(c *call) *Expr {
	_, operands := c.unify([]*Expr{c.multi(0), c.single(1)})
	return perRow(format.Int, func(r *row) int64 {
		from, to := r.span()
		for i := from; i < to; i++ {
			if r.args[0].Value(i).Compare(r.args[1].Value(r.at)) == 0 {
				return int64(i - from)
			}
		}
		return -1
	}, operands...)
}

func bindElementAt(c *call) *Expr {
	array := c.multi(0)
	return valuePerRow(array.Type, func(r *row) format.Value {
		if from, to := r.span(); r.int(1) >= 1 && r.int(1) <= int64(to-from) {
			return r.args[0].Value(from + int(r.int(1)) - 1)
		}
		return zero(array.Type)
	}, array, c.long(1))
}

func bindArraySlice(c *call) *Expr {
	array := c.multi(0)
	return arrayPerRow(array.Type, func(r *row) {
		from, to := r.span()
		for i := max(r.int(1), 0); i < min(r.int(2), int64(to-from)); i++ {
			r.add(r.args[0].Value(from + int(i)))
		}
	}, array, c.long(1), c.long(2))
}

func bindArrayToString(c *call) *Expr {
	return perRow(format.String, func(r *row) string {
		out := r.buffer()
		from, to := r.span()
		for i := from; i < to && len(out) <= r.frame.owner.room; i++ {
			if i > from {
				out = append(out, r.text(1)...)
			}
			out = AppendText(out, r.args[0].Value(i))
		}
		return r.keep(out)
	}, c.multi(0), c.text(1))
}

func ofNumbers(fn func([]float64) float64) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.Double, func(r *row) float64 {
			from, to := r.span()
			return fn(r.args[0].Floats[from:to])
		}, c.convert(c.multi(0), format.Double))
	}
}

func sumOf(numbers []float64) (sum float64) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}

func extremeElement(direction int) func(*call) *Expr {
	return func(c *call) *Expr {
		array := c.multi(0)
		return valuePerRow(array.Type, func(r *row) format.Value {
			best := null(array.Type)
			for i, to := r.span(); i < to; i++ {
				if element := r.args[0].Value(i); best.Null || element.Compare(best) == direction {
					best = element
				}
			}
			if best.Null {
				r.setNull()
			}
			return best
		}, array)
	}
}
