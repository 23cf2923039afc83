package postings

import (
	"bytes"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/internal/radix"
	"github.com/gamaydb/gamay/internal/simd"
)

// alwaysPlain is the most rows that are not worth trying as a bitmap, whose head alone takes 20 bytes.
const alwaysPlain = 16

// Writer builds a section of lists, one at a time. Its zero value is ready to use.
type Writer struct {
	lists  record.Builder
	ends   []uint32 // in words
	bitmap roaring.Bitmap
	buffer bytes.Buffer
}

// Add appends a list of rows, which ascend. It takes the form that is smaller.
func (w *Writer) Add(rows []uint32) {
	if bitmap := w.serialize(rows); bitmap != nil {
		w.lists.U32(bitmapMark | len(rows))
		w.lists = append(w.lists, bitmap...)
		w.lists.Align(word)
	} else {
		for _, row := range rows {
			w.lists.U32(int(row))
		}
	}
	w.ends = append(w.ends, uint32(len(w.lists)/word))
}

// serialize returns rows as a portable roaring bitmap, or nil if that saves nothing.
func (w *Writer) serialize(rows []uint32) []byte {
	if len(rows) <= alwaysPlain {
		return nil
	}
	w.bitmap.Clear()
	w.bitmap.AddMany(rows)
	w.bitmap.RunOptimize()
	if word+int(w.bitmap.GetSerializedSizeInBytes()) >= word*len(rows) {
		return nil
	}
	w.buffer.Reset()
	_, _ = w.bitmap.WriteTo(&w.buffer) // a buffer does not fail
	return w.buffer.Bytes()
}

// Section returns the bytes of the lists added.
func (w *Writer) Section() []byte {
	width := simd.Width(uint64(len(w.lists) / word))
	out := make(record.Builder, 0, offsetsAt+simd.PackedSize(len(w.ends)+1, width)+word+len(w.lists))
	out.U32(len(w.ends))
	out.U32(width)
	out = simd.Pack(out, append([]uint32{0}, w.ends...), width)
	out.Align(word)
	return append(out, w.lists...)
}

// Encode returns the section that lists the rows of each id below limit. If ends is not nil,
// ids are the elements of multi-value rows.
func Encode(ids, ends []uint32, limit int) []byte {
	positions, starts := radix.Group(ids, limit)
	if ends != nil {
		simd.Lookup(positions, rowOfElements(ends, len(ids)), positions)
	}
	w := Writer{lists: make(record.Builder, 0, len(ids)), ends: make([]uint32, 0, limit)}
	for id := range limit {
		rows := positions[starts[id]:starts[id+1]]
		if ends != nil {
			rows = slices.Compact(rows)
		}
		w.Add(rows)
	}
	return w.Section()
}

func rowOfElements(ends []uint32, elements int) []uint32 {
	rows := make([]uint32, 0, elements)
	for row, end := range ends {
		for len(rows) < int(end) {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}
