package expr

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// heldTimes has 2024-03-10 07:30:00 UTC, or its day, in each way that a column can hold it.
var heldTimes = newTable(
	"ts TIMESTAMP: 2024-03-10 07:30:00|NULL", "us TIMESTAMP(6): 2024-03-10 07:30:00.000001|NULL", "d DATE: 2024-03-10|NULL",
	"s LONG EPOCH|SECONDS: 1710055800|NULL", "ms LONG EPOCH|MILLISECONDS: 1710055800000|NULL",
	"ns LONG EPOCH|NANOSECONDS: 1710055800000000001|NULL", "fives INT 5:MINUTES:EPOCH: 5700186|NULL", "days INT EPOCH|DAYS: 19792|NULL",
	"real DOUBLE EPOCH|SECONDS: 1710055800.5|NULL", "digits INT SIMPLE_DATE_FORMAT|yyyyMMdd: 20240310|NULL",
	"spelled STRING SIMPLE_DATE_FORMAT|yyyy/MM/dd-HH.mm|Asia/Tokyo: 2024/03/10-16.30|NULL", "bare LONG: 1710055800000|NULL", "n INT: 2|2",
)

func inZone(name string) Scope {
	scope := standardScope
	scope.Zone, scope.Now = must(timefmt.Zone(name)), 1710055800000
	return scope
}

func TestEveryColumnCarriesItsUnit(t *testing.T) {
	for _, x := range []string{"ts", "us", "d", "s", "ms", "ns", "fives", "days", "real", "digits", "spelled"} {
		answers := map[string]string{
			"year(" + x + ")": "2024|null", "EXTRACT(DOW FROM " + x + ")": "0|null", "toEpochDays(" + x + ")": "19792|null",
			"CAST(" + x + " AS DATE)": "2024-03-10|null", "toDateTime(" + x + ", 'MMM d')": "Mar 10|null",
			"date_diff('day', DATE '2024-03-01', " + x + ")":                  "9|null",
			"CAST(date_trunc('month', " + x + ") AS TIMESTAMP)":               "2024-03-01 00:00:00.0|null",
			"CAST(time_bucket(INTERVAL '1 week', " + x + ") AS DATE)":         "2024-03-04|null",
			"CAST(" + x + " + INTERVAL '1' MONTH AS DATE)":                    "2024-04-10|null",
			"CAST(coalesce(" + x + ", TIMESTAMP '2000-01-01 01:00') AS DATE)": "2024-03-10|2000-01-01",
		}
		for _, condition := range []string{
			" >= '2024-03-10'", " < '2024-03-11'", " > DATE '2024-03-09'", " <= now() + 1000", " > now() - INTERVAL '1 day'", " >= d",
			" < us + INTERVAL (n) SECOND", " BETWEEN '2024-03-10' AND ts + 1000", " NOT IN (TIMESTAMP '2024-03-10 00:00:00.000001')",
		} {
			answers[x+condition] = "true|null"
		}
		checkAnswers(t, inZone("UTC"), heldTimes, answers)
	}
}

