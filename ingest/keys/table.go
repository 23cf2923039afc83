package keys

import (
	"github.com/zeebo/xxh3"

	"github.com/gamaydb/gamay/mmap"
)

const (
	// Shards grow one at a time, so that no insert stalls queries for long.
	shardBits = 4
	minSlots  = 16
	// entryRoom lets entries stay in place through most doublings of their slots.
	entryRoom = 8
)

// The words of an entry. One word for each comparison column follows.
const (
	wordHi = iota
	wordLo
	wordLocation
	wordValues
)

// entry is what a table holds for one key. It is valid until the table next changes.
type entry []uint64

func (e entry) location() location { return location(e[wordLocation]) }

// location is a segment's sequence number, and a row's place in the order of arrival. Sealing changes neither.
type location uint64

const nowhere = ^location(0)

func locate(sequence int, row uint32) location { return location(sequence)<<32 | location(row) }
func (l location) sequence() int               { return int(l >> 32) }
func (l location) row() uint32                 { return uint32(l) }

// table maps 128-bit hashes to entries. Entries lie end to end, and only the four-byte slots that find them are kept
// sparse: with one comparison column a key takes 32 bytes, and 5 to 11 more.
type table struct {
	shards [1 << shardBits]shard
	width  int // words in an entry
	len    int
}

type shard struct {
	// A slot is zero, or holds an entry's number plus one. The bits that the number cannot reach are
	// filled from the hash, which spares nearly every visit to a wrong entry.
	slots   mmap.Region[uint32]
	entries mmap.Region[uint64]
	len     int
}

func newTable(values int) *table {
	t := &table{width: wordValues + values}
	for i := range t.shards {
		t.shards[i].resize(minSlots, t.width)
	}
	return t
}

func (t *table) shard(hash xxh3.Uint128) *shard { return &t.shards[hash.Lo>>(64-shardBits)] }

func (s *shard) entry(n, width int) entry { return s.entries.Words[n*width:][:width] }

// capacity returns how many entries a number of slots may lead to.
func capacity(slots int) int { return slots / 4 * 3 }

// warm loads what finding the hashes will need. Its loads do not wait for each other, as those of find must.
func (t *table) warm(hashes []xxh3.Uint128) (sum uint64) {
	for _, hash := range hashes {
		s := t.shard(hash)
		sum += uint64(s.slots.Words[uint32(hash.Lo)&uint32(len(s.slots.Words)-1)])
	}
	for _, hash := range hashes {
		s := t.shard(hash)
		mask := uint32(len(s.slots.Words) - 1)
		if slot := s.slots.Words[uint32(hash.Lo)&mask]; slot != 0 && slot&^mask == uint32(hash.Hi)&^mask {
			sum += s.entry(int(slot&mask)-1, t.width)[wordHi]
		}
	}
	return sum
}

// find returns the entry for hash. If there was none it adds one, whose location and values the caller must set.
func (t *table) find(hash xxh3.Uint128) (e entry, known bool) {
	s := t.shard(hash)
	if s.len == capacity(len(s.slots.Words)) {
		s.resize(2*len(s.slots.Words), t.width)
	}
	mask := uint32(len(s.slots.Words) - 1)
	tag, at := uint32(hash.Hi)&^mask, uint32(hash.Lo)&mask
	for ; s.slots.Words[at] != 0; at = (at + 1) & mask {
		if slot := s.slots.Words[at]; slot&^mask == tag {
			e = s.entry(int(slot&mask)-1, t.width)
			if e[wordHi] == hash.Hi && e[wordLo] == hash.Lo {
				return e, true
			}
		}
	}
	e = s.entry(s.len, t.width)
	e[wordHi], e[wordLo] = hash.Hi, hash.Lo
	s.len++
	t.len++
	s.slots.Words[at] = tag | uint32(s.len)
	return e, false
}

func (s *shard) resize(slots, width int) {
	if words := capacity(slots) * width; words > len(s.entries.Words) || slots < len(s.slots.Words) {
		entries := mmap.NewRegion[uint64](words, entryRoom)
		copy(entries.Words, s.entries.Words[:s.len*width])
		s.entries.Free()
		s.entries = entries
	}
	s.slots.Free()
	s.slots = mmap.NewRegion[uint32](slots, 1)
	mask := uint32(slots - 1)
	for n := range s.len {
		e := s.entry(n, width)
		at := uint32(e[wordLo]) & mask
		for s.slots.Words[at] != 0 {
			at = (at + 1) & mask
		}
		s.slots.Words[at] = uint32(e[wordHi])&^mask | uint32(n+1)
	}
}

// retain removes the entries that keep rejects, and gives memory back if few are left.
func (t *table) retain(keep func(entry) bool) {
	for i := range t.shards {
		s := &t.shards[i]
		kept := 0
		for n := range s.len {
			if e := s.entry(n, t.width); keep(e) {
				copy(s.entry(kept, t.width), e)
				kept++
			}
		}
		if kept == s.len {
			continue
		}
		t.len -= s.len - kept
		s.len = kept
		s.resize(slotsFor(kept), t.width)
	}
}

func slotsFor(entries int) int {
	slots := minSlots
	for entries >= capacity(slots) {
		slots *= 2
	}
	return slots
}

// reserve makes room for about n entries at one stroke.
func (t *table) reserve(n int) {
	slots := slotsFor(n / len(t.shards))
	for i := range t.shards {
		if s := &t.shards[i]; slots > len(s.slots.Words) {
			s.resize(slots, t.width)
		}
	}
}

// size returns the bytes that the table has written to.
func (t *table) size() (bytes int) {
	for i := range t.shards {
		bytes += 4 * len(t.shards[i].slots.Words)
	}
	return bytes + 8*t.width*t.len
}

func (t *table) free() {
	for i := range t.shards {
		t.shards[i].slots.Free()
		t.shards[i].entries.Free()
	}
}
