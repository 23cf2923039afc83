package timefmt

import (
	"fmt"
	"strings"
	"time"
)

// reading is a time being read by a pattern, with the fields that only make sense once all are known.
type reading struct {
	scanner
	fields
	dayOfYear, week, weekday int // 0 if absent
	hasWeekYear, afternoon   bool
}

// Parse reads a time. Fields that the pattern lacks are those of 1970-01-01 00:00.
func (p *Pattern) Parse(text string) (int64, error) {
	if p.iso {
		return parseISO(text, p.zone)
	}
	r := reading{scanner: scanner{rest: text}, fields: fields{year: 1970, month: 1, day: 1, zone: p.zone}}
	for i, piece := range p.pieces {
		r.read(piece, i+1 < len(p.pieces) && p.pieces[i+1].numeric())
	}
	r.settle()
	ms, valid := r.millis()
	if r.failed || r.rest != "" || !valid {
		return 0, fmt.Errorf("%.80q is not a time of the form %s", text, p.text)
	}
	return ms, nil
}

// read consumes one piece. If a number follows at once, only the piece's width says where a year ends.
func (r *reading) read(p piece, crowded bool) {
	within := func(low, high, digits int) int {
		n := r.number(1, max(digits, min(p.count, 9)))
		r.failed = r.failed || n < low || n > high
		return n
	}
	switch p.letter {
	case 0:
		r.expect(p.literal)
	case 'y', 'Y', 'x':
		r.year, r.hasWeekYear = r.readYear(p.count, crowded), p.letter == 'x'
	case 'C':
		r.year = within(0, 99, 2) * 100
	case 'M':
		if p.numeric() {
			r.month = within(1, 12, 2)
		} else {
			r.month = r.name(12, func(i int) string { return time.Month(i).String() })
		}
	case 'E':
		r.weekday = r.name(7, func(i int) string { return time.Weekday(i % 7).String() })
	case 'e':
		r.weekday = within(1, 7, 1)
	case 'w':
		r.week = within(1, 53, 2)
	case 'D':
		r.dayOfYear = within(1, 366, 3)
	case 'd':
		r.day = within(1, 31, 2)
	case 'H':
		r.hour = within(0, 23, 2)
	case 'k':
		r.hour = within(1, 24, 2) % 24
	case 'K':
		r.hour = within(0, 11, 2)
	case 'h':
		r.hour = within(1, 12, 2) % 12
	case 'm':
		r.minute = within(0, 59, 2)
	case 's':
		r.second = within(0, 59, 2)
	case 'S':
		r.milli = r.fraction(p.count) / 1000
	case 'a':
		r.afternoon = r.take("PM")
		if !r.afternoon {
			r.expect("AM")
		}
	case 'G':
		r.expect("AD")
	default:
		r.readZone(p)
	}
}

// twoDigitPivot is the first year that two digits can stand for. Joda moves it with the clock, which would let
// replicas disagree.
const twoDigitPivot = 1950

func (r *reading) readYear(count int, crowded bool) int {
	limit, before := 9, len(r.rest)
	if crowded {
		limit = min(count, limit)
	}
	year := r.signed(1, limit)
	if count == 2 && before-len(r.rest) == 2 && year >= 0 {
		return twoDigitPivot + (year+100-twoDigitPivot%100)%100
	}
	return year
}

// name reads one of count names, whole or as three letters, and returns its number from 1.
func (r *reading) name(count int, nameOf func(int) string) int {
	for i := 1; i <= count; i++ {
		if name := nameOf(i); r.take(name) || r.take(name[:3]) {
			return i
		}
	}
	r.failed = true
	return 1
}

// abbreviations holds the hours from UTC of the short zone names that Joda reads.
var abbreviations = map[string]int{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}

func (r *reading) readZone(p piece) {
	end := strings.IndexAny(r.rest+" ", " ,])")
	hours, short := abbreviations[r.rest[:end]]
	switch {
	case p.letter == 'Z' && p.count >= 3:
		zone, err := Zone(r.rest[:end])
		if err != nil {
			zone, r.failed = time.UTC, true
		}
		r.zone, r.rest = zone, r.rest[end:]
	case p.letter == 'z' && short:
		r.fields.offset, r.hasOffset, r.rest = hours*3600, true, r.rest[end:]
	default:
		r.fields.offset, r.hasOffset = r.scanner.offset(), true
	}
}

// settle turns a day of the year, or a week and its day, into a month and a day.
func (r *reading) settle() {
	if r.afternoon && r.hour < 12 {
		r.hour += 12
	}
	var date time.Time
	switch {
	case r.dayOfYear > 0:
		date = time.Date(r.year, time.January, r.dayOfYear, 0, 0, 0, 0, time.UTC)
		r.failed = r.failed || date.Year() != r.year
	case r.week > 0 || r.hasWeekYear && r.month == 1 && r.day == 1:
		anchor := time.Date(r.year, time.January, 4, 0, 0, 0, 0, time.UTC) // always in week 1
		date = anchor.AddDate(0, 0, 7*(max(r.week, 1)-1)+max(r.weekday, 1)-ISOWeekday(anchor))
		year, _ := date.ISOWeek()
		r.failed = r.failed || year != r.year
	default:
		return
	}
	r.year, r.month, r.day = date.Year(), int(date.Month()), date.Day()
}
