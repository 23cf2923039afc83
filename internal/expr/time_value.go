package expr

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Single values of the types of time that Pinot lacks. As a number a DATE counts days, and a TIMESTAMP(6) or an
// INTERVAL counts milliseconds, as a TIMESTAMP does.

func pinotLacks(t format.Type) bool {
	return t == format.Date || t == format.TimestampMicros || t == format.Interval
}

// microsIn returns the microseconds in one count of a type of time.
func microsIn(t format.Type) int64 {
	switch t {
	case format.Date:
		return timefmt.DayMicros
	case format.Timestamp:
		return 1000
	}
	return 1
}

// rescaleTime turns a count of one length into a count of another, rounded down. One length divides the other.
func rescaleTime(n, from, to int64) int64 {
	if from >= to {
		return timefmt.Scale(n, from/to)
	}
	return timefmt.FloorDiv(n, to/from)
}

// A number that would be a time outside the years 0 to 9999 is almost surely in another unit.
const (
	firstUsualDay = -719_528
	lastUsualDay  = 2_932_896
)

func convertTime(v format.Value, to format.Type) (format.Value, error) {
	switch from := v.Type; {
	case from.IsTime() && to.IsTime():
		return format.Value{Type: to, Int: rescaleTime(v.Int, microsIn(from), microsIn(to))}, nil
	case from.Numeric():
		return timeOfNumber(string(AppendText(nil, v)), to)
	case from == format.Date && to.Numeric():
		return Convert(longValue(v.Int), to)
	case to == format.Int || to == format.Long:
		return Convert(longValue(timefmt.FloorDiv(v.Int, 1000)), to)
	case to.Numeric():
		return convertText(string(format.AppendScaled(nil, v.Int, 3)), to)
	}
	return zero(to), fmt.Errorf("%s cannot be converted to %s", v.Type, to)
}

func timeOfNumber(digits string, t format.Type) (format.Value, error) {
	scale, perDay, unit := 3, int64(timefmt.DayMicros), "milliseconds"
	if t == format.Date {
		scale, perDay, unit = 0, 1, "days"
	}
	n, _, err := format.ParseScaled(digits, scale)
	if err != nil || t != format.Interval && (n < firstUsualDay*perDay || n >= (lastUsualDay+1)*perDay) {
		return zero(t), fmt.Errorf("%.40s is out of range for %s, which takes a number as %s: "+
			"name another unit as in as_time(x, 'EPOCH|MICROSECONDS')", digits, t, unit)
	}
	return format.Value{Type: t, Int: n}, nil
}

// parseTime reads a value of a type that Pinot lacks, in UTC. A DATE is the day that the text names.
func parseTime(text string, t format.Type) (format.Value, error) {
	if t == format.Interval {
		interval, err := timefmt.ParseInterval(text)
		if err == nil && interval.Months != 0 {
			err = errMonths
		}
		return format.Value{Type: t, Int: interval.Length()}, err
	}
	compactDate := len(text) == len("20260301") && strings.Trim(text, "0123456789") == ""
	if looksNumeric(text) && !compactDate {
		return timeOfNumber(text, t)
	}
	literal, err := timefmt.ParseLiteral(text)
	if t == format.Date {
		return format.Value{Type: t, Int: timefmt.FloorDiv(literal.Wall, timefmt.DayMicros)}, err
	}
	return format.Value{Type: t, Int: literal.In(time.UTC)}, err
}

func appendTime(dst []byte, v format.Value) []byte {
	switch v.Type {
	case format.Date:
		return timefmt.AppendDate(dst, v.Int)
	case format.Interval:
		return timefmt.AppendInterval(dst, v.Int)
	}
	return timefmt.AppendTimestampMicros(dst, v.Int)
}

// finerTime returns the type that holds the values of two types of time.
func finerTime(a, b format.Type) format.Type {
	if microsIn(a) < microsIn(b) {
		return a
	}
	return b
}

// roundMicros returns the nearest whole number of microseconds.
func roundMicros(micros float64) (int64, error) {
	if !(math.Abs(micros) < math.MaxInt64) {
		return 0, fmt.Errorf("%g microseconds is out of range", micros)
	}
	return int64(math.RoundToEven(micros)), nil
}
