package scan

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format/segment"
)

// countsAllRows reports whether f is the number of rows in this view.
func (v *view) countsAllRows(f *Aggregate) bool {
	_, col := v.soleInput(f)
	return f.CountsRows && f.Filter == nil && (f.Inputs == 0 || col != nil && !col.stats.HasNulls)
}

// answeredByMetadata reports whether the aggregates follow from the number of rows and the extremes of columns.
func (v *view) answeredByMetadata() bool {
	if !v.plan.Grouped || len(v.plan.keys) > 0 || v.partials != nil {
		return false
	}
	if v.wholeRemainder() { // whose extremes may have been deleted
		return !slices.ContainsFunc(v.plan.aggregates, func(f Aggregate) bool { return !v.countsAllRows(&f) })
	}
	_, listed := v.driver.(*posting)
	if !v.whole() && (!listed || v.snapshot.Consuming || len(v.filters) > 0 || v.to-v.from < v.rows) {
		return false
	}
	return !slices.ContainsFunc(v.plan.aggregates, func(f Aggregate) bool {
		if f.CountsRows {
			return !v.countsAllRows(&f)
		}
		want, ok := f.NewAccumulator(false).Wants()
		_, col := v.soleInput(&f)
		return !ok || listed || want&segment.WantSum != 0 || col == nil || !col.bounded() || !col.hasTotalsFor(&f, 1) ||
			math.IsNaN(col.stats.Max.Float) || col.stats.HasNulls && v.plan.NullHandling && !col.hasTrueExtreme(&f)
	})
}

// hasTrueExtreme reports whether the bound that f wants is a value of some row, and not what stands in for the nulls.
func (c *column) hasTrueExtreme(f *Aggregate) bool {
	standIn := codeOf(c.stored.Field().NullDefault())
	return f.name == "max" && codeOf(c.stats.Max) != standIn || f.name == "min" && codeOf(c.stats.Min) != standIn
}

func (a *aggregator) addMetadata(v *view) {
	rows := v.rows
	if v.driver != nil {
		rows = v.driver.count()
	}
	if v.wholeRemainder() {
		rows = v.snapshot.Remainder.Count
	}
	for i, acc := range a.table.Accumulators {
		var totals segment.Totals
		if _, col := v.soleInput(&a.plan.aggregates[i]); col != nil {
			totals.Min, totals.Max = float64(col.stats.Min.Int)+col.stats.Min.Float, float64(col.stats.Max.Int)+col.stats.Max.Float
		}
		acc.AddTotals(0, rows, totals)
	}
	a.stats.Docs += int64(rows)
	v.matched.Store(rows > 0)
}
