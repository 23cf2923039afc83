package pipeline

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
)

var protoFiles = map[string]string{
	"common.proto": `syntax = "proto3"; package common; enum Colour { NONE = 0; RED = 1; }`,
	"order.proto": `syntax = "proto3"; package shop;
		import "common.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
		message Ping { string note = 1; }
		message Order {
			message Line { string sku = 1; int32 count = 2; google.protobuf.Timestamp packed = 3; }
			sint64 id = 1; uint64 big = 2; optional int32 rank = 3; float ratio = 4; bool paid = 5; bytes raw = 6;
			common.Colour colour = 7; repeated int32 sizes = 8; map<string, int32> stock = 9; Line line = 10;
			google.protobuf.Timestamp sent = 11; google.protobuf.StringValue note = 12; string unused = 13;
			oneof payer { string card = 14; string bank = 15; }
		}`,
}

const (
	orderColumns = "id LONG, big BIG_DECIMAL, rank INT, ratio FLOAT, paid BOOLEAN, raw BYTES, colour STRING, sizes INT[], stock JSON, " +
		"line.count INT, line.packed TIMESTAMP, sent TIMESTAMP, note STRING, card STRING"
	fullOrder = `id: -7 big: 18446744073709551615 rank: 0 ratio: 0.1 paid: true raw: "\x00\xff" colour: RED sizes: [1, 2]
		stock: {key: "b" value: 2} stock: {key: "a" value: 0} line: {sku: "x" packed: {seconds: 1}}
		sent: {seconds: 1709210096 nanos: 123456789} note: {value: ""} bank: "b"`
	fullOrderRow = `-7|18446744073709551615|0|0.1|true|00ff|RED|1,2|{"a":0,"b":2}|0|1970-01-01 00:00:01.0|2024-02-29 12:34:56.123||NULL(null)`
)

// compileOrders compiles protoFiles in full, as protoc would.
func compileOrders(t *testing.T) protoreflect.FileDescriptor {
	t.Helper()
	resolver := protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(protoFiles)})
	files, err := (&protocompile.Compiler{Resolver: resolver}).Compile(t.Context(), "order.proto")
	if err != nil {
		t.Fatal(err)
	}
	return files[0]
}

