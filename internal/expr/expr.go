// Package expr gives types to syntax trees and evaluates them over vectors. It holds every scalar function, for
// queries and ingestion alike, and the rules that turn a value of one type into another.
package expr

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Expr is a typed expression. It never changes, so goroutines may share it.
type Expr struct {
	Type  format.Type
	Multi bool

	form form
	slot int // of an input

	value    format.Value   // of a single-value constant
	elements []format.Value // of a multi-value constant
	digits   string         // a number as the query spelled it
	untyped  bool           // a bare NULL, which takes the type of its neighbours

	name     string
	args     []*Expr // as written
	operands []*Expr // what the kernel reads: converted, and without the constants compiled into it
	kernel   kernel
	nulls    nullRule
	lazy     bool  // the kernel evaluates its operands itself
	fallible bool  // it, or something beneath it, fails on some values
	failure  error // of a constant beneath it that cannot be computed, and that every row needs
	size     int   // the number of frames that evaluating it takes
	weight   int   // the steps that it takes for a byte of its operands, if that is more than one
	// keepsNulls is false where null handling is off: null rows then stand for the values they hold.
	keepsNulls bool
	monotonic  bool
	steps      *Expr // see Steps
	test       *Test

	timeFormat *timeFormat
	showsUTC   bool   // it is an instant AT TIME ZONE 'UTC'
	span       *span  // of an INTERVAL that the query spelled
	place      *point // where a constant time lies among the values that it is compared with
}

type form uint8

const (
	computed form = iota
	input
	constant
)

// nullRule says where a call's nulls come from.
type nullRule uint8

const (
	strict   nullRule = iota // the result is null wherever an operand is
	ownNulls                 // the kernel looks at its operands' nulls and decides
)

// Input returns an expression for the vector at a position in the batch that Eval is given.
func Input(slot int, t format.Type, multi bool) *Expr {
	return &Expr{Type: t, Multi: multi, form: input, slot: slot, monotonic: !multi}
}

// Constant returns an expression for v. A null without a type becomes a STRING unless its use asks for another.
func Constant(v format.Value) *Expr {
	if v.Type == 0 {
		e := Constant(null(format.String))
		e.untyped = true
		return e
	}
	if v.Null && v.Type == format.Boolean {
		v.Int = 0 // conditions rely on a null holding false, which that of an aggregate need not
	}
	return &Expr{Type: v.Type, form: constant, value: v}
}

func constantArray(t format.Type, elements []format.Value) *Expr {
	return &Expr{Type: t, Multi: true, form: constant, elements: elements}
}

// Custom returns an expression that eval computes from the values of args. It is handed dst empty and of the
// right type, deals with nulls itself, and may be called from several goroutines at once. Binding never calls it.
func Custom(t format.Type, multi bool, args []*Expr, eval func(dst *vector.Vector, args []*vector.Vector, rows int) error) *Expr {
	e := newCall(t, func(f *frame) error {
		if f.owner.binding {
			return errDeferred
		}
		f.dst.Reset(t, multi)
		err := eval(&f.dst, f.args, f.rows)
		f.nulls = f.dst.Nulls
		return err
	}, args...)
	e.Multi, e.name, e.args, e.nulls, e.keepsNulls = multi, "custom", args, ownNulls, true
	return e
}

func newCall(t format.Type, k kernel, operands ...*Expr) *Expr {
	e := &Expr{Type: t, kernel: k, operands: operands, size: 1}
	for _, operand := range operands {
		e.size += max(operand.size, 1)
		e.fallible = e.fallible || operand.fallible
		e.failure = cmp.Or(e.failure, operand.failure)
	}
	return e
}

// rising notes that e never decreases as its only operand grows.
func (e *Expr) rising() *Expr {
	e.monotonic = len(e.operands) == 1 && e.operands[0].monotonic
	return e
}

// Constant returns the value of a single-value expression that reads no input.
func (e *Expr) Constant() (format.Value, bool) { return e.value, e.form == constant && !e.Multi }

// Elements returns the values of a multi-value expression that reads no input, such as ARRAY[1, 2].
func (e *Expr) Elements() ([]format.Value, bool) { return e.elements, e.form == constant && e.Multi }

// Slot returns the position of an expression that Input made.
func (e *Expr) Slot() (int, bool) { return e.slot, e.form == input }

// Inputs returns the slots that e reads, in ascending order.
func (e *Expr) Inputs() []int {
	if slot, ok := e.soleSlot(-1); ok && slot >= 0 && slot < len(firstSlots) {
		return firstSlots[slot : slot+1 : slot+1]
	}
	slots := e.appendSlots(nil)
	slices.Sort(slots)
	return slices.Compact(slots)
}

// firstSlots holds its own indexes. A scan asks for the inputs of an expression several times in each segment.
var firstSlots = func() (slots [64]int) {
	for i := range slots {
		slots[i] = i
	}
	return slots
}()

// soleSlot returns the one slot among those that e reads and found, which is -1 for none. It fails if they are several.
func (e *Expr) soleSlot(found int) (_ int, ok bool) {
	if e.form == input {
		return e.slot, found < 0 || found == e.slot
	}
	for _, operand := range e.operands {
		if found, ok = operand.soleSlot(found); !ok {
			return 0, false
		}
	}
	return found, true
}

func (e *Expr) appendSlots(slots []int) []int {
	if e.form == input {
		return append(slots, e.slot)
	}
	for _, operand := range e.operands {
		slots = operand.appendSlots(slots)
	}
	return slots
}

// Monotonic reports whether e is a function of one input that never decreases and never fails.
func (e *Expr) Monotonic() bool { return e.monotonic }

// Steps returns a Monotonic expression of e's one input such that e is constant wherever that is; or nil. For
// MONTH(ts) = 4 it is the start of the month.
func (e *Expr) Steps() *Expr {
	if e.steps != nil || e.form != computed {
		return e.steps
	}
	if e.monotonic {
		return e
	}
	varies := func(operand *Expr) bool { return operand.form != constant }
	i := slices.IndexFunc(e.operands, varies)
	if i < 0 || slices.ContainsFunc(e.operands[i+1:], varies) {
		return nil
	}
	return e.operands[i].Steps()
}

// Fallible reports whether some values of its inputs can make e fail. Such an expression should only see rows
// that have passed the filter, and so not every entry of a dictionary.
func (e *Expr) Fallible() bool { return e.fallible }

// Name returns the function that e calls, spelled as in package sql, or "".
func (e *Expr) Name() string { return e.name }

// Args returns the arguments of the function that e calls.
func (e *Expr) Args() []*Expr { return e.args }

func (e *Expr) isNull() bool { return e.form == constant && e.value.Null }

// Field describes a column of e's values.
func (e *Expr) Field() format.Field {
	return format.Field{Type: e.Type, Multi: e.Multi, TimeFormat: e.TimeFormat()}
}
