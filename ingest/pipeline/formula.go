package pipeline

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// formula evaluates an expression over one record.
//
// Its inputs are a source's fields, whose types may change from record to record. So it binds the expression anew for
// each combination of types that it meets, of which a source has few.
type formula struct {
	*config.Expression
	// An input is a field as the expression uses it, so a field that is used both as a time and as a count makes two.
	slots   []int
	isTime  []bool
	inputOf map[*sql.Expr]int // by column of the tree
	// numeric marks the inputs that are compared with a number, so that "9" in a CSV file is less than 10.
	numeric    []bool
	readsClock bool

	// inputs holds a row: each input as one value, then each as an array, then the time.
	inputs vector.Batch
	// types has the type of each vector of inputs but the last, or 0 if it has no value.
	types    []format.Type
	bindings []*binding // the latest first
}

// binding is an expression bound to types. With neither an evaluator nor an error, its result is null.
type binding struct {
	types     []format.Type
	evaluator *expr.Evaluator
	err       error
}

// maxBindings limits what a source of ever-changing types can make a formula remember.
const maxBindings = 256

// newFormula prepares an expression whose result goes into target, or into no column if that is nil.
func (r *Rows) newFormula(e *config.Expression, target *column) *formula {
	f := &formula{Expression: e, inputOf: map[*sql.Expr]int{}}
	r.findInputs(f, target)
	n := len(f.slots)
	f.numeric, f.types = make([]bool, n), make([]format.Type, 2*n)
	for range 2*n + 1 {
		f.inputs = append(f.inputs, new(vector.Vector))
	}
	isNumber := func(arg *sql.Expr) bool { return arg.Kind == sql.Literal && arg.Value.Type.Numeric() }
	sql.Walk(e.Tree, func(node *sql.Expr) bool {
		f.readsClock = f.readsClock || config.ReadsClock(node)
		if node.Kind == sql.Call && slices.Contains(comparisons, node.Name) && slices.ContainsFunc(node.Args, isNumber) {
			for _, arg := range node.Args {
				if arg.Kind == sql.Column {
					f.numeric[f.inputOf[arg]] = true
				}
			}
		}
		return true
	})
	return f
}

func (r *Rows) findInputs(f *formula, target *column) {
	timeUses := map[*sql.Expr]bool{}
	if r.source.Times == config.TimesByUse && !scalesCount(f.Tree, target) {
		findTimeUses(f.Tree, target != nil && target.HoldsTimes(), timeUses)
	}
	sql.Walk(f.Tree, func(node *sql.Expr) bool {
		if node.Kind == sql.Column {
			f.inputOf[node] = f.input(r.Record.Want(config.FieldName(node)), timeUses[node] || r.source.Times == config.TimesAsMillis)
		}
		return true
	})
}

// input returns the position of an input, which it adds if need be.
func (f *formula) input(slot int, isTime bool) int {
	for i := range f.slots {
		if f.slots[i] == slot && f.isTime[i] == isTime {
			return i
		}
	}
	f.slots, f.isTime = append(f.slots, slot), append(f.isTime, isTime)
	return len(f.slots) - 1
}

// evaluate returns a vector of one row, or nil for null.
func (r *Rows) evaluate(f *formula) (*vector.Vector, error) {
	clear(f.types)
	for i := range f.slots {
		r.loadInput(f, i)
	}
	now := f.inputs[len(f.inputs)-1]
	now.Reset(format.Long, false)
	now.Append(format.Value{Int: r.now})

	b := f.binding()
	if b.evaluator == nil {
		return nil, b.err
	}
	result, err := b.evaluator.Eval(f.inputs, 1)
	if err != nil || result.IsNull(0) {
		return nil, err
	}
	return result, nil
}

// binding returns the expression as bound to the present types.
func (f *formula) binding() *binding {
	for _, b := range f.bindings {
		if slices.Equal(b.types, f.types) {
			return b
		}
	}
	b := f.bind()
	b.types = slices.Clone(f.types)
	f.bindings = slices.Insert(f.bindings[:min(len(f.bindings), maxBindings-1)], 0, b)
	return b
}