func encodeProto(t *testing.T, descriptor protoreflect.MessageDescriptor, text string) string {
	t.Helper()
	message := dynamicpb.NewMessage(descriptor)
	err := prototext.Unmarshal([]byte(text), message)
	encoded, failure := proto.Marshal(message)
	if err := errors.Join(err, failure); err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func writeDescriptorFile(t *testing.T, files ...protoreflect.FileDescriptor) string {
	t.Helper()
	var set descriptorpb.FileDescriptorSet
	for _, file := range files {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	path := filepath.Join(t.TempDir(), "orders.desc")
	data, err := proto.Marshal(&set)
	if err := errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestProtobufByDescriptorFile(t *testing.T) {
	file := compileOrders(t)
	order, path := encodeProto(t, file.Messages().ByName("Order"), fullOrder), writeDescriptorFile(t, file.Imports().Get(0).FileDescriptor, file)
	properties := []string{
		"decoder.class.name", "org.apache.pinot.plugin.inputformat.protobuf.ProtoBufMessageDecoder",
		"decoder.prop.descriptorFile", "file://" + path, "decoder.prop.protoClassName", "Order",
	}
	newTestStream(t, orderColumns, `"complexTypeConfig": {}`, properties...).expect(t,
		order, fullOrderRow,
		order+"\x6a\x01\xff", fullOrderRow, // bad UTF-8 in the unused field
		order+"\x72\x01\xff", "error: UTF-8",
		order+"\x72\x05x", "error: not a Protobuf message of the type shop.Order",
	)
	newTestStream(t, "id LONG, rank INT, colour STRING, note STRING, second LONG", transforms("second", "jsonPathString(sent, '$.seconds')"),
		properties...).expect(t,
		"", "0|NULL(-2147483648)|NONE|NULL(null)|NULL(-9223372036854775808)",
		order+"\x38\x09", "-7|0|9||1709210096",
	)
}

func TestBadProtobufSettingsAreNamed(t *testing.T) {
	withoutImports := writeDescriptorFile(t, compileOrders(t))
	for _, c := range []struct{ file, class, want string }{
		{"", "", "descriptorFile"},
		{"s3://bucket/orders.desc", "", "path of a file"},
		{"protobuf_test.go", "", "not a descriptor set"},
		{t.TempDir(), "", "not a file"},
		{withoutImports, "", "shop.Ping, shop.Order, shop.Order.Line"},
		{withoutImports, "shop.Order", "shop.Order.colour is in an import that is missing"},
	} {
		var record decode.Record
		record.Want("colour")
		_, err := decode.NewMessage(&record, new(config.Schema),
			config.Decoder{Encoding: config.Protobuf, Properties: map[string]string{"descriptorFile": c.file, "protoClassName": c.class}})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

// serveRegistry answers each path with its reply.
func serveRegistry(t *testing.T, replies map[string]any) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := json.NewEncoder(w).Encode(replies[r.URL.Path]); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestProtobufByRegistry(t *testing.T) {
	protobuf := func(text string, references ...any) any {
		return map[string]any{"schemaType": "PROTOBUF", "schema": text, "references": references}
	}
	url := serveRegistry(t, map[string]any{
		"/schemas/ids/1":               protobuf(protoFiles["order.proto"], map[string]any{"name": "common.proto", "subject": "colours", "version": 1}),
		"/subjects/colours/versions/1": protobuf(protoFiles["common.proto"]),
		"/schemas/ids/2": protobuf(`syntax = "proto3";
			import "confluent/meta.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto";
			message Value {
				.confluent.type.Decimal big = 1 [(confluent.field_meta) = { params: [{ key: "scale", value: "2" }] }];
				repeated .Value.StockEntry stock = 2;
				google.type.Date sent = 3;
				message StockEntry { option map_entry = true; string key = 1; int32 value = 2; }
			}`),
		"/schemas/ids/3": protobuf(`syntax = "proto3"; message {`),
		"/schemas/ids/4": protobuf(protoFiles["order.proto"]),
	})
	open := func(columns string) *testStream {
		return newTestStream(t, columns, `"complexTypeConfig": {}`,
			"decoder.class.name", "confluent-protobuf", "decoder.prop.schema.registry.rest.url", url)
	}
	const frame = "\x00\x00\x00\x00"
	order := encodeProto(t, compileOrders(t).Messages().ByName("Order"), fullOrder)
	open(orderColumns).expect(t, frame+"\x01\x02\x02"+order, fullOrderRow)
	open("note STRING, sku STRING").expect(t,
		frame+"\x01\x00\x0a\x01a", "a|NULL(null)",
		frame+"\x01\x04\x02\x00\x0a\x01b", "NULL(null)|b",
		frame+"\x01\x02\x08", "error: message indexes",
		frame+"\x01", "error: message indexes",
	)
	open("big BIG_DECIMAL, stock JSON, sent TIMESTAMP").expect(t,
		frame+"\x02\x00\x0a\x05\x0a\x01\xf9\x18\x02\x12\x05\x0a\x01k\x10\x04\x1a\x07\x08\xe8\x0f\x10\x02\x18\x1d", `-0.07|{"k":4}|2024-02-29 00:00:00.0`)
	s := open("colour STRING")
	for _, unusable := range []string{frame + "\x03\x00", frame + "\x04\x02\x02"} {
		if err := s.Append(t.Context(), s.batch, &stream.Message{Value: []byte(unusable)}); !errors.Is(err, ErrUnavailable) {
			t.Errorf("%q gave %v, want it to wait", unusable, err)
		}
	}
}
