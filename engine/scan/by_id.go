package scan

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
)

// totalsByID reports whether the rows of v, whose key is numbered, can be totalled by its dictionary ids. Then each id
// is turned into an ordinal once, and not each row's.
func (a *aggregator) totalsByID(v *view) bool {
	if a.keyOrdinals.byID == nil || v.estimate < len(a.keyOrdinals.byID) || v.partials != nil {
		return false
	}
	for i, acc := range a.table.Accumulators {
		f := &a.plan.aggregates[i]
		if v.countsAllRows(f) && acc.TakesByID(0, 0) {
			continue
		}
		_, col := v.soleInput(f)
		if col == nil || col.stats.HasNulls || col.field.Type.Kind() != format.KindInt || !col.bounded() {
			return false
		}
		if !col.hasTotalsFor(f, segment.BlockRows) || !acc.TakesByID(col.stats.Min.Int, col.stats.Max.Int) {
			return false
		}
	}
	return len(a.plan.aggregates) > 0
}

func (a *aggregator) addByID() {
	c := a.cursor
	a.view.columns[a.keyOrdinals.slot].stored.IDs(c.rows, a.groups[:])
	for i, acc := range a.table.Accumulators {
		var values []int64
		if f := &a.plan.aggregates[i]; !f.CountsRows {
			slot, _ := f.Args[0].Slot()
			values = c.read(slot).Ints
		}
		acc.AddByID(a.groups[:c.rows.N], a.keyOrdinals.byID, values)
	}
}
