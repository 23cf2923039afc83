package scan

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// A consuming segment has star-trees only over its first rows. It then gets two views: its head, which the trees can
// answer for, and its tail, which is scanned. Only the head counts as a segment in the statistics.

// split says which of a segment's rows a view stands for. The zero value means all.
type split struct {
	trees    []segment.StarTree // of a head
	headRows int
	isTail   bool
}

// splitGrowing has to follow layOut, with room for a tail of each consuming segment.
func (r *run) splitGrowing() {
	slots, wanted := len(r.plan.slots), r.plan.wantedOfTrees()
	if len(wanted) == 0 { // the segment's own statistics may answer
		return
	}
	for i := range len(r.views) {
		head := &r.views[i]
		growing, ok := head.snapshot.Source.(segment.Growing)
		if !ok || !head.snapshot.Consuming || head.snapshot.Valid != nil {
			continue
		}
		head.split.trees, head.split.headRows = growing.StarTreesSoFar(wanted)
		if head.split.trees == nil || r.plan.Explain {
			continue
		}
		rank := len(r.views)
		r.views, r.columns = r.views[:rank+1], r.columns[:(rank+1)*slots]
		tail := &r.views[rank]
		tail.run, tail.plan, tail.snapshot, tail.rank, tail.columns = r, r.plan, head.snapshot, rank, r.columns[rank*slots:][:slots]
		tail.split = split{headRows: head.split.headRows, isTail: true}
	}
}

// wantedOfTrees returns the columns that a star-tree is sure to need. Times are left out: a filter of those, such as the
// boundary of a hybrid table, mostly passes the whole of a consuming segment or none of it.
func (p *Plan) wantedOfTrees() []*format.Field {
	wanted := make([]*format.Field, 0, len(p.slots))
	for slot, field := range p.slots {
		restricted := p.restriction.Column != nil && slot == p.restriction.slot
		if !restricted && field.TimeFormat == "" && !field.Type.IsTime() {
			wanted = append(wanted, field)
		}
	}
	return wanted
}

// makeRoom sizes a layout for some segments, and reports whether any may be split.
func (r *run) makeRoom(segments []segment.Snapshot) (maySplit bool) {
	p, n, tails := r.plan, len(segments), 0
	if p.Grouped && !p.NoStarTree {
		for i := range segments {
			if segments[i].Consuming {
				tails++
			}
		}
	}
	r.views = vector.Sized(r.views, n+tails)[:n]
	r.columns = vector.Sized(r.columns, (n+tails)*len(p.slots))[:n*len(p.slots)]
	return tails > 0
}

// span returns the range of rows that the view stands for, out of so many.
func (s *split) span(rows int) (from, to int) {
	switch {
	case s.isTail:
		return s.headRows, rows
	case s.trees != nil:
		return 0, s.headRows
	}
	return 0, rows
}
