package exec

import (
	"cmp"
	"container/heap"

	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/engine/spill"
)

// runCursor stands on a row of a sorted run.
type runCursor struct {
	frameReader
	frames []spill.Frame // that are still to be read
	row    int
	number int // breaks ties, so that the merge is stable
}

// advance moves to the next row, if there is one.
func (c *runCursor) advance(d *disk) (bool, error) {
	if c.row++; c.row < c.rows.Len() {
		return true, nil
	}
	if len(c.frames) == 0 {
		return false, nil
	}
	_, err := c.read(d, c.frames[0])
	c.frames, c.row = c.frames[1:], 0
	return true, err
}

// cursorHeap has the cursor with the first row on top.
type cursorHeap struct {
	by      order.By
	cursors []*runCursor
}

func (h *cursorHeap) Len() int      { return len(h.cursors) }
func (h *cursorHeap) Swap(i, j int) { h.cursors[i], h.cursors[j] = h.cursors[j], h.cursors[i] }
func (h *cursorHeap) Push(c any)    { h.cursors = append(h.cursors, c.(*runCursor)) }

func (h *cursorHeap) Pop() any {
	h.cursors = h.cursors[:len(h.cursors)-1]
	return nil
}

func (h *cursorHeap) Less(i, j int) bool {
	a, b := h.cursors[i], h.cursors[j]
	return cmp.Or(h.by.Compare(a.rows, a.row, b.rows, b.row), a.number-b.number) < 0
}

// merge pushes the rows of sorted runs, in order.
func (r *sorting) merge(runs [][]spill.Frame, sink Sink) error {
	h := &cursorHeap{by: r.By}
	for i, run := range runs {
		c := &runCursor{frameReader: frameReader{rows: newBatch(r.columns)}, frames: run, number: i}
		if _, err := c.advance(&r.disk); err != nil {
			return err
		}
		heap.Push(h, c)
	}
	block := newBatch(r.columns)
	return r.env.Pool.Spread(r.env.Context, r.env.Account, 1, func(lane int) (bool, error) {
		for block.Reset(); h.Len() > 0 && block.Len() < blockRows; {
			c := h.cursors[0]
			for i, v := range block {
				v.AppendRow(c.rows[i], c.row)
			}
			switch more, err := c.advance(&r.disk); {
			case err != nil:
				return false, err
			case more:
				heap.Fix(h, 0)
			default:
				heap.Pop(h)
			}
		}
		return h.Len() > 0, sink(lane, block)
	})
}
