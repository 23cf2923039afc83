package timefmt

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Lengths of time in milliseconds.
const (
	Second = 1000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// Unit is a unit of time.
type Unit uint8

// The units. Those up to Weeks have a fixed length in UTC.
const (
	Nanoseconds Unit = iota
	Microseconds
	Milliseconds
	Seconds
	Minutes
	Hours
	Days
	Weeks
	Months
	Quarters
	Years
)

var units = [...]struct {
	name   string
	length time.Duration
	months int64
}{
	{"NANOSECONDS", time.Nanosecond, 0}, {"MICROSECONDS", time.Microsecond, 0}, {"MILLISECONDS", time.Millisecond, 0},
	{"SECONDS", time.Second, 0}, {"MINUTES", time.Minute, 0}, {"HOURS", time.Hour, 0}, {"DAYS", 24 * time.Hour, 0},
	{"WEEKS", 7 * 24 * time.Hour, 0}, {"MONTHS", 0, 1}, {"QUARTERS", 0, 3}, {"YEARS", 0, 12},
}

// ParseUnit reads the name of a unit, singular or plural, in any case.
func ParseUnit(name string) (Unit, error) {
	for u, unit := range units {
		if strings.EqualFold(name, unit.name) || strings.EqualFold(name, unit.name[:len(unit.name)-1]) {
			return Unit(u), nil
		}
	}
	return Milliseconds, fmt.Errorf("unknown time unit %.40q: use one such as MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS", name)
}

func (u Unit) String() string { return units[u].name }

// Millis returns the length of a unit from Milliseconds to Weeks, and otherwise 0.
func (u Unit) Millis() int64 { return units[u].length.Milliseconds() }

// Convert turns a count of u since 1970 into a count of another unit. Like Java's TimeUnit it cuts toward zero,
// and stops at the ends of the range rather than overflow.
func (u Unit) Convert(n int64, to Unit) int64 {
	from, into := int64(units[u].length), int64(units[to].length)
	switch {
	case u == to:
		return n
	case from == 0:
		return Milliseconds.Convert(u.Add(0, n), to)
	case into == 0:
		return to.Between(0, u.Convert(n, Milliseconds))
	case from < into:
		return n / (into / from)
	}
	return Scale(n, from/into)
}

// Add returns the time n units after ms, in UTC. A day that the new month lacks becomes its last.
func (u Unit) Add(ms, n int64) int64 {
	if units[u].months == 0 {
		return SaturatingAdd(ms, u.Convert(n, Milliseconds))
	}
	t := time.UnixMilli(ms).UTC()
	year, month, day := t.Date()
	months := SaturatingAdd(int64(year)*12+int64(month)-1, Scale(n, units[u].months))
	lastDay := (monthStart(SaturatingAdd(months, 1)) - monthStart(months)) / Day
	return SaturatingAdd(monthStart(months), (min(int64(day), lastDay)-1)*Day+ms-FloorDiv(ms, Day)*Day)
}

// Between returns the number of whole units from a to b, in UTC.
func (u Unit) Between(a, b int64) int64 {
	if b < a {
		return -u.Between(b, a)
	}
	if units[u].months == 0 {
		span := b - a
		if span < 0 {
			span = math.MaxInt64
		}
		return Milliseconds.Convert(span, u)
	}
	months := MonthOf(b) - MonthOf(a)
	if Months.Add(a, months) > b {
		months--
	}
	return months / units[u].months
}

// MonthOf returns the number of months from the start of year 0 to a time.
func MonthOf(ms int64) int64 {
	days := FloorDiv(ms, Day) + daysBefore1970
	era := FloorDiv(days, daysInEra)
	day := uint32(days - era*daysInEra)
	year := (day - day/1460 + day/36524 - day/(daysInEra-1)) / 365
	day -= 365*year + year/4 - year/100
	return (era*400+int64(year))*12 + int64((5*day+2)/153) + 2
}

// The calendar repeats after an era of 400 years. These count years from March, so that a leap day comes last.
const (
	daysInEra      = 146_097
	daysBefore1970 = 719_468
)

// monthStart undoes MonthOf.
func monthStart(months int64) int64 {
	months = max(-24*maxYear, min(months, 24*maxYear)) - 2
	era := FloorDiv(months, 400*12)
	month := uint32(months - era*400*12)
	year := month / 12
	day := 365*year + year/4 - year/100 + (153*(month%12)+2)/5
	return Scale(era*daysInEra+int64(day)-daysBefore1970, Day)
}

// FloorDiv returns a/b rounded down, for a positive b.
func FloorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}

// Scale returns n times a positive factor, or the end of the range that the product lies beyond.
func Scale(n, factor int64) int64 {
	if uint64(n+1<<31)|uint64(factor) < 1<<32 { // the usual case, without a division
		return n * factor
	}
	switch {
	case n > math.MaxInt64/factor:
		return math.MaxInt64
	case n < math.MinInt64/factor:
		return math.MinInt64
	}
	return n * factor
}

// SaturatingAdd returns a+b, or the end of the range that the sum lies beyond.
func SaturatingAdd(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
