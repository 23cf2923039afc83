package keys

import (
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A snapshot costs in proportion to all rows, so one for a faster restart waits until one row in this many is new.
const snapshotSpacing = 64

// Snapshot is the state of an Index between two segments. Restoring it and loading the later segments gives the same
// state as loading them all, from far fewer rows, and without the segments that were deleted.
type Snapshot struct {
	Header
	Segments []*SegmentState // by sequence
	deleted  []*SegmentState

	// These are set until Detach, and comparing only if there are several comparison columns.
	captured  []*part
	comparing *Index
}

// Header describes a Snapshot.
type Header struct {
	Watermark uint64 `json:"watermark"` // the bits of a float, which may be infinite
	Keys      int    `json:"keys"`

	// The rest is set by whoever saves the snapshot, to tell later whether it fits.
	Before  int    `json:"before"`
	Version int    `json:"version"`
	Shape   string `json:"shape,omitempty"`
	Base    string `json:"base,omitempty"`
	Inputs  string `json:"inputs,omitempty"`
}

// SegmentState is one segment's share of a Snapshot. Its bitmaps number rows by order of arrival.
type SegmentState struct {
	Sequence int
	rows     int
	deleted  bool
	// dead rows never count again. Queries see forgotten ones, but their keys have expired. All others hold a key.
	dead, forgotten *roaring.Bitmap
	// compared has the comparison values of each row that holds a key, if there are several: earlier rows set some.
	compared []byte
	// newest takes the place of all that in a snapshot of release 1.
	newest *roaring.Bitmap
}

func (p *part) state() *SegmentState {
	dead := p.byArrival(p.visible.Union(&p.tracked))
	dead.Flip(0, uint64(p.len))
	return &SegmentState{Sequence: p.sequence, rows: p.len, dead: dead, forgotten: p.byArrival(p.visible.Difference(&p.tracked))}
}

// WorthSaving reports whether a snapshot would now speed up a restart by enough to pay for itself.
func (x *Index) WorthSaving() bool {
	var all, unsaved int
	for _, p := range x.parts {
		all += p.len
		if p.sequence > x.saved {
			unsaved += p.len
		}
	}
	return len(x.isText) <= 1 && unsaved > all/snapshotSpacing
}

// Capture returns the present state. It is quick because it leaves most of the work to Detach.
func (x *Index) Capture() *Snapshot {
	s := &Snapshot{Header: Header{Watermark: math.Float64bits(x.watermark), Keys: x.Len()}, deleted: slices.Clone(x.deleted)}
	for _, p := range x.parts {
		x.saved = p.sequence
		s.captured = append(s.captured, &part{
			sequence: p.sequence, len: p.len, position: p.position, visible: *p.visible.Clone(), tracked: *p.tracked.Clone(),
		})
	}
	if len(x.isText) > 1 {
		s.comparing = x
	}
	return s
}

// Detach finishes a captured snapshot, which until then borrows from its index. It may run while the index is read, and
// must run before the index rebinds or deletes a segment, or closes. The index may admit rows meanwhile only if it has a
// single comparison column.
func (s *Snapshot) Detach() {
	for _, p := range s.captured {
		s.Segments = append(s.Segments, p.state())
	}
	if s.comparing != nil {
		s.comparing.saveCompared(s)
	}
	s.captured, s.comparing = nil, nil
}

// Segment returns the state of a segment that the snapshot covers, or nil.
func (s *Snapshot) Segment(sequence int) *SegmentState {
	i, found := slices.BinarySearchFunc(s.Segments, sequence, func(x *SegmentState, sequence int) int { return x.Sequence - sequence })
	if !found {
		return nil
	}
	return s.Segments[i]
}

// DeadRows counts the dead rows of the snapshot's segments.
func (s *Snapshot) DeadRows() (n int) {
	for _, state := range s.Segments {
		n += int(state.dead.GetCardinality())
	}
	return n
}

// Resume makes a new index ready to Restore the segments of a snapshot.
func (x *Index) Resume(s *Snapshot) error {
	x.watermark, x.deleted, x.saved = math.Float64frombits(s.Watermark), slices.Clone(s.deleted), s.Before-1
	return x.table.presize(s.Keys)
}

// Restore adds a segment of the snapshot that the index resumed from, and reads only its rows that hold a key.
func (x *Index) Restore(s Segment, state *SegmentState) error {
	if state.newest != nil {
		return x.restoreFirstFormat(s, state)
	}
	compared := state.compared
	if err := x.texts.reserve(x.memory, 0, len(compared)); err != nil {
		return err
	}
	return x.insert(s, state, func(row int, p *part, at uint32) {
		e, known := x.entry(row)
		if len(compared) == 0 {
			x.claim(row, e, known, p, at)
			return
		}
		x.mark(row, e, p, at)
		compared = x.restoreCompared(e, compared)
	})
}

// insert adds a complete segment whose state is known, and calls apply for each row that held a key.
func (x *Index) insert(s Segment, state *SegmentState, apply func(row int, p *part, at uint32)) error {
	source := s.Rows.Source()
	if source.Len() != state.rows {
		return fmt.Errorf("the key snapshot describes %d rows, and segment number %d has %d", state.rows, s.Sequence, source.Len())
	}
	p, err := x.newPart(s)
	if err != nil {
		return err
	}
	p.len = state.rows
	i, _ := x.search(s.Sequence)
	x.parts = slices.Insert(x.parts, i, p)
	for row := range roaring.Values(state.forgotten) {
		p.visible.Set(p.place(row))
	}
	return x.applyRows(p, listed(state.holding()), func(row int, at uint32) { apply(row, p, at) })
}
