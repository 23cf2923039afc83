package keys

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Delete forgets segments, and with them the keys whose newest row they hold. Older rows of those keys stay dead.
// No segment before the sequence number restorable can be restored any more.
func (x *Index) Delete(sequences []int, restorable int) {
	for _, sequence := range sequences {
		i, _ := x.search(sequence)
		state := x.parts[i].state()
		state.deleted = true
		x.deleted = append(x.deleted, state)
		x.parts[i].position.free(x.memory)
		x.parts = slices.Delete(x.parts, i, i+1)
	}
	x.deleted = slices.DeleteFunc(x.deleted, func(s *SegmentState) bool { return s.Sequence < restorable })
	slices.SortFunc(x.deleted, func(a, b *SegmentState) int { return a.Sequence - b.Sequence })
	x.table.retain(func(e entry) bool { return x.part(e.location().sequence()) != nil })
}

// Undelete puts a deleted segment back in its place. Its dead rows stay dead, and each of the others competes with the
// row that has its key by now.
func (x *Index) Undelete(s Segment) error {
	state := &SegmentState{rows: s.Rows.Source().Len(), dead: roaring.New(), forgotten: roaring.New()}
	i := slices.IndexFunc(x.deleted, func(d *SegmentState) bool { return d.Sequence == s.Sequence })
	if i >= 0 {
		state = x.deleted[i]
		x.deleted = slices.Delete(x.deleted, i, i+1)
	}
	if s.Erased != nil {
		state = new(*state)
		state.dead, state.forgotten = roaring.Or(state.dead, s.Erased), roaring.AndNot(state.forgotten, s.Erased)
	}
	return x.insert(s, state, func(row int, p *part, at uint32) {
		e, known := x.entry(row)
		if !known || x.regains(row, e, p) {
			x.claim(row, e, known, p, at)
		}
	})
}

// regains reports whether a row of p, which is being restored, takes its key from e.
func (x *Index) regains(row int, e entry, p *part) bool {
	holder := e.location().sequence()
	if x.rules.Dedup != nil {
		return holder == p.sequence
	}
	older, newer := x.compare(row, e)
	return !older && (newer || holder <= p.sequence)
}
