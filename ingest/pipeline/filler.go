package pipeline

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// Filler computes the columns that were added to a table after some of its rows were stored.
type Filler struct {
	rows          *Rows
	inputs, added []int // columns
}

// NewFiller returns a filler for rows that were stored with the given columns.
func NewFiller(schema *config.Schema, table *config.Table, stored *format.Schema) (*Filler, error) {
	rows, err := NewRows(schema, table, Source{})
	if err != nil {
		return nil, err
	}
	isStored := func(slot int) bool {
		column := rows.columnAt(slot)
		return column != nil && stored.Identified(column.Identity()) != nil
	}
	// The rows are there to stay, and the time at which they came is lost.
	rows.lenient, rows.filter = true, nil
	rows.transforms = slices.DeleteFunc(rows.transforms, func(t transform) bool { return isStored(t.slot) || t.readsClock })
	f := &Filler{rows: rows}
	for i := range rows.columns {
		rows.columns[i].isTime = false
		if !isStored(i) {
			f.added = append(f.added, i)
		} else if rows.derivesFrom(i) {
			f.inputs = append(f.inputs, i)
		}
	}
	return f, nil
}

func (r *Rows) derivesFrom(slot int) bool {
	return slices.ContainsFunc(r.transforms, func(t transform) bool { return slices.Contains(t.slots, slot) }) ||
		slices.ContainsFunc(r.mapColumns, func(c mapColumn) bool { return c.source == slot })
}

// Derives reports whether any added column is computed from the stored ones, and so is more than null.
func (f *Filler) Derives() bool {
	return slices.ContainsFunc(f.added, func(slot int) bool {
		return f.rows.computes(slot) || slices.ContainsFunc(f.rows.mapColumns, func(c mapColumn) bool { return c.slot == slot })
	})
}

// Fill appends n rows to the vectors of the added columns, from the rows that the other vectors of batch hold.
func (f *Filler) Fill(batch vector.Batch, n int) {
	r := f.rows
	for row := 0; row < n && len(f.added) > 0; row++ {
		r.Record.Reset()
		for _, i := range f.inputs {
			if !batch[i].IsNull(row) {
				r.Record.Values[i], _ = r.fromRow(batch[i], row, len(r.columns))
			}
		}
		// Being lenient, neither fails.
		_, _ = r.transformAndFilter()
		for _, i := range f.added {
			_ = r.appendValue(&r.columns[i], batch[i], &r.Record.Values[i])
		}
	}
}
