package agg

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	whole := func(name, doc string, example Example, t format.Type, start int64, step func(a, b int64) (int64, error)) {
		register(Definition{
			Names: strings.Fields(name), Signature: "x", MinArgs: 1, MaxArgs: 1, Doc: doc, Example: example,
			Bind: func(args []Arg) (*Func, error) {
				return &Func{
					Result: Shape{Type: t}, Partials: []Shape{{Type: t}}, Inputs: 1, IgnoresRepeats: name != "sumLong" && name != "bitXor",
					NewState: func() State { return &fold{valueType: t, start: start, step: step} },
				}, args[0].checkNumeric()
			},
		})
	}
	least := func(a, b int64) (int64, error) { return min(a, b), nil }
	greatest := func(a, b int64) (int64, error) { return max(a, b), nil }
	whole("sumLong", "The exact sum, as a LONG. Overflow is an error.", Example{"sumLong(n)", "10"}, format.Long, 0, addLongs)
	whole("minLong", "The smallest, as a LONG.", Example{"minLong(n)", "1"}, format.Long, math.MaxInt64, least)
	whole("maxLong", "The largest, as a LONG.", Example{"maxLong(n)", "5"}, format.Long, math.MinInt64, greatest)
	whole("boolAnd every", "Whether all are true.", Example{"boolAnd(n > 1)", "false"}, format.Boolean, 1, least)
	whole("boolOr", "Whether any is true.", Example{"boolOr(n > 1)", "true"}, format.Boolean, 0, greatest)
	whole("bitAnd", "The bits that all have.", Example{"bit_and(n | 8)", "8"}, format.Long, -1, func(a, b int64) (int64, error) { return a & b, nil })
	whole("bitOr", "The bits that any has.", Example{"bit_or(n)", "7"}, format.Long, 0, func(a, b int64) (int64, error) { return a | b, nil })
	whole("bitXor", "The bits that an odd number have.", Example{"bit_xor(n)", "4"}, format.Long, 0, func(a, b int64) (int64, error) { return a ^ b, nil })
	register(Definition{
		Names: []string{"countIf"}, Signature: "condition", MinArgs: 1, MaxArgs: 1, Bind: bindCountIf,
		Doc: "The number of rows for which a condition is true.", Example: Example{"count_if(n > 1)", "3"},
	})
}

func bindCountIf(args []Arg) (*Func, error) {
	if args[0].Type != format.Boolean {
		return nil, errors.New("the argument must be a condition")
	}
	return &Func{
		Result: long, Partials: []Shape{long}, Inputs: 1, Counts: true,
		NewState: func() State { return &fold{valueType: format.Long, step: addLongs} },
	}, nil
}

func addLongs(a, b int64) (int64, error) {
	if (a+b > a) != (b > 0) {
		return 0, errors.New("sumLong is out of range for LONG: use sum or sumPrecision")
	}
	return a + b, nil
}

// fold keeps one whole number for each group.
type fold struct {
	valueType format.Type
	start     int64
	step      func(a, b int64) (int64, error)
	values    []int64
	converted vector.Vector
}

func (f *fold) Grow(n int, check pool.Checkpoint) {
	from := len(f.values)
	f.values = hashtab.Grow(f.values, n, check)
	for g := from; g < n; g++ {
		f.values[g] = f.start
	}
}

func (f *fold) Size() int { return 8 * cap(f.values) }

func (f *fold) Add(groups []uint32, inputs vector.Batch) (err error) {
	v := inputs[0]
	if v.Type != f.valueType && (v.Type.Kind() != format.KindInt || v.Type.IsDecimal() || f.valueType == format.Boolean) {
		if err := convertAll(&f.converted, v, f.valueType); err != nil {
			return err
		}
		v = &f.converted
	}
	for i, g := range groups {
		if f.values[g], err = f.step(f.values[g], v.Ints[i]); err != nil {
			return err
		}
	}
	return nil
}

// convertAll fills dst with the elements of src as another type.
func convertAll(dst, src *vector.Vector, t format.Type) error {
	dst.Reset(t, false)
	for i := range src.Elements() {
		v, err := expr.Convert(src.Value(i), t)
		if err != nil {
			return fmt.Errorf("cannot aggregate: %w", err)
		}
		dst.Append(v)
	}
	return nil
}

func (f *fold) Partials(dst vector.Batch) { dst[0].Ints = f.values }

func (f *fold) AddPartials(groups []uint32, partials vector.Batch) error {
	return f.Add(groups, partials)
}

func (f *fold) Result(dst *vector.Vector) error {
	dst.Ints = f.values
	return nil
}
