package rewrite

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// rounder moves times back to the start of their period. A nil one changes nothing.
type rounder struct {
	field    *config.Field
	position int
	period   int64
	times    vector.Vector
}

func newRounder(o *Options, columns *format.Schema) *rounder {
	field := o.Schema.Field(o.Table.TimeColumn)
	if o.Round == 0 || field == nil {
		return nil
	}
	return &rounder{field: field, position: columns.Index(field.Name), period: o.Round.Milliseconds()}
}

// round returns the batch with other times, which last until the next call. A value that is no time stays as it is.
func (r *rounder) round(batch vector.Batch) vector.Batch {
	if r == nil {
		return batch
	}
	stored := batch[r.position]
	r.times.Reset(stored.Type, false)
	for row := range stored.Len() {
		rounded, ok := r.floor(stored.Value(row))
		if ok && !stored.IsNull(row) {
			r.times.Append(rounded)
		} else {
			r.times.AppendRow(stored, row)
		}
	}
	batch = slices.Clone(batch)
	batch[r.position] = &r.times
	return batch
}

func (r *rounder) floor(value format.Value) (format.Value, bool) {
	ms, err := r.field.Millis(value)
	if err != nil {
		return value, false
	}
	rounded, err := r.field.TimeValue(timefmt.FloorDiv(ms, r.period) * r.period)
	return rounded, err == nil
}
