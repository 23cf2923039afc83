package window

import (
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
)

// farthest is more rows than any partition has, and still far from overflow.
const farthest = 1 << 60

// neighbour binds LAG or LEAD.
func neighbour(direction int) func(*Call, []*expr.Expr, expr.Scope) error {
	return func(c *Call, args []*expr.Expr, scope expr.Scope) (err error) {
		if len(args) == 1 {
			args = append(args, one())
		}
		value, hasDefault := args[0], len(args) > 2 && !isNull(args[2])
		if hasDefault {
			value, args[2], err = unify(value, args[2], scope)
			if err != nil {
				return err
			}
		}
		c.takeValuesOf(value)
		var fallback operand
		if hasDefault {
			fallback = c.operand(args[2])
		}
		offsets, err := c.wholeOperand(args[1], "the offset of LAG or LEAD", scope)
		c.start = func(e *evaluation) function {
			p := newPicker(c, e)
			return func(b *block) *vector.Vector {
				p.reset()
				for i, partition := range b.partitions {
					v, at := offsets.at(c, b, i)
					offset := direction * int(min(max(v.Ints[at], -farthest), farthest))
					switch {
					case v.IsNull(at):
						p.addNull()
					case p.addNeighbour(partition, b.first+i, offset):
					case hasDefault:
						p.add(fallback.at(c, b, i))
					default:
						p.addNull()
					}
				}
				return p.finish()
			}
		}
		return err
	}
}

// unify converts a value and its default to one type.
func unify(value, fallback *expr.Expr, scope expr.Scope) (_, _ *expr.Expr, err error) {
	if value.Multi != fallback.Multi {
		return nil, nil, invalid("the default of LAG or LEAD must be an array exactly if the value is one")
	}
	both, timeFormat, err := expr.CommonTimes([]*expr.Expr{value, fallback}, scope)
	if err != nil {
		return nil, nil, err
	}
	common := both[0]
	if !common.Multi {
		common, err = expr.Apply("coalesce", both, scope)
		if err != nil {
			return nil, nil, err
		}
	}
	converted := make([]*expr.Expr, len(both))
	for i, e := range both {
		converted[i], err = expr.Cast(e, common.Type, scope)
		if err != nil {
			return nil, nil, err
		}
	}
	if timeFormat == "" && common.Type == value.Type {
		timeFormat = value.TimeFormat()
	}
	return converted[0].WithTimeFormat(timeFormat), converted[1], nil
}

// The end of a frame from which its rows are counted.
const (
	fromFirst = +1
	fromLast  = -1
)

// inFrame binds FIRST_VALUE, LAST_VALUE or NTH_VALUE.
func inFrame(direction int) func(*Call, []*expr.Expr, expr.Scope) error {
	return func(c *Call, args []*expr.Expr, scope expr.Scope) error {
		c.takeValuesOf(args[0])
		places, err := c.wholeOperand(append(args, one())[1], "the second argument of NTH_VALUE", scope)
		c.start = func(e *evaluation) function {
			p, framer := newPicker(c, e), newFramer(&c.frame, e)
			return func(b *block) *vector.Vector {
				p.reset()
				frames := framer.of(b)
				for i := range frames.rows() {
					v, at := places.at(c, b, i)
					switch {
					case v.IsNull(at):
						p.addNull()
					case v.Ints[at] < 1:
						must(fault.New(fault.Execution, "the second argument of NTH_VALUE must be above 0, and is %d", v.Ints[at]))
					case !p.addFromFrame(frames, i, direction*int(min(v.Ints[at], farthest))):
						p.addNull()
					}
				}
				return p.finish()
			}
		}
		return err
	}
}

// takeValuesOf makes an expression the call's first input, and gives the call its type.
func (c *Call) takeValuesOf(value *expr.Expr) {
	c.inputs, c.Result = []*expr.Expr{value}, value.Field()
}

// picker collects the answers of a function that copies them from other rows.
type picker struct {
	*evaluation
	source *cursor
	slot   int
	// known marks the rows of the span that have a value, under IGNORE NULLS. It counts from the span's start.
	known   *marks
	answers *vector.Vector
	null    format.Value
	charge  func(bytes int) error
}

func newPicker(c *Call, e *evaluation) *picker {
	p := &picker{evaluation: e, source: e.cursor(), slot: c.slots[0], answers: vector.New(c.Result.Type, c.Result.Multi)}
	p.charge = new(e.gauge()).Set
	p.null = (&format.Field{Type: c.Result.Type}).NullDefault()
	p.null.Null = true
	if c.ignoreNulls {
		p.markKnown()
	}
	return p
}

func (p *picker) markKnown() {
	p.known = new(marks)
	p.known.grow(p.To - p.From)
	must(new(p.gauge()).Set(p.known.size()))
	for row := p.From; row < p.To; row++ {
		v, i := p.source.at(p.slot, row)
		if !v.IsNull(i) {
			p.known.set(row - p.From)
		}
		p.work(1)
	}
	p.known.index()
}

func (p *picker) reset() { p.answers.Reset(p.answers.Type, p.answers.Multi) }

func (p *picker) finish() *vector.Vector {
	must(p.charge(p.answers.Size()))
	return p.answers
}

func (p *picker) add(v *vector.Vector, i int) {
	if !v.Multi && len(v.Ints) > 0 && len(v.Nulls)+len(p.answers.Nulls) == 0 {
		p.answers.Ints = append(p.answers.Ints, v.Ints[i])
		return
	}
	p.answers.AppendRow(v, i)
	if v.Multi || len(v.Texts) > 0 { // One long value may be copied for every row.
		must(p.charge(p.answers.Size()))
	}
}

func (p *picker) addNull() {
	if p.answers.Multi {
		p.answers.EndRow(true)
	} else {
		p.answers.AppendBorrowed(p.null)
	}
}

// addNeighbour adds the value that lies so many rows after a row, or before it, and reports whether there is one.
func (p *picker) addNeighbour(partition Span, row, offset int) bool {
	switch {
	case offset < 0:
		return p.addNth(Span{partition.From, row}, offset)
	case offset > 0:
		return p.addNth(Span{row + 1, partition.To}, offset)
	}
	p.add(p.source.at(p.slot, row))
	return true
}

// addFromFrame is addNth for the frame of row i.
func (p *picker) addFromFrame(frames frames, i, n int) bool {
	for part := range frames {
		rows, direction := frames[part][i], fromFirst
		if n < 0 {
			rows, direction = frames[len(frames)-1-part][i], fromLast
		}
		if p.addNth(rows, n) {
			return true
		}
		counted := p.counted(rows)
		n -= direction * (counted.To - counted.From)
	}
	return false
}

// counted numbers some rows as the function counts them, which under IGNORE NULLS is among those that have a value.
func (p *picker) counted(rows Span) Span {
	if p.known == nil {
		return rows
	}
	return Span{p.known.before(rows.From - p.From), p.known.before(rows.To - p.From)}
}

// addNth adds the nth value of some rows, and reports whether there is one. A negative n counts from their end.
func (p *picker) addNth(rows Span, n int) bool {
	rows = p.counted(rows)
	row := rows.From + n - 1
	if n < 0 {
		row = rows.To + n
	}
	if row < rows.From || row >= rows.To {
		return false
	}
	if p.known != nil {
		row = p.From + p.known.nth(row)
	}
	p.add(p.source.at(p.slot, row))
	return true
}
