package pipeline

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Columns turns a run of records into rows a column at a time, with the same outcome as [Rows]. Only the fields that
// transforms and the filter read are put together as records.
type Columns struct {
	rows    *Rows
	inputs  []int // the slots that are put together
	derived []int // the columns that are filled from those records
	direct  []int // the other columns

	kept     []uint32 // the records that pass the filter
	filtered decode.Column
	standIn  vector.Vector
}

// Columns returns the pipeline for columns, or nil if the table needs whole records.
func (r *Rows) Columns() *Columns {
	if r.flatten != nil || len(r.measures) > 0 || r.deleteSlot >= 0 {
		return nil
	}
	c := &Columns{rows: r}
	for slot := range r.Record.Names {
		derived := r.computes(slot) || slices.ContainsFunc(r.mapColumns, func(m mapColumn) bool { return m.slot == slot })
		if derived || r.derivesFrom(slot) || r.filter != nil && slices.Contains(r.filter.slots, slot) {
			c.inputs = append(c.inputs, slot)
		}
		switch {
		case r.columnAt(slot) == nil:
		case derived:
			c.derived = append(c.derived, slot)
		default:
			c.direct = append(c.direct, slot)
		}
	}
	return c
}

// Fill gives dst, which is empty, the rows of n records whose fields lie in src by slot. Its texts may be borrowed
// from src. If any record is bad, Fill changes nothing and returns false: [Rows.Append] tells which, and why.
func (c *Columns) Fill(dst vector.Batch, src []decode.Column, n int, now int64) bool {
	counts := c.rows.counts
	c.rows.now = now
	if err := c.fill(dst, src, n); err != nil {
		c.rows.counts = counts
		dst.Reset()
		return false
	}
	return true
}

func (c *Columns) fill(dst vector.Batch, src []decode.Column, records int) error {
	rows := records
	if c.rows.derives {
		if err := c.derive(dst, src, records); err != nil {
			return err
		}
		rows = len(c.kept)
	}
	for _, slot := range c.direct {
		values := &src[slot]
		if rows < records {
			c.filtered.Take(values, c.kept)
			values = &c.filtered
		}
		if err := c.fillColumn(&c.rows.columns[slot], dst[slot], values, rows); err != nil {
			return err
		}
	}
	return nil
}

