package expr

import (
	"math"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func init() {
	register("Time buckets", Function{
		Signature: "dateTrunc(unit, x[, inUnit[, zone[, outUnit]]])", Returns: "LONG", bind: bindDateTrunc,
		Doc: "The start of the millisecond, second, minute, hour, day, week (Monday), month, quarter or year. " +
			"x counts inUnit, by default MILLISECONDS; the result counts outUnit, by default the same.",
		Examples: []Example{
			{"dateTrunc('month', 19782, 'DAYS')", "19754"},
			{"toIso8601(dateTrunc('day', 1710054000000, 'MILLISECONDS', 'America/New_York'))", "2024-03-10T05:00:00Z"},
		},
	}, Function{
		Signature: "dateTimeConvert(x, inFormat, outFormat, granularity[, zone])", Returns: "LONG; STRING for a pattern",
		bind: bindDateTimeConvert,
		Doc: "Reads x, floors it and writes it anew, with formats as in a schema. Buckets count from 1970, " +
			"but with a zone or a pattern as output they follow the calendar: minutes within the hour, days within the month.",
		Examples: []Example{
			{"dateTimeConvert(1709210096789, '1:MILLISECONDS:EPOCH', '1:SECONDS:EPOCH', '15:MINUTES')", "1709209800"},
			{"dateTimeConvert(19782, 'EPOCH|DAYS', 'SIMPLE_DATE_FORMAT|yyyy/MM/dd', 'DAYS|10')", "2024/02/21"},
		},
	})
}

func (c *call) unit(i int, absent string) timefmt.Unit {
	return parsed(c, i, absent, timefmt.ParseUnit)
}

func (c *call) zone(i int) *time.Location {
	if zone := parsed(c, i, "UTC", timefmt.Zone); zone != nil {
		return zone
	}
	return time.UTC
}

// stepwise returns a call that is constant across each bucket of time. Rows mostly arrive in order of time, so
// it asks for a bucket only when a row leaves the last one. The bucket's Start is the row's result.
func stepwise(t format.Type, ms *Expr, bucketOf func(ms int64) timefmt.Bucket) *Expr {
	return newCall(t, func(f *frame) error {
		out, in := result[int64](f), f.args[0].Ints
		for i := 0; i < len(in); {
			b := bucketOf(in[i])
			out[i] = b.Start
			i += 1 + fillWhileWithin(out[i+1:], in[i+1:], b)
		}
		return nil
	}, ms)
}

// grid is buckets of one length. They need no calendar, so rows in any order are cheap.
type grid struct{ length, shift int64 }

// gridOf returns the buckets of a unit of fixed length, in a zone of fixed offset.
func gridOf(unit timefmt.Unit, zone *time.Location) grid {
	first := timefmt.Granularity{Size: 1, Unit: unit}.Floor(0, zone)
	return grid{unit.Millis(), -first.Start}
}

// floor returns a call for the start of each time's bucket.
func (g grid) floor(ms *Expr) *Expr {
	return newCall(format.Long, func(f *frame) error {
		out, in := result[int64](f), f.args[0].Ints
		var start, width int64
		for i, ms := range in[:len(out)] {
			if ms < start || uint64(ms-start) >= uint64(width) {
				start, width = ms-g.into(ms), g.length
			}
			if start > ms { // the bucket begins before the least LONG
				start, width = math.MinInt64, 0
			}
			out[i] = start
		}
		return nil
	}, ms).rising()
}

// into returns how far a time lies into its bucket.
func (g grid) into(ms int64) int64 {
	rest := ms%g.length + g.shift
	rest += g.length & (rest >> 63)
	return rest - g.length*bit(rest >= g.length)
}

func fillWhileWithin(out, times []int64, b timefmt.Bucket) int {
	out, width := out[:len(times)], uint64(max(b.Until, b.From)-b.From)
	for i, ms := range times {
		if uint64(ms-b.From) >= width {
			return i
		}
		out[i] = b.Start
	}
	return len(times)
}

// recount turns a count of one unit into a count of another.
func recount(x *Expr, from, to timefmt.Unit) *Expr {
	if from.Millis() > 0 && to.Millis() > from.Millis() {
		ratio := to.Millis() / from.Millis()
		return mapLongs(format.Long, x, func(n int64) int64 { return n / ratio }).rising()
	}
	return mapLongs(format.Long, x, func(n int64) int64 { return from.Convert(n, to) }).rising()
}

// risingIn is rising, if the zone's clocks never go back.
func (e *Expr) risingIn(zone *time.Location) *Expr {
	if timefmt.IsFixed(zone) {
		e.rising()
	}
	return e
}

func bindDateTrunc(c *call) *Expr {
	size, ms := timefmt.Granularity{Size: 1, Unit: c.unit(0, "")}, c.long(1)
	in, zone := c.unit(2, "MILLISECONDS"), c.zone(3)
	out := c.unit(4, in.String())
	if in != timefmt.Milliseconds {
		ms = c.part(recount(ms, in, timefmt.Milliseconds))
	}
	if size.Unit.Millis() > 0 && timefmt.IsFixed(zone) && out == timefmt.Milliseconds {
		return gridOf(size.Unit, zone).floor(ms)
	}
	return stepwise(format.Long, ms, func(ms int64) timefmt.Bucket {
		b := size.Floor(ms, zone)
		b.Start = timefmt.Milliseconds.Convert(b.Start, out)
		return b
	}).risingIn(zone)
}

// millis returns the times that argument i holds in a format.
func (c *call) millis(i int, in timefmt.Format) *Expr {
	switch {
	case in.Pattern != nil:
		return c.part(parseTimes(c.text(i), in.Pattern.Parse))
	case in.Timestamp && isText(c.args[i].Type):
		return c.as(i, format.Timestamp)
	case in.Step == timefmt.EpochMillis.Step:
		return c.long(i)
	}
	return c.part(mapLongs(format.Long, c.long(i), func(n int64) int64 {
		ms, _ := in.ToMillis(n) // only a pattern can fail
		return ms
	}).rising())
}

func bindDateTimeConvert(c *call) *Expr {
	in, out := parsed(c, 1, "", timefmt.ParseFormat), parsed(c, 2, "", timefmt.ParseFormat)
	size, zone := parsed(c, 3, "", timefmt.ParseGranularity), c.zone(4)
	if out.Pattern != nil && !c.has(4) {
		zone = out.Pattern.Zone()
	}
	ms, floor := c.millis(0, in), size.FloorFromEpoch
	if c.has(4) || out.Pattern != nil {
		floor = func(ms int64) timefmt.Bucket { return size.Floor(ms, zone) }
	}
	if length := size.Millis(); length > 0 && !c.has(4) && out.Pattern == nil && out.Step == timefmt.EpochMillis.Step {
		return grid{length: length}.floor(ms)
	}
	if out.Pattern != nil {
		return printTimes(c.part(stepwise(format.Long, ms, floor)), out.Pattern.Append)
	}
	return stepwise(format.Long, ms, func(ms int64) timefmt.Bucket {
		b := floor(ms)
		b.Start = out.FromMillis(b.Start)
		return b
	}).risingIn(zone)
}
