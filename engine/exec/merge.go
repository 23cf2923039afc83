package exec

import (
	"slices"
	"sort"

	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format/vector"
)

// maxMerged is the most runs that are merged at once.
const maxMerged = 64

// mergeRuns writes out the rows that the lanes still hold, and pushes all in order.
func (r *sorting) mergeRuns(sink Sink) error {
	lanes := slices.Collect(r.lanes.all)
	if err := r.env.each(len(lanes), anyOrder, func(_, i int) error { return r.writeRun(lanes[i]) }); err != nil {
		return err
	}
	var runs [][]spill.Frame
	for _, l := range lanes {
		runs = append(runs, l.runs...)
	}
	var scratch []byte
	for len(runs) > maxMerged {
		var merged [][]spill.Frame
		for some := range slices.Chunk(runs, maxMerged) {
			var run []spill.Frame
			err := r.merge(some, func(_ int, rows vector.Batch) (err error) {
				run, err = r.disk.write(run, rows, &scratch)
				return err
			})
			if err != nil {
				return err
			}
			merged = append(merged, run)
		}
		runs = merged
	}
	return limit(r.Offset, r.End, sink, func(sink Sink) error { return r.merge(runs, sink) })
}

// runCursor holds one frame of a sorted run.
type runCursor struct {
	frameReader
	frames []spill.Frame // that are still to be read
	row    int           // the first that has not been merged
}

// merger merges sorted runs in rounds. Of the frames at hand, one ends first. No unread row comes before that end, so a
// round takes every row up to it and sorts those by radix, which in the cache is faster than a heap of the runs.
type merger struct {
	*sorting
	cursors []*runCursor
	sorter  order.Sorter
	round   vector.Batch
}

// merge pushes the rows of sorted runs, in order. Of rows that tie, those of earlier runs come first.
func (r *sorting) merge(runs [][]spill.Frame, sink Sink) error {
	m := &merger{sorting: r, sorter: order.Sorter{By: r.By, Context: r.env.Context}, round: newBatch(r.columns)}
	for _, run := range runs {
		m.cursors = append(m.cursors, &runCursor{frameReader: frameReader{rows: newBatch(r.columns)}, frames: run})
	}
	block := newVectors(len(r.columns))
	var pending []uint32
	return r.env.Pool.Spread(r.env.Context, r.env.Account, 1, func(lane int) (_ bool, err error) {
		if len(pending) == 0 {
			pending, err = m.nextRound()
			return len(pending) > 0, err
		}
		some := pending[:min(blockRows, len(pending))]
		pending = pending[len(some):]
		return true, sink(lane, take(block, m.round, some))
	})
}

// nextRound fills m.round, and returns the order of its rows. There are none at the end.
func (m *merger) nextRound() ([]uint32, error) {
	if err := m.refill(); err != nil || len(m.cursors) == 0 {
		return nil, err
	}
	first := 0
	for i, c := range m.cursors {
		best := m.cursors[first].rows
		if m.By.Compare(c.rows, c.rows.Len()-1, best, best.Len()-1) < 0 {
			first = i
		}
	}
	bound := m.cursors[first].rows
	m.round.Reset()
	for i, c := range m.cursors {
		n := sort.Search(c.rows.Len()-c.row, func(row int) bool {
			side := m.By.Compare(c.rows, c.row+row, bound, bound.Len()-1)
			return side > 0 || side == 0 && i > first
		})
		if n == 0 {
			continue
		}
		for column, v := range c.rows.Slice(c.row, c.row+n) {
			m.round[column].ExtendBorrowed(v)
		}
		c.row += n
	}
	return m.sorter.Sort(m.round, 0, m.round.Len())
}

// refill gives each cursor that has used up its frame the next one, and drops those that have no more.
func (m *merger) refill() error {
	for _, c := range m.cursors {
		if c.row == c.rows.Len() && len(c.frames) > 0 {
			if _, err := c.read(&m.disk, c.frames[0]); err != nil {
				return err
			}
			c.frames, c.row = c.frames[1:], 0
		}
	}
	m.cursors = slices.DeleteFunc(m.cursors, func(c *runCursor) bool { return c.row == c.rows.Len() })
	return nil
}
