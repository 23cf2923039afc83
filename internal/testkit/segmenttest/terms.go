// Package segmenttest has plain stand-ins for parts of a segment, for the tests of what reads them.
package segmenttest

import (
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

// TermIndex is a segment.TermIndex that finds the terms of every row anew for each question.
type TermIndex struct {
	Values [][]string // of each row
	Terms  func(values []string, visit func(term string))
}

// Len implements segment.TermIndex.
func (x TermIndex) Len() int { return len(x.Values) }

// Rows implements segment.TermIndex.
func (x TermIndex) Rows(term string) *roaring.Bitmap {
	return x.RowsWhere(term, func(other string) bool { return other == term })
}

// RowsWhere implements segment.TermIndex.
func (x TermIndex) RowsWhere(prefix string, accept func(term string) bool) *roaring.Bitmap {
	return x.Scan(func(values []string) (found bool) {
		x.Terms(values, func(term string) { found = found || strings.HasPrefix(term, prefix) && accept(term) })
		return found
	})
}

// Confirm implements segment.TermIndex.
func (x TermIndex) Confirm(candidates *roaring.Bitmap, match func(values []string) bool) *roaring.Bitmap {
	return roaring.And(candidates, x.Scan(match))
}

// Scan returns the rows whose values pass match.
func (x TermIndex) Scan(match func(values []string) bool) *roaring.Bitmap {
	rows := roaring.New()
	for row, values := range x.Values {
		if match(values) {
			rows.AddInt(row)
		}
	}
	return rows
}
