package decode

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Declared is the column that suits a field, going by its file's schema. If Type is 0, only its values can tell.
type Declared struct {
	Type  format.Type
	Multi bool
	// Clock marks a time of day, which is text in a column of its own, and a count within a nested value.
	Clock bool
}

// ListOf returns the column that suits a list of such elements.
func ListOf(element Declared) Declared {
	if element.Multi || element.Type == format.JSON {
		return Declared{Type: format.JSON}
	}
	if element.Clock {
		element.Type = format.Long
	}
	return Declared{Type: element.Type, Multi: true}
}

// TimeType returns the type that holds instants of a unit. Nanoseconds get the finest that there is.
func TimeType(unit timefmt.Unit) format.Type {
	switch unit {
	case timefmt.Days:
		return format.Date
	case timefmt.Microseconds, timefmt.Nanoseconds:
		return format.TimestampMicros
	default:
		return format.Timestamp
	}
}

// Fields returns the names of a record's fields in order, and what each declares. A union of records has none.
func (s *AvroSchema) Fields() (names []string, declared []Declared) {
	if !s.root.isRecord() {
		return nil, nil
	}
	for _, field := range s.root.children {
		declared = append(declared, field.declared())
	}
	return s.root.names, declared
}

var avroColumnTypes = map[avroKind]format.Type{
	avroBoolean: format.Boolean, avroLong: format.Long, avroFloat: format.Float, avroDouble: format.Double,
	avroString: format.String, avroUUID: format.String, avroEnum: format.String, avroBytes: format.Bytes,
	avroBigDecimal: format.BigDecimal, avroMap: format.JSON, avroRecord: format.JSON,
}

func (t *avroType) declared() Declared {
	switch t.kind {
	case avroInstant:
		return Declared{Type: TimeType(t.unit)}
	case avroLong:
		if t.origin == Clock {
			return Declared{Type: format.String, Clock: true}
		}
	case avroDecimal:
		return Declared{Type: format.Decimal(t.precision, t.scale)}
	case avroArray:
		return ListOf(t.children[0].declared())
	case avroUnion:
		branches := slices.DeleteFunc(slices.Clone(t.children), func(branch *avroType) bool { return branch.kind == avroNull })
		if len(branches) == 1 {
			return branches[0].declared()
		}
	}
	return Declared{Type: avroColumnTypes[t.kind]}
}
