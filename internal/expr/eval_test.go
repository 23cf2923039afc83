package expr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/timefmt"
)

var sample = newTable(
	"n INT: 1|NULL|-3",
	"big LONG: 9007199254740993|9007199254740992|9223372036854775807",
	"f FLOAT: 0.05|0.06|NULL",
	"d DOUBLE: 9007199254740992|NaN|9223372036854775807",
	"s STRING: 12|x|NULL",
	"ok BOOLEAN: true|false|NULL",
	"ts TIMESTAMP: 2024-02-29 12:00:00|2024-03-01|NULL",
	"price BIG_DECIMAL: 0.1|-20|NULL",
	"codes INT[]: -5 15|3|NULL",
	"tags STRING[]: red blue|green|",
	`doc JSON: {"a": [1, 2], "b": {"c": "é\n"}}|{"a": null}|not json`,
	"token BYTES: 00ff|0a|NULL",
)

func checkAll(t *testing.T, scope Scope, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got := evaluate(text, scope, sample, 3)
		if cause, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.Contains(got, cause)) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestWithNullHandling(t *testing.T) {
	checkAll(t, Scope{NullHandling: true}, map[string]string{
		"n + 1":                              "2.0|null|-2.0",
		"n > 0 AND ok":                       "true|false|false",
		"n > 0 OR ok":                        "true|null|null",
		"NOT (n < 0 AND ok)":                 "true|true|null",
		"n NOT IN (1, NULL)":                 "false|null|null",
		"n IN (big, -3)":                     "false|null|true",
		"n + 1 IS NULL":                      "false|true|false",
		"ok IS NOT FALSE":                    "true|false|true",
		"n IS DISTINCT FROM nullIf(n, 1)":    "true|false|false",
		"CASE WHEN n > 0 THEN s END":         "12|null|null",
		"CASE WHEN ok THEN 0 ELSE f END":     "0.0|0.06|null",
		"coalesce(n, f, 7)":                  "1.0|0.05999999865889549|-3.0",
		"greatest(n, 0)":                     "1|0|0",
		"codes > 10":                         "true|false|null",
		"CAST(codes AS STRING)":              "[-5, 15]|[3]|null",
		"price * 3 + n":                      "1.3|null|null",
		"fromDateTime(nullIf(s, 'x'), 'HH')": "43200000|null|null",
		"ARRAY[n, 2]":                        "[1, 2]|null|[-3, 2]",
	})
}

func TestWithoutNullHandlingDefaultsAreValues(t *testing.T) {
	checkAll(t, Scope{}, map[string]string{
		"n < 0":                      "false|true|true",
		"n IS NULL":                  "false|true|false",
		"n + 1 IS NULL":              "false|false|false",
		"coalesce(n, 0.5)":           "1.0|0.5|-3.0",
		"upper(s)":                   "12|X|NULL",
		"CASE WHEN n > 0 THEN 5 END": "5|0|0",
		"n NOT IN (1, NULL)":         "false|true|true",
		"least(n, 0)":                "0|-2147483648|-3",
		"CAST(f AS INT)":             "0|0|-2147483648",
	})
}

func TestComparisonsAcrossTypes(t *testing.T) {
	checkAll(t, Scope{NullHandling: true}, map[string]string{
		"big > 9007199254740992":       "true|false|true",
		"big = 9007199254740993.0":     "true|false|false",
		"big > d":                      "true|false|false",
		"f > 0.05":                     "false|true|null",
		"0.05 = f":                     "true|false|null",
		"d > 1e300":                    "false|true|false",
		"n = '1'":                      "true|null|false",
		"n = 'a'":                      `error: "a" is not a number`,
		"s > 5":                        "false|true|null",
		"ok = 'yes'":                   "false|true|null",
		"ts >= '2024-03-01'":           "false|true|null",
		"ts = 1709251200000":           "false|true|null",
		"price = 0.1":                  "true|false|null",
		"price < n":                    "true|null|null",
		"token = '00FF'":               "true|false|null",
		"token = n":                    "error: INT cannot be converted to BYTES",
		"codes BETWEEN 0 AND 10":       "false|true|null",
		"tags != 'red'":                "false|true|true",
		"tags NOT IN ('blue', 'pink')": "false|true|true",
		"tags LIKE 'BL%'":              "true|false|false",
		"codes = n":                    "error: only be compared with a constant",
	})
}

