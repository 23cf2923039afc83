package datafile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// parquetNode is a field of a Parquet schema, at any depth.
type parquetNode struct {
	name     string
	repeated bool
	// definition is the level from which the field is present; repetition, the one at which it repeats.
	definition, repetition   uint8
	isList, isMap, isVariant bool
	children                 []*parquetNode
	leaves                   []*parquetNode // the columns below it, or itself

	column  int
	convert parquetConverter
}

// parquetConverter turns a value that is not null into one whose text is in arena.
type parquetConverter func(v *parquet.Value, arena *vector.Arena) (decode.Value, error)

func newParquetNode(c *parquet.Column) *parquetNode {
	n := &parquetNode{
		name: c.Name(), repeated: c.Repeated(), column: c.Index(),
		definition: uint8(c.MaxDefinitionLevel()), repetition: uint8(c.MaxRepetitionLevel()),
	}
	var logical parquetformat.LogicalTypeValue
	if annotation := c.Type().LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	if c.Leaf() {
		n.leaves, n.convert = []*parquetNode{n}, newParquetConverter(logical)
		if converted := c.Type().ConvertedType(); converted != nil && *converted == deprecated.Interval {
			n.convert = parquetInterval
		}
		return n
	}
	for _, column := range c.Columns() {
		if child := newParquetNode(column); len(child.leaves) > 0 {
			n.children, n.leaves = append(n.children, child), append(n.leaves, child.leaves...)
		}
	}
	_, n.isVariant = logical.(*parquetformat.VariantType)
	if len(n.children) == 1 && n.children[0].repeated {
		_, n.isList = logical.(*parquetformat.ListType)
		_, n.isMap = logical.(*parquetformat.MapType)
	}
	return n
}

// child returns the field of a group that has a name, or nil.
func (n *parquetNode) child(name string) *parquetNode {
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

func newParquetConverter(logical parquetformat.LogicalTypeValue) parquetConverter {
	switch t := logical.(type) {
	case *parquetformat.StringType, *parquetformat.EnumType:
		return parquetText
	case *parquetformat.JsonType:
		return parquetJSON
	case *parquetformat.DateType:
		return parquetInstant(timefmt.Days)
	case *parquetformat.TimestampType:
		units := map[string]timefmt.Unit{"MILLIS": timefmt.Milliseconds, "MICROS": timefmt.Microseconds, "NANOS": timefmt.Nanoseconds}
		return parquetInstant(units[t.Unit.String()])
	case *parquetformat.DecimalType:
		return parquetDecimal(int(t.Scale))
	case *parquetformat.Float16Type:
		return parquetHalf
	case *parquetformat.UUIDType:
		return func(v *parquet.Value, arena *vector.Arena) (decode.Value, error) {
			return decode.UUIDValue(copied(v, arena), arena), nil
		}
	case *parquetformat.IntType:
		if !t.IsSigned {
			return parquetUnsigned
		}
	}
	return parquetPhysical
}

// copied copies a value's bytes out of their page.
func copied(v *parquet.Value, arena *vector.Arena) string {
	return arena.Copy(vector.UnsafeText(v.ByteArray()))
}

func parquetPhysical(v *parquet.Value, arena *vector.Arena) (decode.Value, error) {
	switch v.Kind() {
	case parquet.Boolean:
		return decode.Value{Kind: decode.Bool, Int: int64(v.Byte())}, nil
	case parquet.Int32, parquet.Int64:
		return decode.Value{Kind: decode.Int, Int: parquetInt(v)}, nil
	case parquet.Int96: // Spark's and Impala's timestamp: nanoseconds into a Julian day
		const julianEpoch, microsPerDay = 2_440_588, 1000 * timefmt.Day
		words := v.Int96()
		micros := (int64(words[2])-julianEpoch)*microsPerDay + (int64(words[1])<<32|int64(words[0]))/1000
		return decode.Value{Kind: decode.Instant, Unit: timefmt.Microseconds, Int: micros}, nil
	case parquet.Float:
		return decode.FloatValue(decode.Float32, float64(v.Float())), nil
	case parquet.Double:
		return decode.FloatValue(decode.Float64, v.Double()), nil
	default:
		return decode.Value{Kind: decode.Bytes, Text: copied(v, arena)}, nil
	}
}

func parquetInt(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func parquetUnsigned(v *parquet.Value, _ *vector.Arena) (decode.Value, error) {
	n := v.Uint64()
	if v.Kind() == parquet.Int32 {
		n = uint64(v.Uint32())
	}
	if n > math.MaxInt64 {
		return decode.Value{Kind: decode.Number, Text: strconv.FormatUint(n, 10)}, nil
	}
	return decode.Value{Kind: decode.Int, Int: int64(n)}, nil
}

func parquetText(v *parquet.Value, arena *vector.Arena) (decode.Value, error) {
	if !utf8.Valid(v.ByteArray()) {
		return decode.Value{}, errors.New("a string is not valid UTF-8")
	}
	return decode.Value{Kind: decode.Text, Text: copied(v, arena)}, nil
}

func parquetJSON(v *parquet.Value, arena *vector.Arena) (decode.Value, error) {
	value, err := parquetText(v, arena)
	if s := value.Text; s != "" && (s[0] == '{' || s[0] == '[') && decode.IsJSON(s) {
		value.Kind = decode.Nested
	}
	return value, err
}

func parquetInstant(unit timefmt.Unit) parquetConverter {
	return func(v *parquet.Value, arena *vector.Arena) (decode.Value, error) {
		if v.Kind() == parquet.Int96 {
			return parquetPhysical(v, arena)
		}
		return decode.Value{Kind: decode.Instant, Unit: unit, Int: parquetInt(v)}, nil
	}
}

func parquetDecimal(scale int) parquetConverter {
	return func(v *parquet.Value, arena *vector.Arena) (decode.Value, error) {
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			raw := binary.BigEndian.AppendUint64(arena.Alloc(8)[:0], uint64(parquetInt(v)))
			return decode.DecimalValue(vector.UnsafeText(raw), scale, arena)
		}
		return decode.DecimalValue(vector.UnsafeText(v.ByteArray()), scale, arena)
	}
}

// parquetInterval spells counts of months, days and milliseconds as a duration in ISO 8601.
func parquetInterval(v *parquet.Value, _ *vector.Arena) (decode.Value, error) {
	raw := v.ByteArray()
	months, days, ms := binary.LittleEndian.Uint32(raw), binary.LittleEndian.Uint32(raw[4:]), binary.LittleEndian.Uint32(raw[8:])
	return decode.Value{Kind: decode.Text, Text: fmt.Sprintf("P%dM%dDT%d.%03dS", months, days, ms/1000, ms%1000)}, nil
}

// parquetHalf reads a float of 16 bits: a sign, 5 bits of exponent and 10 of fraction.
func parquetHalf(v *parquet.Value, _ *vector.Arena) (decode.Value, error) {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	if bits>>15 == 1 {
		f = -f
	}
	return decode.FloatValue(decode.Float32, f), nil
}