func TestTimesKeepTheirType(t *testing.T) {
	checkAnswers(t, inZone("UTC"), heldTimes, map[string]string{
		"date_trunc('hour', us)":                      "2024-03-10 07:00:00.0|null",
		"date_trunc('quarter', d)":                    "2024-01-01|null",
		"date_trunc('hour', s)":                       "1710054000|null",
		"date_trunc('hour', ns)":                      "1710054000000000000|null",
		"date_trunc('hour', fives)":                   "5700180|null",
		"date_trunc('month', digits)":                 "20240301|null",
		"date_trunc('hour', spelled)":                 "2024/03/10-16.00|null",
		"date_trunc('hour', bare)":                    "1710054000000|null",
		"hour(s + 3600)":                              "8|null",
		"us + 1":                                      "2024-03-10 07:30:00.001001|null",
		"CAST(us AS TIMESTAMP)":                       "2024-03-10 07:30:00.000001|null",
		"CAST(us AS TIMESTAMP(3))":                    "2024-03-10 07:30:00.0|null",
		"CAST(us AS LONG)":                            "1710055800000|null",
		"CAST(real AS TIMESTAMP)":                     "2024-03-10 07:30:00.5|null",
		"d + n":                                       "2024-03-12|null",
		"d - DATE '2023-03-10'":                       "366|null",
		"us - d":                                      "07:30:00.000001|null",
		"DATE '2024-03-08' - ts":                      "-2 days -07:30:00|null",
		"ms - s":                                      "00:00:00|null",
		"(ts - d) * 2 / INTERVAL '1 hour'":            "15.0|null",
		"ts - d > INTERVAL '7 hours 29 minutes'":      "true|null",
		"d + -INTERVAL '1 year 1 day 00:00:01'":       "2023-03-08 23:59:59.0|null",
		"d + n * INTERVAL '1' MONTH":                  "2024-05-10 00:00:00.0|null",
		"EXTRACT(EPOCH FROM d) / 86400":               "19792.0|null",
		"EXTRACT(MICROSECOND FROM us)":                "1|null",
		"ms > now() - 3600000":                        "true|null",
		"bare > now() - 3600000":                      "true|null",
		"us > 1710055800000":                          "true|null",
		"ts >= '20250101' OR ms >= '20250101'":        "false|null",
		"ts >= '2025' OR s >= '2025'":                 "false|null",
		"ts = '1710055800000' AND s = '1710055800'":   "true|null",
		"ts >= '202501'":                              "error: is not a time",
		"d > 20240101":                                "error: a DATE cannot be mixed with a number",
		"ts + d":                                      "error: cannot be added to a time",
		"INTERVAL '1' MONTH":                          "error: no fixed length",
		"ts + INTERVAL '1.5 months'":                  "error: whole months",
		"ts + INTERVAL '9999999 years'":               "error: exceeds the limit",
		"ts + INTERVAL '3 fortnights'":                "error: unknown time unit",
		"time_bucket(INTERVAL '0 days', ts)":          "error: above 0",
		"to_timestamp(bare)":                          "error: for milliseconds",
		"date_trunc('day', s, 'MILLISECONDS', 'CET')": "error: " + dialect.Switch,
	})
}

// New York's clocks went from 02:00 to 03:00 on 2024-03-10, and from 02:00 back to 01:00 on 2024-11-03.
func TestClockChanges(t *testing.T) {
	changes := newTable("t TIMESTAMP: 2024-03-10 06:30|2024-03-10 07:30|2024-11-03 05:30|2024-11-03 06:30")
	checkAnswers(t, inZone("America/New_York"), changes, map[string]string{
		"hour(t)":                                 "1|3|1|1",
		"hour(date_trunc('hour', t), 'UTC')":      "6|7|5|6",
		"hour(date_trunc('day', t), 'UTC')":       "5|5|4|4",
		"hour(time_bucket('1 day', t), 'UTC')":    "5|5|4|4",
		"t + INTERVAL '1 day' - t":                "23:00:00|1 day|1 day 01:00:00|1 day",
		"hour(t + INTERVAL '24 hours')":           "2|3|0|1",
		"t = '2024-11-03 01:30'":                  "false|false|false|true",
		"t = TIMESTAMP '2024-03-10 02:30'":        "false|true|false|false",
		"t < '2024-03-10 07:00:00Z'":              "true|false|false|false",
		"t - CAST(t AS DATE)":                     "01:30:00|02:30:00|01:30:00|02:30:00",
		"date_diff('hour', CAST(t AS DATE), t)":   "1|2|1|2",
		"right(CAST(t AS VARCHAR), 8)":            "01:30:00|03:30:00|01:30:00|01:30:00",
		"hour(t AT TIME ZONE 'Europe/Berlin')":    "7|8|6|7",
		"hour(t AT TIME ZONE 'America/St_Johns')": "4|5|2|3",
		"CURRENT_DATE = CAST(t AS DATE)":          "true|true|false|false",
	})
	const bucket = "dateTimeConvert(t, 'TIMESTAMP', 'SIMPLE_DATE_FORMAT|HH:mm|America/New_York', "
	checkAnswers(t, inZone("UTC"), changes, map[string]string{
		bucket + "'120:MINUTES')": "00:00|03:00|00:00|00:00",
		bucket + "'45:MINUTES')":  "01:30|03:00|01:30|01:30",

		"hour(t AT TIME ZONE 'UTC' AT TIME ZONE 'America/New_York')":                                 "1|3|1|1",
		"hour(date_trunc('day', t AT TIME ZONE 'America/New_York') AT TIME ZONE 'America/New_York')": "5|5|4|4",
		"t >= TIMESTAMP '2024-03-10 03:00' AT TIME ZONE 'America/New_York'":                          "false|true|true|true",
	})
}

