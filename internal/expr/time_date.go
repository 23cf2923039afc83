package expr

import (
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func init() {
	register("Dates", Function{
		Signature: "date(time)", Returns: "DATE", bind: definedAs("a::DATE"),
		Doc:      "The day of a time.",
		Examples: []Example{{"date(TIMESTAMP '2024-02-29 10:00')", "2024-02-29"}},
	}, Function{
		Signature: "today()", Returns: "DATE", bind: definedAs("current_date"),
		Doc:      "The same as current_date.",
		Examples: []Example{{"today() = current_date", "true"}},
	}, Function{
		Signature: "make_date(year, month, day)", Returns: "DATE", bind: bindMakeDate,
		Doc:      "A date from its fields. One that does not exist is an error.",
		Examples: []Example{{"make_date(2024, 2, 29)", "2024-02-29"}},
	}, Function{
		Signature: "make_timestamp(year, month, day, hour, minute, seconds)", Returns: "TIMESTAMP(6)",
		bind:     definedAs("make_date(a, b, c) + INTERVAL 1 MICROSECOND * round(((d * 60 + e) * 60 + f) * 1000000)::BIGINT"),
		Doc:      "A reading of the clock, from its fields.",
		Examples: []Example{{"make_timestamp(2024, 2, 29, 10, 5, 1.5)", "2024-02-29 10:05:01.5"}},
	}, Function{
		Signature: "last_day(time)", Returns: "DATE", bind: definedAs("(date_trunc('month', a::DATE) + INTERVAL 1 MONTH)::DATE - 1"),
		Doc:      "The last day of the month.",
		Examples: []Example{{"last_day(DATE '2024-02-10')", "2024-02-29"}},
	}, Function{
		Signature: "date_add(a, b[, time])", Returns: "TIMESTAMP", bind: bindDateAdd,
		Doc:      "Of a time and an INTERVAL, their sum. With three arguments, timestampAdd.",
		Examples: []Example{{"date_add(DATE '2024-01-31', INTERVAL 1 MONTH)", "2024-02-29 00:00:00.0"}, {"dateAdd('DAY', 1, DATE '2024-01-31')", "2024-02-01 00:00:00.0"}},
	}, Function{
		Signature: "date_sub(unit, a, b)", Returns: "LONG", bind: definedAs(`"timestampDiff"(a, b, c)`),
		Doc:      "The whole units from a to b.",
		Examples: []Example{{"date_sub('month', DATE '2024-01-15', DATE '2024-03-14')", "1"}},
	}, Function{
		Signature: "to_days(n)", Returns: "INTERVAL", bind: definedAs("INTERVAL 1 DAY * a"),
		Doc:      "So many days. For any unit, write `n * INTERVAL 1 HOUR`.",
		Examples: []Example{{"DATE '2024-02-28' + to_days(2)", "2024-03-01 00:00:00.0"}},
	}, Function{
		Signature: "weekday(time)", Returns: "INT", bind: definedAs("EXTRACT(DOW FROM a)"),
		Doc:      "The day of the week, from 0 for Sunday.",
		Examples: []Example{{"weekday(DATE '2024-01-07')", "0"}},
	}, Function{
		Signature: "dayName(time)", Returns: "STRING", bind: definedAs("toDateTime(a, 'EEEE')"),
		Doc:      "The day of the week, in English.",
		Examples: []Example{{"dayName(DATE '2024-02-29')", "Thursday"}},
	}, Function{
		Signature: "monthName(time)", Returns: "STRING", bind: definedAs("toDateTime(a, 'MMMM')"),
		Doc:      "The month, in English.",
		Examples: []Example{{"monthName(DATE '2024-02-29')", "February"}},
	}, Function{
		Signature: "isoDow(time)", Returns: "INT", bind: definedAs("EXTRACT(ISODOW FROM a)"),
		Doc:      "The day of the week, from 1 for Monday.",
		Examples: []Example{{"isodow(DATE '2024-01-07')", "7"}},
	}, Function{
		Signature: "epoch(time)", Returns: "DOUBLE", bind: definedAs("EXTRACT(EPOCH FROM a)"),
		Doc:      "The seconds since 1970, or of an INTERVAL.",
		Examples: []Example{{"epoch(INTERVAL 2 MINUTE)", "120.0"}},
	}, Function{
		Signature: "epoch_ms(x)", Returns: "LONG or TIMESTAMP", bind: bindEpochMs,
		Doc:      "The milliseconds of a time since 1970, or the time of so many milliseconds.",
		Examples: []Example{{"epoch_ms(1500)", "1970-01-01 00:00:01.5"}, {"epoch_ms(DATE '1970-01-02')", "86400000"}},
	}, Function{
		Signature: "epoch_us(time)", Returns: "LONG", bind: bindEpochMicros,
		Doc:      "The microseconds of a time since 1970.",
		Examples: []Example{{"epoch_us(TIMESTAMP '1970-01-01 00:00:01.000002')", "1000002"}},
	}, Function{
		Signature: "timezone(zone, time)", Returns: "TIMESTAMP", bind: definedAs("b AT TIME ZONE a"),
		Doc:      "`time AT TIME ZONE zone`.",
		Examples: []Example{{"timezone('Asia/Tokyo', epoch_ms(0))", "1970-01-01 09:00:00.0"}},
	})
}

func bindMakeDate(c *call) *Expr {
	return tryPerRow(format.Date, func(r *row) int64 {
		year, month, day := int(r.int(0)), time.Month(r.int(1)), int(r.int(2))
		t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		if year < 1 || year > 9999 || t.Year() != year || t.Month() != month || t.Day() != day {
			r.failf("there is no date %d-%d-%d", year, month, day)
		}
		return t.Unix() / (timefmt.DayMicros / 1e6)
	}, c.whole(0), c.whole(1), c.whole(2))
}

func bindEpochMs(c *call) *Expr {
	if x := c.single(0); !x.Type.IsTime() {
		return c.typedTime(x)
	}
	return c.recountTimes(format.Long, c.time(0), 1, 1)
}

func bindEpochMicros(c *call) *Expr {
	t := c.toInstant(c.typedTime(c.single(0)), c.sessionZone())
	return c.recountTimes(format.Long, t, microsIn(t.Type), 1)
}

func bindDateAdd(c *call) *Expr {
	if c.has(2) {
		return c.apply("timestampadd", c.args...)
	}
	return c.expand("a + b", c.args...)
}
