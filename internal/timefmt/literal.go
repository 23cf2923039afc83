package timefmt

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Literal is a time as a text spells it.
type Literal struct {
	// Wall is the date and the time of day, in microseconds since 1970.
	Wall int64
	// Offset is the microseconds by which that clock is ahead of UTC, if the text says so.
	Offset    int64
	HasOffset bool
}

// maxMicroYear keeps a time within 64 bits of microseconds.
const maxMicroYear = 290_000

// ParseLiteral reads what ParseISO does, to the microsecond. Of bare digits it takes a year (2026), a date (20260301)
// and the 13 digits of epoch milliseconds, which cannot be mistaken for each other.
func ParseLiteral(text string) (Literal, error) {
	spelled := strings.TrimSpace(text)
	if strings.TrimLeft(spelled, "0123456789") == "" {
		switch len(spelled) {
		case len("2026"):
			spelled += "-01-01"
		case len("20260301"):
			spelled = spelled[:4] + "-" + spelled[4:6] + "-" + spelled[6:]
		case len("1772323200000"):
			n, _ := strconv.ParseInt(spelled, 10, 64) // Thirteen digits fit.
			return Literal{Wall: n * 1000, HasOffset: true}, nil
		}
	}
	f, ok := scanISO(spelled, time.UTC)
	ms, valid := f.millis()
	if !ok || !valid || max(f.year, -f.year) > maxMicroYear {
		return Literal{}, errNotISO(text)
	}
	offset := int64(f.offset) * Second * 1000
	return Literal{Wall: ms*1000 + int64(f.micro) + offset, Offset: offset, HasOffset: f.hasOffset}, nil
}

// In returns the time in microseconds since 1970, reading a text without an offset on the clocks of a zone.
func (l Literal) In(zone *time.Location) int64 {
	if l.HasOffset {
		return l.Wall - l.Offset
	}
	return InMicros(l.Wall, func(ms int64) int64 { return FromWall(ms, zone) })
}

// InMicros applies a shift of milliseconds to a time in microseconds.
func InMicros(micros int64, shift func(ms int64) int64) int64 {
	ms := FloorDiv(micros, 1000)
	return SaturatingAdd(micros, Scale(shift(ms)-ms, 1000))
}

// AppendDate appends a count of days since 1970 as 2026-03-01.
func AppendDate(dst []byte, days int64) []byte {
	dst = appendDateTime(dst, Scale(days, Day), ' ')
	return dst[:len(dst)-len(" 00:00:00")]
}

// AppendTimestampMicros is AppendTimestamp for a time in microseconds.
func AppendTimestampMicros(dst []byte, micros int64) []byte {
	ms := FloorDiv(micros, 1000)
	if micros%1000 == 0 {
		return AppendTimestamp(dst, ms)
	}
	dst = appendMillis(appendDateTime(dst, ms, ' '), ms)
	return bytes.TrimRight(appendNumber(dst, int(micros-ms*1000), 3), "0")
}

func errNotISO(text string) error {
	return fmt.Errorf("%.80q is not a time such as 2026-03-01 08:00:00 or 2026-03-01T08:00:00Z", text)
}
