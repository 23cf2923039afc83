package timefmt

import (
	"strings"
	"time"
)

// scanner reads the pieces of a time from text. It remembers a failure, to be checked once at the end.
type scanner struct {
	rest   string
	failed bool
}

// take consumes prefix, in any case, if it is next.
func (s *scanner) take(prefix string) bool {
	if len(s.rest) < len(prefix) || !strings.EqualFold(s.rest[:len(prefix)], prefix) {
		return false
	}
	s.rest = s.rest[len(prefix):]
	return true
}

func (s *scanner) expect(prefix string) {
	if !s.take(prefix) {
		s.failed = true
	}
}

func (s *scanner) atDigit() bool { return s.rest != "" && s.rest[0]-'0' <= 9 }

// number reads from least to greatest digits.
func (s *scanner) number(least, greatest int) (n int) {
	digits := 0
	for ; digits < greatest && s.atDigit(); digits++ {
		n, s.rest = n*10+int(s.rest[0]-'0'), s.rest[1:]
	}
	s.failed = s.failed || digits < least
	return n
}

func (s *scanner) signed(least, greatest int) int {
	if s.take("-") {
		return -s.number(least, greatest)
	}
	s.take("+")
	return s.number(least, greatest)
}

// fraction reads the digits after a second's decimal point and returns whole microseconds.
func (s *scanner) fraction(greatest int) (micros int) {
	s.failed = s.failed || !s.atDigit()
	for scale := 100_000; greatest > 0 && s.atDigit(); scale, greatest = scale/10, greatest-1 {
		micros += scale * s.number(1, 1)
	}
	return micros
}

// offset reads Z, UTC, +05, -0530 or +05:30 and returns seconds.
func (s *scanner) offset() int {
	named := s.take("Z") || s.take("UTC") || s.take("GMT")
	sign := 1
	if s.take("-") {
		sign = -1
	} else if !s.take("+") {
		s.failed = s.failed || !named
		return 0
	}
	hours, minutes := s.number(1, 2), 0
	if s.take(":") || s.atDigit() {
		minutes = s.number(2, 2)
	}
	s.failed = s.failed || hours > 23 || minutes > 59
	return sign * (hours*3600 + minutes*60)
}

// fields is a time as a text spells it.
type fields struct {
	year, month, day            int
	hour, minute, second, milli int
	micro                       int // past the millisecond
	offset                      int // seconds
	hasOffset                   bool
	zone                        *time.Location
}

// maxYear keeps a time within 64 bits of milliseconds.
const maxYear = 292_000_000

// millis returns the time, and whether the calendar has it.
func (f *fields) millis() (int64, bool) {
	t := time.Date(f.year, time.Month(f.month), f.day, f.hour, f.minute, f.second, 0, time.UTC)
	valid := f.month >= 1 && f.month <= 12 && f.hour < 24 && f.minute < 60 && f.second < 60 && t.Day() == f.day &&
		f.day <= 31 && max(f.year, -f.year) <= maxYear
	local := t.UnixMilli() + int64(f.milli)
	if f.hasOffset {
		return local - int64(f.offset)*Second, valid
	}
	return fromLocal(local, f.zone), valid
}
