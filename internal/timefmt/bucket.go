package timefmt

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Granularity is the size of a bucket of time.
type Granularity struct {
	Size int64
	Unit Unit
}

// ParseGranularity reads 15:MINUTES, MINUTES|15 or MINUTES.
func ParseGranularity(spec string) (Granularity, error) {
	size, unit, colon := strings.Cut(spec, ":")
	if !colon {
		var sized bool
		unit, size, sized = strings.Cut(spec, "|")
		if !sized {
			size = "1"
		}
	}
	g, err := newGranularity(size, unit)
	if err != nil {
		return g, fmt.Errorf("granularity %.80q is not like 15:MINUTES or MINUTES|15: %w", spec, err)
	}
	return g, nil
}

func newGranularity(size, unit string) (Granularity, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(size), 10, 32)
	if err != nil || n <= 0 {
		return Granularity{1, Milliseconds}, fmt.Errorf("the size %.40q is not a positive whole number", size)
	}
	u, err := ParseUnit(strings.TrimSpace(unit))
	return Granularity{n, u}, err
}

// Millis returns the length of a bucket, at least 1, or 0 if it is counted in months.
func (g Granularity) Millis() int64 {
	if g.Unit >= Months {
		return 0
	}
	return max(1, g.Unit.Convert(g.Size, Milliseconds))
}

// Bucket is the start of a bucket of time, and a span [From, Until) of times that are known to share it. The
// span lets a caller with times close together skip most of the work.
type Bucket struct{ Start, From, Until int64 }

// Floor returns the bucket that holds a time, by a zone's calendar. Buckets start anew with each larger unit:
// those of minutes with the hour, those of days with the month. Weeks start on Monday.
func (g Granularity) Floor(ms int64, zone *time.Location) Bucket {
	return floorInZone(ms, zone, g.floorLocal, g.Unit >= Days, g.Size > 1)
}

// floorInZone returns the bucket that holds a time, given the buckets of a clock that never jumps. These may be days or
// longer, and may be wide enough to hold a jump.
func floorInZone(ms int64, zone *time.Location, floorLocal func(int64) (from, to int64), days, wide bool) Bucket {
	offset := offsetAt(ms, zone)
	from, to := floorLocal(SaturatingAdd(ms, offset))
	start := SaturatingAdd(from, -offset)
	b := Bucket{start, start, SaturatingAdd(to, -offset)}
	if zone == time.UTC {
		return b
	}
	since, until := time.UnixMilli(ms).In(zone).ZoneBounds()
	if !since.IsZero() {
		b.From = max(b.From, since.UnixMilli())
	}
	if !until.IsZero() { // on the last day of a future leap year, Go gives an end that has already passed
		b.Until = min(b.Until, max(until.UnixMilli(), SaturatingAdd(ms, 1)))
	}
	// The hour that clocks repeat is two buckets, but the day on which they do so is one.
	if days || wide && b.From != start {
		b.Start = min(fromLocal(from, zone), b.From)
	}
	return b
}

// FloorFromEpoch returns the bucket that holds a time, counting buckets from 1970 in UTC.
func (g Granularity) FloorFromEpoch(ms int64) Bucket {
	size := g.Millis()
	if size == 0 {
		return g.Floor(ms, time.UTC)
	}
	n := FloorDiv(ms, size)
	return Bucket{Scale(n, size), Scale(n, size), Scale(SaturatingAdd(n, 1), size)}
}

// floorLocal returns the bucket that holds a time on a clock that never jumps.
func (g Granularity) floorLocal(ms int64) (from, to int64) {
	switch {
	case g.Unit < Milliseconds:
		return ms, SaturatingAdd(ms, 1)
	case g.Unit >= Months:
		size := g.Size * units[g.Unit].months
		first := FloorDiv(MonthOf(ms), size) * size
		return monthStart(first), monthStart(first + size)
	case g.Unit == Weeks:
		const sinceMonday = 3 // 1970 began on a Thursday
		first := FloorDiv(FloorDiv(ms, Day)+sinceMonday, 7*g.Size)*7*g.Size - sinceMonday
		return Scale(first, Day), Scale(first+7*g.Size, Day)
	}
	if g.Size == 1 {
		b := g.FloorFromEpoch(ms)
		return b.From, b.Until
	}
	size := g.Millis()
	larger := Granularity{1, g.Unit + 1}
	if g.Unit == Days {
		larger.Unit = Months
	}
	origin, end := larger.floorLocal(ms)
	from = origin + (ms-origin)/size*size
	return from, min(SaturatingAdd(from, size), end)
}

// Ruler is buckets that follow each other on a zone's clocks, each of some Months or else of a Length in milliseconds.
type Ruler struct {
	Months, Length int64
	// Origin is a time in the first month of a bucket, or else the start of one.
	Origin int64
	// Shift moves the starts of buckets of months.
	Shift int64
}

// Ruler returns the buckets of g counted from 1970, which unlike those of Floor all have the full size.
func (g Granularity) Ruler() Ruler {
	if g.Unit == Weeks {
		return Ruler{Length: g.Millis(), Origin: -3 * Day}
	}
	return Ruler{Months: g.Size * units[g.Unit].months, Length: g.Millis(), Origin: monthStart(0) * min(units[g.Unit].months, 1)}
}

// Floor returns the bucket that holds a time.
func (r Ruler) Floor(ms int64, zone *time.Location) Bucket {
	return floorInZone(ms, zone, r.floorLocal, r.Months > 0 || r.Length >= Day, true)
}

func (r Ruler) floorLocal(ms int64) (from, to int64) {
	if r.Months > 0 {
		origin := MonthOf(r.Origin)
		first := origin + FloorDiv(MonthOf(SaturatingAdd(ms, -r.Shift))-origin, r.Months)*r.Months
		return SaturatingAdd(monthStart(first), r.Shift), SaturatingAdd(monthStart(first+r.Months), r.Shift)
	}
	from = SaturatingAdd(Scale(FloorDiv(SaturatingAdd(ms, -r.Origin), r.Length), r.Length), r.Origin)
	return from, SaturatingAdd(from, r.Length)
}

// Divides reports whether buckets that start anew with each larger unit, as those of Floor do, are those of Ruler.
func (g Granularity) Divides() bool {
	return g.Size == 1 || g.Unit > Days || g.Unit < Days && (g.Unit+1).Convert(1, g.Unit)%g.Size == 0
}
