package window

import (
	"cmp"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

// framer finds the frames of one block after another.
type framer struct {
	start, end edge
	exclude    sql.Exclusion
	frames     frames
}

// frames has a frame for each of some rows. That of row i is the spans frames[0][i], frames[1][i] and so on, since
// EXCLUDE cuts it into parts. The first row and the end of each part move forward from row to row.
type frames [][]Span

func (f frames) rows() int { return len(f[0]) }

// parts returns how many spans make up a frame: the rows before those left out, the current row among its ties, and the rest.
func (f *frame) parts() int {
	switch f.exclude {
	case sql.ExcludeNone:
		return 1
	case sql.ExcludeTies:
		return 3
	}
	return 2
}

// edge follows one end of the frames.
type edge struct {
	bound
	unit sql.FrameUnit
	keys *cursor
	row  int // where it last was
}

func newFramer(f *frame, e *evaluation) *framer {
	return &framer{
		exclude: f.exclude,
		frames:  make(frames, f.parts()),
		start:   edge{bound: f.start, unit: f.unit, keys: e.cursor()},
		end:     edge{bound: f.end, unit: f.unit, keys: e.cursor()},
	}
}

// of returns the frame of each row, in a list that lasts until the next call.
func (f *framer) of(b *block) frames {
	for part := range f.frames {
		f.frames[part] = vector.Sized(f.frames[part], b.rows.Len())
	}
	for i := range f.frames[0] {
		from := f.start.find(b, i)
		f.frames[0][i] = Span{from, max(from, f.end.find(b, i))}
		if f.exclude != sql.ExcludeNone {
			f.cutOut(b, i)
		}
	}
	return f.frames
}

func (f *framer) cutOut(b *block, i int) {
	whole := f.frames[0][i]
	clip := func(s Span) Span {
		return Span{min(max(s.From, whole.From), whole.To), min(max(s.To, whole.From), whole.To)}
	}
	current, hole := clip(Span{b.first + i, b.first + i + 1}), clip(b.peers[i])
	switch f.exclude {
	case sql.ExcludeCurrentRow:
		hole = current
	case sql.ExcludeTies:
		f.frames[1][i] = current
	}
	f.frames[0][i], f.frames[len(f.frames)-1][i] = Span{whole.From, hole.From}, Span{hole.To, whole.To}
}

// find returns the first row in the frame of row i of a block, or for an end the first row after that frame.
func (e *edge) find(b *block, i int) int {
	partition, offset, peer := b.partitions[i], e.offset, b.peers[i].From
	if e.isEnd {
		offset, peer = offset+1, b.peers[i].To
	}
	switch {
	case e.kind == sql.UnboundedPreceding:
		return partition.From
	case e.kind == sql.UnboundedFollowing:
		return partition.To
	case e.unit == sql.Rows:
		return min(max(b.first+i+offset, partition.From), partition.To)
	case e.kind == sql.CurrentRow:
		return peer
	case e.unit == sql.Groups:
		peers := &e.keys.evaluation.rows.peers
		return peers.nth(min(max(peers.before(b.peers[i].From)+offset, peers.before(partition.From)), peers.before(partition.To)))
	}
	e.row = max(e.row, partition.From)
	for e.row < partition.To && e.passes(e.row, b, i) {
		e.row++
		e.keys.evaluation.work(1)
	}
	// A limit can move back, as when a month is taken from 23:00 on 30 March and then from 01:00 on 31 March.
	for e.row > partition.From && !e.passes(e.row-1, b, i) {
		e.row--
		e.keys.evaluation.work(1)
	}
	return e.row
}

// passes reports whether a row lies before the edge of the frame of row i of a block.
func (e *edge) passes(row int, b *block, i int) bool {
	keys, at := e.keys.at(e.key, row)
	limits := b.rows[e.limit]
	var c int
	if e.offset == 0 || keys.IsNull(at) || limits.IsNull(i) {
		c = e.direction.Compare(keys, at, limits, i)
	} else if e.direction.Descending {
		c = -compareToSum(keys.Ints[at], limits.Ints[i], -int64(e.offset))
	} else {
		c = compareToSum(keys.Ints[at], limits.Ints[i], int64(e.offset))
	}
	return c < 0 || c == 0 && e.isEnd
}

// compareToSum compares n with a + b, even if that overflows.
func compareToSum(n, a, b int64) int {
	if (a+b > a) != (b > 0) {
		return cmp.Compare(0, b)
	}
	return cmp.Compare(n, a+b)
}
