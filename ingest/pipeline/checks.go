package pipeline

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Checks finds the rows of a stream that fit their columns, but would be lost or would hide others once stored: those
// without their primary key, and those with a time in the wrong unit. It serves one goroutine.
type Checks struct {
	key   []keyColumn
	times []timeColumn
}

type keyColumn struct {
	name  string
	index int
}

type timeColumn struct {
	*config.Field
	index   int
	expires bool // retention goes by it
	// least and greatest are counts that were found to be usual times, as are all between them.
	least, greatest int64
}

// NewChecks returns the checks of a realtime table.
func NewChecks(schema *config.Schema, table *config.Table) *Checks {
	c := new(Checks)
	ordering := []string{table.TimeColumn}
	if table.Upsert != nil {
		ordering = append(ordering, table.Upsert.Comparison...)
	}
	if table.Dedup != nil {
		ordering = append(ordering, table.Dedup.TimeColumn)
	}
	for i := range schema.Fields {
		field := &schema.Fields[i]
		// A part of a longer key may be left out if the schema says what stands for it.
		optional := len(schema.PrimaryKey) > 1 && field.Default.Type != 0
		if table.Keyed() && slices.Contains(schema.PrimaryKey, field.Name) && !optional {
			c.key = append(c.key, keyColumn{field.Name, i})
		}
		countsTime := field.Role == format.DateTime && field.Time.Pattern == nil || field.Type.IsTime()
		if table.Ingestion.SegmentTimeCheck && countsTime && slices.Contains(ordering, field.Name) {
			expires := field.Name == table.TimeColumn && table.Retention > 0
			c.times = append(c.times, timeColumn{field, i, expires, math.MaxInt64, math.MinInt64})
		}
	}
	return c
}

var errNoKey = errors.New("it is empty, but every row needs a value in the table's primary key")

// Apply checks the rows of one message, which are those of batch from first on. If one fails, it removes them all.
func (c *Checks) Apply(batch vector.Batch, first int) error {
	for row := first; row < batch.Len(); row++ {
		if err := c.check(batch, row); err != nil {
			for _, v := range batch {
				v.Truncate(first)
			}
			return err
		}
	}
	return nil
}

func (c *Checks) check(batch vector.Batch, row int) error {
	for _, key := range c.key {
		if batch[key.index].IsNull(row) {
			return &ColumnError{key.name, errNoKey}
		}
	}
	for i := range c.times {
		column := &c.times[i]
		v := batch[column.index]
		if len(v.Ints) > 0 && column.least <= v.Ints[row] && v.Ints[row] <= column.greatest || v.IsNull(row) {
			continue
		}
		if err := column.check(v.Value(row)); err != nil {
			return &ColumnError{column.Name, err}
		}
	}
	return nil
}

// check lets a time before 1971 pass, unless it looks like a count of a longer unit or retention would delete its row.
func (c *timeColumn) check(value format.Value) (err error) {
	ms := value.Int
	if c.Type != format.Timestamp {
		if ms, err = c.Millis(value); err != nil {
			return err
		}
	}
	if IsUsualTime(ms) {
		c.least, c.greatest = min(c.least, value.Int), max(c.greatest, value.Int)
		return nil
	}
	count, _ := expr.Convert(value, format.Long) // what is no count is taken for 0
	inLongerUnit := IsUsualTime(timefmt.Scale(count.Int, 1000)) || IsUsualTime(count.Int) || IsUsualTime(count.Int/1000)
	if ms < 0 || ms < earliestTime && !inLongerUnit && !c.expires {
		return nil
	}
	return fmt.Errorf("%d would be the time %s: check its unit, or turn off ingestionConfig.segmentTimeValueCheck",
		count.Int, timefmt.AppendISO(nil, ms))
}

// Value returns what the last message had for a column, and false if it had nothing.
func (s *Stream) Value(column string) (string, bool) {
	record := &s.rows.Record
	slot := slices.Index(record.Names, column)
	if slot < 0 || record.Values[slot].Kind == decode.Null {
		return "", false
	}
	return strings.Clone(record.Values[slot].String()), true
}

// ReadsEnvelope reports whether rows may depend on more of a message than its value and its timestamp.
func (s *Stream) ReadsEnvelope() bool { return len(s.envelope) > 0 || s.changes != nil }
