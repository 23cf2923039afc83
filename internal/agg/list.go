package agg

import (
	"errors"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
)

func init() {
	register(Definition{
		Names: []string{"arrayAgg", "list"}, Signature: "x[, type[, distinct]]", Ordered: true, MinArgs: 1, MaxArgs: 3, Bind: bindArrayAgg,
		Doc:     "The values as an array, with their nulls. Given a type such as 'INT', they are converted and nulls are left out.",
		Example: Example{"arrayAgg(n, 'INT', true)", "[2, 5, 1]"},
	})
	register(Definition{
		Names: []string{"listAgg", "stringAgg", "groupConcat"}, Signature: "x[, separator[, distinct]]", Ordered: true, MinArgs: 1, MaxArgs: 3, Bind: bindListAgg,
		Doc:     "The values joined into one text, by commas unless a separator is given.",
		Example: Example{"string_agg(s, '-' ORDER BY n DESC)", "a-a-c-b"},
	})
}

func bindArrayAgg(args []Arg) (f *Func, err error) {
	t := args[0].Type
	if len(args) > 1 {
		if t, err = args[1].typeName(); err != nil {
			return nil, err
		}
	}
	f, err = newList(args, Shape{t, true}, func(l *list, dst *vector.Vector) error {
		l.Partials(vector.Batch{dst})
		return nil
	})
	f.KeepsNulls = len(args) == 1
	return f, err
}

// maxJoined is the limit on the bytes of all the texts that one listAgg answers with.
const maxJoined = 256 << 20

func bindListAgg(args []Arg) (*Func, error) {
	if len(args) == 1 {
		args = []Arg{args[0], Constant(format.Value{Type: format.String, Text: ","})}
	}
	separator, err := args[1].constant("separator", format.String)
	if err != nil {
		return nil, err
	}
	return newList(args, Shape{Type: format.String}, func(l *list, dst *vector.Vector) error {
		var lists vector.Vector
		var joined []byte
		l.Partials(vector.Batch{&lists})
		for g := range l.groups {
			from, to := lists.Span(g)
			joined = joined[:0]
			for i := from; i < to; i++ {
				if i > from {
					joined = append(joined, separator.Text...)
				}
				joined = expr.AppendText(joined, lists.Value(i))
				if dst.Arena.Size()+len(joined) > maxJoined {
					return errors.New("the answers of listAgg exceed the limit of 256 MiB")
				}
			}
			dst.Append(format.Value{Text: vector.UnsafeText(joined)})
		}
		return nil
	})
}

func newList(args []Arg, result Shape, finish func(*list, *vector.Vector) error) (f *Func, err error) {
	var distinct format.Value
	if len(args) > 2 {
		distinct, err = args[2].constant("third argument", format.Boolean)
	}
	return &Func{
		Result: result, Partials: []Shape{{result.Type, true}}, Inputs: 1, IgnoresRepeats: distinct.Int != 0,
		NewState: func() State {
			return &list{values: vector.Vector{Type: result.Type}, distinct: distinct.Int != 0, finish: finish}
		},
	}, err
}

// list keeps the values of all groups in order of arrival: in a tally if they are to be distinct.
type list struct {
	distinct  bool
	finish    func(*list, *vector.Vector) error
	groups    int
	tally     tally
	values    vector.Vector
	owners    []int64
	converted vector.Vector
}

func (l *list) Grow(n int, _ pool.Checkpoint) { l.groups = max(l.groups, n) }
func (l *list) Size() int                     { return l.tally.size() + l.values.Size() + 8*cap(l.owners) }

func (l *list) Add(groups []uint32, inputs vector.Batch) error {
	v := inputs[0]
	if v.Type != l.values.Type {
		if err := convertAll(&l.converted, v, l.values.Type); err != nil {
			return err
		}
		v = &l.converted
	}
	if l.distinct {
		l.tally.number(groups, v)
		return nil
	}
	for i, g := range groups {
		l.values.Append(v.Value(i))
		l.owners = append(l.owners, int64(g))
	}
	return nil
}

func (l *list) Partials(dst vector.Batch) {
	values, owners := &l.values, l.owners
	if l.distinct {
		values = vector.New(values.Type, false)
		owners = l.tally.contents(values)
	}
	collect(dst[0], values, owners, l.groups)
}

func (l *list) AddPartials(groups []uint32, partials vector.Batch) error {
	return l.Add(spreadGroups(nil, groups, partials[0]), partials)
}

func (l *list) Result(dst *vector.Vector) error { return l.finish(l, dst) }
