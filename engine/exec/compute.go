package exec

import (
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// computer computes expressions on one lane.
type computer struct {
	exprs      []*expr.Expr
	evaluators []*expr.Evaluator // nil for a column of the input
	values     vector.Batch
	// plain, if it is set, receives the values without their nulls.
	plain  []vector.Vector
	memory budget.Gauge
}

func newComputer(env Env, hideNulls bool, exprs ...*expr.Expr) *computer {
	c := &computer{exprs: exprs, values: make(vector.Batch, len(exprs)), memory: env.gauge("computing its expressions")}
	c.evaluators = make([]*expr.Evaluator, len(exprs))
	for i, e := range exprs {
		if _, bare := e.Slot(); !bare {
			c.evaluators[i] = expr.NewEvaluator(e).Watch(env.Context)
		}
	}
	if hideNulls {
		c.plain = make([]vector.Vector, len(exprs))
	}
	return c
}

// compute returns values that last until the next call, or until the inputs change.
func (c *computer) compute(inputs vector.Batch, rows int) (_ vector.Batch, err error) {
	size := 0
	for i, e := range c.exprs {
		if slot, bare := e.Slot(); bare {
			c.values[i] = inputs[slot]
			continue
		}
		if c.values[i], err = c.evaluators[i].Eval(inputs, rows); err != nil {
			return nil, err
		}
		size += c.evaluators[i].Size()
		if _, constant := e.Constant(); c.plain != nil && !constant { // as in Pinot, the constant NULL stays one
			v := c.values[i]
			c.plain[i] = vector.Vector{Type: v.Type, Multi: v.Multi, Ints: v.Ints, Floats: v.Floats, Texts: v.Texts, Ends: v.Ends}
			c.values[i] = &c.plain[i]
		}
	}
	return c.values, c.memory.Set(size)
}

// Project computes an expression for each of its columns.
type Project struct {
	Input Operator
	Exprs []*expr.Expr
	// HideNulls gives the values that stand in for computed nulls, as Pinot does without null handling.
	HideNulls bool
}

// Columns implements Operator.
func (p *Project) Columns() []format.Field { return fieldsOf(p.Exprs) }

// Run implements Operator.
func (p *Project) Run(env Env, sink Sink) error {
	computers := newPerLane(env, func() *computer { return newComputer(env, p.HideNulls, p.Exprs...) })
	return p.Input.Run(env, func(lane int, rows vector.Batch) error {
		values, err := computers.of(lane).compute(rows, rows.Len())
		if err != nil {
			return err
		}
		return sink(lane, values)
	})
}

// tester finds the rows that meet a condition, on one lane.
type tester struct {
	*computer
	rows []uint32
}

func newTester(env Env, condition *expr.Expr) *tester {
	return &tester{computer: newComputer(env, false, condition)}
}

// test returns a list that lasts until the next call.
func (t *tester) test(inputs vector.Batch, rows int) ([]uint32, error) {
	truths, err := t.compute(inputs, rows)
	if err != nil {
		return nil, err
	}
	t.rows = passing(t.rows, truths[0])
	return t.rows, nil
}

// Filter gives some columns of the rows that meet a condition.
type Filter struct {
	Input     Operator
	Condition *expr.Expr
	Slots     []int
}

// Columns implements Operator.
func (f *Filter) Columns() []format.Field { return pickFields(f.Input.Columns(), f.Slots) }

func pickFields(fields []format.Field, slots []int) []format.Field {
	picked := make([]format.Field, len(slots))
	for i, slot := range slots {
		picked[i] = fields[slot]
	}
	return picked
}

// Run implements Operator.
func (f *Filter) Run(env Env, sink Sink) error {
	type state struct {
		*tester
		columns, kept vector.Batch
	}
	states := newPerLane(env, func() *state { return &state{tester: newTester(env, f.Condition), kept: newVectors(len(f.Slots))} })
	return f.Input.Run(env, func(lane int, rows vector.Batch) error {
		s := states.of(lane)
		kept, err := s.test(rows, rows.Len())
		if err != nil || len(kept) == 0 {
			return err
		}
		s.columns = pick(s.columns, rows, f.Slots)
		if len(kept) == rows.Len() {
			return sink(lane, s.columns)
		}
		return sink(lane, take(s.kept, s.columns, kept))
	})
}
