package decode

import (
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/jsonstring"
	"github.com/gamaydb/gamay/internal/sql"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Kind says what a source knows about a value.
type Kind uint8

// The kinds, with the field that holds each.
const (
	Null    Kind = iota
	Text         // Text: a string, in valid UTF-8
	Cell         // Text: a CSV cell, which may stand for anything
	Number       // Text: a number in JSON's notation
	Nested       // Text: a JSON object or array
	Bytes        // Text
	Bool         // Int
	Int          // Int
	Instant      // Int: a count of Unit since 1970
	Float32      // Float
	Float64      // Float
)

// Origin says how a value was written, where its kind does not.
type Origin uint8

// The origins.
const (
	Bare Origin = iota
	Quoted
	Folder // a Cell that is part of the name of a folder above the file
	Clock  // an Int that counts Unit since midnight
)

// Value is one field of a record.
type Value struct {
	Kind   Kind
	Origin Origin
	Unit   timefmt.Unit
	// Computed marks an Instant that no source holds as a count, such as the result of a transform.
	Computed bool
	// Scaled marks a Number that Int holds too, times ten to the power of Scale.
	Scaled bool
	Scale  uint8
	Int    int64
	Text   string
}

// FloatValue returns a value of kind Float32 or Float64.
func FloatValue(kind Kind, f float64) Value {
	return Value{Kind: kind, Int: int64(math.Float64bits(f))}
}

// Float undoes FloatValue.
func (v *Value) Float() float64 { return math.Float64frombits(uint64(v.Int)) }

// IsArray reports whether v is a JSON array.
func (v *Value) IsArray() bool { return v.Kind == Nested && v.Text[0] == '[' }

// IsObject reports whether v is a JSON object.
func (v *Value) IsObject() bool { return v.Kind == Nested && v.Text[0] == '{' }

// Whole returns v if it is a whole number of 64 bits.
func (v *Value) Whole() (int64, bool) {
	if v.Kind != Number {
		return v.Int, v.Kind == Int
	}
	n, err := strconv.ParseInt(v.Text, 10, 64)
	return n, err == nil
}

// Count returns an Instant as a number: the count that its source holds. A computed timestamp is milliseconds, as in SQL.
func (v *Value) Count() int64 {
	if v.Computed && v.Unit < timefmt.Milliseconds {
		return v.Millis()
	}
	return v.Int
}

// Millis returns an Instant in milliseconds, rounded down.
func (v *Value) Millis() int64 {
	if v.Unit < timefmt.Milliseconds {
		return timefmt.FloorDiv(v.Int, timefmt.Milliseconds.Convert(1, v.Unit))
	}
	return v.Unit.Convert(v.Int, timefmt.Milliseconds)
}

// HasFraction reports whether an Instant lies between two milliseconds.
func (v *Value) HasFraction() bool {
	return v.Unit < timefmt.Milliseconds && v.Int%timefmt.Milliseconds.Convert(1, v.Unit) != 0
}

// AppendText appends v as a person would write it, without quotes.
func (v *Value) AppendText(dst []byte) []byte {
	switch v.Kind {
	case Null:
		return append(dst, "null"...)
	case Bytes:
		return hex.AppendEncode(dst, vector.UnsafeBytes(v.Text))
	case Bool:
		return strconv.AppendBool(dst, v.Int != 0)
	case Int:
		return strconv.AppendInt(dst, v.Int, 10)
	case Instant:
		return v.appendInstant(dst)
	case Float32:
		return sql.AppendFloat(dst, v.Float(), 32)
	case Float64:
		return sql.AppendFloat(dst, v.Float(), 64)
	default:
		return append(dst, v.Text...)
	}
}

// AppendClock appends a count since midnight as a time of day.
func (v *Value) AppendClock(dst []byte) []byte {
	return time.Unix(0, v.Unit.Convert(v.Int, timefmt.Nanoseconds)).UTC().AppendFormat(dst, "15:04:05.999999999")
}

func (v *Value) appendInstant(dst []byte) []byte {
	t, layout := time.UnixMilli(v.Millis()), time.RFC3339Nano
	switch v.Unit {
	case timefmt.Days:
		layout = time.DateOnly
	case timefmt.Microseconds:
		t = time.UnixMicro(v.Int)
	case timefmt.Nanoseconds:
		t = time.Unix(0, v.Int)
	}
	return t.UTC().AppendFormat(dst, layout)
}

// AppendJSON appends v as JSON: bytes in hexadecimal, an instant in milliseconds, and NaN and infinity as strings.
func (v *Value) AppendJSON(dst []byte) []byte {
	switch v.Kind {
	case Text, Cell:
		return jsonstring.Append(dst, v.Text)
	case Bytes:
		return append(v.AppendText(append(dst, '"')), '"')
	case Instant:
		return strconv.AppendInt(dst, v.Millis(), 10)
	case Nested:
		return AppendCompact(dst, v.Text)
	case Float32, Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return append(v.AppendText(append(dst, '"')), '"')
		}
	}
	return v.AppendText(dst)
}

func (v *Value) String() string { return string(v.AppendText(nil)) }