// derive fills the derived columns, and lists the records that are kept.
func (c *Columns) derive(dst vector.Batch, src []decode.Column, records int) error {
	r := c.rows
	c.kept = c.kept[:0]
	for record := range records {
		r.Record.Arena.Reset()
		for _, slot := range c.inputs {
			src[slot].Get(&r.Record.Values[slot], record, &r.Record.Arena)
		}
		keep, err := r.transformAndFilter()
		if err != nil {
			return err
		}
		if !keep {
			continue
		}
		c.kept = append(c.kept, uint32(record))
		for _, slot := range c.derived {
			if err := r.appendAny(&r.columns[slot], dst[slot], &r.Record.Values[slot]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Rows) appendAny(c *column, dst *vector.Vector, v *decode.Value) error {
	if c.appendPlain(dst, v) {
		return nil
	}
	return r.appendValue(c, dst, v)
}

func (c *Columns) fillColumn(target *column, dst *vector.Vector, src *decode.Column, rows int) error {
	r := c.rows
	isAbsent := len(src.Ints)+len(src.Texts)+len(src.Values) == 0
	switch {
	case target.Multi:
	case isAbsent:
		dst.Resize(target.Type, rows)
		return c.fillMissing(target, dst, &src.Otherwise, slices.Repeat([]bool{true}, rows))
	case r.copyValues(target, dst, src):
		return c.fillMissing(target, dst, &src.Otherwise, src.Nulls)
	}
	var v decode.Value
	for row := range rows {
		r.Record.Arena.Reset()
		src.Get(&v, row, &r.Record.Arena)
		if err := r.appendAny(target, dst, &v); err != nil {
			return err
		}
	}
	return nil
}

// fillMissing stores v, which is mostly a null, in the rows of dst that are marked. It is converted only once.
func (c *Columns) fillMissing(target *column, dst *vector.Vector, v *decode.Value, marks []bool) error {
	if !slices.Contains(marks, true) {
		return nil
	}
	r := c.rows
	before := r.TakeCounts()
	c.standIn.Reset(target.Type, false)
	if err := r.appendAny(target, &c.standIn, v); err != nil {
		return err
	}
	value, marked := c.standIn.Value(0), int64(0)
	switch target.Type.Kind() {
	case format.KindInt:
		marked = setMarked(dst.Ints, marks, value.Int)
	case format.KindFloat:
		marked = setMarked(dst.Floats, marks, value.Float)
	default:
		marked = setMarked(dst.Texts, marks, dst.Arena.Copy(value.Text))
	}
	if value.Null {
		dst.Nulls = append(dst.Nulls, marks...)
	}
	r.counts.Trimmed *= marked
	r.counts.Nulled *= marked
	r.counts.Add(before)
	return nil
}

func setMarked[T any](values []T, marks []bool, value T) (marked int64) {
	for i, mark := range marks {
		if mark {
			values[i] = value
			marked++
		}
	}
	return marked
}

// copyValues fills dst if the column takes all the values of src as they are, or in a coarser unit of time.
func (r *Rows) copyValues(c *column, dst *vector.Vector, src *decode.Column) bool {
	switch kind := src.Like.Kind; {
	case len(src.Values) > 0 || c.Time.Pattern != nil:
		return false
	case kind == decode.Text && c.Type == format.String || kind == decode.Bytes && c.Type == format.Bytes:
		tooLong := c.MaxLength > 0 && slices.ContainsFunc(src.Texts, func(text string) bool { return len(text) > c.MaxLength })
		if tooLong || c.HoldsTimes() || c.isTime {
			return false
		}
		dst.Texts = append(dst.Texts, src.Texts...)
		return true
	case kind == decode.Float64 && c.Type == format.Double || kind == decode.Float32 && c.Type == format.Float:
		if !r.source.Typed || c.isTime {
			return false
		}
		for _, bits := range src.Ints {
			f := math.Float64frombits(uint64(bits))
			if f == 0 {
				f = 0 // not the negative zero
			}
			dst.Floats = append(dst.Floats, f)
		}
		return true
	}
	divisor := c.divisorOf(&src.Like)
	if divisor == 0 || !r.takesBounds(c, src) {
		return false
	}
	dst.Ints = append(dst.Ints, src.Ints...)
	if divisor > 1 {
		for i, count := range dst.Ints {
			dst.Ints[i] = timefmt.FloorDiv(count, divisor)
		}
	}
	return true
}

// divisorOf returns what the Int of such a value is divided by to be stored, or 0 if there is more to it than that.
func (c *column) divisorOf(like *decode.Value) int64 {
	switch {
	case like.Kind == decode.Int && c.shortcut == plainInt,
		like.Kind == decode.Bool && c.Type == format.Boolean,
		like.Scaled && c.Type.IsDecimal() && int(like.Scale) == c.Type.Scale():
		return 1
	case like.Kind == decode.Instant && c.Type.IsTime() && (c.Type == format.Date) == (like.Unit == timefmt.Days):
		return instantUnits[c.Type].Convert(1, like.Unit)
	}
	return 0
}

// takesBounds reports whether the column takes the least and the greatest of src.Ints, and so all between them.
func (r *Rows) takesBounds(c *column, src *decode.Column) bool {
	least, greatest := simd.MinMaxInts(src.Ints, nil)
	if src.Like.Kind == decode.Int {
		return c.least <= least && greatest <= c.greatest
	}
	bounds := decode.Column{Like: src.Like, Ints: []int64{least, greatest}}
	for i := range bounds.Ints {
		var v decode.Value
		bounds.Get(&v, i, &r.Record.Arena)
		value, err := r.convert(c, &v)
		if err != nil || c.isTime && c.checkTime(value) != nil {
			return false
		}
	}
	r.Record.Arena.Reset()
	return true
}
