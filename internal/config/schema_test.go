package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
)

const ordersSchema = `{"schemaName": "orders", "primaryKeyColumns": ["id"],
	"dimensionFieldSpecs": [
		{"name": "id", "dataType": "long", "notNull": "true", "singleValueField": true},
		{"name": "city", "dataType": "STRING", "maxLength": "8", "defaultNullValue": "?"},
		{"name": "tags", "dataType": "STRING", "singleValueField": "false"},
		{"name": "gone", "dataType": "BOOLEAN", "defaultNullValue": true},
		{"name": "token", "dataType": "JSON", "colour": "red"}],
	"metricFieldSpecs": [{"name": "total", "dataType": "LONG", "defaultNullValue": 9007199254740993}],
	"dateTimeFieldSpecs": [{"name": "day", "dataType": "INT", "format": "1:DAYS:EPOCH", "granularity": "1:DAYS"}]}`

func mustSchema(t *testing.T, text string) *Schema {
	t.Helper()
	schema, err := ParseSchema([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func expectError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
		t.Errorf("%s gave %v, want %q", what, err, want)
	}
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSchemaIsReadLenientlyAndEchoedStrictly(t *testing.T) {
	schema := mustSchema(t, ordersSchema)
	expectEqual(t, schema.Field("total").Field, format.Field{
		Name: "total", Type: format.Long, Role: format.Metric, Default: format.Value{Type: format.Long, Int: 9007199254740993},
	})
	if city := schema.Field("city"); city.MaxLength != 8 || city.TooLong != TrimLength || city.Default.Text != "?" {
		t.Errorf("%+v", city)
	}
	expectEqual(t, schema.Unrecognized, map[string]any{"/dimensionFieldSpecs/4/colour": "red"})

	echo, _ := json.Marshal(schema)
	for _, part := range []string{
		`{"dataType":"LONG","fieldType":"DIMENSION","name":"id","notNull":true}`, `"singleValueField":false`, `9007199254740993`,
	} {
		if !strings.Contains(string(echo), part) {
			t.Errorf("%s lacks %s", echo, part)
		}
	}
	expectEqual(t, mustSchema(t, string(echo)).Fields, schema.Fields)
}

// edited returns text with one part replaced.
func edited(t *testing.T, text, from, to string) string {
	t.Helper()
	if !strings.Contains(text, from) {
		t.Fatalf("there is no %s to replace", from)
	}
	return strings.Replace(text, from, to, 1)
}

func TestBadSchemasAreRefusedByName(t *testing.T) {
	for _, c := range [][3]string{
		{`"orders"`, `"../orders"`, `starts with "."`},
		{`"orders"`, `"a/b"`, `holds '/'`},
		{`"long"`, `"UUID"`, `dimensionFieldSpecs/0/dataType: unknown data type`},
		{`"tags"`, `"CITY"`, `already a column called city`},
		{`"tags"`, `"$docId"`, `reserved`},
		{`["id"]`, `["ID"]`, `there is no column "ID"`},
		{`"total", "dataType": "LONG"`, `"total", "dataType": "STRING"`, `make it a dimension`},
		{`9007199254740993`, `"many"`, `defaultNullValue`},
		{`"colour": "red"`, `"singleValueField": false`, `cannot be multi-value`},
		{`"colour": "red"`, `"transformFunction": "Groovy({a}, a)"`, `Groovy is not supported`},
		{`"colour": "red"`, `"allowTrailingZeros": true`, `allowTrailingZeros: is not supported`},
		{`"colour": "red"`, `"allowTrailingZeros": "false"`, ``},
		{`"1:DAYS:EPOCH"`, `"1:DAYS:SIMPLE_DATE_FORMAT:MM/dd/yyyy"`, `does not sort`},
		{`"1:DAYS:EPOCH"`, `"DAYS"`, `dateTimeFieldSpecs/0/format`},
		{`"primaryKeyColumns"`, `"timeFieldSpec": {"incomingGranularitySpec": {}}, "primaryKeyColumns"`, `timeFieldSpec: is not supported`},
		{`{"name": "id"`, `7, {"name": "id"`, `must be a list of objects`},
	} {
		_, err := ParseSchema([]byte(edited(t, ordersSchema, c[0], c[1])))
		expectError(t, c[1], err, c[2])
	}
}

func TestSchemaUpdatesMayOnlyAdd(t *testing.T) {
	for _, c := range [][3]string{
		{`{"name": "tags"`, `{"name": "new", "dataType": "INT"}, {"name": "tags"`, ``},
		{`"1:DAYS:EPOCH"`, `"EPOCH|DAYS"`, ``},
		{`"1:DAYS:EPOCH"`, `"EPOCH|HOURS"`, `time format`},
		{`"tags"`, `"labels"`, `tags cannot be dropped`},
		{`"long"`, `"INT"`, `from LONG to INT`},
		{`"singleValueField": "false"`, `"notNull": false`, `multi-value`},
		{`["id"]`, `["city"]`, `primary key`},
	} {
		expectError(t, c[1], mustSchema(t, edited(t, ordersSchema, c[0], c[1])).CheckUpdate(mustSchema(t, ordersSchema)), c[2])
	}
}

func TestTheTimestampFormatIsShownAsGrafanaReadsIt(t *testing.T) {
	for _, dataType := range []string{"TIMESTAMP", "LONG"} {
		var stored Schema
		err := json.Unmarshal([]byte(`{"schemaName": "t", "dateTimeFieldSpecs": [
			{"name": "ts", "dataType": "`+dataType+`", "format": "1:MILLISECONDS:TIMESTAMP", "granularity": "1:MILLISECONDS"}]}`), &stored)
		shown, _ := json.Marshal(&stored)
		if err != nil || !strings.Contains(string(shown), `"format":"TIMESTAMP"`) {
			t.Errorf("the schema is shown as %s (%v)", shown, err)
		}
	}
}
