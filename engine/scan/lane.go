package scan

import (
	"sync"
	"time"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// sink takes the rows that pass the filters on one lane.
type sink interface {
	// enter is called before rows of another view arrive.
	enter(v *view) error
	// cutoff returns a filter for rows that the sink has no use for, given that none lies outside [from, to); or nil.
	cutoff(from, to int) filter
	// firstBatch returns how many listed rows to start with. Few let a cutoff arise before many are read.
	firstBatch() int
	// add takes the rows that the lane's cursor stands on.
	add() error
	// readsColumns is false if only the number of rows matters.
	readsColumns() bool
	size() int
}

// lane is one core's share of a scan. It owns all scratch memory, so that a step allocates nothing.
type lane struct {
	run    *run
	view   *view
	cursor *cursor
	sink   sink
	memory budget.Gauge
	stats  Stats

	// counter is the sink, if all that it does is count. It then gets the tally of a whole part at once.
	counter *aggregator
	tally   int

	part part
	// These work on part, inside its segment's guard. They are made once, as closures for each part would be garbage.
	prepareCurrent, scanCurrent func()

	*buffers
}

type part struct {
	view     *view
	from, to int
	err      error
}

type buffers struct {
	selection selection
	mask      segment.Mask // a filter's own result, before it narrows the selection
	stack     []*selection // of the ORs that are in progress
	depth     int

	listed  []uint32 // by the driver
	pending []uint32 // rows of sparse blocks, gathered to be read together
	sublist [segment.BlockRows]uint32
	groups  [segment.BlockRows]uint32
	codes   [segment.BlockRows]uint32
	batches [2]vector.Batch
}

var spareBuffers = sync.Pool{New: func() any { return &buffers{pending: make([]uint32, 0, 2*segment.BlockRows)} }}

func (r *run) newLane(number int) *lane {
	l := &lane{run: r, cursor: newCursor(len(r.plan.slots)), buffers: spareBuffers.Get().(*buffers)}
	l.memory.Query = r.Memory
	l.prepareCurrent = func() { l.part.err = l.prepare(l.part.view) }
	l.scanCurrent = func() { l.part.err = l.scanPart(l.part.view, l.part.from, l.part.to) }
	switch {
	case r.plan.Grouped:
		a := newAggregator(l)
		l.sink, l.memory.What = a, "groups and aggregates"
		if !a.readsColumns() {
			l.counter = a
		}
	case r.plan.Streamed:
		l.sink, l.memory.What = &streamer{lane: l, number: number}, "the rows of a scan"
	default:
		l.sink, l.memory.What = newSelector(l), "sorting rows"
	}
	return l
}

func (l *lane) release() {
	if a, ok := l.sink.(*aggregator); ok {
		a.probe.release()
		if a.known.cursor != nil {
			a.known.cursor.release()
		}
	}
	l.cursor.release()
	l.depth, l.pending = 0, l.pending[:0]
	l.dropLargeBatches()
	spareBuffers.Put(l.buffers)
}

func (b *buffers) push() *selection {
	if b.depth == len(b.stack) {
		b.stack = append(b.stack, new(selection))
	}
	b.depth++
	return b.stack[b.depth-1]
}

func (b *buffers) pop(n int) { b.depth -= n }

// scanPart sends the passing rows of a range to the sink.
func (l *lane) scanPart(v *view, from, to int) error {
	if l.view != v {
		l.view = v
		if err := l.sink.enter(v); err != nil {
			return err
		}
	}
	switch {
	case l.sink.cutoff(from, to) == verdict(false):
		return nil
	case v.driver != nil:
		return l.scanListed(from, to)
	}
	first, blocks := from/segment.BlockRows, segment.Blocks(to)-from/segment.BlockRows
	for i := range blocks {
		if err := l.scanBlock(first+l.run.nth(i, blocks), from, to); err != nil {
			return err
		}
	}
	if l.tally > 0 {
		l.count(l.tally)
		l.counter.addCount(l.tally)
		l.tally = 0
	}
	return l.flush()
}

func (l *lane) scanBlock(block, from, to int) error {
	s, first := &l.selection, block*segment.BlockRows
	s.reset(segment.WholeBlock(block, l.view.rows))
	if first < from || to < first+s.count {
		l.mask.Fill(from-first, min(to-first, s.count))
		s.keep(&l.mask, false)
	}
	if cutoff := l.sink.cutoff(first, first+s.of.N); cutoff != nil {
		if err := cutoff.narrow(l, s); err != nil {
			return err
		}
	}
	for _, f := range l.view.filters {
		if s.count == 0 {
			break
		}
		l.stats.EntriesInFilter += int64(s.count)
		if err := f.narrow(l, s); err != nil {
			return err
		}
	}
	switch {
	case s.count == 0:
		return nil
	case l.counter != nil:
		l.tally += s.count
		return nil
	case s.count > segment.BlockRows/sparseShare || !l.sink.readsColumns():
		return l.deliver(s.rows(nil))
	}
	n := len(l.pending)
	l.pending = l.pending[:n+simd.Rows(l.pending[n:cap(l.pending)], s.bits()[:], uint32(first))]
	if len(l.pending) > segment.BlockRows-segment.BlockRows/sparseShare {
		return l.flush()
	}
	return nil
}

func (l *lane) flush() error {
	rows := l.pending
	l.pending = rows[:0]
	if len(rows) == 0 {
		return nil
	}
	return l.deliver(segment.Listed(rows))
}

func (l *lane) scanListed(from, to int) error {
	l.listed = l.view.driver.appendRows(l.listed[:0], from, to)
	for rest, size := l.listed, l.sink.firstBatch(); ; size = min(4*size, segment.BlockRows) {
		rest = l.dropRuledOut(rest)
		if len(rest) == 0 {
			return nil
		}
		var rows []uint32
		if n := min(size, len(rest)); l.run.backwards {
			rest, rows = rest[:len(rest)-n], rest[len(rest)-n:]
		} else {
			rows, rest = rest[:n], rest[n:]
		}
		rows, err := l.sift(rows, l.sink.cutoff(int(rows[0]), int(rows[len(rows)-1])+1))
		for _, f := range l.view.filters {
			if err == nil {
				l.stats.EntriesInFilter += int64(len(rows))
				rows, err = l.sift(rows, f)
			}
		}
		if err == nil && len(rows) > 0 {
			err = l.deliver(segment.Listed(rows))
		}
		if err != nil {
			return err
		}
	}
}

// dropRuledOut drops the rows that would be visited last, for as long as the sink has no use for their blocks.
func (l *lane) dropRuledOut(rows []uint32) []uint32 {
	if len(rows) == 0 {
		return nil
	}
	cutoff := l.sink.cutoff(int(rows[0]), int(rows[len(rows)-1])+1)
	if cutoff == verdict(false) {
		return nil
	}
	r, ok := cutoff.(*codeRange)
	for ruledOut := -1; ok && !r.negated && len(rows) > 0; {
		block := int(rows[l.run.nth(len(rows)-1, len(rows))]) / segment.BlockRows
		if block != ruledOut && !r.rulesOut(&l.view.columns[r.slot], block) {
			break
		}
		ruledOut = block
		if l.run.backwards {
			rows = rows[1:]
		} else {
			rows = rows[:len(rows)-1]
		}
	}
	return rows
}

// sift keeps, in place, the rows that pass f, which may be nil.
func (l *lane) sift(rows []uint32, f filter) ([]uint32, error) {
	if f == nil || len(rows) == 0 {
		return rows, nil
	}
	s := &l.selection
	s.reset(segment.Listed(rows))
	if err := f.narrow(l, s); err != nil || s.count == 0 {
		return nil, err
	}
	return s.rows(rows).List, nil
}

func (l *lane) deliver(rows segment.Rows) error {
	l.cursor.move(l.view, rows)
	l.count(rows.N)
	if l.run.plan.Trace {
		defer func(start time.Time) { l.stats.SinkNanos += int64(time.Since(start)) }(time.Now())
	}
	if err := l.sink.add(); err != nil {
		return err
	}
	return l.checkIn()
}

// checkIn ends a query that is out of time or memory.
func (l *lane) checkIn() error {
	if err := l.memory.Set(l.sink.size()); err != nil {
		return err
	}
	return l.run.ctx.Err()
}

// count records that n rows of the lane's view have passed.
func (l *lane) count(n int) {
	l.stats.Docs += int64(n)
	if !l.view.matched.Load() {
		l.view.matched.Store(true)
	}
}
