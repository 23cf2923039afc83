package spelling

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/timefmt"
)

// ErrNotTime is the fault of text that no style reads as a time.
var ErrNotTime = errors.New("not a date")

// Time reads a date, with or without a time of day, as microseconds since 1970. Without an offset it is in UTC.
func (s Style) Time(text string) (int64, error) {
	const isoDate = len(time.DateOnly)
	if len(text) >= isoDate && text[4] == '-' && text[7] == '-' {
		if literal, err := timefmt.ParseLiteral(text); err == nil {
			return literal.In(time.UTC), nil
		}
	}
	d, ok := splitDate(text)
	if !ok {
		return 0, ErrNotTime
	}
	month, day := d.first, d.second
	if d.yearLast {
		order := s.Dates
		switch {
		case order != "":
		case d.first > 12 || d.first == d.second || d.dotted && d.second <= 12:
			order = DayFirst
		case d.second > 12:
			order = MonthFirst
		default:
			return 0, &AmbiguityError{text, "day first or month first", "--date-order dmy or mdy (recordReader.prop.dateOrder)"}
		}
		if order == DayFirst {
			month, day = day, month
		}
	}
	clock, ok := isoClock(d.rest)
	literal, err := timefmt.ParseLiteral(fmt.Sprintf("%04d-%02d-%02d%s", d.year, month, day, clock))
	if !ok || err != nil {
		return 0, ErrNotTime
	}
	return literal.In(time.UTC), nil
}

// date is a date taken apart. Unless yearLast, first is the month and second the day.
type date struct {
	year, first, second int
	yearLast            bool
	dotted              bool // no locale that separates with dots puts the month first
	rest                string
}

const weekday = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?`

var (
	yearFirst      = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(\D.*)?$`)
	yearLast       = regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)([-/.]) ?(\d{4}|\d\d)(\D.*)?$`)
	dayThenName    = regexp.MustCompile(`(?i)^` + weekday + `(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]([a-z]{3,9})\.?,?[-/ ](\d{4}|\d\d)(\D.*)?$`)
	nameThenDay    = regexp.MustCompile(`(?i)^` + weekday + `([a-z]{3,9})\.?[- ] ?(\d\d?)(?:st|nd|rd|th)?,?[- ](\d{4})(\D.*)?$`)
	clockAfterDate = regexp.MustCompile(`(?i)^(?:T|,? +(?:at )?|:)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?` +
		` ?([ap]m)? ?(?:z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?$`)
)

func splitDate(text string) (date, bool) {
	const shortest = len("1/1/24")
	if len(text) < shortest || len(text) > maxLength || !strings.ContainsAny(text, "0123456789") {
		return date{}, false
	}
	text = strings.ReplaceAll(text, "\u202f", " ") // it stands before AM and PM in newer locales
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		return date{year: atoi(m[1]), first: atoi(m[2]), second: atoi(m[3]), rest: m[4]}, true
	}
	if m := yearLast.FindStringSubmatch(text); m != nil { // With a short year, 1.2.33 is more likely a version.
		d := date{year: year(m[5]), first: atoi(m[1]), second: atoi(m[3]), yearLast: true, dotted: m[2] == ".", rest: m[6]}
		return d, len(m[5]) == 4 || m[2]+m[4] == "//"
	}
	if m := dayThenName.FindStringSubmatch(text); m != nil {
		return date{year: year(m[3]), first: month(m[2]), second: atoi(m[1]), rest: m[4]}, true
	}
	if m := nameThenDay.FindStringSubmatch(text); m != nil {
		return date{year: year(m[3]), first: month(m[1]), second: atoi(m[2]), rest: m[4]}, true
	}
	return date{}, false
}

// isoClock rewrites what follows a date, such as " 1:05 PM", as ISO 8601 has it.
func isoClock(text string) (string, bool) {
	m := clockAfterDate.FindStringSubmatch(text)
	if m == nil {
		return "", text == ""
	}
	hour := atoi(m[1])
	if m[4] != "" {
		hour = hour%12 + 12*strings.Count(strings.ToLower(m[4]), "pm")
	}
	return fmt.Sprintf("T%02d:%s%s%s", hour, m[2], strings.Replace(m[3], ",", ".", 1), m[5]), m[4] == "" || atoi(m[1]) <= 12
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// year takes two digits for a year from 1950 to 2049.
func year(digits string) int {
	if len(digits) > 2 {
		return atoi(digits)
	}
	return 1950 + (atoi(digits)+50)%100
}

// month returns the number of the month whose English name starts with prefix, or 0.
func month(prefix string) int {
	for m := time.January; m <= time.December; m++ {
		if name := m.String(); len(prefix) <= len(name) && strings.EqualFold(prefix, name[:len(prefix)]) {
			return int(m)
		}
	}
	return 0
}
