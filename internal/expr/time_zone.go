package expr

import (
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// AsTime is the function that gives a value a time format.
const AsTime = "astime"

func init() {
	register("Times", Function{
		Signature: "now()", Aliases: []string{"current_timestamp"}, Returns: "TIMESTAMP",
		bind: func(c *call) *Expr { return c.instant(c.scope.Now) },
		Doc: "When the query began. In a stream's transforms, the message's timestamp. " +
			"With `dialect=pinot`, this and `ago` give a LONG.",
		Examples: []Example{{"now() - 1500 < now()", "true"}},
	}, Function{
		Signature: "ago(duration)", Returns: "TIMESTAMP", bind: bindAgo,
		Doc:      "An ISO 8601 duration before now, in days at most.",
		Examples: []Example{{"now() - ago('P1DT1M')", "1 day 00:01:00"}},
	}, Function{
		Signature: "current_date()", Returns: "DATE",
		bind: func(c *call) *Expr {
			return c.convert(c.convert(c.instant(c.scope.Now), format.Timestamp), format.Date)
		},
		Doc:      "`CURRENT_DATE`: today, in the query's zone.",
		Examples: []Example{{"CURRENT_DATE = CAST(now() AS DATE)", "true"}},
	}, Function{
		Signature: "interval(amount[, unit])", Returns: "INTERVAL", bind: bindInterval,
		Doc:      "`INTERVAL '90 days'`, `INTERVAL '1' MONTH` or `INTERVAL (n) HOUR`.",
		Examples: []Example{{"DATE '2024-01-31' + INTERVAL '1' MONTH", "2024-02-29 00:00:00.0"}},
	}, Function{
		Signature: "at_time_zone(time, zone)", Returns: "TIMESTAMP", bind: bindAtTimeZone,
		Doc: "`time AT TIME ZONE zone`: what that zone's clocks show at an instant. " +
			"Of a time without a zone, such as a literal, the instant at which they show it.",
		Examples: []Example{{"TIMESTAMPTZ '2024-07-01 12:00:00Z' AT TIME ZONE 'Asia/Tokyo'", "2024-07-01 21:00:00.0"}},
	}, Function{
		Signature: "as_time(x, format)", Returns: "as x", bind: bindAsTime,
		Doc:      "A number or a text, read from now on as a date-time column with that format is.",
		Examples: []Example{{"year(as_time(1709210096, 'EPOCH|SECONDS'))", "2024"}},
	}, Function{
		Signature: "to_timestamp(seconds)", Returns: "TIMESTAMP", bind: bindToTimestamp,
		Doc:      "Seconds since 1970 as a TIMESTAMP. A date-time column keeps its own unit.",
		Examples: []Example{{"to_timestamp(1.5)", "1970-01-01 00:00:01.5"}},
	})
}

// instant returns a constant for epoch milliseconds, which Pinot has as a LONG.
func (c *call) instant(ms int64) *Expr {
	if c.scope.Dialect.TypedTimes {
		return Constant(format.Value{Type: format.Timestamp, Int: ms})
	}
	return Constant(longValue(ms))
}

func bindAtTimeZone(c *call) *Expr {
	t, zone := c.typedTime(c.single(0)), c.zone(1)
	// Databases that store UTC without a zone need two steps to reach another zone's clock. Both ways work here.
	if t.isWall() && !t.showsUTC {
		return c.toInstant(t, zone)
	}
	shown := *c.toWall(t.withFormat(nil), zone)
	shown.showsUTC = zone == time.UTC
	return &shown
}

func bindAsTime(c *call) *Expr {
	x, f := c.single(0), parsed(c, 1, "", parseTimeFormat)
	switch {
	case c.err != nil:
		return x
	case x.Type.IsTime() && f != wallFormat, !x.Type.IsTime() && !x.Type.Numeric() && !isText(x.Type):
		c.failf("a format is for a number or a text, not a %s", x.Type)
	case f.Pattern != nil && !f.Pattern.Sortable():
		return c.typedTime(x.withFormat(f))
	}
	return x.withFormat(f)
}

func bindToTimestamp(c *call) *Expr {
	x := c.single(0)
	if x.isTime() || x.untyped || isTimeText(x) && !looksNumeric(x.value.Text) {
		return c.asTimestamp(c.typedTime(x))
	}
	return tryPerRow(format.TimestampMicros, func(r *row) int64 {
		if days := r.float(0) / timefmt.DayMicros; !(days >= firstUsualDay && days < lastUsualDay+1) {
			r.failf("%g seconds is outside the years 0 to 9999: for milliseconds, write CAST(x AS TIMESTAMP)", r.float(0)/1e6)
		}
		micros, _ := roundMicros(r.float(0))
		return micros
	}, c.apply(sql.Times, c.double(0), Constant(doubleValue(1e6))))
}
