package keys

import (
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"
)

// Erase makes some rows of a segment dead, by order of arrival, and forgets the keys that they hold. Rows that the
// index has not seen yet are left alone. After an error the index is of no further use.
func (x *Index) Erase(sequence int, rows *roaring.Bitmap) error {
	p, holding := x.part(sequence), roaring.New()
	for row := range roaring.Values(rows) {
		if int(row) >= p.len {
			break
		}
		place := p.place(row)
		if p.tracked.Test(place) {
			holding.Add(row)
		}
		p.changed = p.changed || p.visible.Test(place)
		p.visible.Clear(place)
		p.tracked.Clear(place)
	}
	return x.scan(p.rows.Source(), p.position.Words, listed(holding), func([]uint32) error {
		for _, hash := range x.columns.hashes {
			x.table.remove(hash)
		}
		return nil
	})
}

func listed(rows *roaring.Bitmap) lister {
	rest := rows.ManyIterator()
	return func(buffer []uint32) []uint32 { return buffer[:rest.NextMany(buffer)] }
}

// remove takes out the entry for hash, if there is one. The shard's last entry moves into its room.
func (t *table) remove(hash xxh3.Uint128) {
	s := t.shard(hash)
	at, found := s.slotOf(hash, t.width)
	if !found {
		return
	}
	slots := s.slots.Words
	mask := uint32(len(slots) - 1)
	number := slots[at] & mask
	s.vacate(at, t.width)
	if int(number) != s.len {
		last := s.entry(s.len-1, t.width)
		moved, _ := s.slotOf(xxh3.Uint128{Hi: last[wordHi], Lo: last[wordLo]}, t.width)
		slots[moved] = slots[moved]&^mask | number
		copy(s.entry(int(number)-1, t.width), last)
	}
	s.len--
	t.len--
}

// slotOf returns the position of the slot that leads to the entry for hash.
func (s *shard) slotOf(hash xxh3.Uint128, width int) (at uint32, found bool) {
	slots := s.slots.Words
	mask := uint32(len(slots) - 1)
	for at = uint32(hash.Lo) & mask; slots[at] != 0; at = (at + 1) & mask {
		e := s.entry(int(slots[at]&mask)-1, width)
		if e[wordHi] == hash.Hi && e[wordLo] == hash.Lo {
			return at, true
		}
	}
	return 0, false
}

// vacate empties a slot, and shifts back those after it that a probe would no longer reach.
func (s *shard) vacate(hole uint32, width int) {
	slots := s.slots.Words
	mask := uint32(len(slots) - 1)
	for at := (hole + 1) & mask; slots[at] != 0; at = (at + 1) & mask {
		home := uint32(s.entry(int(slots[at]&mask)-1, width)[wordLo]) & mask
		if (at-home)&mask >= (at-hole)&mask {
			slots[hole], hole = slots[at], at
		}
	}
	slots[hole] = 0
}
