package window

import (
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// holistic follows a sliding frame for an aggregate whose partials hold every value, and so are too large to merge for
// each row: the DISTINCT forms, percentiles and the mode.
type holistic struct {
	*evaluation
	call   *Call
	parts  []heldPart
	values multiset
	memory budget.Gauge
}

// heldPart is the rows of one part of the frame whose values are held.
type heldPart struct {
	Span
	entering, leaving *cursor
}

// holisticMethod returns how to compute an aggregate from a multiset, or nil if it is not one of those.
func (c *Call) holisticMethod(node *sql.Expr, scope expr.Scope) method {
	a := c.aggregate
	if a.Inputs != 1 || node.Distinct {
		return nil
	}
	// Text that spells numbers does not sort as they do.
	sorts := !a.Numeric || a.Args[0].Type.Kind() != format.KindText || a.Args[0].Type == format.BigDecimal
	switch name := strings.TrimSuffix(node.Name, "mv"); {
	case slices.Contains([]string{"distinctcount", "distinctcountbitmap", "distinctcountsmarthll"}, name):
		return func(e *evaluation) answerer { return newHolistic(c, e).countDistinct }
	case name == "distinctsum" || name == "distinctavg":
		return c.distinctTotalMethod(node, strings.TrimPrefix(name, "distinct"), scope)
	case sorts && a.Place != nil:
		return func(e *evaluation) answerer { return newHolistic(c, e).interpolate }
	case sorts && a.Rank != nil:
		return c.byExamples(func(values *multiset, dst []element) []element {
			return append(dst, values.nth(a.Rank(values.top().size)))
		})
	case sorts && name == "mode" && (len(node.Args) == 1 || isExtremeRule(node.Args[1])):
		return c.byExamples(func(values *multiset, dst []element) []element {
			return append(dst, values.commonest(0), values.commonest(1))
		})
	}
	return nil
}

func isExtremeRule(e *sql.Expr) bool {
	return e.Kind == sql.Literal && (strings.EqualFold(e.Value.Text, "min") || strings.EqualFold(e.Value.Text, "max"))
}

func newHolistic(c *Call, e *evaluation) *holistic {
	h := &holistic{evaluation: e, call: c, memory: e.gauge()}
	for range c.frame.parts() {
		h.parts = append(h.parts, heldPart{entering: e.cursor(), leaving: e.cursor()})
	}
	h.values.reset()
	return h
}

// slide makes h.values those of the frame of row i.
func (h *holistic) slide(frames frames, i int) {
	for part := range h.parts {
		held, next := &h.parts[part], frames[part][i]
		if next.From >= held.To || next.To <= held.From {
			if len(h.parts) == 1 {
				h.values.reset()
			} else {
				h.change(held.leaving, held.From, held.To, -1)
			}
			held.Span = Span{next.From, next.From}
		}
		h.change(held.leaving, held.From, next.From, -1)
		h.change(held.leaving, next.From, held.From, +1)
		h.change(held.entering, held.To, next.To, +1)
		h.change(held.entering, next.To, held.To, -1)
		held.Span = next
	}
}

// change adds the values of the rows in [from, to), or takes them away.
func (h *holistic) change(c *cursor, from, to int, change int64) {
	const stepsInTree = 16
	for row := from; row < to; row++ {
		h.work(stepsInTree)
		v, i := c.at(h.call.slots[0], row)
		if !h.call.counts(c.rows, i) {
			continue
		}
		for at, end := v.Span(i); at < end; at++ {
			if !v.IsNullElement(at) {
				h.values.add(elementOf(v, at), change)
			}
		}
		must(h.memory.Set(h.values.bytes()))
	}
}

func elementOf(v *vector.Vector, i int) element {
	switch {
	case len(v.Ints) > 0:
		return element{code: v.Ints[i]}
	case len(v.Floats) > 0:
		return element{code: format.FloatCode(v.Floats[i])}
	}
	return element{text: v.Texts[i]}
}

func (e element) value(t format.Type) format.Value {
	if t.Kind() == format.KindFloat {
		return format.Value{Type: t, Float: format.FloatFromCode(e.code)}
	}
	return format.Value{Type: t, Int: e.code, Text: e.text}
}

func (h *holistic) countDistinct(frames frames) *vector.Vector {
	answers := new(vector.Vector)
	answers.Resize(h.call.Result.Type, frames.rows())
	for i := range frames.rows() {
		h.slide(frames, i)
		answers.Ints[i] = h.values.top().distinct.count
	}
	return answers
}

func (h *holistic) interpolate(frames frames) *vector.Vector {
	valueType := h.call.aggregate.Args[0].Type
	nth := func(position float64) float64 {
		value, err := expr.Convert(h.values.nth(int64(position)).value(valueType), format.Double)
		must(err)
		return value.Float
	}
	answers := vector.New(format.Double, false)
	for i := range frames.rows() {
		h.slide(frames, i)
		answer := format.Value{Null: h.values.top().size == 0}
		if !answer.Null {
			place := h.call.aggregate.Place(h.values.top().size)
			answer.Float = agg.Interpolate(place, nth(math.Floor(place)), nth(math.Ceil(place)))
		}
		answers.Append(answer)
	}
	return answers
}

// distinctTotalMethod computes SUM or AVG of the distinct values as that of all values, from another total.
func (c *Call) distinctTotalMethod(node *sql.Expr, name string, scope expr.Scope) method {
	plain, err := scan.BindAggregate(&sql.Expr{Kind: sql.Call, Name: name, Args: node.Args}, scope)
	if err != nil || plain.Result != c.aggregate.Result || operationOf(&plain, scope) == noOperation {
		return nil
	}
	weigh := func(e element) total { return totalOfInt(e.code) }
	if plain.Args[0].Type.Kind() == format.KindFloat {
		weigh = func(e element) total { return total{count: 1, float: format.FloatFromCode(e.code)} }
	}
	return func(e *evaluation) answerer {
		h := newHolistic(c, e)
		h.values.weigh = weigh
		return fromTotals(e, plain.Func, operationOf(&plain, scope), func(frames frames, i int) total {
			h.slide(frames, i)
			return h.values.top().distinct
		})
	}
}

// byExamples gives the aggregate, in the place of a frame, a few of its values that have the same answer.
func (c *Call) byExamples(appendExamples func(*multiset, []element) []element) method {
	return func(e *evaluation) answerer {
		h := newHolistic(c, e)
		var chosen []element
		var groups []uint32
		examples := vector.New(c.aggregate.Args[0].Type, false)
		return func(frames frames) *vector.Vector {
			chosen, groups = chosen[:0], groups[:0]
			for i := range frames.rows() {
				h.slide(frames, i)
				if h.values.top().size > 0 {
					chosen = appendExamples(&h.values, chosen)
				}
				for len(groups) < len(chosen) {
					groups = append(groups, uint32(i))
				}
			}
			examples.Reset(examples.Type, false)
			for _, example := range chosen {
				examples.AppendBorrowed(example.value(examples.Type))
			}
			accumulator := e.newAccumulator(c.aggregate.Func, frames.rows())
			must(accumulator.Add(groups, vector.Batch{examples}, nil))
			return resultOf(accumulator)
		}
	}
}