func TestGuardedRowsRaiseNoErrors(t *testing.T) {
	checkAll(t, Scope{}, map[string]string{
		"CAST(s AS INT)": `error: cast: "x" is not a number`,
		"CASE WHEN s = '12' THEN CAST(s AS INT) + 1 ELSE 0 END":                             "13.0|0.0|0.0",
		"CASE WHEN s != '12' THEN 0 WHEN CAST(s AS INT) > 5 THEN 1 ELSE CAST(s AS INT) END": "1|0|0",
		"CASE WHEN n > 9 THEN intDiv(1, 0) ELSE 2 END":                                      "2|2|2",
		"CASE WHEN n > 0 THEN intDiv(1, 0) ELSE 2 END":                                      "error: division by zero",
		"s LIKE '1%' AND CAST(s AS INT) > 5":                                                "true|false|false",
		"s != '12' OR CAST(s AS INT) > 50":                                                  "false|true|true",
		"coalesce(big, CAST(s AS INT)) > 0":                                                 "true|true|true",
	})
}

func TestWholeAggregatesStayWhole(t *testing.T) {
	checkAll(t, Scope{PostAggregate: true}, map[string]string{
		"big - 1":          "9007199254740992|9007199254740991|9223372036854775806",
		"big + 1":          "error: out of range for LONG",
		"n * -2":           "-2|null|6",
		"6 / nullIf(n, 1)": "null|null|-2.0",
	})
}

func TestJSON(t *testing.T) {
	checkAll(t, Scope{NullHandling: true}, map[string]string{
		"jsonExtractScalar(doc, '$.a[-1]', 'INT', 0)":      "2|0|0",
		"jsonExtractScalar(doc, '$.a[0]', 'INT')":          "error: nothing at $.a[0]",
		"jsonExtractScalar(doc, '$.a', 'DOUBLE_ARRAY')":    "[1.0, 2.0]|[]|[]",
		"jsonExtractScalar(doc, '$.a[*]', 'STRING', NULL)": "[1,2]|null|null",
		"jsonFormat(jsonPathString(doc, '$..[''c'']'))":    `"[\"é\\n\"]"|null|null`,
		"length(jsonPathString(doc, 'b.c', s))":            "2|1|null",
		"jsonPathLong(doc, '$.b.c', -1)":                   "-1|-1|-1",
		"jsonExtractKey(doc, '$.*')":                       "[$['a'], $['b']]|[$['a']]|[]",
		"jsonPathString(doc, '$.a[')":                      "error: cannot read the path",
	})
}

func TestMistakesAreNamed(t *testing.T) {
	checkAll(t, Scope{}, map[string]string{
		"datetrunk('day', ts)":                         "error: unknown function datetrunk: did you mean datetrunc?",
		"groovy('', '', n)":                            "error: groovy is not supported",
		"lpad(s, 3)":                                   "error: use lpad(s, length, pad)",
		"dateTrunc(s, ts)":                             "error: argument 1 must be a constant",
		"hour(ts, 'Mars/Olympus')":                     "error: unknown time zone",
		"upper(tags)":                                  "error: must be a single value",
		"regexpLike(s, '(?=a)')":                       "error: no lookaround",
		"ts > fromDateTime('x', 'yyyy')":               `error: "x" is not a time of the form yyyy`,
		"CAST(big AS INT)":                             "error: out of range for INT",
		"lpad(s, 2000000000, 'x')":                     "error: exceeds the limit of 1048576 bytes",
		"replace(repeat(s, 9999), s, repeat(s, 9999))": "error: exceeds the limit of 1048576 bytes",

		"ok" + strings.Repeat(" IS DISTINCT FROM ok", 40): "error: limit on operations",
	})
}

func TestOneBatchOfTextIsBounded(t *testing.T) {
	rows := newTable("s STRING: " + strings.Repeat("a|", 499) + "a")
	for _, text := range []string{
		"repeat(s, 1000000)",
		"greatest(s" + strings.Repeat(", repeat('abcdefghij', 100000)", 5000) + ")",
		"split('" + strings.Repeat("a ", 50_000) + "', ' ')",
		"ARRAY[1" + strings.Repeat(",1", 15_000) + "]",
	} {
		if got := evaluate(text, Scope{}, rows, 500); !strings.Contains(got, "one batch of rows exceed") {
			t.Errorf("%.40s gave %.80s", text, got)
		}
	}
}

