// Package timefmt turns times into text and back as Pinot does: Joda patterns, zones, and the format and
// granularity specs of dateTime columns. A time is a count of milliseconds since 1970, UTC.
package timefmt

import (
	"strings"
	"time"
)

// AppendTimestamp appends a time as a TIMESTAMP cell shows it: 2026-03-01 08:00:00.0.
func AppendTimestamp(dst []byte, ms int64) []byte {
	dst = appendMillis(appendDateTime(dst, ms, ' '), ms)
	for range 2 {
		if dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	return dst
}

// AppendISO appends a time as 2026-03-01T08:00:00Z, with milliseconds if it has any.
func AppendISO(dst []byte, ms int64) []byte {
	dst = appendDateTime(dst, ms, 'T')
	if ms%Second != 0 {
		dst = appendMillis(dst, ms)
	}
	return append(dst, 'Z')
}

func appendDateTime(dst []byte, ms int64, separator byte) []byte {
	t := time.UnixMilli(ms).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	dst = appendNumber(dst, year, 4)
	dst = appendNumber(append(dst, '-'), int(month), 2)
	dst = appendNumber(append(dst, '-'), day, 2)
	dst = appendNumber(append(dst, separator), hour, 2)
	dst = appendNumber(append(dst, ':'), minute, 2)
	return appendNumber(append(dst, ':'), second, 2)
}

func appendMillis(dst []byte, ms int64) []byte {
	return appendNumber(append(dst, '.'), int(ms-FloorDiv(ms, Second)*Second), 3)
}

// appendNumber appends n with at least width digits.
func appendNumber(dst []byte, n, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	var digits [20]byte
	at := len(digits)
	for ; n > 0 || at == len(digits); n /= 10 {
		at--
		digits[at] = byte('0' + n%10)
	}
	for range width - (len(digits) - at) {
		dst = append(dst, '0')
	}
	return append(dst, digits[at:]...)
}

// ParseISO reads yyyy-MM-dd[ HH[:mm[:ss[.f]]][offset]], with a space or a T. Without an offset the time is UTC.
func ParseISO(text string) (int64, error) { return parseISO(text, time.UTC) }

func parseISO(text string, zone *time.Location) (int64, error) {
	f, ok := scanISO(text, zone)
	ms, valid := f.millis()
	if !ok || !valid {
		return 0, errNotISO(text)
	}
	return ms, nil
}

func scanISO(text string, zone *time.Location) (_ fields, ok bool) {
	s, f := scanner{rest: text}, fields{month: 1, day: 1, zone: zone}
	f.year = s.signed(4, 9)
	s.expect("-")
	f.month = s.number(1, 2)
	s.expect("-")
	f.day = s.number(1, 2)
	if s.take("T") || s.take(" ") {
		f.hour = s.number(1, 2)
		if s.take(":") {
			f.minute = s.number(1, 2)
		}
		if s.take(":") {
			f.second = s.number(1, 2)
		}
		if s.take(".") || s.take(",") {
			micros := s.fraction(9)
			f.milli, f.micro = micros/1000, micros%1000
		}
	}
	s.take(" ")
	if s.rest != "" {
		f.offset, f.hasOffset = s.offset(), true
	}
	if strings.HasPrefix(s.rest, "[") && strings.HasSuffix(s.rest, "]") { // a zone's name, which the offset makes idle
		s.rest = ""
	}
	return f, !s.failed && s.rest == ""
}
