package order

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// A row's keys are normalised into one string of bits that sorts as the row does. It is never built whole. An item is a
// word with the row's number in its low bits and the next piece of that string above them, and only the items that
// tie get a further piece.

// field is a part of the string: whether a key is null, or its value.
type field struct {
	kind   fieldKind
	values *vector.Vector
	// flip is all ones if the bits are inverted.
	flip uint64
	// A number is held as its distance from least, in width bits.
	least int64
	width int
}

type fieldKind uint8

const (
	nullField fieldKind = iota
	numberField
	textField
)

// position is a place in the string: in a field, after so many bits of a number or bytes of a text.
type position struct{ field, done int }

// piece describes what some items hold.
type piece struct {
	// next is where it ends.
	next position
	// If it ends in a text, the bits at lengthShift count that text's bytes in it. They are unfinished if there are more.
	inText      bool
	lengthShift int
}

const (
	lengthBits = 3
	unfinished = 1<<lengthBits - 1
)

// normalizer gives items their pieces.
type normalizer struct {
	fields  []field
	rowBits int
	rowMask uint64
}

func (z *normalizer) reset(by By, keys vector.Batch) {
	z.rowBits = bits.Len(uint(keys.Len()))
	z.fields, z.rowMask = z.fields[:0], 1<<z.rowBits-1
	for k, d := range by {
		v := keys[k]
		if len(v.Nulls) > 0 {
			z.fields = append(z.fields, field{kind: nullField, values: v, flip: onesIf(d.NullsFirst), width: 1})
		}
		f := field{kind: textField, values: v, flip: onesIf(d.Descending)}
		if len(v.Texts) == 0 {
			least, greatest := codeRange(v)
			if least >= greatest {
				continue
			}
			f.kind, f.least, f.width = numberField, least, bits.Len64(uint64(greatest-least))
		}
		z.fields = append(z.fields, f)
	}
}

func onesIf(condition bool) uint64 {
	if condition {
		return math.MaxUint64
	}
	return 0
}

// codeRange returns the bounds of the numbers that are not null, with floats as their codes.
func codeRange(v *vector.Vector) (least, greatest int64) {
	if len(v.Ints) > 0 && len(v.Nulls) == 0 {
		return simd.MinMaxInts(v.Ints, nil)
	}
	least, greatest = math.MaxInt64, math.MinInt64
	for row := range v.Len() {
		if !v.IsNull(row) {
			code := codeAt(v, row)
			least, greatest = min(least, code), max(greatest, code)
		}
	}
	return least, greatest
}

func codeAt(v *vector.Vector, row int) int64 {
	if len(v.Ints) > 0 {
		return v.Ints[row]
	}
	return format.FloatCode(v.Floats[row])
}

// load gives items the piece that starts at a position.
func (z *normalizer) load(items []uint64, at position) piece {
	for i := range items {
		items[i] &= z.rowMask
	}
	for shift := 64; at.field < len(z.fields) && shift > z.rowBits; {
		f, room := &z.fields[at.field], shift-z.rowBits
		if f.kind == textField {
			n := (room - lengthBits) / 8
			if n <= 0 {
				break
			}
			n = min(n, unfinished-1)
			shift -= 8*n + lengthBits
			z.loadText(items, f, at.done, n, shift)
			return piece{next: position{at.field, at.done + n}, inText: true, lengthShift: shift}
		}
		n := min(room, f.width-at.done)
		shift, at.done = shift-n, at.done+n
		z.loadBits(items, f, f.width-at.done, n, shift)
		if at.done == f.width {
			at = position{field: at.field + 1}
		}
	}
	return piece{next: at}
}

// loadBits puts n bits of a field at shift, leaving out its lowest ones.
func (z *normalizer) loadBits(items []uint64, f *field, lowest, n, shift int) {
	v, mask, rowMask := f.values, uint64(1)<<n-1, z.rowMask
	switch {
	case f.kind == nullField:
		for i, item := range items {
			items[i] |= (onesIf(v.Nulls[item&rowMask]) ^ f.flip) & 1 << (shift & 63)
		}
	case len(v.Ints) > 0 && len(v.Nulls) == 0:
		ints, least, flip := v.Ints, f.least, f.flip
		for i, item := range items {
			items[i] |= (uint64(ints[item&rowMask]-least) ^ flip) >> (lowest & 63) & mask << (shift & 63)
		}
	default:
		for i, item := range items {
			if row := int(item & rowMask); !v.IsNull(row) {
				items[i] |= (uint64(codeAt(v, row)-f.least) ^ f.flip) >> (lowest & 63) & mask << (shift & 63)
			}
		}
	}
}

// loadText puts at shift n bytes of each text from depth on, padded with zeros, and then their count.
func (z *normalizer) loadText(items []uint64, f *field, depth, n, shift int) {
	mask := uint64(1)<<(8*n+lengthBits) - 1
	for i, item := range items {
		rest := z.text(f, item)[depth:]
		var word uint64
		if len(rest) >= 8 {
			word = binary.BigEndian.Uint64(vector.UnsafeBytes(rest))
		} else {
			for at := range len(rest) {
				word |= uint64(rest[at]) << (56 - 8*at)
			}
		}
		length := uint64(unfinished)
		if len(rest) <= n {
			length = uint64(len(rest))
		}
		items[i] |= ((word>>(64-8*n)<<lengthBits | length) ^ f.flip) & mask << (shift & 63)
	}
}

func (z *normalizer) text(f *field, item uint64) string {
	row := int(item & z.rowMask)
	if f.values.IsNull(row) {
		return ""
	}
	return f.values.Texts[row]
}

// after returns where the string of an item goes on after its piece.
func (z *normalizer) after(p piece, item uint64) position {
	if p.inText && (item>>(p.lengthShift&63)^z.fields[p.next.field].flip)&unfinished != unfinished {
		return position{field: p.next.field + 1}
	}
	return p.next
}

// shared returns how many bytes from a position on the texts of some items have in common with that of a model. It is 0
// outside a text.
func (z *normalizer) shared(items []uint64, model uint64, at position) int {
	f := &z.fields[at.field]
	if f.kind != textField {
		return 0
	}
	prefix := z.text(f, model)[at.done:]
	for _, item := range items {
		rest := z.text(f, item)[at.done:]
		if len(rest) >= len(prefix) && rest[:len(prefix)] == prefix {
			continue
		}
		n := 0
		for n < len(rest) && rest[n] == prefix[n] {
			n++
		}
		if n == 0 {
			return 0
		}
		prefix = prefix[:n]
	}
	return len(prefix)
}
