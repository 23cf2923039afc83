package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
)

const messageTime = 1_700_000_000_000

type testStream struct {
	*Stream
	batch vector.Batch
}

// newTestStream makes a table with the time column ts after dimensions such as `n INT, tags STRING[], s STRING "maxLength": 3`.
// ingestion holds members of ingestionConfig, and properties holds pairs for the stream map.
func newTestStream(t testing.TB, dimensions, ingestion string, properties ...string) *testStream {
	t.Helper()
	return newTestTable(t, dimensions, `"ingestionConfig": {`+ingestion+`}`, properties...)
}

// newTestTable is newTestStream with any sections of a table config. The first dimension is the primary key.
func newTestTable(t testing.TB, dimensions, sections string, properties ...string) *testStream {
	t.Helper()
	var specs []string
	for dimension := range strings.SplitSeq(dimensions, ", ") {
		words := append(strings.SplitN(dimension, " ", 3), `"notNull": false`)
		kind, multi := strings.CutSuffix(words[1], "[]")
		specs = append(specs, fmt.Sprintf(`{"name": %q, "dataType": %q, "singleValueField": %t, %s}`, words[0], kind, !multi, words[2]))
	}
	schema, err := config.ParseSchema([]byte(`{"schemaName": "t", "dimensionFieldSpecs": [` + strings.Join(specs, ",") + `],
		"primaryKeyColumns": ["` + strings.Fields(dimensions)[0] + `"],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	streamMap := map[string]string{"streamType": "kafka"}
	for i := 0; i < len(properties); i += 2 {
		streamMap["stream.kafka."+properties[i]] = properties[i+1]
	}
	streamText, _ := json.Marshal(streamMap)
	table, err := config.ParseTable(fmt.Appendf(nil, `{"tableName": "t_REALTIME", "segmentsConfig": {"timeColumnName": "ts"},
		"tableIndexConfig": {"streamConfigs": %s}, %s}`, streamText, sections))
	if err == nil {
		err = table.Validate(schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	s, err := NewStream(schema, table, 7)
	if err != nil {
		t.Fatal(err)
	}
	return &testStream{s, vector.NewBatch(table.Columns(schema))}
}

// offer returns the rows of a message with bars between cells and " / " between rows, or "error: " and the reason.
// A time that is the message's own is left out.
func (s *testStream) offer(t *testing.T, m stream.Message) string {
	t.Helper()
	before := s.batch.Len()
	m.Timestamp = cmp.Or(m.Timestamp, messageTime)
	err := s.Append(t.Context(), s.batch, &m)
	clear(m.Value) // the rows must not depend on it
	for _, v := range s.batch {
		end := 0
		if v.Len() > 0 {
			_, end = v.Span(v.Len() - 1)
		}
		if v.Len() != s.batch.Len() || err != nil && v.Len() != before || end != v.Elements() {
			t.Fatalf("after %v, a column has %d rows and %d elements, and the first has %d rows", err, v.Len(), v.Elements(), s.batch.Len())
		}
	}
	if err != nil {
		return "error: " + err.Error()
	}
	var rows []string
	for row := before; row < s.batch.Len(); row++ {
		var cells []string
		for _, v := range s.batch {
			var values []string
			for i, end := v.Span(row); i < end; i++ {
				stored := v.Value(i)
				stored.Null = false
				values = append(values, string(expr.AppendText(nil, stored)))
			}
			cells = append(cells, strings.Join(values, ","))
			if v.IsNull(row) {
				cells[len(cells)-1] = "NULL(" + values[0] + ")"
			}
		}
		rows = append(rows, strings.TrimSuffix(strings.Join(cells, "|"), fmt.Sprint("|", messageTime)))
	}
	return strings.Join(rows, " / ")
}

// expect takes pairs of a message and its outcome. An expected error need only be part of the reason.
func (s *testStream) expect(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got, want := s.offer(t, stream.Message{Value: []byte(pairs[i])}), pairs[i+1]
		reason, isError := strings.CutPrefix(want, "error: ")
		if rejected := isError && strings.HasPrefix(got, "error: ") && strings.Contains(got, reason); got != want && !rejected {
			t.Errorf("%s gave %s, want %s", pairs[i], got, want)
		}
	}
}

func TestValuesAreConvertedWithoutLoss(t *testing.T) {
	for kind, pairs := range map[string][]string{
		"INT": {
			`-12`, `-12`, `"12"`, `12`, `12.0`, `12`, `1.2e1`, `12`, `[3]`, `3`,
			`null`, `NULL(-2147483648)`, `""`, `NULL(-2147483648)`,
			`12.5`, `error: "12.5" is not a whole number`, `2147483648`, `error: not within range`, `"1,000"`, `error: column v: "1,000"`,
			`[1,2]`, `error: several values`, `{"a":1}`, `error: is an object`,
		},
		"LONG": {`9007199254740993`, `9007199254740993`, `9223372036854775807`, `9223372036854775807`,
			`9223372036854775808`, `error: range`},
		"FLOAT": {`0.1`, `0.1`, `1e39`, `error: range`, `NaN`, `NULL(-Infinity)`},
		"DOUBLE": {`-0.0`, `0.0`, `-0e0`, `0.0`, `"NaN"`, `NULL(-Infinity)`, `Infinity`, `Infinity`,
			`0.30000000000000004`, `0.30000000000000004`},
		"BIG_DECIMAL": {`12345678901234567890.123456789010`, `12345678901234567890.12345678901`, `"-1.50"`, `-1.5`},
		"BOOLEAN":     {`true`, `true`, `"FALSE"`, `false`, `1`, `true`, `0`, `false`, `"maybe"`, `error: "maybe" is neither`},
		"TIMESTAMP": {`1700000000123`, `2023-11-14 22:13:20.123`, `"2024-02-29T01:00:00+01:00"`, `2024-02-29 00:00:00.0`,
			`"2023-02-29"`, `error: 2023-02-29`},
		"STRING": {`"a\u00e9\ud83d\ude00\n"`, "aé😀\n", `12.50`, `12.50`, `true`, `true`, `{"a": [1, "b c"]}`, `{"a":[1,"b c"]}`,
			`""`, ``},
		"JSON": {`{"a" : 1}`, `{"a":1}`, `"{\"a\": 1}"`, `{"a":1}`, `"plain \"text\""`, `"plain \"text\""`, `7`, `7`,
			`null`, `NULL(null)`},
		"BYTES": {`"00ff"`, `00ff`, `""`, ``, `"xy"`, `error: hexadecimal`, `12`, `error: is a number`},
		"INT[]": {`[1, "2", null]`, `1,2,-2147483648`, `3`, `3`, `[]`, ``, `null`, `NULL(-2147483648)`, `[1, "x"]`, `error: "x"`, `[4]`, `4`},
	} {
		s := newTestStream(t, "first STRING, v "+kind, "")
		for i := 0; i < len(pairs); i += 2 {
			want := pairs[i+1]
			if !strings.HasPrefix(want, "error: ") {
				want = "x|" + want
			}
			s.expect(t, `{"first": "x", "v": `+pairs[i]+`}`, want)
		}
	}
}

func TestShortcutsAgreeWithTheGeneralConversion(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	rows := newTestStream(t, "i INT, l LONG, d DOUBLE", "").rows
	taken := 0
	for range 50_000 {
		text := make([]byte, 1+r.IntN(20))
		for i := range text {
			text[i] = "01234567890123456789012345678900..-"[r.IntN(35)]
		}
		c, v := &rows.columns[r.IntN(3)], decode.Value{Kind: decode.Cell, Text: string(text)}
		if quick := vector.New(c.Type, false); c.appendPlain(quick, &v) {
			taken++
			slow, err := rows.convert(c, &v)
			if got := quick.Value(0); err != nil || got != slow || format.FloatCode(1/got.Float) != format.FloatCode(1/slow.Float) {
				t.Fatalf("%s as %s: the shortcut gives %v, the general way %v, %v", text, c.Type, got, slow, err)
			}
		}
	}
	if taken < 10_000 {
		t.Errorf("only %d values took a shortcut", taken)
	}
}

func TestMalformedMessagesLeaveNoTrace(t *testing.T) {
	newTestStream(t, "a INT, tags STRING[]", "").expect(t,
		`{"a": 1, "tags": ["x"]}`, `1|x`,
		`{"a": 2, "tags": ["y"], "ts": "soon"}`, `error: column ts`,
		`{"a": 2`, `error: not valid JSON`,
		`{"a": 2} {"a": 3}`, `error: not valid JSON`,
		`[{"a": 2}]`, `error: where an object should be`,
		``, `error: not valid JSON`,
		"{\"tags\": \"\xff\"}", `error: UTF-8`,
		`{"b": 5, "tags": "z"}`, `NULL(-2147483648)|z`,
	)
}

func TestTombstoneGivesNoRow(t *testing.T) {
	if got := newTestStream(t, "a INT", "").offer(t, stream.Message{}); got != "" {
		t.Error(got)
	}
}

func TestMissingTimeIsTheMessagesOwn(t *testing.T) {
	s := newTestStream(t, "a INT", `"rowTimeValueCheck": true`)
	if got := s.offer(t, stream.Message{Value: []byte(`{"a": 1}`), Timestamp: 1_600_000_000_000}); got != "1|1600000000000" {
		t.Error(got)
	}
	s.expect(t, `{"a": 1, "ts": 1700000000}`, `error: 1970-01-20T16:13:20Z in the format EPOCH, outside 1971 to 2071`)
	if err := s.Append(t.Context(), s.batch, &stream.Message{Value: []byte(`{"a": 1}`)}); err == nil {
		t.Error("a message without any time was accepted")
	}
}

func TestOnlyMaxLengthCutsText(t *testing.T) {
	long := strings.Repeat("x", 600)
	s := newTestStream(t, `a STRING, b STRING "maxLength": 2, c STRING "maxLength": 2,"maxLengthExceedStrategy": "ERROR", `+
		`d STRING "maxLength": 2,"maxLengthExceedStrategy": "SUBSTITUTE_DEFAULT_VALUE","defaultNullValue": "?"`, "")
	s.expect(t,
		`{"a": "`+long+`", "b": "éèê", "c": "éè", "d": "abc"}`, long+`|éè|éè|NULL(?)`,
		`{"b": "abc", "c": "abc"}`, `error: column c: "abc" is longer`,
	)
	if got := s.TakeCounts(); got != (Counts{Trimmed: 2}) {
		t.Errorf("%+v", got)
	}
}

func TestContinueOnErrorStoresNulls(t *testing.T) {
	s := newTestStream(t, "a INT, b INT[], c INT", `"continueOnError": true`)
	s.expect(t, `{"a": "x", "b": [1, "y"], "c": 3}`, `NULL(-2147483648)|NULL(-2147483648)|3`)
	if got := s.TakeCounts(); got != (Counts{Nulled: 2}) {
		t.Errorf("%+v", got)
	}
}

func transforms(pairs ...string) string {
	var list []string
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, fmt.Sprintf(`{"columnName": %q, "transformFunction": %q}`, pairs[i], pairs[i+1]))
	}
	return `"transformConfigs": [` + strings.Join(list, ",") + `]`
}

func TestTransformsFillWhatARecordLacks(t *testing.T) {
	newTestStream(t, "label STRING, half INT, id LONG", transforms(
		"label", "concat(shout, '!', '')", "shout", "upper(name)", "half", "n / 2", "id", "source_id",
		"ts", "fromDateTime(day, 'yyyy-MM-dd')",
	)).expect(t,
		`{"name": "a", "n": 7, "source_id": 9007199254740993, "day": "2024-01-02"}`, `A!|3|9007199254740993|1704153600000`,
		`{"name": "a", "label": "given", "n": "9.5", "source_id": "4"}`, `given|4|4`,
		`{}`, `NULL(null)|NULL(-2147483648)|NULL(-9223372036854775808)`,
		`{"day": "soon"}`, `error: column ts: its transform failed`,
	)
}

func TestArraysAreListsOrJSONAsFunctionsNeed(t *testing.T) {
	newTestStream(t, "size INT, first STRING, copy LONG[], city STRING", transforms(
		"size", "arrayLength(items)", "first", "jsonPathString(items, '$[0]')", "copy", "items", "city", "jsonPathString(user, '$.city')",
	)).expect(t,
		`{"items": [4, 5], "user": {"city": "Oslo"}}`, `2|4|4,5|Oslo`,
		`{"user": "{\"city\": \"Lima\"}"}`, `NULL(-2147483648)|NULL(null)|NULL(-9223372036854775808)|Lima`,
	)
}

func TestClockIsTheMessagesTimestamp(t *testing.T) {
	s := newTestStream(t, "seen LONG, before LONG", transforms("seen", "now()", "before", "ago('PT1S')"))
	for _, at := range []int64{5000, 9000} {
		if got := s.offer(t, stream.Message{Value: []byte(`{}`), Timestamp: at}); got != fmt.Sprintf("%d|%d|%d", at, at-1000, at) {
			t.Error(got)
		}
	}
}

func TestFilterDropsTheRowsThatItMatches(t *testing.T) {
	filter := `"filterConfig": {"filterFunction": "size < 10 OR kind = 'test'"}`
	s := newTestStream(t, "kind STRING", filter)
	s.expect(t, `{"kind": "a", "size": 9}`, ``, `{"kind": "test", "size": 50}`, ``, `{"kind": "a", "size": 10.5}`, `a`, `{"kind": "b"}`, `b`)
	if got := s.TakeCounts(); got != (Counts{Filtered: 2}) {
		t.Errorf("%+v", got)
	}
	newTestStream(t, "kind STRING", filter, "decoder.class.name", "csv", "decoder.prop.header", "kind,size").expect(t, `a,9`, ``, `a,100`, `a`)
}

func TestNestedValuesAreFlattenedAndUnnested(t *testing.T) {
	newTestStream(t, "user.address.city STRING, sku STRING, items.parts INT, tags STRING",
		`"complexTypeConfig": {"fieldsToUnnest": ["items", "items.parts"], "prefixesToRename": {"items.": ""}}`,
	).expect(t,
		`{"user": {"address": {"city": "Oslo"}}, "items": [{"sku": "a", "parts": [1, 2]}, {"parts": [3]}], "tags": ["x"]}`,
		`Oslo|a|1|["x"] / Oslo|a|2|["x"] / Oslo|NULL(null)|3|["x"]`,
		`{"user": {"address": {"city": "Lima"}}, "items": []}`, `Lima|NULL(null)|NULL(-2147483648)|NULL(null)`,
		`{"items": [{"parts": [1]}, {"parts": ["bad"]}]}`, `error: column items.parts`,
	)
}

func TestKeyHeadersAndMetadataAreColumns(t *testing.T) {
	s := newTestStream(t, "__key STRING, __header$trace BYTES, __metadata$offset LONG, __metadata$partition INT, "+
		"__metadata$recordTimestamp LONG, __metadata$producer STRING, region STRING", transforms("region", "upper(__header$region)"))
	offset, err := stream.ParseOffset("41")
	if err != nil {
		t.Fatal(err)
	}
	header := func(key, value string) stream.Header { return stream.Header{Key: []byte(key), Value: []byte(value)} }
	got := s.offer(t, stream.Message{
		Offset: offset, Key: []byte("k1"), Value: []byte(`{}`), Metadata: []stream.Header{header("producer", "p")},
		Headers: []stream.Header{header("trace", "ab"), header("region", "us"), header("region", "eu")},
	})
	if want := "k1|6162|41|7|1700000000000|p|EU"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCSVMessages(t *testing.T) {
	const class = "org.apache.pinot.plugin.inputformat.csv.CSVMessageDecoder"
	newTestStream(t, "note STRING, tags INT[]", "", "decoder.class.name", class,
		"decoder.prop.header", "note|tags", "decoder.prop.delimiter", "|").
		expect(t, "a;b|1;;2\n", `a;b|1,2`, `"x|""y"""`, `x|"y"|NULL(-2147483648)`,
			"a|1\nb|2", `error: more than one line`, `"a|1`, `error: never closed`)
	newTestStream(t, "a INT, b INT", "", "decoder.class.name", class).
		expect(t, "a,b\n1,2", `1|2`, "b,a\n1,2", `2|1`, "1,2", `error: set decoder.prop.header`, "b,a\n3,4", `4|3`,
			"\ufeffa,b\n5,6", `5|6`, "a,b\n5,6,", `5|6`, "a,b\n1,000,6", `error: the header has 2 cells, but the line has 3`)
}

func TestNamesMatchAsInFiles(t *testing.T) {
	newTestStream(t, "Unit_price INT, user_id INT, full_name STRING, __key STRING", transforms("full_name", "upper(name)")).expect(t,
		`{"Unit price (€)": 5, "userId": 1, "NAME": "a", "fullName": "other", "key": "k"}`, `5|1|A|NULL(null)`,
		`{"unitPrice": 5, "userId": 1, "user_id": 2, "User ID": 3, "full_name": "b"}`, `5|2|b|NULL(null)`,
	)
}

func TestUnnestedFieldKeepsItsWholeArray(t *testing.T) {
	newTestStream(t, "items JSON, items.sku STRING, size INT, tags STRING",
		`"complexTypeConfig": {"fieldsToUnnest": ["items", "tags"]}, `+transforms("size", "jsonPathLong(items, '$[1].n')"),
	).expect(t, `{"items": [{"sku": "a"}, {"n": 2}], "tags": ["x"]}`,
		`[{"sku":"a"},{"n":2}]|a|2|x / [{"sku":"a"},{"n":2}]|NULL(null)|2|x`)
}

func TestMapsFillTheirKeysAndValuesColumns(t *testing.T) {
	newTestStream(t, "m__KEYS STRING[], m__VALUES INT[]", "").expect(t,
		`{"m": { "b" : 2, "a\n": 10 , "c": 3 }}`, "a\n,b,c|10,2,3",
		`{"m": {"a": 1}, "m__KEYS": ["own"]}`, `own|1`,
		`{"m": {}}`, `|`,
		`{}`, `NULL(null)|NULL(-2147483648)`,
	)
}
