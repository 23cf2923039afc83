package ingest

import (
	"fmt"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// unitWatch notices a file whose times are in another unit than the milliseconds that their columns count. The time
// column is checked row by row. In any other, one early time may well be true, so only a whole file of them is refused.
type unitWatch []watchedColumn

type watchedColumn struct {
	position        int
	name            string
	least, greatest int64
}

// mistakenUnits are the numbers that present-day times come to in other units.
var mistakenUnits = []struct {
	least, greatest int64
	unit            string
}{
	{30_000, 60_000, "a spreadsheet's count of days"},
	{600_000_000, 3_000_000_000, "seconds since 1970"},
}

func newUnitWatch(schema *config.Schema, table *config.Table) (watch unitWatch) {
	for i, field := range schema.Fields {
		countsMillis := field.Type == format.Timestamp || field.Type == format.Long && field.Time == timefmt.EpochMillis
		if countsMillis && !field.Multi && table.Ingestion.SegmentTimeCheck {
			watch = append(watch, watchedColumn{position: i, name: field.Name, least: math.MaxInt64, greatest: math.MinInt64})
		}
	}
	return watch
}

func (w unitWatch) add(batch vector.Batch) {
	for i := range w {
		c, times := &w[i], batch[w[i].position]
		for row, ms := range times.Ints {
			if !times.IsNull(row) {
				c.least, c.greatest = min(c.least, ms), max(c.greatest, ms)
			}
		}
	}
}

func (w unitWatch) check() error {
	for _, c := range w {
		for _, mistake := range mistakenUnits {
			if c.least <= c.greatest && c.least >= mistake.least && c.greatest <= mistake.greatest {
				return fmt.Errorf("column %s counts milliseconds, but its values, such as %d, all look like %s: "+
					"write them as dates, or turn off ingestionConfig.segmentTimeValueCheck", c.name, c.least, mistake.unit)
			}
		}
	}
	return nil
}
