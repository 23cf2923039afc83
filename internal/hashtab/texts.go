package hashtab

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

var textSeed = maphash.MakeSeed()

// texts numbers distinct strings from 0, and keeps a copy of each.
type texts struct {
	table
	// places holds each text's chunk and offset. There it stands after its length.
	places []uint64
	chunks [][]byte // never moved, so strings can point into them
	bytes  int
}

const largestChunk = 1 << 20

func (t *texts) assign(dst []int64, values []string) {
	var buffer [stride]uint64
	for from := 0; from < len(values); from += stride {
		part := values[from:min(from+stride, len(values))]
		hashes := buffer[:len(part)]
		for i, text := range part {
			hashes[i] = hashText(text)
		}
		t.prepare(hashes)
		numbers, cached := dst[from:][:len(part)], len(t.slots) <= cachedSlots
		for i, h := range hashes {
			numbers[i] = t.number(h, part[i], cached && h&inexact != 0)
		}
		if cached {
			continue
		}
		t.prefetchTexts(numbers)
		for i, h := range hashes {
			if t.at(numbers[i]) != part[i] {
				numbers[i] = t.number(h, part[i], true)
			}
		}
	}
}

// inexact is set in the hashes that different texts may share.
const inexact = 1

// hashText hashes a text of up to seven bytes one to one, so that it needs no comparison.
func hashText(text string) uint64 {
	var word uint64
	switch n, bytes := len(text), vector.UnsafeBytes(text); {
	case n > 7:
		return maphash.String(textSeed, text) | inexact
	case n >= 4: // the two may overlap
		word = uint64(binary.LittleEndian.Uint32(bytes)) | uint64(binary.LittleEndian.Uint32(bytes[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		word = uint64(text[0]) | uint64(text[n/2])<<8 | uint64(text[n-1])<<16
	}
	h := ((word | uint64(len(text))<<56) ^ seed) * multiplier << 1 // as mix, but among even numbers
	return (h ^ h>>32&^inexact) * multiplier
}

// number finds or adds a text. Unless it is to compare texts, it takes any with the same hash: comparing waits for
// memory twice, and is better done for many at once.
func (t *texts) number(hash uint64, text string, compare bool) int64 {
	for at, mask := t.home(hash, 0), uint32(len(t.slots)-1); ; at = (at + 1) & mask {
		s := &t.slots[at]
		if s.value == 0 {
			t.keep(text)
			*s = slot{hash: hash, value: uint32(t.used)}
		} else if s.hash != hash || compare && t.at(int64(s.value-1)) != text {
			continue
		}
		return int64(s.value - 1)
	}
}

func (t *texts) prefetchTexts(numbers []int64) {
	var places [stride]uint64
	for i, number := range numbers {
		places[i] = t.places[number]
	}
	for _, place := range places[:len(numbers)] {
		offset := uint32(place)
		simd.Prefetch(t.chunks[place>>32], []uint32{offset, offset + 48}) // which spans a text of the usual length
	}
}

func (t *texts) keep(text string) {
	last := len(t.chunks) - 1
	if need := 4 + len(text); last < 0 || cap(t.chunks[last])-len(t.chunks[last]) < need {
		chunk := make([]byte, 0, max(need, min(t.bytes+256, largestChunk)))
		t.chunks, t.bytes, last = append(t.chunks, chunk), t.bytes+cap(chunk), last+1
	}
	t.places = Grow(t.places, t.used+1, t.Checkpoint)
	t.places[t.used] = uint64(last)<<32 | uint64(len(t.chunks[last]))
	t.chunks[last] = append(binary.LittleEndian.AppendUint32(t.chunks[last], uint32(len(text))), text...)
	t.used++
}

func (t *texts) at(number int64) string {
	place := t.places[number]
	entry := t.chunks[place>>32][uint32(place):]
	return vector.UnsafeText(entry[4:][:binary.LittleEndian.Uint32(entry)])
}

func (t *texts) size() int { return t.table.size() + 8*cap(t.places) + t.bytes }
