// Package record writes and reads the small, sequential parts of sections: integers, strings and typed values.
package record

import (
	"encoding/binary"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
)

// Builder is a record being written.
type Builder []byte

// U8 appends a byte.
func (b *Builder) U8(v uint8) { *b = append(*b, v) }

// U32 appends a count or an index.
func (b *Builder) U32(v int) { *b = binary.LittleEndian.AppendUint32(*b, uint32(v)) }

// I64 appends a signed integer.
func (b *Builder) I64(v int64) { *b = binary.LittleEndian.AppendUint64(*b, uint64(v)) }

// Bool appends 0 or 1.
func (b *Builder) Bool(v bool) {
	if v {
		b.U8(1)
	} else {
		b.U8(0)
	}
}

// Text appends a length and that many bytes.
func (b *Builder) Text(s string) {
	b.U32(len(s))
	*b = append(*b, s...)
}

// Type appends a value type.
func (b *Builder) Type(t format.Type) {
	b.U8(uint8(t))
	if t.IsDecimal() {
		b.U8(uint8(t.Precision()))
		b.U8(uint8(t.Scale()))
	}
}

// Value appends a value that may be absent: Null, or without a type.
func (b *Builder) Value(v format.Value) {
	present := !v.Null && v.Type != 0
	b.Bool(present)
	switch {
	case !present:
	case v.Type.Kind() == format.KindText:
		b.Text(v.Text)
	default:
		b.I64(Code(v))
	}
}

// Align appends zeros up to a multiple of n bytes, which is a power of two.
func (b *Builder) Align(n int) { *b = append(*b, make([]byte, -len(*b)&(n-1))...) }

// Code returns the integer that stands for a number.
func Code(v format.Value) int64 {
	if v.Type.Kind() == format.KindFloat {
		return format.FloatCode(v.Float)
	}
	return v.Int
}

// Reader reads a record from the start of a section. Each field has a name, for errors and the annotated dump.
// Nothing that it returns points into the file.
type Reader struct {
	Section *container.Section
	At      int
}

func (r *Reader) take(size int) []byte {
	b := r.Section.Bytes(r.At, size)
	r.At += size
	return b
}

func explained[T any](r *Reader, name string, size int, v T) T {
	if r.Section.Explained() {
		r.Section.Explain(r.At-size, size, "%s: %v", name, v)
	}
	return v
}

// U8 reads a byte.
func (r *Reader) U8(name string) uint8 { return explained(r, name, 1, r.take(1)[0]) }

// Bool reads a byte that is 0 or 1.
func (r *Reader) Bool(name string) bool {
	v := r.U8(name)
	if v > 1 {
		r.Section.Fail(r.At-1, "%s is %d, not 0 or 1", name, v)
	}
	return v == 1
}

// U32 reads a count or an index that lies in [least, most].
func (r *Reader) U32(name string, least, greatest int) int {
	v := int(binary.LittleEndian.Uint32(r.take(4)))
	if v < least || v > greatest {
		r.Section.Fail(r.At-4, "%s is %d, outside %d to %d", name, v, least, greatest)
	}
	return explained(r, name, 4, v)
}

// Count reads how many items follow, each of which takes at least size bytes.
func (r *Reader) Count(name string, size int) int { return r.U32(name, 0, (r.Section.Len()-r.At)/size) }

// I64 reads a signed integer.
func (r *Reader) I64(name string) int64 {
	return explained(r, name, 8, int64(binary.LittleEndian.Uint64(r.take(8))))
}

// Text reads a length and that many bytes.
func (r *Reader) Text(name string) string {
	s := string(r.take(int(binary.LittleEndian.Uint32(r.take(4)))))
	if r.Section.Explained() {
		r.Section.Explain(r.At-4-len(s), 4+len(s), "%s: %q", name, s)
	}
	return s
}

// Value reads a value of type t, which is Null if it is absent.
func (r *Reader) Value(name string, t format.Type) format.Value {
	v := format.Value{Type: t}
	switch {
	case !r.Bool("present"):
		v.Null = true
	case t.Kind() == format.KindText:
		v.Text = r.Text(name)
	case t.Kind() == format.KindFloat:
		v.Float = format.FloatFromCode(r.I64(name))
	default:
		v.Int = r.I64(name)
	}
	return v
}

// Type reads a value type.
func (r *Reader) Type() format.Type {
	t, size := format.Type(r.take(1)[0]), 1
	if t.IsDecimal() {
		digits := r.take(2)
		t, size = t|format.Type(digits[0])<<8|format.Type(digits[1])<<16, 3
	}
	if !t.Valid() || t == format.Interval {
		r.Section.Fail(r.At-size, "there is no value type %d", uint32(t))
	}
	return explained(r, "type", size, t)
}
