package segment

import "github.com/RoaringBitmap/roaring/v2"

// TermIndex lists, for each term found in a column's values, the rows that have it. It is what the queries of
// TEXT_MATCH and JSON_MATCH need of their index. Callers may change the bitmaps that it returns.
type TermIndex interface {
	// Len returns the number of rows in the column.
	Len() int
	// Rows returns the rows that have term.
	Rows(term string) *roaring.Bitmap
	// RowsWhere returns the rows that have any term that starts with prefix and passes accept.
	RowsWhere(prefix string, accept func(term string) bool) *roaring.Bitmap
	// Confirm returns the candidates whose values, one unless the column is multi-value, pass match.
	// It settles what terms alone cannot, such as their order.
	Confirm(candidates *roaring.Bitmap, match func(values []string) bool) *roaring.Bitmap
}
