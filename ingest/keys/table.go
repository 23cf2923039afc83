package keys

import (
	"iter"

	"github.com/zeebo/xxh3"
)

const (
	// Shards grow one at a time, so that no insert stalls queries for long.
	shardBits = 4
	minSlots  = 16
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
	memory Memory
	width  int // words in an entry
	len    int
}

type shard struct {
	// A slot is zero, or holds an entry's number plus one. The bits that the number cannot reach are
	// filled from the hash, which spares nearly every visit to a wrong entry.
	slots   array[uint32]
	entries array[uint64]
	len     int
}

// newTable returns a table that has room for nothing: see reserve.
func newTable(values int, memory Memory) *table {
	t := &table{memory: memory, width: wordValues + values}
	for i := range t.shards {
		t.shards[i].slots, _ = allocate[uint32](memory, minSlots, 1) // so small an array needs no file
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

// probe returns the entry for hash, or else nil and the free slot that would lead to it.
func (s *shard) probe(hash xxh3.Uint128, width int) (entry, *uint32) {
	slots := s.slots.Words
	mask := uint32(len(slots) - 1)
	tag, at := uint32(hash.Hi)&^mask, uint32(hash.Lo)&mask
	for ; slots[at] != 0; at = (at + 1) & mask {
		if slots[at]&^mask == tag {
			e := s.entry(int(slots[at]&mask)-1, width)
			if e[wordHi] == hash.Hi && e[wordLo] == hash.Lo {
				return e, nil
			}
		}
	}
	return nil, &slots[at]
}

// lookup returns the entry for hash, or nil.
func (t *table) lookup(hash xxh3.Uint128) entry {
	e, _ := t.shard(hash).probe(hash, t.width)
	return e
}

// find returns the entry for a hash that was reserved. If there was none it adds one, whose location and values the
// caller must set.
func (t *table) find(hash xxh3.Uint128) (e entry, known bool) {
	s := t.shard(hash)
	e, slot := s.probe(hash, t.width)
	if e != nil {
		return e, true
	}
	e = s.entry(s.len, t.width)
	e[wordHi], e[wordLo] = hash.Hi, hash.Lo
	s.len++
	t.len++
	*slot = uint32(hash.Hi)&^uint32(len(s.slots.Words)-1) | uint32(s.len)
	return e, false
}

// reserve makes room for the hashes. It is apart from find because it can fail, and then nothing has changed.
func (t *table) reserve(hashes []xxh3.Uint128) error {
	var counts [1 << shardBits]int
	for _, hash := range hashes {
		counts[hash.Lo>>(64-shardBits)]++
	}
	for i, count := range counts {
		if err := t.grow(&t.shards[i], t.shards[i].len+count); err != nil {
			return err
		}
	}
	return nil
}

// presize makes room for about n entries at one stroke.
func (t *table) presize(n int) error {
	for i := range t.shards {
		if err := t.grow(&t.shards[i], n/len(t.shards)); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) grow(s *shard, entries int) error {
	slots := max(slotsFor(entries), len(s.slots.Words))
	if err := s.entries.grow(t.memory, s.len*t.width, capacity(slots)*t.width); err != nil || slots == len(s.slots.Words) {
		return err
	}
	if err := s.slots.move(t.memory, 0, slots, 1); err != nil {
		return err
	}
	s.rehash(t.width)
	return nil
}

// rehash fills slots that are empty.
func (s *shard) rehash(width int) {
	slots := s.slots.Words
	mask := uint32(len(slots) - 1)
	for n := range s.len {
		e := s.entry(n, width)
		at := uint32(e[wordLo]) & mask
		for slots[at] != 0 {
			at = (at + 1) & mask
		}
		slots[at] = uint32(e[wordHi])&^mask | uint32(n+1)
	}
}

// retain removes the entries that keep rejects.
func (t *table) retain(keep func(entry) bool) {
	for i := range t.shards {
		s := &t.shards[i]
		kept := 0
		for n := range s.len {
			e := s.entry(n, t.width)
			if keep(e) {
				copy(s.entry(kept, t.width), e)
				kept++
			}
		}
		if kept == s.len {
			continue
		}
		t.len -= s.len - kept
		s.len = kept
		t.shrink(s)
		clear(s.slots.Words)
		s.rehash(t.width)
	}
}

// shrink gives memory back if few entries are left. If smaller arrays cannot be had, the large ones serve.
func (t *table) shrink(s *shard) {
	slots := slotsFor(s.len)
	if slots < len(s.slots.Words) && s.slots.move(t.memory, 0, slots, 1) == nil {
		_ = s.entries.move(t.memory, s.len*t.width, capacity(slots)*t.width, 1)
	}
}

// entries yields every entry, in an order that differs from run to run.
func (t *table) entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for i := range t.shards {
			for n := range t.shards[i].len {
				if !yield(t.shards[i].entry(n, t.width)) {
					return
				}
			}
		}
	}
}

func slotsFor(entries int) int {
	slots := minSlots
	for entries > capacity(slots) {
		slots *= 2
	}
	return slots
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
		t.shards[i].slots.free(t.memory)
		t.shards[i].entries.free(t.memory)
	}
}
