package window

import (
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/sql"
)

// bindAggregate makes the call's inputs the aggregate's arguments, and then its FILTER if it has one.
func (c *Call) bindAggregate(node *sql.Expr, scope expr.Scope) error {
	a, err := scan.BindAggregate(node, scope)
	if err != nil {
		return err
	}
	c.aggregate, c.Result = &a, format.Field{Type: a.Result.Type, Multi: a.Result.Multi}
	for _, arg := range a.Args {
		if a.Filter != nil && arg.Fallible() && !arg.Multi { // The rows that FILTER leaves out must not fail the query.
			arg, err = expr.Apply(sql.Case, []*expr.Expr{a.Filter, arg}, scope)
			if err != nil {
				return err
			}
		}
		c.inputs = append(c.inputs, arg)
	}
	if a.Filter != nil {
		c.inputs = append(c.inputs, a.Filter)
	}
	operation, holistic := operationOf(&a, scope), c.holisticMethod(node, scope)
	c.start = func(e *evaluation) function {
		var answer answerer
		switch {
		case operation != noOperation:
			answer = fromTotals(e, a.Func, operation, followTotals(c, e, operation))
		case holistic != nil && !c.frame.whole:
			answer = holistic(e)
		case c.frame.parts() > 1:
			answer = newTree(c, e).answer
		default:
			answer = onceEach(e, newTree(c, e).answer)
		}
		framer := newFramer(&c.frame, e)
		return func(b *block) *vector.Vector { return answer(framer.of(b)) }
	}
	return nil
}

// answerer gives the aggregate of each of some frames, which follow those that it was last given.
type answerer func(frames) *vector.Vector

// method is a way to compute an aggregate.
type method func(*evaluation) answerer

func (e *evaluation) newAccumulator(f *agg.Func, groups int) *agg.Accumulator {
	accumulator := f.NewAccumulator(true)
	accumulator.Watch(pool.Checkpoint{Context: e.Context})
	accumulator.Grow(groups)
	return accumulator
}

func resultOf(accumulator *agg.Accumulator) *vector.Vector {
	answers, err := accumulator.Result()
	must(err)
	return answers
}

// counts reports whether row i of a page passes the call's FILTER and has a first argument, if it takes one.
func (c *Call) counts(page vector.Batch, i int) bool {
	if c.aggregate.Filter != nil {
		filter := page[c.slots[len(c.slots)-1]]
		if filter.Ints[i] == 0 || filter.IsNull(i) {
			return false
		}
	}
	return c.aggregate.Inputs == 0 || !page[c.slots[0]].IsNull(i)
}

// onceEach spares answer the frames that repeat the one before, even if that was in the last block. They have one part.
func onceEach(e *evaluation, answer answerer) answerer {
	var distinct []Span
	var picks []uint32
	var known *vector.Vector // the answers for distinct
	var answers vector.Vector
	memory := e.gauge()
	return func(all frames) *vector.Vector {
		spans := all[0]
		carried := 0
		if known != nil && distinct[len(distinct)-1] == spans[0] {
			carried = 1
		}
		distinct, picks = append(distinct[:0], spans[0]), picks[:0]
		for _, frame := range spans {
			if frame != distinct[len(distinct)-1] {
				distinct = append(distinct, frame)
			}
			picks = append(picks, uint32(len(distinct)-1))
		}
		if carried == 0 {
			known = answer(frames{distinct})
		} else {
			joined := vector.New(known.Type, known.Multi)
			joined.AppendRow(known, known.Len()-1)
			if len(distinct) > 1 {
				joined.ExtendBorrowed(answer(frames{distinct[1:]}))
			}
			known = joined
		}
		size := known.Size()
		for _, row := range picks {
			size += rowSize(known, int(row))
		}
		must(memory.Set(size))
		answers.Take(known, picks)
		return &answers
	}
}

// rowSize returns about the bytes that a copy of a row takes.
func rowSize(v *vector.Vector, row int) int {
	from, to := v.Span(row)
	if !v.Multi && len(v.Texts) > 0 {
		return 16 + len(v.Texts[row])
	}
	return 16 * (to - from)
}
