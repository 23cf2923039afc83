package agg

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	unordered := func([]Arg) (*Func, error) {
		return nil, errors.New("rows have no order of their own: state one inside the call, or use any_value")
	}
	register(Definition{
		Names: []string{"first"}, Signature: "x ORDER BY key", MinArgs: 1, MaxArgs: 1, Ordered: true,
		Bind: unordered, BindSorted: firstInOrder(+1, true),
		Doc: "x in the first row, even if it is null.", Example: Example{"first(s ORDER BY n)", "b"},
	})
	register(Definition{
		Names: []string{"last"}, Signature: "x ORDER BY key", MinArgs: 1, MaxArgs: 1, Ordered: true,
		Bind: unordered, BindSorted: firstInOrder(-1, true),
		Doc: "x in the last row.", Example: Example{"last(n ORDER BY s)", "2"},
	})
	register(Definition{
		Names: []string{"anyValue", "arbitrary"}, Signature: "x", MinArgs: 1, MaxArgs: 1, Ordered: true,
		Bind: func(args []Arg) (*Func, error) { return exactExtreme("min", -1)(args, expr.Narrow) }, BindSorted: firstInOrder(+1, false),
		Doc: "A value that is not null: with ORDER BY, the first.", Example: Example{"any_value(s)", "a"},
	})
	register(Definition{
		Names: []string{"argMin", "minBy"}, Signature: "x, y", MinArgs: 2, MaxArgs: 2, ShowsArguments: true, Bind: atExtreme(+1),
		Doc: "x in the row with the smallest y, of the rows that have both.", Example: Example{"arg_min(s, n)", "b"},
	})
	register(Definition{
		Names: []string{"argMax", "maxBy"}, Signature: "x, y", MinArgs: 2, MaxArgs: 2, ShowsArguments: true, Bind: atExtreme(-1),
		Doc: "x in the row with the largest y.", Example: Example{"arg_max(s, n)", "a"},
	})
	register(Definition{
		Names: []string{"exprMin"}, Signature: "x, y, ...", MinArgs: 2, MaxArgs: math.MaxInt, ShowsArguments: true, Bind: byMeasures(+1),
		Doc:     "x, even if it is null, in the row with the smallest y. Further values break ties, and then the smallest x does.",
		Example: Example{"expr_min(n, s)", "2"},
	})
	register(Definition{
		Names: []string{"exprMax"}, Signature: "x, y, ...", MinArgs: 2, MaxArgs: math.MaxInt, ShowsArguments: true, Bind: byMeasures(-1),
		Doc: "The same for the largest.", Example: Example{"expr_max(n, length(s), s)", "2"},
	})
}

func firstInOrder(direction int, keepsNulls bool) func([]Arg, []SortKey) *Func {
	return func(args []Arg, order []SortKey) *Func {
		f := newFirstRow(args[0].Type, order, direction)
		f.Keys, f.KeepsNulls = len(order), keepsNulls
		return f
	}
}

func atExtreme(direction int) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		return newFirstRow(args[0].Type, []SortKey{{Shape: args[1].Shape}}, direction), nil
	}
}

// byMeasures skips the rows in which a measure is null, but not those in which only the value is.
func byMeasures(direction int) func([]Arg) (*Func, error) {
	return func(args []Arg) (*Func, error) {
		var order []SortKey
		for _, measure := range args[1:] {
			order = append(order, SortKey{Shape: measure.Shape})
		}
		f := newFirstRow(args[0].Type, order, direction)
		f.KeepsNulls = true
		f.NewState = func() State { return &measuredRow{firstRow{order: order, direction: direction, width: f.Inputs}} }
		return f, nil
	}
}

type measuredRow struct{ firstRow }

func (m *measuredRow) Add(groups []uint32, inputs vector.Batch) error {
	for i, g := range groups {
		if !slices.ContainsFunc(inputs[1:], func(measure *vector.Vector) bool { return measure.IsNull(i) }) {
			m.offer(g, inputs, i)
		}
	}
	return nil
}

