package engine

import "github.com/gamaydb/gamay/format"

// WantsAnyRows reports whether the scan is content with some number of rows, whichever they are.
func (s *Scan) WantsAnyRows() bool { return !s.Pins() && s.plan.WantsAnyRows() }

// WantsLargest reports whether the scan keeps only the rows with the largest values of a column.
func (s *Scan) WantsLargest(column string) bool { return !s.Pins() && s.plan.WantsLargest(column) }

// HasEnoughAbove reports, for a scan that WantsLargest, whether some partials fill its limit with values above a bound.
// For one that WantsAnyRows, the bound is null.
func (s *Scan) HasEnoughAbove(partials []*Partial, bound format.Value) bool {
	rows := 0
	for _, p := range partials {
		rows += p.partial.RowsAbove(bound)
	}
	return rows >= s.plan.Limit
}
