package window

import (
	"sort"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Rows are the inputs of a window in sorted order, cut into pages. Only three bits or so for each row stay in memory.
type Rows struct {
	window *Window
	open   func() PageReader
	// starts has the first row of each page, and then the number of rows.
	starts []int
	// partitions and peers mark the first row of each partition and of each group of rows that tie, and the end.
	partitions, peers marks
}

// PageReader returns a page, which lasts until it is next called.
type PageReader func(page int) (vector.Batch, error)

// NewRows returns rows without pages. They call open for each page that they keep at hand.
func NewRows(w *Window, open func() PageReader) *Rows {
	return &Rows{window: w, open: open, starts: []int{0}}
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.starts[len(r.starts)-1] }

// Size returns the bytes of memory that r holds.
func (r *Rows) Size() int { return r.partitions.size() + r.peers.size() + 8*cap(r.starts) }

// AddPage records that there is another page, of so many rows. They have to be marked.
func (r *Rows) AddPage(rows int) {
	r.starts = append(r.starts, r.Len()+rows)
	r.partitions.grow(r.Len())
	r.peers.grow(r.Len())
}

// Mark finds where partitions and ties begin in the rows from first on, given the row before them unless first is 0.
// Calls may overlap in time if first is a multiple of 64 in each.
func (r *Rows) Mark(first int, rows, previous vector.Batch) {
	for k := range r.window.By {
		m := &r.peers
		if k < r.window.PartitionKeys {
			m = &r.partitions
		}
		if first > 0 && differs(rows[k], 0, previous[k], 0) {
			m.set(first)
		}
		markChanges(m, first, rows[k])
	}
}

func markChanges(m *marks, first int, key *vector.Vector) {
	if len(key.Ints) > 0 && len(key.Nulls) == 0 {
		for i, n := range key.Ints[1:] {
			if n != key.Ints[i] {
				m.set(first + i + 1)
			}
		}
		return
	}
	for i := 1; i < key.Len(); i++ {
		if differs(key, i, key, i-1) {
			m.set(first + i)
		}
	}
}

func differs(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) != b.IsNull(j)
	case len(a.Ints) > 0:
		return a.Ints[i] != b.Ints[j]
	case len(a.Floats) > 0:
		return format.FloatCode(a.Floats[i]) != format.FloatCode(b.Floats[j])
	}
	return a.Texts[i] != b.Texts[j]
}

// Span is the rows from From up to To.
type Span struct{ From, To int }

// Split returns spans of whole partitions, each but the last with at least so many rows. It follows the last Mark.
func (r *Rows) Split(rows int) (spans []Span) {
	if r.Len() == 0 {
		return nil
	}
	r.partitions.set(0)
	r.partitions.set(r.Len())
	for i, word := range r.partitions.words {
		r.peers.words[i] |= word
	}
	r.peers.index()
	for from := 0; from < r.Len(); from = spans[len(spans)-1].To {
		spans = append(spans, Span{from, r.partitions.next(min(from+rows, r.Len()))})
	}
	return spans
}

// cursor reads rows. It keeps the page before the present one too, so that it can step to and fro across their border.
type cursor struct {
	page
	other      page
	evaluation *evaluation
}

type page struct {
	Span
	rows vector.Batch
	read PageReader
}

// seek makes c.rows the page that holds a row, and returns the row's position in it.
func (c *cursor) seek(row int) int {
	if row < c.From || row >= c.To {
		c.turn(row)
	}
	return row - c.From
}

// at returns where one input of a row is.
func (c *cursor) at(slot, row int) (*vector.Vector, int) {
	i := c.seek(row)
	return c.rows[slot], i
}

// piece returns rows from one on, up to another or to the end of their page.
func (c *cursor) piece(from, to int) vector.Batch {
	i := c.seek(from)
	return c.rows.Slice(i, min(to, c.To)-c.From)
}

func (c *cursor) turn(row int) {
	c.page, c.other = c.other, c.page
	if row >= c.From && row < c.To {
		return
	}
	all := c.evaluation.rows
	if c.read == nil {
		c.read = all.open()
	}
	number := sort.SearchInts(all.starts, row+1) - 1
	rows, err := c.read(number)
	must(err)
	c.rows, c.Span = rows, Span{all.starts[number], all.starts[number+1]}
	c.evaluation.work(blockRows)
}
