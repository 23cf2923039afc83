package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// An Offset is a position in one partition. Only its source knows what it means; everyone else
// compares it, stores it as text and hands it back. Nobody adds one to it.
//
// A source supplies its order by how it spells a position: one to three whole numbers, most
// significant first. So comparing needs no connection, and an Offset holds no pointer.
//
//	Kafka    1200            offset
//	push     1767225600:42   log, message
//	Pulsar   17:4:2          ledger, entry, index in the batch
//	Kinesis  4959…7218:1     sequence number, index in the record
//
// Within a stream, two offsets are the same position exactly when they are ==.
type Offset struct {
	first  [3]uint64 // 192 bits, most significant word first: Kinesis needs 186
	second uint64
	third  uint32
	extra  uint8 // how many of second and third are written
}

const firstBits = 192

// Offset1 returns an offset of one part.
func Offset1(first uint64) Offset { return Offset{first: [3]uint64{2: first}} }

// Offset2 returns an offset of two parts.
func Offset2(first, second uint64) Offset {
	return Offset{first: [3]uint64{2: first}, second: second, extra: 1}
}

// Offset3 returns an offset of three parts.
func Offset3(first, second uint64, third uint32) Offset {
	return Offset{first: [3]uint64{2: first}, second: second, third: third, extra: 2}
}

// WithSecond returns o, which has at least two parts, with another second part.
func (o Offset) WithSecond(second uint64) Offset {
	o.second = second
	return o
}

// Parts undoes Offset1, Offset2 and Offset3, for the source that made the offset. A first part
// wider than 64 bits is only available as text.
func (o Offset) Parts() (first, second uint64, third uint32) { return o.first[2], o.second, o.third }

// Compare returns -1, 0 or +1 as o is before, at or after p.
func (o Offset) Compare(p Offset) int {
	if o.first != p.first {
		return slices.Compare(o.first[:], p.first[:])
	}
	return cmp.Or(cmp.Compare(o.second, p.second), cmp.Compare(o.third, p.third))
}

// CompareOffsets orders the text of two offsets. Text that is no offset comes before every offset.
func CompareOffsets(a, b string) int {
	first, errFirst := ParseOffset(a)
	second, errSecond := ParseOffset(b)
	switch {
	case errFirst != nil && errSecond != nil:
		return 0
	case errFirst != nil:
		return -1
	case errSecond != nil:
		return 1
	}
	return first.Compare(second)
}

// Before reports whether o comes before p.
func (o Offset) Before(p Offset) bool { return o.Compare(p) < 0 }

// String returns the text that ParseOffset reads.
func (o Offset) String() string {
	text := strconv.FormatUint(o.first[2], 10)
	if o.first[0]|o.first[1] != 0 {
		var wide []byte
		for _, word := range o.first {
			wide = binary.BigEndian.AppendUint64(wide, word)
		}
		text = new(big.Int).SetBytes(wide).String()
	}
	for _, part := range []uint64{o.second, uint64(o.third)}[:o.extra] {
		text += ":" + strconv.FormatUint(part, 10)
	}
	return text
}

// ParseOffset reads an offset's text. A plain number is a Kafka offset.
func ParseOffset(text string) (Offset, error) {
	parts := strings.Split(text, ":")
	o := Offset{extra: uint8(len(parts) - 1)}
	ok := len(parts) <= 3 && o.parseFirst(parts[0])
	if ok && len(parts) > 1 {
		second, err := strconv.ParseUint(parts[1], 10, 64)
		o.second, ok = second, err == nil
	}
	if ok && len(parts) > 2 {
		third, err := strconv.ParseUint(parts[2], 10, 32)
		o.third, ok = uint32(third), err == nil
	}
	if !ok {
		return Offset{}, fmt.Errorf("%q is not a stream offset: want one to three whole numbers joined by colons", text)
	}
	return o, nil
}

func (o *Offset) parseFirst(digits string) bool {
	if narrow, err := strconv.ParseUint(digits, 10, 64); err == nil {
		o.first[2] = narrow
		return true
	}
	if len(digits) > firstBits/3 || strings.Trim(digits, "0123456789") != "" {
		return false
	}
	wide, ok := new(big.Int).SetString(digits, 10)
	if !ok || wide.BitLen() > firstBits {
		return false
	}
	raw := wide.FillBytes(make([]byte, firstBits/8))
	for i := range o.first {
		o.first[i] = binary.BigEndian.Uint64(raw[8*i:])
	}
	return true
}

// MarshalText returns the offset's text, so JSON holds an offset as a string.
func (o Offset) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalJSON reads an offset from a string, or a Kafka offset from a bare number.
func (o *Offset) UnmarshalJSON(data []byte) (err error) {
	if string(data) != "null" {
		*o, err = ParseOffset(string(bytes.Trim(data, `"`)))
	}
	return err
}

// A Range is the positions from From up to, and not including, To.
type Range struct {
	From Offset `json:"from"`
	To   Offset `json:"to"`
}

// Empty reports whether the range holds no position.
func (r Range) Empty() bool { return !r.From.Before(r.To) }

func (r Range) String() string { return fmt.Sprintf("[%v, %v)", r.From, r.To) }
