// Package format says what the bytes of a segment file mean. This package names its value types and schemas, and the
// errors of reading one. FORMAT.md is the specification.
package format

import (
	"fmt"
	"strings"
)

// Type is the type of a column's values. Its low byte is the number that files store. A DECIMAL has its precision and
// scale in the next two, so that they go wherever its values do.
type Type uint32

// The value types, apart from those that [Decimal] returns.
const (
	Int             Type = 1
	Long            Type = 2
	Float           Type = 3
	Double          Type = 4
	Boolean         Type = 5
	Timestamp       Type = 6 // milliseconds since 1970, UTC
	String          Type = 7
	JSON            Type = 8
	Bytes           Type = 9
	BigDecimal      Type = 10 // held as the result of EncodeDecimal
	Date            Type = 11 // days since 1970
	TimestampMicros Type = 12 // microseconds since 1970, UTC
	decimal         Type = 13
	Interval        Type = 14 // microseconds; a query can compute one, but no column has this type
)

var typeNames = [...]string{
	Int: "INT", Long: "LONG", Float: "FLOAT", Double: "DOUBLE", Boolean: "BOOLEAN", Timestamp: "TIMESTAMP",
	String: "STRING", JSON: "JSON", Bytes: "BYTES", BigDecimal: "BIG_DECIMAL", Date: "DATE", TimestampMicros: "TIMESTAMP(6)",
	Interval: "INTERVAL",
}

// MaxPrecision is the most digits of a DECIMAL, which fill 64 bits.
const MaxPrecision = 18

// Decimal returns the type of numbers with at most precision digits, of which scale follow the point. Each is held as
// a whole number of its last place: 12.50 in DECIMAL(9, 2) is 1250. Beyond [MaxPrecision] the type is BIG_DECIMAL.
func Decimal(precision, scale int) Type {
	if max(precision, scale) > MaxPrecision {
		return BigDecimal
	}
	return decimal | Type(precision)<<8 | Type(scale)<<16
}

// IsDecimal reports whether t is a DECIMAL(p, s). BIG_DECIMAL is not.
func (t Type) IsDecimal() bool { return t&0xff == decimal }

// Precision returns the most digits of a DECIMAL, and 0 for other types.
func (t Type) Precision() int { return int(t >> 8 & 0xff) }

// Scale returns the digits after the point of a DECIMAL, and 0 for other types.
func (t Type) Scale() int { return int(t >> 16) }

// ParseType returns the type that a schema calls name, in any case.
func ParseType(name string) (Type, error) {
	compact := strings.ToUpper(strings.ReplaceAll(name, " ", ""))
	for t := Int; t < decimal; t++ {
		if compact == typeNames[t] {
			return t, nil
		}
	}
	var precision, scale int
	if _, err := fmt.Sscanf(compact+"\n", "DECIMAL(%d,%d)\n", &precision, &scale); err != nil {
		return 0, fmt.Errorf("unknown data type %q: use one of %s or DECIMAL(p, s)", name, strings.Join(typeNames[Int:decimal], ", "))
	}
	if precision < 1 || scale < 0 || scale > precision {
		return 0, fmt.Errorf("%s needs a precision of at least 1, and a scale from 0 to that", name)
	}
	return Decimal(precision, scale), nil
}

// Valid reports whether t is one of the value types.
func (t Type) Valid() bool {
	if t.IsDecimal() {
		return t.Precision() >= 1 && t.Precision() <= MaxPrecision && t.Scale() <= t.Precision()
	}
	return t >= Int && t < decimal || t == Interval
}

func (t Type) String() string {
	switch {
	case !t.Valid():
		return fmt.Sprintf("Type(%d)", uint32(t))
	case t.IsDecimal():
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision(), t.Scale())
	}
	return typeNames[t]
}

// Numeric reports whether t is a number that arithmetic accepts without a cast.
func (t Type) Numeric() bool { return t >= Int && t <= Double || t == BigDecimal || t.IsDecimal() }

// Kind is how a type is held in memory. Values of every type sort as their kind does, so code that
// only compares, hashes or moves values of one type needs three cases.
type Kind uint8

// The kinds.
const (
	KindInt   Kind = iota // int64
	KindFloat             // float64; a FLOAT is widened exactly
	KindText              // bytes in a string
)

// Kind returns how values of t are held.
func (t Type) Kind() Kind {
	switch t {
	case Float, Double:
		return KindFloat
	case String, JSON, Bytes, BigDecimal:
		return KindText
	default:
		return KindInt
	}
}
