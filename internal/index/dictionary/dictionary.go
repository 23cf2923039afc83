// Package dictionary numbers the distinct values of a column in ascending order, and reads them in place.
package dictionary

import (
	"sort"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/container"
	"github.com/gamaydb/gamay/internal/index/record"
	"github.com/gamaydb/gamay/internal/index/sequence"
	"github.com/gamaydb/gamay/internal/segment"
	"github.com/gamaydb/gamay/internal/simd"
	"github.com/gamaydb/gamay/internal/vector"
)

// numbersAt is where the packed distances start, after the count, the width and the base.
const numbersAt = 16

// Dictionary reads a dictionary section. It is a segment.Dictionary.
type Dictionary struct {
	section *container.Section
	typ     format.Type
	n       int
	texts   *sequence.Texts // nil for numbers
	base    int64
	width   uint8
}

// Open reads the head of a dictionary of at most so many values.
func Open(section *container.Section, t format.Type, most int) *Dictionary {
	d := &Dictionary{section: section, typ: t}
	if t.Kind() == format.KindText {
		d.texts = sequence.OpenTexts(section, 1, most)
		d.n = d.texts.Len()
		return d
	}
	r := record.Reader{Section: section}
	d.n, d.width, d.base = r.U32("count", 1, most), uint8(r.U32("width", 0, 64)), r.I64("base")
	if !sequence.ValidWidth(d.width) || section.Len() != numbersAt+simd.PackedSize(d.n, int(d.width)) {
		section.Fail(0, "%d values of %d bits do not fill the section", d.n, d.width)
	}
	return d
}

// Len returns the number of values.
func (d *Dictionary) Len() int { return d.n }

// Sorted is always true.
func (d *Dictionary) Sorted() bool { return true }

// code reads one number, checking only the bytes that hold it.
func (d *Dictionary) code(id uint32) int64 {
	from := numbersAt + int(id)*int(d.width)/8
	d.section.Bytes(from, numbersAt+simd.PackedSize(int(id)+1, int(d.width))-from)
	return d.base + int64(sequence.PackedAt(d.section.Unchecked(), numbersAt, uint(id), d.width))
}

// Find returns the id of value or, if it is absent, that of the next larger value.
func (d *Dictionary) Find(value format.Value) (id uint32, found bool) {
	if d.texts != nil {
		return d.findText(value.Text)
	}
	code := record.Code(value)
	id = uint32(sort.Search(d.n, func(id int) bool { return d.code(uint32(id)) >= code }))
	return id, int(id) < d.n && d.code(id) == code
}

func (d *Dictionary) findText(text string) (id uint32, found bool) {
	var arena vector.Arena
	i := sort.Search(d.n, func(id int) bool {
		arena.Reset()
		return d.texts.At(id, &arena) >= text
	})
	return uint32(i), i < d.n && d.texts.At(i, &arena) == text
}

// Read fills dst with the values of ids.
func (d *Dictionary) Read(ids []uint32, dst *vector.Vector) {
	dst.Resize(d.typ, len(ids))
	switch d.typ.Kind() {
	case format.KindText:
		d.texts.Read(ids, dst.Texts, &dst.Arena)
	case format.KindInt:
		d.codes(ids, dst.Ints)
	default:
		codes := sequence.Integers(dst.Floats)
		d.codes(ids, codes)
		for i, code := range codes {
			dst.Floats[i] = format.FloatFromCode(code)
		}
	}
}

func (d *Dictionary) codes(ids []uint32, dst []int64) {
	// Looking over the whole section's checksums takes longer than a few single reads.
	const bytesPerRead = 64 << 10
	if len(ids) <= d.section.Len()/bytesPerRead {
		for i, id := range ids {
			dst[i] = d.code(id)
		}
		return
	}
	sequence.GatherPacked(dst, d.section.Bytes(0, d.section.Len())[numbersAt:], d.width, d.base, ids)
}

// Verify checks that the values ascend, and returns how many blocks of texts use each encoding.
func (d *Dictionary) Verify() map[string]int {
	var values vector.Vector
	ids := make([]uint32, 0, min(d.n, segment.BlockRows+1))
	for from := 0; from < d.n; from += segment.BlockRows {
		ids = ids[:0]
		for id := max(from-1, 0); id < min(from+segment.BlockRows, d.n); id++ {
			ids = append(ids, uint32(id))
		}
		if d.Read(ids, &values); !ascends(&values) {
			d.section.Fail(0, "the values from %d on are out of order", ids[0])
		}
	}
	if d.texts != nil {
		return d.texts.Verify()
	}
	d.section.Explain(numbersAt, d.section.Len()-numbersAt, "distances from the base")
	return nil
}

func ascends(v *vector.Vector) bool {
	if v.Type.Kind() == format.KindText {
		return sequence.Ascends(v.Texts)
	}
	return sequence.Ascends(Codes(v))
}
