package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func init() {
	functions := []Function{{
		Signature: "now()", Returns: "LONG", bind: func(c *call) *Expr { return Constant(longValue(c.scope.Now)) },
		Doc:      "When the query began. In a stream's transforms, the message's timestamp.",
		Examples: []Example{{"now() - now()", "0"}},
	}, {
		Signature: "ago(duration)", Returns: "LONG", bind: bindAgo,
		Doc:      "An ISO 8601 duration before now, in days at most.",
		Examples: []Example{{"now() - ago('P1DT1M')", "86460000"}},
	}, {
		Signature: "timestampAdd(unit, n, ms)", Aliases: []string{"dateAdd"}, Returns: "LONG", bind: bindTimestampAdd,
		Doc:      "The time n units later, in UTC.",
		Examples: []Example{{"toIso8601(timestampAdd(MONTH, 1, DATE '2024-01-31'))", "2024-02-29T00:00:00Z"}},
	}, {
		Signature: "timestampDiff(unit, a, b)", Aliases: []string{"dateDiff"}, Returns: "LONG", bind: bindTimestampDiff,
		Doc:      "The number of whole units from a to b.",
		Examples: []Example{{"dateDiff('MONTH', DATE '2024-01-15', DATE '2024-03-14')", "1"}},
	}, {
		Signature: "timeConvert(x, from, to)", Returns: "LONG",
		bind:     func(c *call) *Expr { return recount(c.long(0), c.unit(1, ""), c.unit(2, "")) },
		Doc:      "A count since 1970 in another unit, cut toward zero.",
		Examples: []Example{{"timeConvert(49, 'HOURS', 'DAYS')", "2"}},
	}, {
		Signature: "toTimestamp(ms)", Returns: "TIMESTAMP", bind: castTo(format.Timestamp),
		Doc:      "Epoch milliseconds as a TIMESTAMP.",
		Examples: []Example{{"toTimestamp(1500)", "1970-01-01 00:00:01.5"}},
	}, {
		Signature: "fromTimestamp(ts)", Returns: "LONG",
		bind:     func(c *call) *Expr { return c.convert(c.as(0, format.Timestamp), format.Long) },
		Doc:      "A TIMESTAMP as epoch milliseconds.",
		Examples: []Example{{"fromTimestamp('1970-01-01 00:00:01')", "1000"}},
	}}
	for unit := timefmt.Seconds; unit <= timefmt.Days; unit++ {
		functions = append(functions, epochFunctions(unit)...)
	}
	register("Epoch times", functions...)
}

func castTo(t format.Type) func(*call) *Expr {
	return func(c *call) *Expr { return c.convert(c.single(0), t) }
}

// epochFunctions returns the functions between milliseconds and a unit.
func epochFunctions(unit timefmt.Unit) []Function {
	plural, length := strings.ToLower(unit.String()), unit.Millis()
	name := "Epoch" + unit.String()[:1] + plural[1:]
	sized := func(fn func(x, size int64) int64) func(*call) *Expr {
		return func(c *call) *Expr {
			size := c.fixed(1, format.Long).Int
			if size <= 0 {
				c.failf("the size must be positive")
			}
			return mapLongs(format.Long, c.long(0), func(x int64) int64 { return fn(x, size) }).rising()
		}
	}
	return []Function{{
		Signature: "to" + name + "(ms)", Returns: "LONG", Doc: "Whole " + plural + " since 1970.",
		bind:     func(c *call) *Expr { return recount(c.long(0), timefmt.Milliseconds, unit) },
		Examples: []Example{{fmt.Sprintf("to%s(%d)", name, 25*length), "25"}},
	}, {
		Signature: "to" + name + "Rounded(ms, size)", Returns: "LONG", Doc: "The same, cut to a multiple of size.",
		bind:     sized(func(ms, size int64) int64 { return ms / length / size * size }),
		Examples: []Example{{fmt.Sprintf("to%sRounded(%d, 10)", name, 25*length), "20"}},
	}, {
		Signature: "to" + name + "Bucket(ms, size)", Returns: "LONG", Doc: "The same, divided by size.",
		bind:     sized(func(ms, size int64) int64 { return ms / length / size }),
		Examples: []Example{{fmt.Sprintf("to%sBucket(%d, 10)", name, 25*length), "2"}},
	}, {
		Signature: "from" + name + "(n)", Returns: "LONG", Doc: "A count of " + plural + " as milliseconds.",
		bind:     func(c *call) *Expr { return recount(c.long(0), unit, timefmt.Milliseconds) },
		Examples: []Example{{"from" + name + "(2)", fmt.Sprint(2 * length)}},
	}, {
		Signature: "from" + name + "Bucket(n, size)", Returns: "LONG", Doc: "The same, times size.",
		bind:     sized(func(n, size int64) int64 { return timefmt.Scale(timefmt.Scale(n, size), length) }),
		Examples: []Example{{"from" + name + "Bucket(2, 10)", fmt.Sprint(20 * length)}},
	}}
}

var isoDuration = regexp.MustCompile(`(?i)^([-+]?)P(?:([-+]?\d+)D)?(?:T(?:([-+]?\d+)H)?(?:([-+]?\d+)M)?(?:([-+]?\d+(?:\.\d*)?)S)?)?$`)

func parseDuration(text string) (ms int64, err error) {
	match := isoDuration.FindStringSubmatch(text)
	if match == nil || strings.Join(match[2:], "") == "" {
		return 0, fmt.Errorf("%.40q is not a duration such as PT1H or P2DT30M", text)
	}
	total := 0.0
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.ParseFloat(match[2+i], 64) // 0 for a part that is absent
		total += n * float64(unit.Milliseconds())
	}
	if match[1] == "-" {
		total = -total
	}
	v, err := truncateFloat(halfUp(total), format.Long)
	return v.Int, err
}

func bindAgo(c *call) *Expr {
	return Constant(longValue(timefmt.Milliseconds.Add(c.scope.Now, -parsed(c, 0, "", parseDuration))))
}

// time returns argument i as epoch milliseconds. Text may spell a date and time.
func (c *call) time(i int) *Expr {
	if isText(c.args[i].Type) {
		return c.as(i, format.Timestamp)
	}
	return c.long(i)
}

func bindTimestampAdd(c *call) *Expr {
	unit, n, ms := c.unit(0, ""), c.long(1), c.time(2)
	if isPlainConstant(n) && unit < timefmt.Months { // the last days of a long month all land on one day
		return mapLongs(format.Long, ms, func(ms int64) int64 { return unit.Add(ms, n.value.Int) }).rising()
	}
	return perRow(format.Long, func(r *row) int64 { return unit.Add(r.int(1), r.int(0)) }, n, ms)
}

func bindTimestampDiff(c *call) *Expr {
	unit := c.unit(0, "")
	return perRow(format.Long, func(r *row) int64 { return unit.Between(r.int(0), r.int(1)) }, c.time(1), c.time(2))
}
