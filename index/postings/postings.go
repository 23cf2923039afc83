// Package postings stores numbered lists of rows, and reads them in place without allocating.
// A long list is a roaring bitmap in its portable form; a short one is just its rows.
package postings

import (
	"encoding/binary"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/internal/simd"
)

const (
	word      = 4
	offsetsAt = 8
	// bitmapMark is set in the first word of a bitmap, beside its number of rows. No row is so large.
	bitmapMark = 1 << 31
)

var le = binary.LittleEndian

// Lists reads a section of lists. It is a segment.Postings. Whatever the bytes say, it yields only rows that exist.
type Lists struct {
	section *container.Section
	n, rows int
	listsAt int
	width   uint8
}

// Open reads the head of a section that should hold n lists, of rows below the given number.
func Open(section *container.Section, n, rows int) *Lists {
	r := record.Reader{Section: section}
	l := &Lists{section: section, rows: rows, n: r.U32("lists", n, n), width: uint8(r.U32("width", 0, 32))}
	l.listsAt = (offsetsAt + simd.PackedSize(n+1, int(l.width)) + word - 1) &^ (word - 1)
	return l
}

// extent returns the position and the size of a list.
func (l *Lists) extent(id uint32) (at, size int) {
	first := offsetsAt + int(id)*int(l.width)/8
	l.section.Bytes(first, offsetsAt+simd.PackedSize(int(id)+2, int(l.width))-first)
	data := l.section.Unchecked()
	from, to := sequence.PackedAt(data, offsetsAt, uint(id), l.width), sequence.PackedAt(data, offsetsAt, uint(id)+1, l.width)
	return l.listsAt + word*int(from), word * int(to-from)
}

func isBitmap(list []byte) bool { return len(list) > 0 && le.Uint32(list)&bitmapMark != 0 }

// Count returns the number of rows in a list.
func (l *Lists) Count(id uint32) int {
	at, size := l.extent(id)
	if head := l.section.Bytes(at, min(size, word)); isBitmap(head) {
		return min(int(le.Uint32(head)&^bitmapMark), l.rows)
	}
	return min(size/word, l.rows)
}

// AppendRows appends the rows of a list that lie in [from, to), ascending.
func (l *Lists) AppendRows(dst []uint32, id uint32, from, to int) []uint32 {
	to = min(to, l.rows)
	if from >= to {
		return dst
	}
	at, size := l.extent(id)
	return l.appendRows(dst, at, l.section.Bytes(at, size), from, to)
}

func (l *Lists) appendRows(dst []uint32, at int, list []byte, from, to int) []uint32 {
	if !isBitmap(list) {
		return appendPlain(dst, list, uint32(from), uint32(to))
	}
	for bitmap := l.openBitmap(at, list); bitmap.seek(from, to); {
		dst = bitmap.appendRows(dst, from, to)
	}
	return dst
}

func appendPlain(dst []uint32, list []byte, from, to uint32) []uint32 {
	if from > 0 {
		list = list[word*sort.Search(len(list)/word, func(i int) bool { return le.Uint32(list[word*i:]) >= from }):]
	}
	for ; len(list) >= word && le.Uint32(list)-from < to-from; list = list[word:] {
		dst = append(dst, le.Uint32(list))
	}
	return dst
}

// Mask sets exactly the bits of a block's rows that are in a list, and reports whether there are any.
func (l *Lists) Mask(id uint32, block int, dst *segment.Mask) bool {
	*dst = segment.Mask{}
	from, to := block*segment.BlockRows, min((block+1)*segment.BlockRows, l.rows)
	at, size := l.extent(id)
	if list := l.section.Bytes(at, size); !isBitmap(list) {
		var few [alwaysPlain]uint32
		for _, row := range appendPlain(few[:0], list, uint32(from), uint32(to)) {
			dst.Set(row)
		}
	} else if bitmap := l.openBitmap(at, list); bitmap.seek(from, to) {
		bitmap.setBits(dst, from, to)
	}
	return *dst != segment.Mask{}
}

// Verify checks that every list is well formed, and returns how many there are of each form.
func (l *Lists) Verify() map[string]int {
	l.section.Explain(offsetsAt, simd.PackedSize(l.n+1, int(l.width)), "offsets")
	var rows []uint32
	bitmaps := 0
	for id := range uint32(l.n) {
		at, size := l.extent(id)
		list := l.section.Bytes(at, size)
		form, count := "plain", size/word
		if isBitmap(list) {
			l.validate(at, list[word:])
			form, count, bitmaps = "roaring", int(le.Uint32(list)&^bitmapMark), bitmaps+1
		}
		rows = l.appendRows(rows[:0], at, list, 0, l.rows)
		if len(rows) != count || !sequence.Ascends(rows) {
			l.section.Fail(at, "list %d is not %d ascending rows", id, count)
		}
		if l.section.Explained() {
			l.section.Explain(at, size, "list %d: %d rows, %s", id, len(rows), form)
		}
	}
	return map[string]int{"plain": l.n - bitmaps, "roaring": bitmaps}
}

// validate has the library confirm what this package's own walk passes over, such as the offsets of containers.
func (l *Lists) validate(at int, serialized []byte) {
	var bitmap roaring.Bitmap
	_, err := bitmap.FromUnsafeBytes(serialized)
	if err == nil {
		err = bitmap.Validate()
	}
	if err != nil {
		l.section.Fail(at, "not a roaring bitmap: %v", err)
	}
}
