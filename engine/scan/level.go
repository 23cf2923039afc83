package scan

import (
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// level finds the blocks in which an expression such as MONTH(ts) = 4 has one value, from their bounds alone.
type level struct {
	steps  *expr.Evaluator
	inputs vector.Batch
	bounds vector.Vector
	// misses counts blocks since the last that was level. Where rows are in no order of time, none is.
	misses int
}

const (
	fewestLevelRows = 256
	maxLevelMisses  = 8
)

var firstRows [segment.BlockRows]uint32

// newLevel returns nil unless the bounds of blocks can decide e.
func (v *view) newLevel(e *expr.Expr) *level {
	if v.estimate < segment.BlockRows || v.driver != nil || e.Multi {
		return nil
	}
	steps := e.Steps()
	if steps == nil || !v.steady(steps) {
		return nil
	}
	slot := steps.Inputs()[0]
	if v.columns[slot].dict != nil {
		return nil
	}
	l := &level{steps: expr.NewEvaluator(steps), inputs: make(vector.Batch, slot+1)}
	l.inputs[slot] = &l.bounds
	return l
}

// evalLevel returns the values of an expression if the cursor's block is level, and otherwise nil.
func (c *cursor) evalLevel(ev *evaluation) *vector.Vector {
	l, col := ev.level, &c.view.columns[ev.slots[0]]
	if c.rows.List != nil || c.rows.N < fewestLevelRows || l.misses >= maxLevelMisses {
		return nil
	}
	lo, hi := col.stored.Bounds(c.rows.Block)
	l.bounds.Resize(col.field.Type, 2)
	l.bounds.Ints[0], l.bounds.Ints[1] = max(lo, col.stats.Min.Int), min(hi, col.stats.Max.Int)
	ends, err := l.steps.Eval(l.inputs, 2)
	if err != nil || ends.Value(0) != ends.Value(1) {
		l.misses++
		return nil
	}
	l.misses = 0
	values, err := c.compute(ev, l.inputs, 2)
	if err != nil { // the rows meet it again, and can be named
		return nil
	}
	ev.result.Take(c.visible(values, &ev.shallow), firstRows[:c.rows.N])
	return &ev.result
}