func (r *Rows) loadInput(f *formula, i int) {
	slot := f.slots[i]
	v, c := &r.Record.Values[slot], r.columnAt(slot)
	if v.Kind == decode.Nested {
		form := decode.Counts
		if r.source.Times == config.TimesAsMillis {
			form = decode.WholeMillis
		}
		v = r.Record.WithPlainTimes(v, form)
	}
	value := typed(v)
	switch {
	case v.Kind != decode.Instant:
	case f.isTime[i] && f.Dialect.TypedTimes:
		value = exactTime(v)
	case !f.isTime[i] && (v.Unit != timefmt.Milliseconds || f.Dialect.TypedTimes):
		value = format.Value{Type: format.Long, Int: v.Count()}
	}
	// A cell has no type of its own, so it takes its column's.
	if v.Kind == decode.Cell && c != nil && !c.Multi && (c.Type.Numeric() || c.Type == format.Boolean) {
		if converted, err := r.convertType(c, v); err == nil {
			value = converted
		}
	}
	if value.Type == format.String && f.numeric[i] && decode.IsNumber(value.Text) {
		value = typedNumber(value.Text)
	}
	if value.Null {
		return
	}
	f.inputs[i].Reset(value.Type, false)
	f.inputs[i].Append(value)
	f.types[i] = value.Type
	if multi := c != nil && c.Multi; multi || v.IsArray() {
		f.types[len(f.slots)+i] = r.loadArray(f.inputs[len(f.slots)+i], v, c)
	}
}

// loadArray fills dst with the elements of v, and returns their type, or 0 if they have none in common.
func (r *Rows) loadArray(dst *vector.Vector, v *decode.Value, c *column) format.Type {
	var t format.Type
	if c != nil && c.Multi {
		t = c.Type
	} else {
		_ = r.eachElement(v, func(element decode.Value) error {
			if own := typed(&element).Type; t == 0 {
				t = own
			} else if own != 0 {
				t = new(expr.Scope).CommonType(t, own)
			}
			return nil
		})
	}
	if t == 0 {
		t = format.String
	}
	dst.Reset(t, true)
	err := r.eachElement(v, func(element decode.Value) error {
		value, err := expr.Convert(typed(&element), t)
		if !value.Null {
			dst.Append(value)
		}
		return err
	})
	dst.EndRow(false)
	if err != nil {
		return 0
	}
	return t
}

// bind binds the expression to the present types. The standard dialect refuses to compare text with a number, but a
// record's types are its producer's choice, and the row must not be lost for it.
func (f *formula) bind() *binding {
	rules := f.Dialect
	b := f.bindIn(rules)
	if b.evaluator == nil && rules.StrictTypes {
		rules.StrictTypes = false
		return f.bindIn(rules)
	}
	return b
}

// bindIn tries each array as multi-value and as JSON, since functions take one or the other. It starts with all of
// them multi-value.
func (f *formula) bindIn(rules dialect.Dialect) *binding {
	const maxArrays = 8
	n := len(f.slots)
	var arrays []int
	for i := range n {
		if f.types[n+i] != 0 && len(arrays) < maxArrays {
			arrays = append(arrays, i)
		}
	}
	var err error
	for asText := range 1 << len(arrays) {
		var bound *expr.Expr
		bound, err = f.bindWith(rules, func(input int) bool {
			position := slices.Index(arrays, input)
			return position >= 0 && asText>>position&1 == 0
		})
		if err == nil {
			return &binding{evaluator: expr.NewEvaluator(bound)}
		}
	}
	if slices.Contains(f.types[:n], 0) {
		return &binding{} // a function of an array was given a null
	}
	return &binding{err: err}
}

func (f *formula) bindWith(rules dialect.Dialect, multi func(input int) bool) (*expr.Expr, error) {
	n := len(f.slots)
	now := expr.Input(2*n, format.Long, false)
	scope := expr.Scope{Dialect: rules, NullHandling: true}
	scope.Resolve = func(node *sql.Expr) (*expr.Expr, error) {
		switch {
		case node.Kind == sql.Call && (node.Name == "now" || node.Name == "currenttimestamp"):
			return now, nil
		case node.IsCall("currentdate") || node.IsCall("today"):
			return expr.Cast(now.WithTimeFormat("EPOCH"), format.Date, expr.Scope{})
		case node.Kind == sql.Call && node.Name == "ago":
			return ago(node, now)
		case node.Kind != sql.Column:
			return nil, nil
		}
		switch i := f.inputOf[node]; {
		case f.types[i] == 0:
			return expr.Constant(format.Value{Null: true}), nil
		case multi(i):
			return expr.Input(n+i, f.types[n+i], true), nil
		default:
			return expr.Input(i, f.types[i], false), nil
		}
	}
	return expr.Bind(f.Tree, scope)
}

// ago binds a call of ago to a time that changes from record to record.
func ago(node *sql.Expr, now *expr.Expr) (*expr.Expr, error) {
	var atEpoch expr.Scope
	offset, err := expr.Bind(node, atEpoch)
	if err != nil {
		return nil, err
	}
	sum, err := expr.Apply(sql.Plus, []*expr.Expr{now, offset}, atEpoch)
	if err != nil {
		return nil, err
	}
	return expr.Cast(sum, format.Long, atEpoch)
}
