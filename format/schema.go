package format

import (
	"math"
	"strings"
)

// Role is what a column is for. It decides the default that stands in for a null. The numbers are stored in files.
type Role uint8

// The roles.
const (
	Dimension Role = 0
	Metric    Role = 1
	DateTime  Role = 2
)

// Field describes a column.
type Field struct {
	Name  string
	Type  Type
	Role  Role
	Multi bool // each row holds a list of values
	// Nullable says that Pinot's dialect sees the column's nulls. A segment records them either way.
	Nullable bool
	// Default, if set, fills the column's nulls in. Otherwise what is stored in their place follows from Type and Role:
	// see NullDefault.
	Default Value
	// TimeFormat says how the values stand for times, as in 1:SECONDS:EPOCH. It is not stored in files.
	TimeFormat string
}

// NullDefault returns the value that is stored in place of a null.
func (f *Field) NullDefault() Value {
	if f.Default.Type != 0 {
		return f.Default
	}
	v := Value{Type: f.Type}
	switch {
	case f.Type == BigDecimal:
		v.Text = decimalZero
	case f.Type == String || f.Type == JSON:
		v.Text = "null"
	case f.Role == Metric:
	case f.Type == Int:
		v.Int = math.MinInt32
	case f.Type == Long:
		v.Int = math.MinInt64
	case f.Type.Kind() == KindFloat:
		v.Float = math.Inf(-1)
	}
	return v
}

// Schema lists the columns of a table or a segment.
type Schema struct {
	Fields []Field
}

// Index returns the position of the field called name, in any case, or -1.
func (s *Schema) Index(name string) int {
	for i := range s.Fields {
		if strings.EqualFold(s.Fields[i].Name, name) {
			return i
		}
	}
	return -1
}
