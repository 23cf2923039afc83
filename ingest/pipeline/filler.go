package pipeline

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

// Filler computes the columns that were added to a table after some of its rows were stored.
type Filler struct {
	rows    *Rows
	inputs  []fillerInput
	added   []int // columns
	dropped []format.Field
}

// fillerInput is a slot that a vector of the batch fills.
type fillerInput struct{ slot, position int }

// NewFiller returns a filler for rows that were stored with the given columns.
func NewFiller(schema *config.Schema, table *config.Table, stored *format.Schema) (*Filler, error) {
	rows, err := NewRows(schema, table, Source{})
	if err != nil {
		return nil, err
	}
	// The rows are there to stay.
	rows.lenient, rows.filter = true, nil
	f := &Filler{rows: rows}
	known := make([]bool, len(rows.Record.Names))
	for slot := range rows.columns {
		rows.columns[slot].isTime, rows.columns[slot].required = false, false
		known[slot] = stored.Identified(rows.columns[slot].Identity()) != nil
		if !known[slot] {
			f.added = append(f.added, slot)
		}
	}
	dropped := map[int]format.Field{} // by slot
	for _, field := range stored.Fields {
		slot := slices.Index(rows.Record.Names, field.Name)
		if slot >= len(rows.columns) && slices.Contains(schema.Dropped, field.Identity()) {
			known[slot], dropped[slot] = true, field
		}
	}
	rows.keepComputable(slices.Clone(known))
	for slot := range known {
		switch {
		case !known[slot] || !rows.derivesFrom(slot):
		case slot < len(rows.columns):
			f.inputs = append(f.inputs, fillerInput{slot, slot})
		default:
			f.inputs = append(f.inputs, fillerInput{slot, len(rows.columns) + len(f.dropped)})
			f.dropped = append(f.dropped, dropped[slot])
		}
	}
	return f, nil
}

// keepComputable keeps only what derives further slots from the known ones, to which it adds those. The other fields of
// a record, and the time at which it came, are lost: taking them for null would make values up.
func (r *Rows) keepComputable(known []bool) {
	r.mapColumns = slices.DeleteFunc(r.mapColumns, func(c mapColumn) bool { return known[c.slot] || !known[c.source] })
	for _, c := range r.mapColumns {
		known[c.slot] = true
	}
	isLost := func(slot int) bool { return !known[slot] }
	var kept []transform
	for _, t := range r.transforms {
		if !known[t.slot] && !t.readsClock && !slices.ContainsFunc(t.slots, isLost) {
			known[t.slot], kept = true, append(kept, t)
		}
	}
	r.transforms = kept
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

// Dropped returns the stored columns that the table has dropped, but from which an added one is computed.
func (f *Filler) Dropped() []format.Field { return f.dropped }

// Fill appends n rows to the vectors of the added columns, from the rows that the other vectors of batch hold.
// The batch has the table's columns, and then those of Dropped.
func (f *Filler) Fill(batch vector.Batch, n int) {
	r := f.rows
	for row := 0; row < n && len(f.added) > 0; row++ {
		r.Record.Reset()
		for _, in := range f.inputs {
			if !batch[in.position].IsNull(row) {
				r.Record.Values[in.slot], _ = r.fromRow(batch[in.position], row, len(r.columns))
			}
		}
		// Being lenient, neither fails.
		_, _ = r.transformAndFilter()
		for _, i := range f.added {
			_ = r.appendValue(&r.columns[i], batch[i], &r.Record.Values[i])
		}
	}
}
