package pipeline

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// toDateOrMicros converts a value for a DATE or a TIMESTAMP(6). A bare number counts days for the one and, as for any
// timestamp, milliseconds for the other.
func (r *Rows) toDateOrMicros(c *column, v *decode.Value) (format.Value, error) {
	switch v.Kind {
	case decode.Nested:
		return r.fromOnlyElement(c, v)
	case decode.Instant:
		return expr.Convert(exactTime(v), c.Type)
	}
	text := strings.TrimSpace(r.text(v))
	if r.isMissing(text) {
		return c.null, nil
	}
	value, err := expr.ParseText(text, c.Type)
	if err == nil || !r.source.File || decode.IsNumber(text) {
		return value, err
	}
	ms, notSpelled := r.source.Style.Time(text)
	switch {
	case errors.Is(notSpelled, spelling.ErrNotTime):
		return value, err
	case notSpelled != nil:
		return value, notSpelled
	}
	return expr.Convert(format.Value{Type: format.TimestampMicros, Int: ms*1000 + microsPastMilli(text)}, c.Type)
}

var finerDigits = regexp.MustCompile(`:\d\d[.,]\d{3}(\d{1,3})`)

func microsPastMilli(text string) int64 {
	match := finerDigits.FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	micros, _ := strconv.ParseInt((match[1] + "00")[:3], 10, 64)
	return micros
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
