package format

import (
	"cmp"
	"math"
	"strings"
)

// Value is one scalar. Of Int, Float and Text, only the field of its type's kind is set.
type Value struct {
	Type  Type
	Null  bool
	Int   int64
	Float float64
	Text  string
}

// Compare orders v and w, which have the same kind and are not null.
func (v Value) Compare(w Value) int {
	switch v.Type.Kind() {
	case KindInt:
		return cmp.Compare(v.Int, w.Int)
	case KindFloat:
		return cmp.Compare(FloatCode(v.Float), FloatCode(w.Float))
	default:
		return strings.Compare(v.Text, w.Text)
	}
}

// FloatCode maps f to an integer that sorts as f does. Both zeros share a code, and so does every NaN,
// which sorts above infinity.
func FloatCode(f float64) int64 {
	if f != f {
		return 0x7ff8 << 48
	}
	code := int64(math.Float64bits(f))
	if code < 0 {
		return math.MinInt64 - code
	}
	return code
}

// FloatFromCode undoes FloatCode.
func FloatFromCode(code int64) float64 {
	if code < 0 {
		code = math.MinInt64 - code
	}
	return math.Float64frombits(uint64(code))
}
