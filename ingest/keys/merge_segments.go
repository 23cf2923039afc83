package keys

import (
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A rewrite merges a run of segments into one, which has their rows in the same order of arrival, less those that a
// snapshot says are dead. No dead row affects any other, so the keys stay as they are, and only their locations change.
// The merged segment takes the last sequence number of the run.

// Dead returns the rows that never count again, by order of arrival. The bitmap must not be changed.
func (s *SegmentState) Dead() *roaring.Bitmap { return s.dead }

// run returns the bounds in Segments of the sequence numbers from first to last.
func (s *Snapshot) run(first, last int) (from, to int) {
	bySequence := func(x *SegmentState, sequence int) int { return x.Sequence - sequence }
	from, _ = slices.BinarySearchFunc(s.Segments, first, bySequence)
	to, _ = slices.BinarySearchFunc(s.Segments, last+1, bySequence)
	return from, to
}

// Merged returns the snapshot as it is once the segments from first to last have been merged.
func (s *Snapshot) Merged(first, last int) *Snapshot {
	from, to := s.run(first, last)
	merged := &SegmentState{Sequence: last, dead: roaring.New(), forgotten: roaring.New()}
	for _, state := range s.Segments[from:to] {
		for row := range roaring.Values(state.forgotten) {
			merged.forgotten.Add(uint32(merged.rows) + row - uint32(state.dead.Rank(row)))
		}
		merged.rows += state.rows - int(state.dead.GetCardinality())
		merged.compared = append(merged.compared, state.compared...)
	}
	next := *s
	next.Segments = slices.Concat(s.Segments[:from], []*SegmentState{merged}, s.Segments[to:])
	return &next
}

// Merge puts a merged segment in the place of those from first on that it was made of. base is the snapshot whose dead
// rows it lacks, and the index must have passed through that state. The cost follows the merged rows, not all keys.
// After an error the index is of no further use.
func (x *Index) Merge(base *Snapshot, first int, s Segment) error {
	merged, err := x.newPart(s)
	if err != nil {
		return err
	}
	from, _ := x.search(first)
	to, _ := x.search(s.Sequence + 1)
	old := slices.Clone(x.parts[from:to])
	x.parts = slices.Replace(x.parts, from, to, merged)
	defer func() {
		for _, p := range old {
			p.position.free(x.memory)
		}
	}()
	holders, origins, err := merged.inherit(old, base)
	if err != nil {
		return err
	}
	list := func(buffer []uint32) []uint32 {
		buffer = buffer[:copy(buffer, holders)]
		holders = holders[len(buffer):]
		return buffer
	}
	moved := true
	err = x.applyRows(merged, list, func(row int, at uint32) {
		e, known := x.entry(row)
		moved = moved && known && e.location() == origins[0]
		e[wordLocation], origins = uint64(locate(merged.sequence, at)), origins[1:]
	})
	if err == nil && !moved {
		err = errors.New("the merged segment has other keys than the segments that it replaces")
	}
	return err
}

// inherit gives p the marks of the rows that it has from some parts. It returns those of its rows that hold a key,
// and where each of them was.
func (p *part) inherit(parts []*part, base *Snapshot) (holders []uint32, origins []location, _ error) {
	rows := p.rows.Source().Len()
	for _, old := range parts {
		state := base.Segment(old.sequence)
		if state == nil || state.rows != old.len || p.len+state.rows-int(state.dead.GetCardinality()) > rows {
			return nil, nil, fmt.Errorf("segment number %d is not as it was when it was merged", old.sequence)
		}
		for row := range roaring.Values(roaring.Flip(state.dead, 0, uint64(state.rows))) {
			was, at := old.place(row), uint32(p.len)
			if old.visible.Test(was) {
				p.visible.Set(p.place(at))
			}
			if old.tracked.Test(was) {
				p.tracked.Set(p.place(at))
				holders, origins = append(holders, at), append(origins, locate(old.sequence, row))
			}
			p.len++
		}
	}
	if p.len != rows {
		return nil, nil, fmt.Errorf("the merged segment has %d rows, and those that it replaces give %d", rows, p.len)
	}
	return holders, origins, nil
}

// Alive counts the rows of a segment that are not dead.
func (x *Index) Alive(sequence int) int {
	p := x.part(sequence)
	return int(p.visible.UnionCardinality(&p.tracked))
}
