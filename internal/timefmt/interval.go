package timefmt

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DayMicros is the length of a day without a change of clocks.
const DayMicros = Day * 1000

// Interval is a span of time. Its months and days follow a calendar, so their lengths vary.
type Interval struct{ Months, Days, Micros int64 }

// Interval returns one of u. That of a nanosecond is empty.
func (u Unit) Interval() Interval {
	if u == Days || u == Weeks {
		return Interval{Days: u.Millis() / Day}
	}
	return Interval{Months: units[u].months, Micros: units[u].length.Microseconds()}
}

var (
	intervalPart = regexp.MustCompile(`^\s*(?:([-+]?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?|([-+]?\d{1,19}(?:\.\d{1,9})?)\s*([a-z]+))`)
	shortUnits   = map[string]Unit{
		"us": Microseconds, "ms": Milliseconds, "s": Seconds, "sec": Seconds, "secs": Seconds, "m": Minutes, "min": Minutes,
		"mins": Minutes, "h": Hours, "hr": Hours, "hrs": Hours, "d": Days, "w": Weeks, "mon": Months, "mons": Months, "y": Years,
		"yr": Years, "yrs": Years,
	}
)

// ParseInterval reads numbers with units, and a time of day: 90 days, 1.5 hours, 1 year 2 months 04:30:00.
func ParseInterval(text string) (sum Interval, err error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	for more := true; more && err == nil; more = rest != "" {
		match := intervalPart.FindStringSubmatch(rest)
		if match == nil {
			return sum, fmt.Errorf("%.80q is not an interval such as '90 days' or '1 hour 30 minutes'", text)
		}
		rest = rest[len(match[0]):]
		if sign := match[1]; match[2] != "" {
			for i := 0; i < 3 && err == nil; i++ {
				err = sum.add(sign+"0"+match[2+i], Hours-Unit(i))
			}
			continue
		}
		unit, short := shortUnits[match[6]]
		if !short {
			unit, err = ParseUnit(match[6])
		}
		if err == nil {
			err = sum.add(match[5], unit)
		}
	}
	return sum, err
}

// maxIntervalYears keeps the parts of an interval, and their sum, within 64 bits of microseconds.
const maxIntervalYears = 90_000

// add adds a decimal number of a unit. A fraction of a day becomes hours.
func (i *Interval) add(number string, unit Unit) error {
	amount, _ := new(big.Rat).SetString(number)
	amount.Mul(amount, big.NewRat(max(units[unit].months, units[unit].length.Microseconds()), 1))
	whole := new(big.Int).Quo(amount.Num(), amount.Denom())
	part := Interval{Micros: whole.Int64()}
	switch {
	case unit == Nanoseconds || unit >= Months && !amount.IsInt():
		return fmt.Errorf("an interval holds whole months and microseconds, not %s %s", number, strings.ToLower(unit.String()))
	case unit >= Months:
		part = Interval{Months: part.Micros}
	case unit >= Days:
		part = Interval{Days: part.Micros / DayMicros, Micros: part.Micros % DayMicros}
	}
	*i = i.Plus(part)
	if !whole.IsInt64() {
		return errLongInterval
	}
	return i.Check()
}

var errLongInterval = fmt.Errorf("an interval exceeds the limit of %d years", maxIntervalYears)

// Check refuses an interval that is too long to compute with.
func (i Interval) Check() error {
	within := func(n, perYear int64) bool { return -maxIntervalYears*perYear <= n && n <= maxIntervalYears*perYear }
	if !within(i.Months, 12) || !within(i.Days, 366) || !within(i.Micros, 366*DayMicros) {
		return errLongInterval
	}
	return nil
}

// Plus returns the sum of two intervals.
func (i Interval) Plus(other Interval) Interval {
	return Interval{SaturatingAdd(i.Months, other.Months), SaturatingAdd(i.Days, other.Days), SaturatingAdd(i.Micros, other.Micros)}
}

// Times returns n of i.
func (i Interval) Times(n int64) Interval {
	times := func(part int64) int64 {
		switch {
		case part == 0:
			return 0
		case part < 0:
			return -1 - SaturatingAdd(Scale(n, -part), -1)
		}
		return Scale(n, part)
	}
	return Interval{times(i.Months), times(i.Days), times(i.Micros)}
}

// Length returns the microseconds of an interval without months, with days of 24 hours.
func (i Interval) Length() int64 { return SaturatingAdd(Scale(i.Days, DayMicros), i.Micros) }

// AddCalendar adds the months and then the days of i to a time, so that a zone's clocks show the same time of day.
func (i Interval) AddCalendar(ms int64, zone *time.Location) int64 {
	if i.Months == 0 && i.Days == 0 {
		return ms
	}
	wall := ToWall(ms, zone)
	if i.Months != 0 {
		wall = Months.Add(wall, i.Months)
	}
	return FromWall(Days.Add(wall, i.Days), zone)
}

// AppendInterval appends a number of microseconds as 3 days 04:05:06.5.
func AppendInterval(dst []byte, micros int64) []byte {
	days, rest := micros/DayMicros, micros%DayMicros
	if days != 0 {
		dst = append(strconv.AppendInt(dst, days, 10), " day"...)
		if days != 1 && days != -1 {
			dst = append(dst, 's')
		}
		if rest == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	if rest < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	return time.UnixMicro(rest).UTC().AppendFormat(dst, "15:04:05.999999")
}
