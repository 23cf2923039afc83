package pipeline

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// fromInstant converts an instant to the unit of a column that holds times. In a file, a DATE refuses to lose a time of day.
func (r *Rows) fromInstant(c *column, v *decode.Value) (format.Value, error) {
	switch step := c.Time.Step; {
	case r.source.File && c.Type == format.Date && v.Millis()%timefmt.Day != 0:
		return c.null, fmt.Errorf("%s has a time of day, which a DATE cannot hold", v)
	case c.Type == format.Timestamp:
		return format.Value{Type: c.Type, Int: v.Millis()}, nil
	case c.Type.IsTime():
		return expr.Convert(exactTime(v), c.Type)
	case c.Time.Pattern == nil && step.Unit < timefmt.Milliseconds:
		count := timefmt.FloorDiv(v.Unit.Convert(v.Int, step.Unit), step.Size)
		return expr.Convert(format.Value{Type: format.Long, Int: count}, c.Type)
	}
	return c.TimeValue(v.Millis())
}

// fromTimeText reads text in the own format of a column that holds times or, in a file, as any date.
func (r *Rows) fromTimeText(c *column, text string) (format.Value, error) {
	trimmed := strings.TrimSpace(text)
	if r.isMissing(trimmed) {
		return c.null, nil
	}
	if r.source.File && !decode.IsNumber(trimmed) && !c.matchesPattern(text) {
		micros, err := r.source.Style.Time(trimmed)
		if err == nil {
			return r.fromInstant(c, &decode.Value{Kind: decode.Instant, Unit: timefmt.Microseconds, Int: micros})
		}
		if !errors.Is(err, spelling.ErrNotTime) {
			return c.null, err
		}
	}
	if c.Type == format.String {
		return format.Value{Type: c.Type, Text: text}, nil
	}
	return r.fromText(c, text)
}

func (c *column) matchesPattern(text string) bool {
	if c.Time.Pattern == nil || c.Type != format.String {
		return false
	}
	_, err := c.Time.Pattern.Parse(text)
	return err == nil
}

// exactTime returns an Instant in the type that suits its unit.
func exactTime(v *decode.Value) format.Value {
	switch v.Unit {
	case timefmt.Days:
		return format.Value{Type: format.Date, Int: v.Int}
	case timefmt.Microseconds:
		return format.Value{Type: format.TimestampMicros, Int: v.Int}
	case timefmt.Nanoseconds:
		return format.Value{Type: format.TimestampMicros, Int: timefmt.FloorDiv(v.Int, 1000)}
	}
	return format.Value{Type: format.Timestamp, Int: v.Millis()}
}

// instantUnits holds the unit that each type of time counts.
var instantUnits = map[format.Type]timefmt.Unit{
	format.Date: timefmt.Days, format.Timestamp: timefmt.Milliseconds, format.TimestampMicros: timefmt.Microseconds,
}
