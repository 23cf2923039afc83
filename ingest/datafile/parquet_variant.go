package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/variant"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/jsonstring"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// A VARIANT is a value of any shape, and is read as JSON. Its group has the names of all keys in "metadata". A writer
// may shred the value: the parts that fit a type are in the columns below "typed_value", and the rest is in "value",
// in a binary form. Each field and element below "typed_value" is again such a pair.

// appendVariant appends one occurrence of a VARIANT that is present.
func (s *parquetScanner) appendVariant(dst []byte, n *parquetNode) []byte {
	metadata := n.child("metadata")
	if metadata == nil {
		s.failVariant(errors.New("it has no metadata"))
		return append(dst, "null"...)
	}
	names, err := variant.DecodeMetadata(vector.UnsafeBytes(s.take(metadata).Text))
	s.failVariant(err)
	dst, _ = s.appendShredded(dst, n, names)
	return dst
}

func (s *parquetScanner) failVariant(err error) {
	if err != nil && s.err == nil {
		s.err = fatalError{fmt.Errorf("%w: a VARIANT: %w", errParquetDamaged, err)}
	}
}

// appendShredded appends what a pair of "value" and "typed_value" holds. If both are absent, it appends null.
func (s *parquetScanner) appendShredded(dst []byte, n *parquetNode, names variant.Metadata) (_ []byte, present bool) {
	if !n.isVariant && s.skipAbsent(n) {
		return append(dst, "null"...), false
	}
	var rest []byte
	if leaf := n.child("value"); leaf != nil && !s.skipAbsent(leaf) {
		rest = vector.UnsafeBytes(s.take(leaf).Text)
	}
	switch typed := n.child("typed_value"); {
	case typed == nil || s.skipAbsent(typed):
		return s.appendBinary(dst, rest, names, 0), len(rest) > 0
	case typed.convert != nil:
		return appendVariantScalar(dst, s.take(typed)), true
	case typed.isList:
		dst = s.appendEach(append(dst, '['), typed.children[0], func(dst []byte, list *parquetNode) []byte {
			dst, _ = s.appendShredded(dst, list.children[0], names)
			return dst
		})
		return append(dst, ']'), true
	default:
		dst = append(dst, '{')
		for _, field := range typed.children {
			start := len(dst)
			dst, present = s.appendShredded(decode.AppendKey(dst, field.name), field, names)
			if !present {
				dst = dst[:start]
			}
		}
		if len(rest) > 0 && variant.BasicType(rest[0]&3) == variant.BasicObject {
			dst = s.appendMembers(dst, rest, names, 0)
		}
		return append(dst, '}'), true
	}
}

// appendBinary appends a value in the binary form. The library is given only scalars, since it follows objects and
// arrays to any depth and size.
func (s *parquetScanner) appendBinary(dst, value []byte, names variant.Metadata, depth int) []byte {
	const maxDepth = 500
	if depth > maxDepth || len(dst) > maxRecordSize {
		s.failVariant(fmt.Errorf("it has more than %d levels or %d MB", maxDepth, maxRecordSize>>20))
	}
	if len(value) == 0 || s.err != nil {
		return append(dst, "null"...)
	}
	switch variant.BasicType(value[0] & 3) {
	case variant.BasicObject:
		return append(s.appendMembers(append(dst, '{'), value, names, depth), '}')
	case variant.BasicArray:
		return append(s.appendMembers(append(dst, '['), value, names, depth), ']')
	}
	decoded, err := variant.Decode(names, value)
	s.failVariant(err)
	scalar, err := variantScalar(decoded, &s.record.Arena)
	s.failVariant(err)
	return appendVariantScalar(dst, &scalar)
}

// appendMembers appends what is inside an object or an array. After a byte that gives their widths come the count,
// an object's key ids, the offsets of the values and of their end, and the values.
func (s *parquetScanner) appendMembers(dst, value []byte, names variant.Metadata, depth int) []byte {
	widths := int(value[0] >> 2)
	offsetWidth, idWidth, countWidth := widths&3+1, 0, 1+3*(widths>>2&1)
	if variant.BasicType(value[0]&3) == variant.BasicObject {
		idWidth, countWidth = widths>>2&3+1, 1+3*(widths>>4&1)
	}
	count := littleEndian(value[1:], countWidth)
	ids := value[1+countWidth:]
	offsets := ids[count*idWidth:]
	values := offsets[(count+1)*offsetWidth:]
	for i := 0; i < count && s.err == nil; i++ {
		if idWidth == 0 {
			dst = decode.AppendComma(dst)
		} else {
			key, err := names.Lookup(littleEndian(ids[i*idWidth:], idWidth))
			s.failVariant(err)
			dst = decode.AppendKey(dst, key)
		}
		dst = s.appendBinary(dst, values[littleEndian(offsets[i*offsetWidth:], offsetWidth):], names, depth+1)
	}
	return dst
}

func littleEndian(b []byte, width int) (n int) {
	for i := range width {
		n |= int(b[i]) << (8 * i)
	}
	return n
}

// appendVariantScalar writes times in ISO 8601. A VARIANT has no schema that would give the unit of a count.
func appendVariantScalar(dst []byte, v *decode.Value) []byte {
	if v.Kind == decode.Instant {
		return jsonstring.Append(dst, v.String())
	}
	return v.AppendJSON(dst)
}

var variantUnits = map[variant.PrimitiveType]timefmt.Unit{
	variant.PrimitiveDate:      timefmt.Days,
	variant.PrimitiveTimestamp: timefmt.Microseconds, variant.PrimitiveTimestampNTZ: timefmt.Microseconds,
	variant.PrimitiveTimestampNanos: timefmt.Nanoseconds, variant.PrimitiveTimestampNTZNanos: timefmt.Nanoseconds,
}

func variantScalar(v variant.Value, arena *vector.Arena) (decode.Value, error) {
	if unit, ok := variantUnits[v.Type()]; ok {
		return decode.Value{Kind: decode.Instant, Unit: unit, Int: v.Int()}, nil
	}
	switch v.Type() {
	case variant.PrimitiveNull:
		return decode.Value{}, nil
	case variant.PrimitiveTrue:
		return decode.Value{Kind: decode.Bool, Int: 1}, nil
	case variant.PrimitiveFalse:
		return decode.Value{Kind: decode.Bool}, nil
	case variant.PrimitiveFloat:
		return decode.FloatValue(decode.Float32, v.FloatValue()), nil
	case variant.PrimitiveDouble:
		return decode.FloatValue(decode.Float64, v.FloatValue()), nil
	case variant.PrimitiveString:
		return decode.Value{Kind: decode.Text, Text: v.Str()}, nil
	case variant.PrimitiveBinary:
		return decode.Value{Kind: decode.Bytes, Text: string(v.Bytes())}, nil
	case variant.PrimitiveUUID:
		return decode.Value{Kind: decode.Text, Text: v.UUIDValue().String()}, nil
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		return decode.DecimalValue(string(binary.BigEndian.AppendUint64(nil, uint64(v.Int()))), int(v.Scale()), arena)
	case variant.PrimitiveDecimal16:
		raw := v.Decimal16Value()
		slices.Reverse(raw[:]) // It is little-endian.
		return decode.DecimalValue(string(raw[:]), int(v.Scale()), arena)
	default:
		return decode.Value{Kind: decode.Int, Int: v.Int()}, nil
	}
}
