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
		if unit, size, sized = strings.Cut(spec, "|"); !sized {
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

// Floor returns the start of the bucket that holds a time, by a zone's calendar. Buckets start anew with each
// larger unit: those of minutes with the hour, those of days with the month. Weeks start on Monday.
//
// Every time from ms until just before next has the same start, which lets a caller skip most calls.
func (g Granularity) Floor(ms int64, zone *time.Location) (start, next int64) {
	offset := offsetAt(ms, zone)
	from, to := g.floorLocal(saturatingAdd(ms, offset))
	start, next = saturatingAdd(from, -offset), saturatingAdd(to, -offset)
	if zone == time.UTC {
		return start, next
	}
	// The hour that clocks repeat is two buckets, but the day on which they do so is one.
	if g.Unit >= Days || g.Size > 1 && offsetAt(start, zone) != offset {
		if first := fromLocal(from, zone); first <= ms {
			start = first
		}
	}
	if _, change := time.UnixMilli(ms).In(zone).ZoneBounds(); !change.IsZero() {
		next = min(next, change.UnixMilli())
	}
	return start, next
}

// floorLocal returns the bucket that holds a time on a clock that never jumps.
func (g Granularity) floorLocal(ms int64) (from, to int64) {
	switch {
	case g.Unit < Milliseconds:
		return ms, saturatingAdd(ms, 1)
	case g.Unit >= Months:
		size := g.Size * units[g.Unit].months
		first := FloorDiv(monthOf(ms), size) * size
		return monthStart(first), monthStart(first + size)
	case g.Unit == Weeks:
		const sinceMonday = 3 // 1970 began on a Thursday
		first := FloorDiv(FloorDiv(ms, Day)+sinceMonday, 7*g.Size)*7*g.Size - sinceMonday
		return Scale(first, Day), Scale(first+7*g.Size, Day)
	}
	size := g.Millis()
	if g.Size == 1 {
		first := FloorDiv(ms, size)
		return Scale(first, size), Scale(saturatingAdd(first, 1), size)
	}
	larger := Granularity{1, g.Unit + 1}
	if g.Unit == Days {
		larger.Unit = Months
	}
	origin, end := larger.floorLocal(ms)
	from = origin + (ms-origin)/size*size
	return from, min(saturatingAdd(from, size), end)
}
