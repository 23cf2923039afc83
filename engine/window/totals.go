package window

import (
	"math/bits"

	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
)

// operation is how the totals of two runs of rows make that of both.
type operation uint8

const (
	noOperation operation = iota
	counting
	addingInts
	addingFloats
	least
	greatest
)

// operationOf recognises the common aggregates by the names of their partials, whose layout is fixed since segments store them.
func operationOf(a *scan.Aggregate, scope expr.Scope) operation {
	if len(a.Args) > 0 && a.Args[0].Multi {
		return noOperation
	}
	switch a.Stored {
	case "count":
		return counting
	case "scaledsum", "scaledavg":
		return addingInts
	case "scaledmin":
		return least
	case "scaledmax":
		return greatest
	case "sum", "avg":
		if a.Args[0].Type.Kind() != format.KindText && !a.Args[0].Type.IsDecimal() {
			return addingFloats
		}
	case "min", "max":
		if scope.Dialect.ExactNumbers && a.Args[0].Type.Kind() == format.KindFloat { // Pinot's forms do not sort NaN last.
			return map[string]operation{"min": least, "max": greatest}[a.Stored]
		}
	}
	return noOperation
}

// total is what an aggregate needs to know of some rows. The zero value is that of none.
type total struct {
	count int64
	// low is an extreme, with floats as their codes. With high it is a sum in 128 bits.
	low, high int64
	float     float64
}

func (o operation) combine(a, b total) total {
	switch {
	case o < least:
		low, carry := bits.Add64(uint64(a.low), uint64(b.low), 0)
		a.low, a.high, a.float = int64(low), a.high+b.high+int64(carry), a.float+b.float
	case a.count == 0 || b.count > 0 && (b.low < a.low) == (o == least):
		a.low = b.low
	}
	a.count += b.count
	return a
}

func totalOfInt(n int64) total { return total{count: 1, low: n, high: n >> 63, float: float64(n)} }

// fromTotals lets an aggregate itself turn the totals of frames into answers, so that they are those of GROUP BY.
func fromTotals(e *evaluation, f *agg.Func, o operation, totalOf func(frames frames, i int) total) answerer {
	partials := f.NewPartials()
	var groups []uint32
	return func(frames frames) *vector.Vector {
		for _, v := range partials {
			v.Resize(v.Type, frames.rows())
		}
		for i := range frames.rows() {
			o.store(partials, i, totalOf(frames, i))
		}
		for len(groups) < frames.rows() {
			groups = append(groups, uint32(len(groups)))
		}
		accumulator := e.newAccumulator(f, frames.rows())
		must(accumulator.AddPartials(groups[:frames.rows()], partials))
		return resultOf(accumulator)
	}
}

// store writes a total as row i of partials.
func (o operation) store(partials vector.Batch, i int, sum total) {
	first, last := partials[0], partials[len(partials)-1]
	if len(last.Ints) > 0 {
		last.Ints[i] = sum.count // The partials of a count or a mean end in it. The others overwrite this.
	}
	switch {
	case o == counting:
		return
	case o == addingInts: // Both words of the partials are signed.
		first.Ints[i], partials[1].Ints[i] = sum.low, sum.high-sum.low>>63
	case o == addingFloats:
		first.Floats[i] = sum.float
	case len(first.Floats) > 0:
		first.Floats[i] = format.FloatFromCode(sum.low)
	default:
		first.Ints[i] = sum.low
	}
	if sum.count == 0 {
		first.SetNull(i)
	}
}

// chunkRows is how many totals of the rows that will leave a frame are kept at once.
const chunkRows = 1024

// totals follows a sliding frame in constant time for each row. It never subtracts, so floats do not drift.
//
// The frame is cut in two at middle. The rows after it have one running total. For each row before it there is the
// total from that row up to middle. When the frame's start passes middle, middle moves to the frame's end.
type totals struct {
	*evaluation
	call              *Call
	operation         operation
	entering, leaving *cursor

	frame  Span
	middle int
	back   total
	// tails has the totals up to middle from one chunk before it, from two, and so on. It starts with that of no rows.
	tails []total
	// front has them for each row of the chunk in which the frame starts, from frontStart on.
	front      []total
	frontStart int
}

// followTotals returns a function for the total of the frame of row i, which is quick if rows come in order.
func followTotals(c *Call, e *evaluation, o operation) func(frames frames, i int) total {
	parts := make([]totals, c.frame.parts())
	for part := range parts {
		parts[part] = totals{evaluation: e, call: c, operation: o, entering: e.cursor(), leaving: e.cursor()}
	}
	return func(frames frames, i int) total {
		sum := parts[0].slide(frames[0][i])
		for part := 1; part < len(parts); part++ {
			sum = o.combine(sum, parts[part].slide(frames[part][i]))
		}
		return sum
	}
}

// slide moves to a frame, and returns its total.
func (t *totals) slide(frame Span) total {
	if frame.From >= t.frame.To || frame.From < t.frame.From || frame.To < t.frame.To {
		t.frame.To, t.middle, t.back = frame.From, frame.From, total{}
	}
	if frame.From > t.middle {
		t.cut(frame)
	}
	for row := t.frame.To; row < frame.To; row++ {
		t.back = t.operation.combine(t.back, t.read(t.entering, row))
	}
	t.frame = frame
	if frame.From == t.middle {
		return t.back
	}
	if frame.From >= t.frontStart+len(t.front) {
		t.fillFront(frame.From)
	}
	return t.operation.combine(t.front[frame.From-t.frontStart], t.back)
}

// cut moves middle to the end of a frame.
func (t *totals) cut(frame Span) {
	t.frame, t.middle, t.back = frame, frame.To, total{}
	t.tails, t.front, t.frontStart = append(t.tails[:0], total{}), t.front[:0], 0
	for to := frame.To; to-chunkRows > frame.From; to -= chunkRows {
		tail := t.tails[len(t.tails)-1]
		for row := to - 1; row >= to-chunkRows; row-- {
			tail = t.operation.combine(t.read(t.leaving, row), tail)
		}
		t.tails = append(t.tails, tail)
	}
}

// fillFront finds the totals up to middle from a row and from the rest of its chunk.
func (t *totals) fillFront(from int) {
	chunk := (t.middle - from - 1) / chunkRows
	tail := t.tails[chunk]
	t.front, t.frontStart = vector.Sized(t.front, t.middle-chunk*chunkRows-from), from
	for i := len(t.front) - 1; i >= 0; i-- {
		tail = t.operation.combine(t.read(t.leaving, from+i), tail)
		t.front[i] = tail
	}
}

// read returns the total of one row.
func (t *totals) read(c *cursor, row int) total {
	t.work(1)
	i := c.seek(row)
	switch {
	case !t.call.counts(c.rows, i):
		return total{}
	case t.operation == counting:
		return total{count: 1}
	}
	v := c.rows[t.call.slots[0]]
	switch {
	case len(v.Ints) > 0:
		return totalOfInt(v.Ints[i])
	case t.operation == addingFloats:
		return total{count: 1, float: v.Floats[i]}
	}
	return total{count: 1, low: format.FloatCode(v.Floats[i])}
}
