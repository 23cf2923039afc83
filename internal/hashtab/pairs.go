package hashtab

import (
	"iter"
	"math/bits"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// Pairs is a set of (group, word) pairs. Its zero value is ready to use.
//
// A slot covers a word in a page of 32 groups, with a bit for each. So with few groups there is one slot per
// distinct word, and with many there is no object per group.
type Pairs struct{ table }

// Add inserts (groups[i], words[i]) for each i.
func (p *Pairs) Add(groups []uint32, words []int64) {
	var buffer [stride]slot
	for from := 0; from < len(words); from += stride {
		entries := buffer[:min(stride, len(words)-from)]
		for i := range entries {
			group := groups[from+i]
			entries[i] = slot{hash: mix(uint64(words[from+i])), page: group / 32, value: 1 << (group % 32)}
		}
		p.insert(entries)
	}
}

func (p *Pairs) insert(entries []slot) {
	p.Checkpoint.Check()
	p.reserve(len(entries))
	homes := vector.Sized(p.homes, len(entries))
	for i, e := range entries {
		homes[i] = p.home(e.hash, e.page)
	}
	p.homes = homes
	if len(p.slots) > cachedSlots {
		simd.Prefetch(p.slots, homes)
	}
	slots, mask := p.slots, uint32(len(p.slots)-1)
	for i, e := range entries {
		for at := homes[i]; ; at = (at + 1) & mask {
			if s := &slots[at]; s.hash == e.hash && s.page == e.page && s.value != 0 {
				s.value |= e.value
				break
			} else if s.value == 0 {
				*s = e
				p.used++
				break
			}
		}
	}
}

// Reserve makes room for n more pairs. Call it before adding those of another set: they come in hash order, and
// would pile up at the front of a table that had yet to grow.
func (p *Pairs) Reserve(n int) { p.reserve(n) }

// Merge adds the pairs of other, whose group g is groups[g] here. If words is not nil, it renames words likewise.
func (p *Pairs) Merge(other *Pairs, groups []uint32, words []int64) {
	p.Reserve(other.used)
	entries := make([]slot, 0, stride+32)
	for _, s := range other.slots {
		if words != nil && s.value != 0 {
			s.hash = mix(uint64(words[unmix(s.hash)]))
		}
		for first, set := len(entries), s.value; set != 0; set &= set - 1 {
			group := groups[s.page*32+uint32(bits.TrailingZeros32(set))]
			if last := len(entries) - 1; last >= first && entries[last].page == group/32 {
				entries[last].value |= 1 << (group % 32)
			} else {
				entries = append(entries, slot{hash: s.hash, page: group / 32, value: 1 << (group % 32)})
			}
		}
		if len(entries) >= stride {
			p.insert(entries)
			entries = entries[:0]
		}
	}
	p.insert(entries)
}

// All yields every pair, in no order.
func (p *Pairs) All() iter.Seq2[uint32, int64] {
	return func(yield func(uint32, int64) bool) {
		for i, s := range p.slots {
			p.Checkpoint.CheckAt(i)
			for set := s.value; set != 0; set &= set - 1 {
				if !yield(s.page*32+uint32(bits.TrailingZeros32(set)), int64(unmix(s.hash))) {
					return
				}
			}
		}
	}
}

// Size returns the bytes of memory that p holds.
func (p *Pairs) Size() int { return p.size() }
