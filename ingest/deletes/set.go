// Package deletes holds the rows that DELETE has taken from the segments of a table: a bitmap for each segment.
//
// All the bitmaps of a table lie in one immutable [File], which the table's record names. So one write makes a
// deletion visible, however many segments it touches.
//
// A bitmap numbers rows in their order of arrival, which a reload keeps when it sorts them otherwise. In a file that
// records no such order, that is the order in which they lie.
package deletes

import (
	"iter"
	"maps"

	"github.com/RoaringBitmap/roaring/v2"
)

// Key names the rows of a segment. One that is rewritten or uploaded again has another key, and so no deleted rows.
type Key struct {
	Name, Hash string
	// Created is in milliseconds since 1970.
	Created int64
}

// Set is the deleted rows of a table at one version. It never changes, and neither do its bitmaps. Nil is the empty set.
type Set struct {
	bitmaps map[Key]*roaring.Bitmap
}

// Of returns the deleted rows of a segment, or nil if it has none.
func (s *Set) Of(key Key) *roaring.Bitmap {
	if s == nil {
		return nil
	}
	return s.bitmaps[key]
}

// Count returns how many rows of a segment are deleted. Bitmaps only grow, so this also tells their versions apart.
func (s *Set) Count(key Key) int {
	rows := s.Of(key)
	if rows == nil {
		return 0
	}
	return int(rows.GetCardinality())
}

// All yields each segment that has deleted rows, in no particular order.
func (s *Set) All() iter.Seq2[Key, *roaring.Bitmap] {
	if s == nil {
		return maps.All(map[Key]*roaring.Bitmap(nil))
	}
	return maps.All(s.bitmaps)
}

// With returns the set that has more rows too.
func (s *Set) With(more map[Key]*roaring.Bitmap) *Set {
	next := &Set{maps.Collect(s.All())}
	for key, rows := range more {
		old := next.bitmaps[key]
		if old != nil {
			rows = roaring.Or(old, rows)
		}
		if !rows.IsEmpty() {
			next.bitmaps[key] = rows
		}
	}
	return next
}

// Only returns the set without the segments that keep rejects.
func (s *Set) Only(keep func(Key) bool) *Set {
	next := &Set{maps.Collect(s.All())}
	maps.DeleteFunc(next.bitmaps, func(key Key, _ *roaring.Bitmap) bool { return !keep(key) })
	return next
}
