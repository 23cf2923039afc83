package scan

import "github.com/gamaydb/gamay/format"

func (p *Plan) keepsFirstRows() bool { return !p.Grouped && !p.Streamed && !p.Explain && p.Skip == 0 }

// WantsAnyRows reports whether any rows will do, up to the plan's limit.
func (p *Plan) WantsAnyRows() bool { return p.keepsFirstRows() && len(p.keys) == 0 }

// WantsLargest reports whether the plan keeps the rows with the largest values of a column, and nulls only after those.
func (p *Plan) WantsLargest(column string) bool {
	slot, sorted := p.leadingSlot()
	if !sorted || !p.keepsFirstRows() || p.slots[slot].Name != column {
		return false
	}
	return p.order[0].Descending && (!p.order[0].NullsFirst || !p.NullHandling)
}

// RowsAbove counts the rows of a selection whose first sort key exceeds a value. If that is null, it counts them all.
func (p *Partial) RowsAbove(bound format.Value) (n int) {
	if bound.Null {
		return p.rows.Len()
	}
	for row := range p.rows.Len() {
		key := p.rows[0].Value(row)
		if !key.Null && key.Compare(bound) > 0 {
			n++
		}
	}
	return n
}
