package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// timeUnits are Java's, by the names that configs use.
var timeUnits = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": day,
}

func parseTimeUnit(text string) (time.Duration, error) {
	if unit, ok := timeUnits[strings.ToUpper(text)]; ok {
		return unit, nil
	}
	return 0, fmt.Errorf("%q is not a time unit such as DAYS, HOURS or MINUTES", text)
}

func parseFlag(text string) (bool, error) {
	if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
		return on, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number of zero or more", text)
	}
	return n, nil
}

var periodPattern = regexp.MustCompile(`(?i)^(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?(?:(\d+)(?:ms)?)?$`)

// ParsePeriod reads a length of time such as 1d2h30m, or a plain number of milliseconds.
func ParsePeriod(text string) (time.Duration, error) {
	parts := periodPattern.FindStringSubmatch(text)
	if parts == nil || text == "" {
		return 0, fmt.Errorf("%q is not a period such as 30s, 6h or 1d12h", text)
	}
	var nanos float64
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second, time.Millisecond} {
		if n, err := strconv.ParseFloat(parts[i+1], 64); err == nil {
			nanos += n * float64(unit)
		}
	}
	return saturate(nanos), nil
}

// saturate makes a Duration. One too long to hold, which is how configs say "for ever", becomes the longest.
func saturate(nanos float64) time.Duration {
	if nanos >= math.MaxInt64 {
		return math.MaxInt64
	}
	return time.Duration(nanos)
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGTP]?)B?$`)

// parseSize reads a number of bytes such as 200M or 1.5GB. Prefixes are powers of 1024.
func parseSize(text string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		n, err := strconv.ParseFloat(parts[1], 64)
		if parts[2] != "" {
			n = math.Ldexp(n, 10*(1+strings.Index("KMGTP", parts[2])))
		}
		if err == nil && n < math.MaxInt64 {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 200M or 1.5G", text)
}