func newFirstRow(t format.Type, order []SortKey, direction int) *Func {
	f := &Func{Result: Shape{Type: t}, Inputs: 1 + len(order), IgnoresRepeats: true, Partials: []Shape{{Type: format.Boolean}, {Type: t}}}
	for _, key := range order {
		f.Partials = append(f.Partials, Shape{Type: key.Type})
	}
	f.NewState = func() State { return &firstRow{order: order, direction: direction, width: f.Inputs} }
	return f
}

// firstRow keeps, for each group, the row that sorts first or, if direction is -1, last. A row is a value and its
// keys, and the value breaks ties. Its partials say whether there is a row, and then hold it.
type firstRow struct {
	order            []SortKey
	direction, width int
	rows             []format.Value // without a type, until a group has a row
	textSize         int
	leading, codes   []int64 // scratch: by group, and by row
}

func (f *firstRow) Grow(n int, check pool.Checkpoint) {
	f.rows, f.leading = hashtab.Grow(f.rows, n*f.width, check), hashtab.Grow(f.leading, n, check)
}

func (f *firstRow) Size() int {
	return int(unsafe.Sizeof(format.Value{}))*cap(f.rows) + 8*cap(f.leading) + f.textSize
}

func (f *firstRow) Add(groups []uint32, inputs vector.Batch) error {
	if key := inputs[1]; len(key.Texts)+len(key.Nulls) == 0 {
		f.addLeaders(groups, inputs)
		return nil
	}
	for i, g := range groups {
		f.offer(g, inputs, i)
	}
	return nil
}

// addLeaders offers only the rows that lead their groups within the batch, by a first key that is a number.
func (f *firstRow) addLeaders(groups []uint32, inputs vector.Batch) {
	codes := inputs[1].Ints
	if len(codes) == 0 {
		f.codes = vector.Sized(f.codes, len(groups))
		for i, x := range inputs[1].Floats {
			f.codes[i] = format.FloatCode(x)
		}
		codes = f.codes
	}
	var flip int64 // so that the least code leads
	if f.order[0].Descending == (f.direction > 0) {
		flip = -1
	}
	for _, g := range groups {
		f.leading[g] = math.MaxInt64
	}
	for i, g := range groups {
		f.leading[g] = min(f.leading[g], codes[i]^flip)
	}
	for i, g := range groups {
		if f.leading[g] == codes[i]^flip {
			f.offer(g, inputs, i)
		}
	}
}

func (f *firstRow) offer(group uint32, inputs vector.Batch, i int) {
	best := f.rows[int(group)*f.width:][:f.width]
	if best[0].Type != 0 && f.compare(inputs, i, best)*f.direction >= 0 {
		return
	}
	for c, v := range inputs {
		value := v.Value(i)
		f.textSize += len(value.Text) - len(best[c].Text)
		value.Text = strings.Clone(value.Text)
		best[c] = value
	}
}

func (f *firstRow) compare(inputs vector.Batch, i int, best []format.Value) int {
	for k, key := range f.order {
		if outcome := key.compare(inputs[1+k].Value(i), best[1+k]); outcome != 0 {
			return outcome
		}
	}
	return SortKey{}.compare(inputs[0].Value(i), best[0])
}

func (f *firstRow) Partials(dst vector.Batch) {
	for row := range slices.Chunk(f.rows, f.width) {
		dst[0].Ints = append(dst[0].Ints, int64(min(row[0].Type, 1)))
		for c, value := range row {
			dst[1+c].Append(value)
		}
	}
}

func (f *firstRow) AddPartials(groups []uint32, partials vector.Batch) error {
	for i, g := range groups {
		if partials[0].Ints[i] != 0 {
			f.offer(g, partials[1:], i)
		}
	}
	return nil
}

func (f *firstRow) Result(dst *vector.Vector) error {
	for row := range slices.Chunk(f.rows, f.width) {
		value := row[0]
		value.Null = value.Null || value.Type == 0
		dst.Append(value)
	}
	return nil
}
