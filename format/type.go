// Package format names what a segment file holds: value types, schemas, and the errors of reading one.
// FORMAT.md is the specification.
package format

import (
	"fmt"
	"strings"
)

// Type is the type of a column's values. The numbers are stored in files.
type Type uint8

// The value types.
const (
	Int        Type = 1
	Long       Type = 2
	Float      Type = 3
	Double     Type = 4
	Boolean    Type = 5
	Timestamp  Type = 6 // milliseconds since 1970, UTC
	String     Type = 7
	JSON       Type = 8
	Bytes      Type = 9
	BigDecimal Type = 10 // held as the result of EncodeDecimal
)

var typeNames = [...]string{
	Int: "INT", Long: "LONG", Float: "FLOAT", Double: "DOUBLE", Boolean: "BOOLEAN", Timestamp: "TIMESTAMP",
	String: "STRING", JSON: "JSON", Bytes: "BYTES", BigDecimal: "BIG_DECIMAL",
}

// ParseType returns the type that a schema calls name, in any case.
func ParseType(name string) (Type, error) {
	for t := Int; t.Valid(); t++ {
		if strings.EqualFold(name, typeNames[t]) {
			return t, nil
		}
	}
	return 0, fmt.Errorf("unknown data type %q: use one of %s", name, strings.Join(typeNames[Int:], ", "))
}

// Valid reports whether t is one of the value types.
func (t Type) Valid() bool { return t >= Int && t <= BigDecimal }

func (t Type) String() string {
	if !t.Valid() {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return typeNames[t]
}

// Numeric reports whether t is a number that arithmetic accepts without a cast.
func (t Type) Numeric() bool { return t >= Int && t <= Double || t == BigDecimal }

// Kind is how a type is held in memory. Values of every type sort as their kind does, so code that
// only compares, hashes or moves values needs three cases, not ten.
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
