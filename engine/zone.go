package engine

import (
	"slices"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// shownRows returns the rows with each instant as the clocks of the query's zone show it.
func (r *Reply) shownRows() vector.Batch {
	if r.zone == nil || r.zone == time.UTC {
		return r.rows
	}
	toWall := func(ms int64) int64 { return timefmt.ToWall(ms, r.zone) }
	rows := slices.Clone(r.rows)
	for i, v := range r.rows {
		if !expr.IsInstant(v.Type, r.columns[i].TimeFormat) {
			continue
		}
		rows[i] = &vector.Vector{}
		*rows[i] = *v
		rows[i].Ints = make([]int64, len(v.Ints))
		for row, n := range v.Ints {
			if v.Type == format.TimestampMicros {
				rows[i].Ints[row] = timefmt.InMicros(n, toWall)
			} else {
				rows[i].Ints[row] = toWall(n)
			}
		}
	}
	return rows
}
