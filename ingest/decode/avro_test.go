package decode

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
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
	if d.message, err = NewMessage(&d.Record, config.Decoder{Encoding: encoding, Properties: properties}); err != nil {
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

func TestAvroOfTheWrongLengthIsRejected(t *testing.T) {
	d, whole := newTestDecoder(t, everyField, config.Avro, map[string]string{"schema": everyType}), everyValue(t)
	for end := range len(whole) + 2 {
		if _, err := d.decode(t.Context(), (whole + "\x00")[:end]); (err == nil) != (end == len(whole)) {
			t.Errorf("%d of %d bytes gave %v", end, len(whole), err)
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

const (
	orderV1 = `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "int"}, {"name": "town", "type": "string"}]}`
	orderV2 = `{"type": "record", "name": "Order", "fields": [{"name": "city", "aliases": ["town"], "type": "string"},
		{"name": "total", "type": %s}, {"name": "id", "type": "long"}]}`
	money = `{"type": "record", "name": "Money", "namespace": "common", "fields": [{"name": "cents", "type": "long"}]}`
)

func framed(id uint32, datum string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + datum
}

// newTestRegistry serves the schemas above, unless fault holds a handler.
func newTestRegistry(t *testing.T, fault *atomic.Pointer[http.HandlerFunc], requests *atomic.Int32) string {
	replies := map[string]any{
		"/schemas/ids/1": map[string]any{"schema": orderV1},
		"/schemas/ids/2": map[string]any{
			"schema": fmt.Sprintf(orderV2, `"common.Money"`), "references": []any{map[string]any{"subject": "common/money", "version": 3}},
		},
		"/schemas/ids/3":                    map[string]any{"schema": "syntax = 'proto3';", "schemaType": "PROTOBUF"},
		"/subjects/common/money/versions/3": map[string]any{"schema": money},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		reply := replies[r.URL.Path]
		switch user, password, _ := r.BasicAuth(); {
		case fault.Load() != nil:
			(*fault.Load())(w, r)
			return
		case user != "reader" || password != "hush":
			w.WriteHeader(http.StatusUnauthorized)
		case reply == nil:
			w.WriteHeader(http.StatusNotFound)
			reply = map[string]any{"error_code": 40403, "message": "Schema not found"}
		}
		if err := json.NewEncoder(w).Encode(reply); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func newRegistryDecoder(t *testing.T, url string) *testDecoder {
	return newTestDecoder(t, "id town total", config.ConfluentAvro,
		map[string]string{"schema.registry.rest.url": url, "schema.registry.basic.auth.user.info": "reader:hush"})
}

func TestSchemasEvolveThroughTheRegistry(t *testing.T) {
	var requests atomic.Int32
	d := newRegistryDecoder(t, newTestRegistry(t, new(atomic.Pointer[http.HandlerFunc]), &requests))
	older := framed(1, encodeAvro(t, orderV1, map[string]any{"id": 1, "town": "Oslo"}))
	newer := framed(2, encodeAvro(t, fmt.Sprintf(orderV2, money),
		map[string]any{"id": 1 << 40, "city": "Lima", "total": map[string]any{"cents": 5}}))
	for range 2 {
		for message, want := range map[string]string{older: "1 Oslo null", newer: `1099511627776 Lima {"cents":5}`} {
			if got, err := d.decode(t.Context(), message); err != nil || got != want {
				t.Errorf("got %s, %v, want %s", got, err, want)
			}
		}
	}
	if requests.Load() != 3 {
		t.Errorf("%d requests for two schemas and a reference", requests.Load())
	}
	for message, reason := range map[string]string{
		`{"id": 1}`: "zero byte", framed(9, ""): "no schema with the id 9", framed(3, ""): "PROTOBUF", framed(1, "\x02"): "too soon",
	} {
		if _, err := d.decode(t.Context(), message); err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v, want it rejected for %q", message, err, reason)
		}
	}
}

func TestFailingRegistryMakesTheMessageWait(t *testing.T) {
	var fault atomic.Pointer[http.HandlerFunc]
	url := newTestRegistry(t, &fault, new(atomic.Int32))
	message := framed(1, encodeAvro(t, orderV1, map[string]any{"id": 1, "town": "Oslo"}))
	d := newRegistryDecoder(t, strings.Replace(url, "//", "//reader:hush@", 1))
	var giveUp atomic.Pointer[context.CancelFunc]
	for name, handler := range map[string]http.HandlerFunc{
		"server error":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"expired login":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"a proxy's 404":   http.NotFound,
		"a login page":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"redirect":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/schemas/ids/2", http.StatusFound) },
		"lost connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"no answer":       func(_ http.ResponseWriter, r *http.Request) { (*giveUp.Load())(); <-r.Context().Done() },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		giveUp.Store(&cancel)
		fault.Store(&handler)
		if _, err := d.decode(ctx, message); !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", name, err)
		}
		cancel()
	}
	fault.Store(nil)
	if got, err := d.decode(t.Context(), message); err != nil || got != "1 Oslo null" {
		t.Errorf("once the registry was back: %s, %v", got, err)
	}
}

func TestSchemaIsUnknownOnlyIfEveryRegistrySaysSo(t *testing.T) {
	var fault atomic.Pointer[http.HandlerFunc]
	fault.Store(new(http.HandlerFunc(http.NotFound)))
	broken := newTestRegistry(t, &fault, new(atomic.Int32))
	d := newRegistryDecoder(t, broken+","+newTestRegistry(t, new(atomic.Pointer[http.HandlerFunc]), new(atomic.Int32)))
	if _, err := d.decode(t.Context(), framed(1, "\x02\x00")); err != nil {
		t.Error(err)
	}
	if _, err := d.decode(t.Context(), framed(9, "")); !errors.Is(err, ErrUnavailable) {
		t.Error(err)
	}
}
