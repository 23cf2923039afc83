package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// calendarField is a part of a time.
type calendarField struct {
	names        string // the first is the main one
	constantOver timefmt.Unit
	of           func(time.Time) int
	doc          string
	example      string // its value for exampleTime
}

const exampleTime = "TIMESTAMP '2024-12-30 10:07:31.020'"

var calendarFields = []calendarField{
	{"year", timefmt.Years, time.Time.Year, "The year.", "2024"},
	{"yearOfWeek yow isoYear", timefmt.Weeks, func(t time.Time) int { y, _ := t.ISOWeek(); return y }, "The ISO week's year.", "2025"},
	{"quarter", timefmt.Months, func(t time.Time) int { return (int(t.Month()) + 2) / 3 }, "1 to 4.", "4"},
	{"month monthOfYear", timefmt.Months, func(t time.Time) int { return int(t.Month()) }, "1 to 12.", "12"},
	{"week weekOfYear", timefmt.Weeks, func(t time.Time) int { _, w := t.ISOWeek(); return w }, "The ISO week, 1 to 53.", "1"},
	{"dayOfYear doy", timefmt.Days, time.Time.YearDay, "1 to 366.", "365"},
	{"dayOfMonth day", timefmt.Days, time.Time.Day, "1 to 31.", "30"},
	{"dayOfWeek dow", timefmt.Days, timefmt.ISOWeekday, "1 for Monday to 7 for Sunday.", "1"},
	{"hour", timefmt.Hours, time.Time.Hour, "0 to 23.", "10"},
	{"minute", timefmt.Minutes, time.Time.Minute, "0 to 59.", "7"},
	{"second", timefmt.Seconds, time.Time.Second, "0 to 59.", "31"},
	{"millisecond", timefmt.Milliseconds, func(t time.Time) int { return t.Nanosecond() / 1e6 }, "0 to 999.", "20"},
}

func init() {
	functions := append(slices.Clone(standardTimeParts), Function{
		Signature: "extract(field, ms)", PinotOnly: true, Returns: "INT", bind: bindExtract, agrees: extractAgrees,
		Doc:      "`EXTRACT(field FROM ms)`, for any field below, in UTC.",
		Examples: []Example{{"EXTRACT(DOW FROM 0)", "4"}},
	})
	for _, field := range calendarFields {
		names := strings.Fields(field.names)
		functions = append(functions, Function{
			Signature: names[0] + "(ms[, zone])", Aliases: names[1:], Returns: "INT", Doc: field.doc,
			bind:     func(c *call) *Expr { return field.call(c.timeInZone(0, 1)) },
			Examples: []Example{{names[0] + "(" + exampleTime + ")", field.example}},
		})
	}
	register("Calendar fields", functions...)
}

func (field calendarField) call(ms *Expr, zone *time.Location) *Expr {
	if field.constantOver <= timefmt.Hours && timefmt.IsFixed(zone) { // a reading of a clock that never jumps
		g, unit := gridOf(field.constantOver+1, zone), newDivisor(field.constantOver.Millis())
		return newCall(format.Int, func(f *frame) error {
			out := result[int64](f)
			g.offsets(out, f.args[0].Ints)
			unit.floorAll(out, out)
			return nil
		}, ms)
	}
	period := timefmt.Granularity{Size: 1, Unit: field.constantOver}
	e := stepwise(format.Int, ms, func(ms int64) timefmt.Bucket {
		b := period.Floor(ms, zone)
		b.Start = int64(field.of(time.UnixMilli(ms).In(zone)))
		return b
	})
	if field.constantOver == timefmt.Years { // such a field never starts over
		return e.risingIn(zone)
	}
	if ms.monotonic && timefmt.IsFixed(zone) {
		e.steps = stepwise(format.Long, ms, func(ms int64) timefmt.Bucket { return period.Floor(ms, zone) }).rising()
	}
	return e
}

func bindExtract(c *call) *Expr { return c.extractField(c.option(0, ""), calendarFields) }

func (c *call) extractField(name string, fields []calendarField) *Expr {
	for _, field := range fields {
		if slices.Contains(strings.Fields(strings.ToLower(field.names)), sql.FunctionName(name)) {
			return field.call(c.timeInZone(1, 2))
		}
	}
	c.failf("unknown field %.40s: use one such as YEAR, MONTH, WEEK, DAY, DOW, HOUR or SECOND", name)
	return c.args[1]
}
