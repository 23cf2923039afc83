package pipeline

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Times outside these bounds are far more often in the wrong unit than true.
var (
	earliestTime = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	latestTime   = time.Date(2071, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
)

// IsUsualTime reports whether an instant passes a table's time checks.
func IsUsualTime(ms int64) bool { return ms >= earliestTime && ms <= latestTime }

// column is a field with what has been worked out about storing its values.
type column struct {
	*config.Field
	null format.Value // what is stored for a null

	shortcut        shortcut
	least, greatest int64 // what plainInt accepts

	isTime    bool // the table's time column, which every row needs
	required  bool
	timeCheck string // the setting that asks for usual times, if one does
}

func newColumn(field *config.Field, table *config.Table, source Source) column {
	c := column{Field: field, null: field.NullDefault(), isTime: field.Name == table.TimeColumn, required: field.NeedsValue()}
	c.null.Null = true
	switch {
	case c.isTime && table.Ingestion.RowTimeCheck:
		c.timeCheck = "rowTimeValueCheck"
	case c.isTime && table.Ingestion.SegmentTimeCheck && source.File:
		c.timeCheck = "segmentTimeValueCheck"
	}
	c.chooseShortcut(source)
	return c
}

func (c *column) chooseShortcut(source Source) {
	switch {
	case c.Multi || c.Time.Pattern != nil:
	case c.Type == format.Int:
		c.shortcut, c.least, c.greatest = plainInt, math.MinInt32, math.MaxInt32
	case c.Type == format.Long || c.Type == format.Timestamp:
		c.shortcut, c.least, c.greatest = plainInt, math.MinInt64, math.MaxInt64
	case c.Role == format.DateTime:
	case c.Type == format.Double && source.Style.PlainPoint():
		c.shortcut = plainDouble
	case c.Type == format.String && c.MaxLength == 0:
		c.shortcut = plainText
	}
	if c.shortcut == plainInt && c.timeCheck != "" {
		c.least, c.greatest = c.Time.FromMillis(earliestTime)+1, min(c.greatest, c.Time.FromMillis(latestTime))
	}
}

// appendValue appends v, whatever it is, as a row of the column.
func (r *Rows) appendValue(c *column, dst *vector.Vector, v *decode.Value) error {
	if c.Multi {
		return r.appendList(c, dst, v)
	}
	value, err := r.convert(c, v)
	if err == nil && c.isTime && !value.Null {
		err = c.checkTime(value)
	}
	if err != nil {
		if !r.lenient || r.requires(c) {
			return err
		}
		r.counts.Nulled++
		value = c.null
	}
	if value.Null && r.requires(c) {
		return errRequired
	}
	if value.Null && c.isTime {
		if value, err = r.missingTime(c); err != nil {
			return err
		}
	}
	dst.Append(value)
	return nil
}

var errRequired = errors.New("it is empty, but the column is NOT NULL")

// requires reports whether the record at hand needs a value in a column. One that deletes its key needs no other.
func (r *Rows) requires(c *column) bool {
	if !c.required || r.deleteSlot < 0 {
		return c.required
	}
	deletes, err := r.convert(&r.columns[r.deleteSlot], &r.Record.Values[r.deleteSlot])
	return err != nil || deletes.Null || deletes.Int == 0
}

// convert returns v as the column stores it. The text of the result lasts until the next call.
func (r *Rows) convert(c *column, v *decode.Value) (format.Value, error) {
	if v.Scaled && c.Type.IsDecimal() && int(v.Scale) == c.Type.Scale() {
		if limit := format.Pow10(c.Type.Precision()); -limit < v.Int && v.Int < limit {
			return format.Value{Type: c.Type, Int: v.Int}, nil
		}
	}
	value, err := r.convertType(c, v)
	switch {
	case err != nil:
		return value, err
	case value.Null || math.IsNaN(value.Float) && !r.source.Typed:
		return c.null, nil
	case c.MaxLength > 0 && len(value.Text) > c.MaxLength:
		return r.shorten(c, value)
	case value.Float == 0:
		value.Float = 0 // not the negative zero
	}
	return value, nil
}

func (r *Rows) shorten(c *column, value format.Value) (format.Value, error) {
	end := c.MaxLength
	if c.Type != format.Bytes {
		end = 0
		for range c.MaxLength {
			_, size := utf8.DecodeRuneInString(value.Text[end:])
			end += size
		}
	}
	switch {
	case end == len(value.Text):
		return value, nil
	case c.TooLong == config.RejectRow:
		return value, fmt.Errorf("%.80q is longer than the column's maxLength of %d", value.Text, c.MaxLength)
	case c.TooLong == config.SubstituteDefault:
		value = c.null
	default:
		value.Text = value.Text[:end]
	}
	r.counts.Trimmed++
	return value, nil
}

func (c *column) checkTime(value format.Value) error {
	if c.timeCheck == "" && c.Time.Pattern == nil && c.Type != format.String {
		return nil
	}
	ms, err := c.Millis(value)
	if err == nil && c.timeCheck != "" && !IsUsualTime(ms) {
		if c.Type == format.Timestamp {
			value.Type = format.Long
		}
		return fmt.Errorf("%s is %s in the format %s, outside 1971 to 2071: check its unit, or turn off ingestionConfig.%s",
			expr.AppendText(nil, value), timefmt.AppendISO(nil, ms), c.TimeFormat, c.timeCheck)
	}
	return err
}

func (r *Rows) missingTime(c *column) (format.Value, error) {
	if c.Default.Type != 0 {
		if ms, err := c.Millis(c.Default); err == nil && IsUsualTime(ms) {
			return c.null, nil
		}
	}
	if r.source.File || r.now == 0 {
		return c.null, errors.New("it is empty, but every row needs a value in the table's time column")
	}
	return c.TimeValue(r.now)
}

// appendList appends a row of a multi-value column. An array is kept as it is, even if it is empty or holds nulls.
func (r *Rows) appendList(c *column, dst *vector.Vector, v *decode.Value) error {
	rows, before, array := dst.Len(), dst.Elements(), isArray(v)
	err := r.eachElement(v, func(element decode.Value) error {
		value, err := r.convert(c, &element)
		if err == nil && (array || !value.Null) {
			dst.Append(value)
		}
		return err
	})
	if err != nil {
		if !r.lenient || r.requires(c) {
			return err
		}
		r.counts.Nulled++
		dst.Truncate(rows)
	}
	null := err != nil || !array && dst.Elements() == before
	if null && r.requires(c) {
		return errRequired
	}
	if null {
		dst.Append(c.null)
	}
	dst.EndRow(null)
	return nil
}

func isArray(v *decode.Value) bool {
	return v.IsArray() || v.Kind == decode.Cell && strings.HasPrefix(v.Text, "[") && decode.IsJSON(v.Text)
}

// eachElement visits the elements of an array, the parts of a cell, or else v itself.
func (r *Rows) eachElement(v *decode.Value, visit func(decode.Value) error) error {
	switch {
	case isArray(v):
		var element decode.Value
		for elements := r.Record.Elements(v.Text); elements.Next(&element); {
			if err := visit(element); err != nil {
				return err
			}
		}
	case v.Kind == decode.Cell && r.source.ListDelimiter != 0:
		for rest := v.Text; rest != ""; {
			end := strings.IndexByte(rest, r.source.ListDelimiter)
			if end < 0 {
				end = len(rest)
			}
			if end > 0 {
				if err := visit(decode.Value{Kind: decode.Cell, Text: rest[:end]}); err != nil {
					return err
				}
			}
			rest = rest[min(end+1, len(rest)):]
		}
	default:
		return visit(*v)
	}
	return nil
}
