package pipeline

import (
	"strings"
	"testing"

	"github.com/gamaydb/gamay/ingest/stream"
)

// A new config that names no dialect gets the standard one, unless it is refused. So what is not refused must store
// what it does in Pinot's.
func TestCommonTransformsOfPinotsStoreTheSameInBothDialects(t *testing.T) {
	const message = `{"ms": 1709210096123, "s": 1709210096, "day": 19782, "n": 7, "x": 2.5, "digits": "12", "when": "2024-02-29 12:34",
		"iso": "2024-02-29T12:34:56Z", "name": "Ab", "doc": {"a": 3, "b": [1, 2]}, "list": [4, 5], "ok": true}`
	for _, expression := range []string{
		"ms / 1000", "s * 1000", "n / 2", "x * 3", "n % 4", "digits * 2", "ms - n", "div(ms, 1000)", "abs(-x)", "floor(x)", "1", "0.5",
		"fromEpochDays(day)", "fromEpochSeconds(s)", "toEpochDays(ms)", "toEpochHours(ms)", "toEpochMinutesBucket(ms, 10)",
		"toEpochSecondsRounded(ms, 60)", "toEpochDays(ms / 1)", "fromEpochSeconds(digits)", "fromEpochDays(day) / 1000",
		"fromDateTime(\"when\", 'yyyy-MM-dd HH:mm')", "fromDateTime(\"when\", 'yyyy-MM-dd HH:mm') / 1000", "fromIso8601(iso) + 1",
		"toEpochDays(fromDateTime(\"when\", 'yyyy-MM-dd HH:mm'))", "toDateTime(ms, 'yyyyMMdd')",
		"dateTrunc('DAY', ms)", "dateTrunc('DAY', ms) / 1000", "dateTrunc('DAY', s, 'SECONDS')", "dateTrunc('HOUR', ms, 'MILLISECONDS', 'Asia/Kolkata')",
		"dateTimeConvert(ms, '1:MILLISECONDS:EPOCH', '1:HOURS:EPOCH', '1:HOURS')", "timeConvert(ms, 'MILLISECONDS', 'DAYS')",
		"timestampAdd('DAY', 1, ms)", "year(ms)", "dayOfWeek(ms)", "hour(s * 1000)", "week(ms)", "millisecond(ms)", "second(ms)",
		"now()", "now() - ms", "ago('P1D')", "toEpochDays(now())", "CAST(iso AS TIMESTAMP)", "CAST(n AS STRING)", "CAST(digits AS DOUBLE)",
		"jsonPathLong(doc, '$.a')", "jsonPathLong(doc, '$.z', -1)", "jsonPathString(doc, '$.a')", "arrayLength(list)",
		"CASE WHEN digits > 9 THEN 1 ELSE 0 END", "CASE WHEN n = '7' THEN 1 ELSE 0 END", "CASE WHEN ok = 'true' THEN 1 ELSE 0 END",
		"CASE WHEN digits > n THEN 1 ELSE 0 END", "coalesce(missing, n)", "coalesce(digits, n)",
	} {
		stored := func(dialect string) string {
			s := newTestStream(t, "v LONG, half LONG", `"dialect": "`+dialect+`", `+transforms("v", expression, "half", "v / 2"))
			return s.offer(t, stream.Message{Value: []byte(message)})
		}
		if pinot, standard := stored("pinot"), stored("standard"); pinot != standard || strings.HasPrefix(pinot, "error") {
			t.Errorf("%s is %s, and %s in Pinot's dialect", expression, standard, pinot)
		}
	}
}

func TestStandardTransformsSeeMissingJSONAsNull(t *testing.T) {
	either := transforms("id", "coalesce(jsonPathLong(after, '$.id'), jsonPathLong(before, '$.id'))", "start", "substr(op, 1, 1)")
	newTestStream(t, "id LONG, start STRING", `"dialect": "standard", `+either).expect(t, `{"op": "d", "before": {"id": 1}, "after": null}`, "1|d")
}

func TestDecimalCellsKeepTheirScaleInATransform(t *testing.T) {
	for _, dialect := range []string{"pinot", "standard"} {
		newTestStream(t, "price DECIMAL(9,2), twice DOUBLE", `"dialect": "`+dialect+`", `+transforms("twice", "price * 2"),
			"decoder.class.name", "csv", "decoder.prop.header", "price").expect(t, "1.25", "1.25|2.5")
	}
}
