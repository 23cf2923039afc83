package sequence

import (
	"bytes"
	"slices"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

const (
	alphabetSize   = 16
	longestPattern = 255
)

// pattern is a block of texts that differ from a template only in some places, where they draw on at most
// 16 characters: hexadecimal ids, UUIDs, serial numbers, formatted times. Each of those digits takes four bits.
type pattern struct {
	alphabet *[alphabetSize]byte
	template []byte
	places   []byte // the position in the template of each digit
	records  []byte
}

func recordSize(digits int) int { return (digits + 1) / 2 }

// recordsAt returns where the records start: on a multiple of 8, so that common sizes keep to one cache line.
func (b *textBlock) recordsAt() int { return (alphabetSize + int(b.length) + int(b.width) + 7) &^ 7 }

func (b *textBlock) patternSize(rows int) int { return b.recordsAt() + rows*recordSize(int(b.width)) }

func (b *textBlock) pattern(payload []byte) pattern {
	return pattern{
		alphabet: (*[alphabetSize]byte)(payload),
		template: payload[alphabetSize:][:b.length],
		places:   payload[alphabetSize+b.length:][:b.width],
		records:  payload[b.recordsAt():],
	}
}

func (p pattern) wellFormed() bool {
	return Ascends(p.places) && (len(p.places) == 0 || int(p.places[len(p.places)-1]) < len(p.template))
}

func (p pattern) decode(list []uint32, consecutive bool, dst []string, arena *vector.Arena) {
	length, records := len(p.template), p.gather(list, consecutive, arena)
	room := arena.Alloc(2 * len(records))
	simd.ExpandNibbles(room, records, p.alphabet)
	if len(room) != len(list)*length || len(p.places) != length {
		room = p.fillTemplates(room, len(list), arena)
	}
	all := vector.UnsafeText(room)
	for i := range dst[:len(list)] {
		dst[i] = all[i*length : (i+1)*length]
	}
}

// gather returns the records of listed rows, end to end.
func (p pattern) gather(list []uint32, consecutive bool, arena *vector.Arena) []byte {
	size := recordSize(len(p.places))
	if consecutive {
		return p.records[int(list[0]%blockRows)*size:][:len(list)*size]
	}
	records := arena.Alloc(len(list) * size)[:0]
	for _, row := range list {
		records = append(records, p.records[int(row%blockRows)*size:][:size]...)
	}
	return records
}

// fillTemplates returns n texts, given the characters of their records.
func (p pattern) fillTemplates(digits []byte, n int, arena *vector.Arena) []byte {
	length, size := len(p.template), 2*recordSize(len(p.places))
	room := arena.Alloc(n * length)
	for i := range n {
		copy(room[i*length:], p.template)
	}
	for from, to := 0, 1; from < len(p.places); from, to = to, to+1 { // each run of neighbouring places
		for to < len(p.places) && p.places[to] == p.places[to-1]+1 {
			to++
		}
		for i := range n {
			copy(room[i*length+int(p.places[from]):], digits[i*size+from:i*size+to])
		}
	}
	return room
}

// filter turns value into a record, and looks for that. dst starts clear.
func (p pattern) filter(value string, rows int, dst *segment.Mask) {
	if len(value) != len(p.template) {
		return
	}
	var record [(longestPattern + 1) / 2]byte
	digit := 0
	for place := range len(value) {
		if digit == len(p.places) || int(p.places[digit]) != place {
			if value[place] != p.template[place] {
				return
			}
			continue
		}
		code := bytes.IndexByte(p.alphabet[:], value[place])
		if code < 0 {
			return
		}
		record[digit/2] |= byte(code) << (digit % 2 * 4)
		digit++
	}
	if digit == 0 {
		dst.Fill(0, rows)
		return
	}
	simd.FilterFixed(dst[:], p.records, vector.UnsafeText(record[:recordSize(digit)]))
}

// appendPattern appends the payload of a pattern block, if the texts allow one.
func appendPattern(dst []byte, texts []string) (_ []byte, b textBlock, ok bool) {
	var room [longestPattern]byte
	places, ok := varyingPlaces(room[:0], texts)
	if !ok {
		return dst, b, false
	}
	b = textBlock{layout: layoutPattern, length: uint32(len(texts[0])), width: uint8(len(places))}
	start := len(dst)
	out := append(dst, make([]byte, b.patternSize(len(texts)))...)
	p := b.pattern(out[start:])
	copy(p.template, texts[0])
	copy(p.places, places)
	if !p.encode(texts) {
		return dst, b, false
	}
	return out, b, true
}

// varyingPlaces appends the positions at which texts differ, if they all have one length, and not too long a one.
func varyingPlaces(dst []byte, texts []string) (_ []byte, ok bool) {
	first := texts[0]
	if len(first) > longestPattern || slices.ContainsFunc(texts, func(s string) bool { return len(s) != len(first) }) {
		return nil, false
	}
	for place := range len(first) {
		if slices.ContainsFunc(texts, func(s string) bool { return s[place] != first[place] }) {
			dst = append(dst, byte(place))
		}
	}
	return dst, true
}

// encode fills the alphabet, in order of first use, and the records. It gives up at a seventeenth character.
func (p pattern) encode(texts []string) bool {
	const unseen = 0xff
	var codes [256]byte
	fill(codes[:], unseen)
	used, size := byte(0), recordSize(len(p.places))
	for i, text := range texts {
		record := p.records[i*size:][:size]
		if packDigits(record, text, p.places, &codes) != unseen {
			continue
		}
		for _, place := range p.places {
			if c := text[place]; codes[c] == unseen {
				if used == alphabetSize {
					return false
				}
				p.alphabet[used], codes[c] = c, used
				used++
			}
		}
		packDigits(record, text, p.places, &codes)
	}
	return true
}

// packDigits fills a record, and returns the OR of the codes in it.
func packDigits(record []byte, text string, places []byte, codes *[256]byte) (all byte) {
	for i := 1; i < len(places); i += 2 {
		low, high := codes[text[places[i-1]]], codes[text[places[i]]]
		record[i>>1], all = low|high<<4, all|low|high
	}
	if last := len(places) - 1; last%2 == 0 {
		record[last/2] = codes[text[places[last]]]
		all |= record[last/2]
	}
	return all
}