func TestPinotReadsTheNewTypesAsTimes(t *testing.T) {
	checkAnswers(t, Scope{NullHandling: true}, heldTimes, map[string]string{
		"year(d) = year(us)": "true|null", "toEpochSeconds(us)": "1710055800|null", "us > 1710055800000": "true|null",
		"d = '2024-03-10'": "true|null", "ts + INTERVAL '1' DAY": "2024-03-11 07:30:00.0|null", "dateTrunc('day', ts)": "1710028800000|null",
	})
}

func TestTimeFiltersTestTheColumnItself(t *testing.T) {
	for text, want := range map[string]format.Value{
		"s >= '2024-03-10 07:29:59.5'":                     {Type: format.Long, Int: 1710055800},
		"now() - INTERVAL '1' DAY < ms":                    {Type: format.Long, Int: 1709969400001},
		"ts > TIMESTAMP '1970-01-01 0:0:0.0015'":           {Type: format.Timestamp, Int: 2},
		"us >= DATE '1970-01-02'":                          {Type: format.TimestampMicros, Int: 86400e6},
		"d >= DATE '1970-01-04' - INTERVAL '1 day 1 hour'": {Type: format.Date, Int: 2},
		"digits >= now()":                                  {Type: format.Int, Int: 20240311},
		"spelled >= '2024-03-10'":                          {Type: format.String, Text: "2024/03/10-09.00"},
	} {
		test, ok := AsTest(must(heldTimes.bind(text, inZone("UTC"))))
		if !ok || test.Operand.form != input || test.Low != want {
			t.Errorf("%s is tested as %+v", text, test)
		}
	}
	for _, text := range []string{"date_trunc('month', d)", "date_trunc('day', s)", "time_bucket('7 minutes', us)", "CAST(ts AS DATE)"} {
		if !must(heldTimes.bind(text, inZone("+05:30"))).Monotonic() {
			t.Errorf("%s is not known to keep the order of times", text)
		}
	}
}

// TestAnyMixOfTimesGivesAValueOrAnError also checks, in evaluate, that each result has the shape that binding promised.
func TestAnyMixOfTimesGivesAValueOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	leaves := append(strings.Split("NULL;0;-9223372036854775808;9223372036854775807;1.5;1e300;TRUE;'x';'2024-03-10';'1 day';X'00';now();"+
		"DATE '2024-03-10';TIMESTAMP '2024-03-10 02:30';INTERVAL '1' MONTH;INTERVAL '-36 hours';ARRAY[DATE '2024-03-10'];ARRAY[1]", ";"),
		heldTimes.names...)
	forms := strings.Split("(? + ?);(? - ?);(? * ?);(? / ?);(? % ?);(? < ?);(? BETWEEN ? AND ?);(? IN (?, ?));coalesce(?, ?);ARRAY[?, ?];"+
		"CAST(? AS DATE);CAST(? AS TIMESTAMP);CAST(? AS TIMESTAMPTZ);CAST(? AS LONG);CAST(? AS VARCHAR);CAST(? AS DECIMAL(18, 3));"+
		"INTERVAL (?) MONTH;(? AT TIME ZONE 'CET');date_trunc('week', ?);time_bucket(?, ?);time_bucket('1 day', ?, ?);date_bin(?, ?, ?);"+
		"EXTRACT(EPOCH FROM ?);EXTRACT(HOUR FROM ?);date_diff('month', ?, ?);timestampDiff(DAY, ?, ?);timestampAdd(YEAR, ?, ?);"+
		"as_time(?, 'EPOCH|MONTHS');as_time(?, 'SIMPLE_DATE_FORMAT|yyyy');to_timestamp(?);toEpochDays(?);fromEpochDays(?);abs(?)", ";")
	var draw func(depth int) string
	draw = func(depth int) string {
		if random.IntN(3) >= depth {
			return leaves[random.IntN(len(leaves))]
		}
		text := forms[random.IntN(len(forms))]
		for strings.Contains(text, "?") {
			text = strings.Replace(text, "?", draw(depth-2), 1)
		}
		return text
	}
	scopes := []Scope{inZone("UTC"), inZone("America/New_York"), {}}
	for i := range 10_000 {
		text := draw(3 + i%2)
		func() {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("%s: %v", text, cause)
				}
			}()
			evaluate(text, scopes[i%3], heldTimes, 2)
		}()
	}
}
