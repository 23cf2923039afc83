package expr

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func init() {
	register("Times as text", Function{
		Signature: "toDateTime(ms, pattern[, zone])", Returns: "STRING",
		bind:     func(c *call) *Expr { return printTimes(c.time(0), c.pattern().Append) },
		Doc:      "Prints a time by a Joda-Time pattern, in English.",
		Examples: []Example{{"toDateTime(0, 'EEE d MMM yyyy, h:mm a', 'Asia/Kolkata')", "Thu 1 Jan 1970, 5:30 AM"}},
	}, Function{
		Signature: "fromDateTime(s, pattern[, zone[, default]])", Returns: "LONG", bind: bindFromDateTime,
		Doc:      "Reads a time by a Joda-Time pattern. Text that does not fit gives the default, or else an error.",
		Examples: []Example{{"fromDateTime('19700102', 'yyyyMMdd')", "86400000"}, {"fromDateTime('?', 'yyyy', 'UTC', -1)", "-1"}},
	}, Function{
		Signature: "toIso8601(ms)", Returns: "STRING",
		bind:     func(c *call) *Expr { return printTimes(c.time(0), timefmt.AppendISO) },
		Doc:      "Prints a time in UTC.",
		Examples: []Example{{"toIso8601(500)", "1970-01-01T00:00:00.500Z"}},
	}, Function{
		Signature: "fromIso8601(s)", Returns: "LONG",
		bind:     func(c *call) *Expr { return parseTimes(c.text(0), timefmt.ParseISO) },
		Doc:      "Reads a time, in UTC unless it has an offset.",
		Examples: []Example{{"fromIso8601('1970-01-01T01:00:01+01:00')", "1000"}},
	})
}

// pattern compiles the second argument with the zone in the third.
func (c *call) pattern() *timefmt.Pattern {
	pattern, err := timefmt.Compile(c.option(1, ""), c.zone(2))
	c.check(err)
	return pattern
}

// printTimes returns a call that prints each time, once for a run of equal ones.
func printTimes(ms *Expr, appendTime func([]byte, int64) []byte) *Expr {
	return perRow(format.String, func(r *row) string {
		if before := r.at - 1; before >= 0 && r.args[0].Ints[before] == r.int(0) && !r.frame.skips(before) {
			return r.frame.dst.Texts[before]
		}
		return r.keep(appendTime(r.buffer(), r.int(0)))
	}, ms)
}

func parseTimes(text *Expr, parse func(string) (int64, error)) *Expr {
	return tryPerRow(format.Long, func(r *row) int64 {
		ms, err := parse(r.text(0))
		r.check(err)
		return ms
	}, text)
}

func bindFromDateTime(c *call) *Expr {
	pattern := c.pattern()
	if !c.has(3) {
		return parseTimes(c.text(0), pattern.Parse)
	}
	return perRow(format.Long, func(r *row) int64 {
		if ms, err := pattern.Parse(r.text(0)); err == nil {
			return ms
		}
		return r.int(1)
	}, c.text(0), c.long(3))
}
