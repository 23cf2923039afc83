package timefmt

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Format says how a dateTime column holds its times: as a count of units since 1970, or as text.
type Format struct {
	// Step is what a count counts.
	Step Granularity
	// Timestamp is set for the TIMESTAMP format: milliseconds, which may also be spelled as a date and time.
	Timestamp bool
	// Pattern is set for times that are text.
	Pattern *Pattern
}

// EpochMillis is the format 1:MILLISECONDS:EPOCH.
var EpochMillis = Format{Step: Granularity{1, Milliseconds}}

// ParseFormat reads a format in either form: 5:MINUTES:EPOCH or EPOCH|MINUTES|5, 1:MILLISECONDS:TIMESTAMP or
// TIMESTAMP, 1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd tz(Asia/Tokyo) or SIMPLE_DATE_FORMAT|yyyy-MM-dd|Asia/Tokyo.
func ParseFormat(spec string) (Format, error) {
	f, err := parseFormat(spec)
	if err != nil {
		return EpochMillis, fmt.Errorf("time format %.120q: %w", spec, err)
	}
	return f, nil
}

func parseFormat(spec string) (f Format, err error) {
	var kind, size, unit, pattern, zone string
	if spec != "" && spec[0]-'0' <= 9 {
		parts := append(strings.SplitN(spec, ":", 4), "", "", "")
		size, unit, kind, pattern = parts[0], parts[1], parts[2], parts[3]
		if before, name, ok := strings.Cut(pattern, "tz("); ok {
			pattern, zone = before, strings.TrimSuffix(strings.TrimSpace(name), ")")
		}
	} else {
		parts := append(strings.SplitN(spec, "|", 3), "", "")
		kind, unit, size = parts[0], cmp.Or(parts[1], "MILLISECONDS"), cmp.Or(parts[2], "1")
		pattern, zone = parts[1], parts[2]
	}
	f = EpochMillis
	switch strings.ToUpper(strings.TrimSpace(kind)) {
	case "EPOCH":
		f.Step, err = newGranularity(size, unit)
	case "TIMESTAMP":
		f.Timestamp = true
	case "SIMPLE_DATE_FORMAT":
		var location *time.Location
		if location, err = Zone(cmp.Or(strings.TrimSpace(zone), "UTC")); err == nil {
			f.Pattern, err = Compile(strings.TrimSpace(pattern), location)
		}
	default:
		err = fmt.Errorf("%.40q is not EPOCH, TIMESTAMP or SIMPLE_DATE_FORMAT, as in 1:MILLISECONDS:EPOCH", kind)
	}
	return f, err
}

// ToMillis returns the time that a whole number stands for. Under a pattern, such as yyyyMMdd, its digits are read.
func (f Format) ToMillis(n int64) (int64, error) {
	if f.Pattern != nil {
		return f.Pattern.Parse(strconv.FormatInt(n, 10))
	}
	return f.Step.Unit.Convert(Scale(n, f.Step.Size), Milliseconds), nil
}

// Parse returns the time that a text stands for.
func (f Format) Parse(text string) (int64, error) {
	if f.Pattern != nil {
		return f.Pattern.Parse(text)
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	switch {
	case err == nil:
		return f.ToMillis(n)
	case f.Timestamp:
		return ParseISO(text)
	}
	return 0, fmt.Errorf("%.80q is not a whole number of %s since 1970", text, strings.ToLower(f.Step.Unit.String()))
}

// FromMillis returns the count that stands for a time, in a format without a pattern.
func (f Format) FromMillis(ms int64) int64 {
	return Milliseconds.Convert(ms, f.Step.Unit) / f.Step.Size
}

// Append appends the text that stands for a time, in any format.
func (f Format) Append(dst []byte, ms int64) []byte {
	if f.Pattern != nil {
		return f.Pattern.Append(dst, ms)
	}
	return strconv.AppendInt(dst, f.FromMillis(ms), 10)
}
