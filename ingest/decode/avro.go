package decode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
)

// Avro decodes binary records of one writer's schema into a record. Fields find their slots by name or alias, so the
// table's schema plays the part of the reader's, and a writer may add, drop, reorder and widen fields.
type Avro struct {
	record  *Record
	root    *avroType
	slots   [][]int // by field, for each branch of the root
	json    []byte
	skipped int // the values of this record that nothing wants

	rest string // what is left to read
	err  error  // the first fault; reads after it give zeros
}

// maxNestedText limits the JSON that a nested value becomes: an array of nulls can be endless in a few bytes.
const maxNestedText = 64 << 20

var (
	errAvroShort    = errors.New("it ends too soon")
	errAvroTooLarge = errors.New("a nested value is too large")
)

// NewAvro returns a decoder for data written with schema.
func NewAvro(record *Record, schema *AvroSchema) *Avro {
	d := &Avro{record: record, root: schema.root}
	branches := []*avroType{d.root}
	if d.root.kind == avroUnion {
		branches = d.root.children
	}
	d.slots = make([][]int, len(branches))
	for i, branch := range branches {
		if branch.isRecord() {
			d.slots[i] = avroSlots(record, branch)
		}
	}
	return d
}

func avroSlots(record *Record, t *avroType) []int {
	slots, _ := record.Slots(t.names)
	for i, aliases := range t.aliases {
		for _, alias := range aliases {
			if slots[i] != Unwanted {
				break
			}
			if slot, _ := record.Slot(alias); !slices.Contains(slots, slot) {
				slots[i] = slot
			}
		}
	}
	return slots
}

// Decode reads the record that s starts with, and returns what follows it.
func (d *Avro) Decode(s string) (rest string, err error) {
	d.start(s)
	t, slots := d.root, d.slots[0]
	if t.kind == avroUnion {
		if i, ok := d.choice(len(t.children)); ok {
			t, slots = t.children[i], d.slots[i]
		}
	}
	if !t.isRecord() {
		d.fail(errors.New("it picks a branch of the union that is no record"))
	}
	for i, slot := range slots {
		if slot == Unwanted {
			d.skip(t.children[i], 0)
		} else {
			d.record.Values[slot] = d.value(t.children[i], 0)
		}
	}
	return d.finish()
}

func (d *Avro) start(s string) { d.rest, d.err, d.skipped = s, nil, 0 }

func (d *Avro) finish() (rest string, _ error) {
	if d.err != nil {
		return "", fmt.Errorf("not a record of its Avro schema: %w", d.err)
	}
	return d.rest, nil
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
		v = Value{Kind: Int, Origin: t.origin, Unit: t.unit, Int: d.long()}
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
		v = d.decimal(d.bytes(t), t.scale)
	case avroBigDecimal:
		inner := Avro{rest: d.bytes(t)}
		unscaled := inner.take(inner.long())
		v = d.decimal(unscaled, int(inner.long()))
		if inner.err != nil {
			d.fail(inner.err)
		}
	case avroVariableDecimal:
		scale := d.long()
		v = d.decimal(d.take(d.long()), int(scale))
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

func (d *Avro) decimal(unscaled string, scale int) Value {
	v, err := DecimalValue(unscaled, scale, &d.record.Arena)
	if err != nil {
		d.fail(err)
	}
	return v
}

// skip passes over a value. What it holds is not checked, since nothing will store it.
func (d *Avro) skip(t *avroType, depth int) {
	d.skipped++
	if depth > maxDepth || d.skipped > maxNestedText {
		d.fail(errAvroTooLarge)
	}
	if d.err != nil {
		return
	}
	switch t = d.branch(t); t.kind {
	case avroBoolean, avroFloat, avroDouble:
		d.value(t, depth)
	case avroLong, avroInstant, avroEnum:
		d.long()
	case avroString, avroBytes, avroDecimal, avroBigDecimal, avroUUID:
		d.bytes(t)
	case avroRecord, avroVariableDecimal:
		for _, field := range t.children {
			d.skip(field, depth+1)
		}
	case avroArray, avroMap:
		for left := d.blockLength(); left > 0 && d.err == nil; left = d.leftAfter(left) {
			if t.kind == avroMap {
				d.take(d.long())
			}
			d.skip(t.children[0], depth+1)
		}
	}
}

func (d *Avro) appendJSON(dst []byte, t *avroType, depth int) []byte {
	if depth > maxDepth || len(dst) > maxNestedText {
		d.fail(errAvroTooLarge)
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
		return d.record.AppendMember(dst, &v)
	}
}

// appendBlocks appends the elements of an array or a map.
func (d *Avro) appendBlocks(dst []byte, t *avroType, depth int) []byte {
	for left := d.blockLength(); left > 0 && d.err == nil; left = d.leftAfter(left) {
		if t.kind == avroMap {
			dst = AppendKey(dst, d.text())
		} else {
			dst = AppendComma(dst)
		}
		dst = d.appendJSON(dst, t.children[0], depth+1)
	}
	return dst
}

// blockLength reads the head of a block of elements. Arrays and maps end with a block of none.
func (d *Avro) blockLength() int64 {
	count := d.long()
	if count < 0 {
		d.long() // the block's size
		return -count
	}
	return count
}

// leftAfter counts off an element that has been read, and opens the next block if that was the last.
func (d *Avro) leftAfter(left int64) int64 {
	if left > 1 {
		return left - 1
	}
	return d.blockLength()
}
