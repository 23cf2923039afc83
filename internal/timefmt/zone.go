package timefmt

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts that have no zone database
)

var zones sync.Map // name to *time.Location; bounded by the database, since only its names are kept

// Zone returns the zone with a name such as Asia/Tokyo, or an offset such as +05:30 or GMT-8.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	s := scanner{rest: name}
	if offset := s.offset(); !s.failed && s.rest == "" {
		if offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(string(appendOffset(nil, offset, true)), offset), nil
	}
	name = strings.Clone(name)
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name[0] < 'A' || name[0] > 'Z' || name == "Local" ||
		strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, fmt.Errorf("unknown time zone %.80q: use a name such as Asia/Tokyo or an offset such as +05:30", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// IsFixed reports whether a zone has always had one offset.
func IsFixed(zone *time.Location) bool {
	start, end := time.Unix(0, 0).In(zone).ZoneBounds()
	return start.IsZero() && end.IsZero()
}

// offsetAt returns the milliseconds by which a zone's clocks are ahead of UTC at a time.
func offsetAt(ms int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMilli(ms).In(zone).Zone()
	return int64(seconds) * Second
}

// fromLocal returns the time at which a zone's clocks show local. If they show it twice, that is the first
// time. If they jump over it, it is read by the offset from before the jump.
func fromLocal(local int64, zone *time.Location) int64 {
	before, after := offsetAt(local-Day, zone), offsetAt(local+Day, zone)
	if before != after && offsetAt(local-before, zone) != before && offsetAt(local-after, zone) == after {
		return local - after
	}
	return local - before
}

// ToWall returns what a zone's clocks show at a time.
func ToWall(ms int64, zone *time.Location) int64 { return SaturatingAdd(ms, offsetAt(ms, zone)) }

// FromWall undoes ToWall as PostgreSQL and DuckDB do. It differs from fromLocal in taking the second of two times
// at which the clocks show the same.
func FromWall(wall int64, zone *time.Location) int64 {
	offset := offsetAt(SaturatingAdd(wall, Day), zone)
	if offsetAt(SaturatingAdd(wall, -offset), zone) != offset {
		offset = offsetAt(SaturatingAdd(wall, -Day), zone)
	}
	return SaturatingAdd(wall, -offset)
}

func appendOffset(dst []byte, seconds int, colon bool) []byte {
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	dst = appendNumber(append(dst, sign), seconds/3600, 2)
	if colon {
		dst = append(dst, ':')
	}
	return appendNumber(dst, seconds/60%60, 2)
}
