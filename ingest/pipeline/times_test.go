package pipeline

import (
	"encoding/binary"
	"testing"
)

const (
	timesSchema = `{"type": "record", "name": "Times", "fields": [
		{"name": "us", "type": {"type": "long", "logicalType": "timestamp-micros"}},
		{"name": "d", "type": {"type": "int", "logicalType": "date"}},
		{"name": "inner", "type": {"type": "record", "name": "Inner", "fields": [
			{"name": "us", "type": {"type": "long", "logicalType": "timestamp-micros"}},
			{"name": "d", "type": {"type": "int", "logicalType": "date"}}]}}]}`
	micros, days = 1_709_210_096_123_456, 19_782 // both on 2024-02-29
)

// expectOfTimes checks what a table stores for a record of timesSchema.
func expectOfTimes(t *testing.T, columns, ingestion, want string, properties ...string) {
	t.Helper()
	pair := binary.AppendVarint(binary.AppendVarint(nil, micros), days)
	properties = append(properties, "decoder.class.name", "avro", "decoder.prop.schema", timesSchema)
	for _, dialect := range []string{"pinot", "standard"} {
		newTestStream(t, columns, `"dialect": "`+dialect+`", `+ingestion, properties...).expect(t, string(pair)+string(pair), want)
	}
}

func TestTransformsSeeATimesCountUnlessTheyWantATime(t *testing.T) {
	for expression, want := range map[string]string{
		"us":                              "1709210096123456",
		"coalesce(missing, us)":           "1709210096123456",
		"CAST(us AS LONG)":                "1709210096123456",
		"us / 1000":                       "1709210096123",
		"fromEpochDays(d)":                "1709164800000",
		"d + year(d)":                     "21806",
		"toEpochDays(us)":                 "19782",
		"toEpochDays(us / 1000)":          "19782",
		"fromTimestamp(us)":               "1709210096123",
		"hour(coalesce(us, d))":           "12",
		"dateTrunc('DAY', us)":            "1709164800000",
		"jsonPathLong(\"inner\", '$.us')": "1709210096123456",
		"\"inner.us\" / 1000":             "1709210096123",
		"month(\"inner.d\")":              "2",

		"dateTrunc('DAY', us, 'MICROSECONDS')":                                    "1709164800000000",
		"timeConvert(us, 'MICROSECONDS', 'SECONDS')":                              "1709210096",
		"dateTimeConvert(d, '1:DAYS:EPOCH', '1:MILLISECONDS:EPOCH', '1:DAYS')":    "1709164800000",
		"CASE WHEN d = 19782 AND us < TIMESTAMP '2024-03-01 00:00:00' THEN 1 END": "1",
	} {
		t.Run(expression, func(t *testing.T) {
			expectOfTimes(t, "v LONG", `"complexTypeConfig": {}, `+transforms("v", expression), want)
		})
	}
}

func TestTimeColumnGetsTheSameTimeFromEachIdiom(t *testing.T) {
	for _, expression := range []string{"us", "us / 1000", "toEpochSeconds(us)", "coalesce(us, now())"} {
		expectOfTimes(t, "d INT", transforms("ts", expression), "19782|1709210096123")
	}
}

func TestNestedTimesKeepTheirMeaning(t *testing.T) {
	expectOfTimes(t, "inner.us TIMESTAMP, inner.d INT, inner JSON", `"complexTypeConfig": {}`,
		`2024-02-29 12:34:56.123|19782|{"us":1709210096123,"d":1709164800000}`)
}

func TestLogicalTypesCanBeTurnedOnAndOff(t *testing.T) {
	const columns, counts = "us LONG, d STRING, v LONG", "1709210096123456|19782|1709210096123"
	divided := transforms("v", "us / 1000")
	expectOfTimes(t, columns, divided, "1709210096123|2024-02-29|1709210096", "decoder.prop.enableLogicalTypes", "true")
	expectOfTimes(t, columns, divided, counts, "decoder.prop.enableLogicalTypes", "false")
	expectOfTimes(t, columns, divided, counts, "decoder.prop.extractRawTimeValues", "true")
}

func TestDatesAndMicrosecondsAreStoredAsSuch(t *testing.T) {
	expectOfTimes(t, "us TIMESTAMP(6), d DATE, day DATE", transforms("day", "us"), "2024-02-29 12:34:56.123456|2024-02-29|2024-02-29")
	s := newTestStream(t, "us TIMESTAMP(6), d DATE", "")
	s.expect(t, `{"us": "2024-02-29T13:34:56.123456+01:00", "d": "2024-02-29"}`, "2024-02-29 12:34:56.123456|2024-02-29")
	s.expect(t, `{"us": 1709210096123.5, "d": 19782}`, "2024-02-29 12:34:56.1235|2024-02-29")
	s.expect(t, `{"us": "", "d": 20240229}`, "NULL(1970-01-01 00:00:00.0)|2024-02-29")
}

func TestTodayIsTheDayOfTheMessage(t *testing.T) {
	const sameDay = "current_date() = CAST(toIso8601(now()) AS DATE) AND current_timestamp() = now() AND now() > 86400000"
	newTestStream(t, "same BOOLEAN", transforms("same", sameDay)).expect(t, `{"x": 1}`, "true")
}
