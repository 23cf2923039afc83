package decode

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
)

func encodeAvro(t testing.TB, schema string, value map[string]any) string {
	t.Helper()
	parsed, err := avro.Parse(schema)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := parsed.Encode(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

// testDecoder decodes messages into the named fields.
type testDecoder struct {
	Record
	message Message
}

func newTestDecoder(t testing.TB, fields string, encoding config.Encoding, properties map[string]string) *testDecoder {
	t.Helper()
	d := new(testDecoder)
	for name := range strings.FieldsSeq(fields) {
		d.Want(name)
	}
	var err error
	if d.message, err = NewMessage(&d.Record, new(config.Schema), config.Decoder{Encoding: encoding, Topic: "orders", Properties: properties}); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *testDecoder) decode(ctx context.Context, message string) (string, error) {
	d.Reset()
	err := d.message.DecodeMessage(ctx, message)
	var texts []string
	for _, v := range d.Values {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, " "), err
}

const everyType = `{"type": "record", "name": "Event", "namespace": "shop", "fields": [
	{"name": "ok", "type": "boolean"}, {"name": "n", "type": "long"}, {"name": "f", "type": "float"}, {"name": "d", "type": "double"},
	{"name": "unread", "type": {"type": "map", "values": "string"}},
	{"name": "raw", "type": "bytes"}, {"name": "colour", "type": {"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]}},
	{"name": "absent", "type": ["null", "string"]}, {"name": "present", "type": ["null", "string"]},
	{"name": "day", "type": {"type": "int", "logicalType": "date"}},
	{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
	{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 4}},
	{"name": "id", "type": {"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"}},
	{"name": "tree", "type": {"type": "record", "name": "Tree", "fields": [
		{"name": "colour", "type": "Colour"}, {"name": "children", "type": {"type": "array", "items": "Tree"}}]}}]}`

func everyValue(t testing.TB) string {
	price, _ := new(big.Rat).SetString("-12345678901234567890.0501")
	leaf := map[string]any{"colour": "RED", "children": []any{}}
	return encodeAvro(t, everyType, map[string]any{
		"ok": true, "n": int64(9007199254740993), "f": float32(0.1), "d": -2.5, "unread": map[string]any{"a": "b"}, "raw": []byte{0, 255},
		"colour": "BLUE", "absent": nil, "present": "é", "day": time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC),
		"at": time.UnixMicro(1_700_000_000_123_456), "price": price, "id": [16]byte{0: 0xab, 15: 1},
		"tree": map[string]any{"colour": "BLUE", "children": []any{leaf, leaf}},
	})
}

const everyField = "ok n f d raw colour absent present day at price id tree"

func TestAvroTypesKeepTheirValues(t *testing.T) {
	d := newTestDecoder(t, everyField, config.Avro, map[string]string{"schema": everyType, "leading.bytes.to.strip": "2"})
	got, err := d.decode(t.Context(), "xx"+everyValue(t))
	want := `true 9007199254740993 0.1 -2.5 00ff BLUE null é 2024-02-29 2023-11-14T22:13:20.123456Z -12345678901234567890.0501 ` +
		`ab000000-0000-0000-0000-000000000001 {"colour":"BLUE","children":[{"colour":"RED","children":[]},{"colour":"RED","children":[]}]}`
	if err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestAvroMayBeFollowedByBytesButNotCutShort(t *testing.T) {
	whole := everyValue(t)
	for _, fields := range []string{everyField, "ok"} {
		d := newTestDecoder(t, fields, config.Avro, map[string]string{"schema": everyType})
		for end := range len(whole) + 3 {
			if _, err := d.decode(t.Context(), (whole + "\x00\n")[:end]); (err == nil) != (end >= len(whole)) {
				t.Errorf("%d of %d bytes gave %v", end, len(whole), err)
			}
		}
	}
}

func TestEachAvroFieldIsFoundPastTheUnusedOnes(t *testing.T) {
	properties := map[string]string{"schema": everyType}
	all := newTestDecoder(t, everyField, config.Avro, properties)
	if _, err := all.decode(t.Context(), everyValue(t)); err != nil {
		t.Fatal(err)
	}
	for slot, name := range all.Names {
		got, err := newTestDecoder(t, name, config.Avro, properties).decode(t.Context(), everyValue(t))
		if want := all.Values[slot].String(); err != nil || got != want {
			t.Errorf("%s is %s, %v, want %s", name, got, err, want)
		}
	}
}

func TestSchemasThatARegistryAcceptsAreRead(t *testing.T) {
	record := func(field string) string {
		return `{"type": "record", "name": "a-b", "fields": [{"name": "v", ` + field + `}]}`
	}
	union := `["null", {"type": "record", "name": "A", "fields": [{"name": "v", "type": "int"}]},
		{"type": "record", "name": "B", "fields": [{"name": "a", "type": "A"}, {"name": "v", "type": "string"}]}]`
	for _, c := range []struct{ schema, message, want string }{
		{record(`"type": "int", "default": "none"`), "\x0e", "7"},
		{record(`"type": ["string", "null"], "default": null`), "\x00\x02x", "x"},
		{record(`"type": ["null", "long"], "default": "null", "order": "any"`), "\x02\x0e", "7"},
		{record(`"type": {"type": "enum", "name": "E", "symbols": ["a b"], "default": "c"}`), "\x00", "a b"},
		{record(`"type": {"type": {"type": "array", "items": "int"}}`), "\x02\x0e\x00", "[7]"},
		{record(`"type": {"type": "string", "logicalType": "timestamp-millis"}`), "\x02x", "x"},
		{record(`"type": {"type": "int", "logicalType": "timestamp-micros"}`), "\x0e", "7"},
		{record(`"type": {"type": "long", "logicalType": 5}`), "\x0e", "7"},
		{record(`"type": {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 5}`), "\x02\x07", "07"},
		{record(`"type": {"type": "bytes", "logicalType": "decimal"}`), "\x02\x07", "07"},
		{record(`"type": {"type": "fixed", "name": "F", "size": 1, "logicalType": "decimal", "precision": 3}`), "\x07", "07"},
		{record(`"type": {"type": "fixed", "name": "F", "size": 1, "logicalType": "decimal", "precision": 2}`), "\x07", "7"},
		{record(`"type": {"type": "bytes", "logicalType": "big-decimal"}`), "\x06\x02\x07\x04", "0.07"},
		{record(`"type": {"type": "bytes", "logicalType": "big-decimal"}`), "\x06\x02\xf9\x03", "-700"},
		{union, "\x02\x0e", "7"},
		{union, "\x04\x0e\x02x", "x"},
		{union, "\x00", "no record"},
		{union, "\x08", "number 4 of 3"},
	} {
		got, err := newTestDecoder(t, "v", config.Avro, map[string]string{"schema": c.schema}).decode(t.Context(), c.message)
		if err == nil && got != c.want || err != nil && (len(c.want) < 8 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s read %q as %s, %v, want %s", c.schema, c.message, got, err, c.want)
		}
	}
}

func TestBadUTF8MattersOnlyInAWantedField(t *testing.T) {
	schema := `{"type": "record", "name": "R", "fields": [{"name": "a", "type": "string"},
		{"name": "b", "type": {"type": "map", "values": "string"}}, {"name": "c", "type": "string"}]}`
	for encoding, message := range map[config.Encoding]string{
		config.Avro: "\x02\xff\x02\x02\xfe\x02\xfd\x00\x04é",
		config.JSON: "{\"a\": \"\xff\", \"b\": {\"\xfe\": \"\xfd\"}, \"c\": \"é\"}",
		config.CSV:  "a,b,c\n\xff,\xfe,é",
	} {
		for _, field := range []string{"a", "b", "c"} {
			got, err := newTestDecoder(t, field, encoding, map[string]string{"schema": schema}).decode(t.Context(), message)
			if field == "c" && (err != nil || got != "é") || field != "c" && !strings.Contains(fmt.Sprint(err), "UTF-8") {
				t.Errorf("%s: %s gave %s, %v", encoding, field, got, err)
			}
		}
	}
}

func FuzzDamagedAvroGivesAnErrorOrValidValues(f *testing.F) {
	f.Add(everyValue(f))
	d := newTestDecoder(f, everyField, config.Avro, map[string]string{"schema": everyType})
	f.Fuzz(func(t *testing.T, message string) {
		if _, err := d.decode(t.Context(), message); err == nil {
			asObject(t, &d.Record)
		}
	})
}

func TestDecimalsAgreeWithBigRat(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		raw, scale := make([]byte, 1+r.IntN(20)), r.IntN(25)
		for i := range raw {
			raw[i] = byte(r.IntN(256))
		}
		n := big.NewInt(int64(int8(raw[0])))
		for _, b := range raw[1:] {
			n.Lsh(n, 8).Add(n, big.NewInt(int64(b)))
		}
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		if got, err := DecimalValue(string(raw), scale, new(vector.Arena)); err != nil || got.Text != want {
			t.Fatalf("%x with scale %d gave %s, %v, want %s", raw, scale, got.Text, err, want)
		}
	}
}
