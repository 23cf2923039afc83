package timefmt

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func at(text string) int64 { return must(time.Parse(time.RFC3339Nano, text)).UnixMilli() }

var awkwardZones = []string{"UTC", "-03:30", "America/New_York", "Asia/Kathmandu", "America/Sao_Paulo", "Australia/Lord_Howe"}

func TestPatternsAgreeWithGoLayouts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for joda, layout := range map[string]string{
		"yyyy-MM-dd'T'HH:mm:ss.SSSZZ":              "2006-01-02T15:04:05.000-07:00",
		"yyyyMMddHHmmssSSSZ":                       "20060102150405.000-0700",
		"EEEE d MMMM yy, h:mm:ss.SSSSSS a Z":       "Monday 2 January 06, 3:04:05.000000 PM -0700",
		"EEE, yyyy DDD HH 'o''clock' m s.SSS (ZZ)": "Mon, 2006 002 15 o'clock 4 5.000 (-07:00)",
	} {
		for range 500 {
			zone, ms := must(Zone(awkwardZones[random.IntN(len(awkwardZones))])), random.Int64N(2e12)
			want, p := time.UnixMilli(ms).In(zone).Format(layout), must(Compile(joda, zone))
			if !strings.Contains(joda, ".") {
				want = strings.ReplaceAll(want, ".", "")
			}
			if got := string(p.Append(nil, ms)); got != want {
				t.Fatalf("%s: printed %s, want %s", joda, got, want)
			}
			if got, err := p.Parse(want); got != ms {
				t.Fatalf("%s: read %s as %d, %v, want %d", joda, want, got, err, ms)
			}
		}
	}
}

func TestFormatsReadTimes(t *testing.T) {
	for _, c := range []struct{ spec, text, want string }{
		{"5:MINUTES:EPOCH", "3", "1970-01-01T00:15:00Z"},
		{"EPOCH|MINUTES|5", "3", "1970-01-01T00:15:00Z"},
		{"EPOCH|NANOSECONDS", "2000000", "1970-01-01T00:00:00.002Z"},
		{"EPOCH|MONTHS", "14", "1971-03-01T00:00:00Z"},
		{"TIMESTAMP", "2024-02-29 12:34:56.78", "2024-02-29T12:34:56.78Z"},
		{"1:DAYS:SIMPLE_DATE_FORMAT", "2024-02-29T00:00+01:00", "2024-02-28T23:00:00Z"},
		{"1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm tz(Asia/Tokyo)", "2024-1-1 9:00", "2024-01-01T00:00:00Z"},
		{"SIMPLE_DATE_FORMAT|xxxx-'W'ww-e", "2025-W01-1", "2024-12-30T00:00:00Z"},
		{"SIMPLE_DATE_FORMAT|MMM d yyyy HH z", "jan 2 2024 00 PST", "2024-01-02T08:00:00Z"},
		{"SIMPLE_DATE_FORMAT|yyyyMMdd HHmm|America/New_York", "20241103 0130", "2024-11-03T05:30:00Z"}, // shown twice
		{"SIMPLE_DATE_FORMAT|yyyyMMdd HHmm|America/New_York", "20240310 0230", "2024-03-10T07:30:00Z"}, // skipped
	} {
		if got, err := must(ParseFormat(c.spec)).Parse(c.text); err != nil || got != at(c.want) {
			t.Errorf("%s: read %s as %s, %v", c.spec, c.text, AppendISO(nil, got), err)
		}
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for _, spec := range []string{
		"", "0:DAYS:EPOCH", "1:FORTNIGHTS:EPOCH", "1:DAYS", "SIMPLE_DATE_FORMAT|yyyy-MM-ddTHH",
		"SIMPLE_DATE_FORMAT|yyyy|Mars/Olympus", "SIMPLE_DATE_FORMAT|yyyy|Local", "SIMPLE_DATE_FORMAT|yyyy|+25:00",
	} {
		if _, err := ParseFormat(spec); err == nil {
			t.Errorf("the format %q was accepted", spec)
		}
	}
	for _, text := range []string{"", "2023-02-29", "2024-13-01", "2024-01-01 24:00", "2024-01-01 00:00:00.", "2024-01-01x", "24-01-01"} {
		if _, err := ParseISO(text); err == nil {
			t.Errorf("the time %q was accepted", text)
		}
	}
}

func TestOnlyPatternsThatSortAreSortable(t *testing.T) {
	for pattern, want := range map[string]bool{
		"yyyyMMdd": true, "yyyy-MM-dd'T'HH:mm:ss.SSSZ": true, "MM/dd/yyyy": false, "yyyy-M-d": false, "yyyy MMM": false, "yyyy-MM-dd hh": false,
	} {
		if must(Compile(pattern, time.UTC)).Sortable() != want {
			t.Errorf("%s: want %v", pattern, want)
		}
	}
}

func TestFloorAcrossClockChanges(t *testing.T) {
	for _, c := range []struct{ size, zone, time, want string }{
		{"HOURS", "America/New_York", "2024-11-03T06:30:00Z", "2024-11-03T06:00:00Z"},
		{"DAYS", "America/New_York", "2024-11-03T20:00:00Z", "2024-11-03T04:00:00Z"},
		{"6:HOURS", "America/New_York", "2024-03-10T08:00:00Z", "2024-03-10T05:00:00Z"},
		{"DAYS", "America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04T03:00:00Z"}, // a day without a midnight
		{"WEEKS", "UTC", "1969-12-28T12:00:00Z", "1969-12-22T00:00:00Z"},
		{"QUARTERS", "+05:30", "2024-03-31T19:00:00Z", "2024-03-31T18:30:00Z"},
		{"7:MINUTES", "UTC", "2024-01-01T01:06:00Z", "2024-01-01T01:00:00Z"},
	} {
		if got := must(ParseGranularity(c.size)).Floor(at(c.time), must(Zone(c.zone))).Start; got != at(c.want) {
			t.Errorf("%v: got %s", c, AppendISO(nil, got))
		}
	}
}

func TestBucketsHoldAcrossTheirSpan(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		g := Granularity{1 + random.Int64N(2)*random.Int64N(9), Unit(random.IntN(int(Years) + 1))}
		zone, ms := must(Zone(awkwardZones[random.IntN(len(awkwardZones))])), random.Int64N(4e12)-1e12
		if _, change := time.UnixMilli(ms).In(zone).ZoneBounds(); !change.IsZero() && random.IntN(2) == 0 {
			ms = change.UnixMilli() + random.Int64N(4*Hour) - 2*Hour
		}
		b := g.Floor(ms, zone)
		if b.Start > ms || b.From > ms || b.Until <= ms || g.Floor(b.From, zone).Start != b.Start || g.Floor(b.Until-1, zone).Start != b.Start {
			t.Fatalf("%v in %s at %d: %+v", g, zone, ms, b)
		}
	}
}

func TestExtremeTimesDoNotWrapAround(t *testing.T) {
	for unit := Nanoseconds; unit <= Years; unit++ {
		for _, g := range []Granularity{{1, unit}, {7, unit}} {
			low, high := g.Floor(math.MinInt64, time.UTC).Start, g.Floor(math.MaxInt64, time.UTC).Start
			if low != math.MinInt64 || high < math.MaxInt64/2 {
				t.Errorf("%v: floors are %d and %d", g, low, high)
			}
		}
		if unit.Add(0, math.MaxInt64) <= 0 || unit.Add(0, math.MinInt64) >= 0 || unit.Between(math.MinInt64, math.MaxInt64) <= 0 {
			t.Errorf("%v wraps around", unit)
		}
	}
}
