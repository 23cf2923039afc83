package decode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// protobuf decodes the messages of one type into a record.
type protobuf struct {
	record  *Record
	message *dynamicpb.Message
	fields  []protobufField
	wanted  map[protowire.Number]bool

	wire, json []byte
	err        error // the first fault in the values of the message at hand
}

type protobufField struct {
	protoreflect.FieldDescriptor
	slot int
	// unwrap is set if the field fills a column of plain values, so that a message which stands for one gives that value.
	unwrap bool
}

func newProtobuf(record *Record, schema *config.Schema, descriptor protoreflect.MessageDescriptor) (*protobuf, error) {
	d := &protobuf{record: record, message: dynamicpb.NewMessage(descriptor), wanted: map[protowire.Number]bool{}}
	fields := descriptor.Fields()
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = string(fields.Get(i).Name())
	}
	slots, _ := record.Slots(names)
	for i, slot := range slots {
		if slot == Unwanted {
			continue
		}
		field, column := fields.Get(i), schema.Field(record.Names[slot])
		if err := checkResolved(field, map[protoreflect.FullName]bool{}); err != nil {
			return nil, err
		}
		d.fields = append(d.fields, protobufField{field, slot, column != nil && column.Type != format.JSON && !field.IsMap()})
		d.wanted[field.Number()] = true
	}
	return d, nil
}

func (d *protobuf) DecodeMessage(_ context.Context, message string) error {
	err := d.dropUnwanted(vector.UnsafeBytes(message))
	if err == nil {
		err = proto.UnmarshalOptions{AllowPartial: true, DiscardUnknown: true, RecursionLimit: maxDepth / 2}.Unmarshal(d.wire, d.message)
	}
	if err != nil {
		return fmt.Errorf("not a Protobuf message of the type %s: %w", d.message.Descriptor().FullName(), err)
	}
	d.err = nil
	for _, field := range d.fields {
		d.record.Values[field.slot] = d.fieldValue(field)
	}
	return d.err
}

// dropUnwanted copies the wanted fields to d.wire, so that the others cost no decoding and can do no harm.
func (d *protobuf) dropUnwanted(message []byte) error {
	d.wire = d.wire[:0]
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if d.wanted[number] {
			d.wire = append(d.wire, message[:size]...)
		}
		message = message[size:]
	}
	return nil
}

// isAbsent reports whether a field is null. One that cannot tell absence from zero has its zero.
func isAbsent(message protoreflect.Message, field protoreflect.FieldDescriptor) bool {
	return field.HasPresence() && !message.Has(field)
}

func (d *protobuf) fieldValue(field protobufField) Value {
	if isAbsent(d.message, field.FieldDescriptor) {
		return Value{}
	}
	value := d.message.Get(field.FieldDescriptor)
	if field.Cardinality() != protoreflect.Repeated {
		if v, ok := d.plain(field.FieldDescriptor, value, field.unwrap); ok {
			return v
		}
	}
	d.json = d.appendField(d.json[:0], field.FieldDescriptor, value, field.unwrap)
	return Value{Kind: Nested, Text: d.record.Arena.Copy(vector.UnsafeText(d.json))}
}

// plain converts one value of a field, unless it is a message that stays nested.
func (d *protobuf) plain(field protoreflect.FieldDescriptor, value protoreflect.Value, unwrap bool) (_ Value, ok bool) {
	switch field.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if !unwrap {
			return Value{}, false
		}
		return d.unwrapped(value.Message())
	case protoreflect.BoolKind:
		return Value{Kind: Bool, Int: int64(protowire.EncodeBool(value.Bool()))}, true
	case protoreflect.EnumKind:
		if symbol := field.Enum().Values().ByNumber(value.Enum()); symbol != nil {
			return Value{Kind: Text, Text: string(symbol.Name())}, true
		}
		return Value{Kind: Int, Int: int64(value.Enum())}, true // from a newer schema
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		if value.Uint() > math.MaxInt64 {
			return Value{Kind: Number, Text: strconv.FormatUint(value.Uint(), 10)}, true
		}
		return Value{Kind: Int, Int: int64(value.Uint())}, true
	case protoreflect.FloatKind:
		return FloatValue(Float32, value.Float()), true
	case protoreflect.DoubleKind:
		return FloatValue(Float64, value.Float()), true
	case protoreflect.StringKind:
		return Value{Kind: Text, Text: d.text(field, value.String())}, true
	case protoreflect.BytesKind:
		return Value{Kind: Bytes, Text: vector.UnsafeText(value.Bytes())}, true
	default:
		return Value{Kind: Int, Int: value.Int()}, true
	}
}

