package decode

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// Column is one field of a run of records, from a source that stores its fields apart. Its zero value has no values.
//
// Values that are all of one kind lie in Ints or in Texts, and any others in Values.
type Column struct {
	// Like has the kind and the unit or scale of the values in Ints or Texts. A Number is Scaled, and lies in Ints.
	Like  Value
	Ints  []int64
	Texts []string
	// Nulls marks the records without a value, and is empty if there are none. In Ints or Texts they repeat the value
	// of another record, so bounds and checks need not pass over them.
	Nulls  []bool
	Values []Value
	// Otherwise stands in for a missing value.
	Otherwise Value
}

// Reset leaves c without values. Its memory is reused.
func (c *Column) Reset() {
	c.Ints, c.Texts, c.Nulls, c.Values = c.Ints[:0], c.Texts[:0], c.Nulls[:0], c.Values[:0]
}

// Get sets v to the value of a record. The digits of a Number are written in arena.
func (c *Column) Get(v *Value, record int, arena *vector.Arena) {
	switch {
	case len(c.Nulls) > 0 && c.Nulls[record]:
		*v = c.Otherwise
	case len(c.Texts) > 0:
		*v = c.Like
		v.Text = c.Texts[record]
	case len(c.Ints) > 0:
		*v = c.Like
		v.Int = c.Ints[record]
		if v.Scaled {
			const longest = len("-9.223372036854775808")
			v.Text = vector.UnsafeText(format.AppendScaled(arena.Alloc(longest)[:0], v.Int, int(v.Scale)))
		}
	case len(c.Values) > 0 && c.Values[record].Kind != Null:
		*v = c.Values[record]
	default:
		*v = c.Otherwise
	}
}

// Take fills c with the given records of src, another column. Texts stay borrowed from src.
func (c *Column) Take(src *Column, records []uint32) {
	c.Like, c.Otherwise = src.Like, src.Otherwise
	c.Ints, c.Texts = gather(c.Ints, src.Ints, records), gather(c.Texts, src.Texts, records)
	c.Nulls, c.Values = gather(c.Nulls, src.Nulls, records), gather(c.Values, src.Values, records)
}

func gather[T any](dst, src []T, indexes []uint32) []T {
	if len(src) == 0 {
		return dst[:0]
	}
	dst = vector.Sized(dst, len(indexes))
	for i, index := range indexes {
		dst[i] = src[index]
	}
	return dst
}
