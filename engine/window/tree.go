package window

import (
	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
)

const fanout = 16

// tree computes any aggregate over any frames, from a segment tree of its partials. Level 0 is the rows of the span, and
// a node of each level above holds fanout of those below. A level is built when a frame first covers one of its nodes.
//
// A frame's nodes are merged from left to right, so lists keep the order of the window.
type tree struct {
	*evaluation
	call   *Call
	source *cursor
	levels []vector.Batch // from level 1 on
	// built is charged for the levels, and merging for the accumulator at work.
	built, merging budget.Gauge

	// These wait to be given to an accumulator: positions in a page or a level, and the group of each.
	picks, groups []uint32
	taken         vector.Batch
}

func newTree(c *Call, e *evaluation) *tree {
	return &tree{evaluation: e, call: c, source: e.cursor(), built: e.gauge(), merging: e.gauge()}
}

func (t *tree) answer(frames frames) *vector.Vector {
	accumulator := t.newAccumulator(t.call.aggregate.Func, frames.rows())
	for _, part := range frames {
		t.add(accumulator, part)
	}
	return resultOf(accumulator)
}

// add gives group i of an accumulator the rows spans[i].
func (t *tree) add(accumulator *agg.Accumulator, spans []Span) {
	rest := make([]Span, len(spans))
	for i, span := range spans {
		rest[i] = Span{span.From - t.From, span.To - t.From}
	}
	// On the way up, each span sheds the nodes at its ends that do not fill one of the next level.
	var lefts, rights [][]Span
	for more := true; more; {
		left, right := make([]Span, len(rest)), make([]Span, len(rest))
		more = false
		for i, nodes := range rest {
			above := Span{(nodes.From + fanout - 1) / fanout, nodes.To / fanout}
			if above.From >= above.To || t.call.frame.whole { // Whole partitions share no rows, so a tree would save nothing.
				left[i], rest[i] = nodes, Span{}
				continue
			}
			left[i], rest[i], right[i] = Span{nodes.From, above.From * fanout}, above, Span{above.To * fanout, nodes.To}
			more = true
		}
		lefts, rights = append(lefts, left), append(rights, right)
	}
	for len(t.levels) < len(lefts)-1 {
		t.addLevel()
	}
	for level, left := range lefts {
		t.merge(accumulator, level, left)
	}
	for level := len(rights) - 1; level >= 0; level-- {
		t.merge(accumulator, level, rights[level])
	}
}

func (t *tree) addLevel() {
	below, nodes := len(t.levels), (t.To-t.From)/fanout
	size := 0
	for _, level := range t.levels {
		nodes, size = level.Len()/fanout, size+level.Size()
	}
	level := t.call.aggregate.NewPartials()
	var children []Span
	for first := 0; first < nodes; first += len(children) {
		children = vector.Sized(children, min(blockRows/fanout, nodes-first))
		for i := range children {
			children[i] = Span{(first + i) * fanout, (first + i + 1) * fanout}
		}
		accumulator := t.newAccumulator(t.call.aggregate.Func, len(children))
		t.merge(accumulator, below, children)
		level.Extend(accumulator.Partials())
		must(t.built.Set(size + level.Size()))
	}
	t.levels = append(t.levels, level)
}

// merge gives group i of an accumulator the nodes spans[i] of a level.
func (t *tree) merge(accumulator *agg.Accumulator, level int, spans []Span) {
	const maxPendingBytes = 1 << 20
	pendingBytes := 0
	for group, span := range spans {
		for node := span.From; node < span.To; node++ {
			row := t.From + node
			turns := level == 0 && (row < t.source.From || row >= t.source.To)
			if turns || len(t.picks) == blockRows || pendingBytes > maxPendingBytes {
				t.flush(accumulator, level)
				pendingBytes = 0
			}
			pick := node
			if level == 0 {
				pick = t.source.seek(row)
			} else {
				for _, v := range t.levels[level-1] {
					pendingBytes += rowSize(v, node)
				}
			}
			t.picks, t.groups = append(t.picks, uint32(pick)), append(t.groups, uint32(group))
		}
	}
	t.flush(accumulator, level)
}

func (t *tree) flush(accumulator *agg.Accumulator, level int) {
	if len(t.picks) == 0 {
		return
	}
	if level > 0 {
		must(accumulator.AddPartials(t.groups, t.take(t.levels[level-1])))
	} else {
		var inputs vector.Batch
		for _, slot := range t.call.slots {
			inputs = append(inputs, t.source.rows[slot])
		}
		inputs = t.take(inputs)
		var filter *vector.Vector
		if t.call.aggregate.Filter != nil {
			inputs, filter = inputs[:len(inputs)-1], inputs[len(inputs)-1]
		}
		must(accumulator.Add(t.groups, inputs, filter))
	}
	t.picks, t.groups = t.picks[:0], t.groups[:0]
	must(t.merging.Set(accumulator.Size()))
	t.pause()
}

func (t *tree) take(columns vector.Batch) vector.Batch {
	for len(t.taken) < len(columns) {
		t.taken = append(t.taken, new(vector.Vector))
	}
	for i, v := range columns {
		t.taken[i].Take(v, t.picks)
	}
	return t.taken[:len(columns)]
}
