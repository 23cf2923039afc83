package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
)

// Avro decodes binary records of one writer's schema into a record. Fields find their slots by name or alias, so the
// table's schema plays the part of the reader's, and a writer may add, drop, reorder and widen fields.
type Avro struct {
	record *Record
	fields []*avroType
	slots  []int
	json   []byte

	rest string // what is left to read
	err  error  // the first fault; reads after it give zeros
}

// maxNestedText limits the JSON that a nested value becomes: an array of nulls can be endless in a few bytes.
const maxNestedText = 64 << 20

var errAvroShort = errors.New("it ends too soon")

// NewAvro returns a decoder for data written with schema.
func NewAvro(record *Record, schema *AvroSchema) *Avro {
	root := schema.root
	slots, _ := record.Slots(root.names)
	for i, aliases := range root.aliases {
		for _, alias := range aliases {
			if slots[i] != Unwanted {
				break
			}
			if slot, _ := record.Slot(alias); !slices.Contains(slots, slot) {
				slots[i] = slot
			}
		}
	}
	return &Avro{record: record, fields: root.children, slots: slots}
}

// Decode reads the record that s starts with, and returns what follows it.
func (d *Avro) Decode(s string) (rest string, err error) {
	d.rest, d.err = s, nil
	for i, t := range d.fields {
		if v := d.value(t, 0); d.slots[i] != Unwanted {
			d.record.Values[d.slots[i]] = v
		}
	}
	if d.err != nil {
		return "", fmt.Errorf("not a record of its Avro schema: %w", d.err)
	}
	return d.rest, nil
}

// decodeAll reads text that holds one record and nothing else.
func (d *Avro) decodeAll(s string) error {
	rest, err := d.Decode(s)
	if err == nil && rest != "" {
		return fmt.Errorf("not a record of its Avro schema: %d bytes are left over", len(rest))
	}
	return err
}

func (d *Avro) fail(err error) {
	d.rest = ""
	if d.err == nil {
		d.err = err
	}
}

func (d *Avro) long() int64 {
	n, size := binary.Varint(vector.UnsafeBytes(d.rest))
	if size <= 0 {
		d.fail(errAvroShort)
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *Avro) take(n int64) (taken string) {
	if n < 0 || n > int64(len(d.rest)) {
		d.fail(errAvroShort)
		return ""
	}
	taken, d.rest = d.rest[:n], d.rest[n:]
	return taken
}

// bits reads a little-endian number of up to eight bytes.
func (d *Avro) bits(size int64) uint64 {
	var b [8]byte
	copy(b[:], d.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

func (d *Avro) bytes(t *avroType) string {
	if t.fixed {
		return d.take(int64(t.size))
	}
	return d.take(d.long())
}

func (d *Avro) text() string {
	s := d.take(d.long())
	if !utf8.ValidString(s) {
		d.fail(errors.New("a string is not valid UTF-8"))
	}
	return s
}

// choice reads the position of a union's branch or an enum's symbol.
func (d *Avro) choice(n int) (int, bool) {
	i := d.long()
	if i < 0 || i >= int64(n) {
		d.fail(fmt.Errorf("it picks number %d of %d branches or symbols", i, n))
	}
	return int(i), d.err == nil
}

// branch returns the type of the next value, which for a union is the one that the data picks.
func (d *Avro) branch(t *avroType) *avroType {
	if t.kind == avroUnion {
		if i, ok := d.choice(len(t.children)); ok {
			return t.children[i]
		}
	}
	return t
}

func (d *Avro) value(t *avroType, depth int) (v Value) {
	switch t = d.branch(t); t.kind {
	case avroBoolean:
		v = Value{Kind: Bool, Int: int64(min(d.bits(1), 1))}
	case avroLong:
		v = Value{Kind: Int, Int: d.long()}
	case avroInstant:
		v = Value{Kind: Instant, Unit: t.unit, Int: d.long()}
	case avroFloat:
		v = FloatValue(Float32, float64(math.Float32frombits(uint32(d.bits(4)))))
	case avroDouble:
		v = FloatValue(Float64, math.Float64frombits(d.bits(8)))
	case avroString:
		v = Value{Kind: Text, Text: d.text()}
	case avroBytes:
		v = Value{Kind: Bytes, Text: d.bytes(t)}
	case avroDecimal:
		var err error
		if v, err = DecimalValue(d.bytes(t), t.scale, &d.record.Arena); err != nil {
			d.fail(err)
		}
	case avroUUID:
		v = UUIDValue(d.bytes(t), &d.record.Arena)
	case avroEnum:
		if i, ok := d.choice(len(t.names)); ok {
			v = Value{Kind: Text, Text: t.names[i]}
		}
	case avroArray, avroMap, avroRecord:
		d.json = d.appendJSON(d.json[:0], t, depth)
		v = Value{Kind: Nested, Text: d.record.Arena.Copy(vector.UnsafeText(d.json))}
	}
	return v
}

func (d *Avro) appendJSON(dst []byte, t *avroType, depth int) []byte {
	if depth > maxDepth || len(dst) > maxNestedText {
		d.fail(errors.New("a nested value is too large"))
	}
	if d.err != nil {
		return dst
	}
	switch t = d.branch(t); t.kind {
	case avroRecord:
		dst = append(dst, '{')
		for i, field := range t.children {
			dst = d.appendJSON(AppendKey(dst, t.names[i]), field, depth+1)
		}
		return append(dst, '}')
	case avroArray:
		return append(d.appendBlocks(append(dst, '['), t, depth), ']')
	case avroMap:
		return append(d.appendBlocks(append(dst, '{'), t, depth), '}')
	default:
		v := d.value(t, depth)
		return v.AppendJSON(dst)
	}
}

// appendBlocks appends the elements of an array or a map, which come in counted blocks.
func (d *Avro) appendBlocks(dst []byte, t *avroType, depth int) []byte {
	for count := d.long(); count != 0; count = d.long() {
		if count < 0 {
			count = -count
			d.long() // the block's size
		}
		for ; count > 0 && d.err == nil; count-- {
			if t.kind == avroMap {
				dst = AppendKey(dst, d.text())
			} else {
				dst = AppendComma(dst)
			}
			dst = d.appendJSON(dst, t.children[0], depth+1)
		}
	}
	return dst
}

// avroMessage reads records whose schema stands in the table's config.
type avroMessage struct {
	*Avro
	skip int
}

func newAvroMessage(record *Record, properties map[string]string) (Message, error) {
	if properties["schema"] == "" {
		return nil, errors.New("the Avro decoder needs the writer's schema in decoder.prop.schema")
	}
	schema, err := ParseAvroSchema(properties["schema"])
	if err != nil {
		return nil, fmt.Errorf("decoder.prop.schema: %w", err)
	}
	d := avroMessage{Avro: NewAvro(record, schema)}
	if text := properties["leading.bytes.to.strip"]; text != "" {
		if d.skip, err = strconv.Atoi(text); err != nil || d.skip < 0 {
			return nil, fmt.Errorf("decoder.prop.leading.bytes.to.strip: %q is not a number of bytes", text)
		}
	}
	return d, nil
}

func (d avroMessage) DecodeMessage(_ context.Context, message string) error {
	return d.decodeAll(message[min(d.skip, len(message)):])
}