func TestMonotonicFunctionsNeverDecrease(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	times := []int64{math.MinInt64, math.MinInt64 + 1, -1 << 62, -86_400_001, -1, 0}
	for range 2000 {
		times = append(times, times[len(times)-1]+random.Int64N(1<<random.IntN(33)))
	}
	rows := table{names: []string{"t"}, columns: vector.Batch{{Type: format.Long, Ints: append(times, 1<<62, math.MaxInt64)}}}
	for text, want := range map[string]bool{
		"dateTrunc('week', t)": true, "dateTrunc('year', t, 'DAYS', '-08:00')": true, "toEpochHoursRounded(t, 5)": true,
		"CAST(round(dateTrunc('minute', CAST(t AS TIMESTAMP)), 300000) AS TIMESTAMP)": true, "fromEpochDays(t)": true,
		"dateTimeConvert(t, 'EPOCH|SECONDS|5', 'EPOCH|MONTHS', '7:MINUTES')": true, "dateAdd('DAY', -3, t)": true,
		"dateTrunc('day', t, 'MILLISECONDS', 'America/St_Johns')": false, "hour(t)": false, "CAST(t AS INT)": false,
		"dateAdd('MONTH', 1, t)": false, "round(t, -5)": false, "toEpochDays(hour(t))": false,
	} {
		e := must(rows.bind(text, Scope{}))
		if e.Monotonic() != want {
			t.Errorf("%s: want Monotonic to be %v", text, want)
		}
		if !want {
			continue
		}
		results := must(NewEvaluator(e).Eval(rows.columns, rows.columns.Len())).Ints
		for i, result := range results[1:] {
			if result < results[i] {
				t.Errorf("%s falls from %d to %d", text, results[i], result)
			}
		}
	}
}

func FuzzRowsAreIndependent(f *testing.F) {
	for _, family := range Families() {
		for _, fn := range family.Functions {
			f.Add(fn.Examples[0].SQL)
			for i := range sample.names {
				columns := append(sample.names[i:len(sample.names):len(sample.names)], sample.names...)
				f.Add(`"` + fn.key + `"(` + strings.Join(columns[:fn.minArgs], ", ") + ")")
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, scope := range []Scope{{}, {NullHandling: true}, {PostAggregate: true}} {
			whole := evaluate(text, scope, sample, 3)
			if strings.HasPrefix(whole, "error: ") {
				continue
			}
			ev, single := NewEvaluator(must(sample.bind(text, scope))), make([]string, 3)
			for row := range single {
				one := make(vector.Batch, len(sample.columns))
				for i := range one {
					one[i] = new(vector.Vector)
					one[i].Take(sample.columns[i], []uint32{uint32(row)})
				}
				single[row] = printRows(must(ev.Eval(one, 1)))
			}
			if got := strings.Join(single, "|"); got != whole {
				t.Fatalf("%s under %+v: %s at once, but %s row by row", text, scope, whole, got)
			}
		}
	})
}

func TestClockArithmeticAgreesWithTheCalendar(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	times := &vector.Vector{Type: format.Long, Ints: []int64{math.MinInt64, math.MaxInt64, math.MinInt64 + 1, -1, 0}}
	for range 500 {
		times.Ints = append(times.Ints, random.Int64N(8e12)-4e12, times.Ints[times.Len()-1]+random.Int64N(1e5))
	}
	rows := table{names: []string{"t"}, columns: vector.Batch{times}}
	for _, name := range []string{"UTC", "+05:45", "-11:00"} {
		zone := must(timefmt.Zone(name))
		for text, want := range map[string]func(ms int64) int64{
			"hour(t, '%s')":   func(ms int64) int64 { return int64(time.UnixMilli(ms).In(zone).Hour()) },
			"minute(t, '%s')": func(ms int64) int64 { return int64(time.UnixMilli(ms).In(zone).Minute()) },
			"dateTrunc('week', t, 'MILLISECONDS', '%s')": func(ms int64) int64 {
				return timefmt.Granularity{Size: 1, Unit: timefmt.Weeks}.Floor(ms, zone).Start
			},
		} {
			got := must(NewEvaluator(must(rows.bind(fmt.Sprintf(text, name), Scope{}))).Eval(rows.columns, times.Len()))
			for i, ms := range times.Ints {
				if extreme := ms < -1<<62 || ms > 1<<62; got.Ints[i] != want(ms) && (!extreme || name == "UTC") {
					t.Fatalf("%s in %s at %d: got %d, want %d", text, name, ms, got.Ints[i], want(ms))
				}
			}
		}
	}
}