// text checks a string, as the library does only for proto3.
func (d *protobuf) text(field protoreflect.FieldDescriptor, s string) string {
	if !utf8.ValidString(s) {
		d.err = fmt.Errorf("field %s is not valid UTF-8", field.Name())
	}
	return s
}

// unwrapped returns the value that a message stands for, if it is of a well-known type.
func (d *protobuf) unwrapped(message protoreflect.Message) (_ Value, ok bool) {
	descriptor := message.Descriptor()
	member := func(name protoreflect.Name) (v Value) {
		if field := descriptor.Fields().ByName(name); field != nil && field.Cardinality() != protoreflect.Repeated {
			v, _ = d.plain(field, message.Get(field), false)
		}
		return v
	}
	switch name := descriptor.FullName(); {
	case name == "google.protobuf.Timestamp":
		return TimestampValue(member("seconds").Int, member("nanos").Int), true
	case name == "google.type.Date":
		day := time.Date(int(member("year").Int), time.Month(member("month").Int), int(member("day").Int), 0, 0, 0, 0, time.UTC)
		return Value{Kind: Instant, Unit: timefmt.Days, Int: day.UnixMilli() / timefmt.Day}, member("year").Int*member("day").Int > 0
	case name == "confluent.type.Decimal":
		v, err := DecimalValue(member("value").Text, int(member("scale").Int), &d.record.Arena)
		d.err = errors.Join(d.err, err)
		return v, true
	case name.Parent() == "google.protobuf" && strings.HasSuffix(string(name), "Value") && descriptor.Fields().ByName("value") != nil:
		return member("value"), true
	}
	return Value{}, false
}

// TimestampValue returns the time of a google.protobuf.Timestamp, to the microsecond.
func TimestampValue(seconds, nanos int64) Value {
	return Value{Kind: Instant, Unit: timefmt.Microseconds, Int: timefmt.Scale(seconds, 1e6) + nanos/1000}
}

func (d *protobuf) appendField(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value, unwrap bool) []byte {
	switch {
	case field.IsMap():
		return d.appendMap(dst, field, value.Map())
	case field.IsList():
		dst = append(dst, '[')
		for i := range value.List().Len() {
			dst = d.appendValue(AppendComma(dst), field, value.List().Get(i), unwrap)
		}
		return append(dst, ']')
	default:
		return d.appendValue(dst, field, value, unwrap)
	}
}

// appendMap sorts the entries, so that every replica stores the same text.
func (d *protobuf) appendMap(dst []byte, field protoreflect.FieldDescriptor, entries protoreflect.Map) []byte {
	byKey := map[string]protoreflect.Value{}
	for key, value := range entries.Range {
		byKey[d.text(field, key.String())] = value
	}
	dst = append(dst, '{')
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		dst = d.appendValue(AppendKey(dst, key), field.MapValue(), byKey[key], false)
	}
	return append(dst, '}')
}

func (d *protobuf) appendValue(dst []byte, field protoreflect.FieldDescriptor, value protoreflect.Value, unwrap bool) []byte {
	if v, ok := d.plain(field, value, unwrap); ok {
		return d.record.AppendMember(dst, &v)
	}
	if len(dst) > maxNestedText {
		d.err = errors.New("a nested value is too large")
		return dst
	}
	message := value.Message()
	members := message.Descriptor().Fields()
	dst = append(dst, '{')
	for i := range members.Len() {
		if member := members.Get(i); !isAbsent(message, member) {
			dst = d.appendField(AppendKey(dst, string(member.Name())), member, message.Get(member), false)
		}
	}
	return append(dst, '}')
}
