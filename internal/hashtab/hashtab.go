// Package hashtab holds the hash tables of grouping and distinct counting.
//
// They work a batch at a time: hash everything, prefetch every slot, then probe, so that cache misses
// overlap. Slots hold no pointers, so the garbage collector never reads them.
package hashtab

import (
	"math/bits"
	"math/rand/v2"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

// seed keeps chosen keys from colliding. No result depends on it.
var seed = rand.Uint64()

const (
	multiplier = 0x9e3779b97f4a7c15
	inverse    = 0xf1de83e19937733d // of multiplier, modulo 2^64

	firstSlots = 16
	// cachedSlots fit the second-level cache, where a prefetch costs more than it saves.
	cachedSlots = 1 << 14
	// stride is how many slots are prefetched at a time: they must stay in the first-level cache until probed.
	stride = 256
)

// mix hashes a word one to one, so a single word needs no comparison beyond its hash.
func mix(word uint64) uint64 {
	h := (word ^ seed) * multiplier
	return (h ^ h>>32) * multiplier
}

func unmix(hash uint64) uint64 {
	h := hash * inverse
	return (h^h>>32)*inverse ^ seed
}

// slot is empty while its value is 0.
type slot struct {
	hash  uint64
	page  uint32 // only Pairs uses it
	value uint32
}

// table is open addressing with linear probing. A slot's home is the top bits of its hash, so growing
// moves slots in order.
type table struct {
	// Checkpoint can interrupt the operations that visit every slot.
	Checkpoint pool.Checkpoint

	slots []slot
	shift uint8
	used  int
	homes []uint32
}

func (t *table) home(hash uint64, page uint32) uint32 {
	return uint32((hash + uint64(page)*multiplier) >> (t.shift & 63))
}

// prepare makes room for a stride of hashes, and starts to load their slots.
func (t *table) prepare(hashes []uint64) {
	t.reserve(len(hashes))
	if len(t.slots) > cachedSlots {
		t.Checkpoint.Check()
		t.homes = vector.Sized(t.homes, len(hashes))
		for i, h := range hashes {
			t.homes[i] = t.home(h, 0)
		}
		simd.Prefetch(t.slots, t.homes)
	}
}

// reserve keeps the table at most two thirds full after n more entries, and a small one much emptier,
// since there a mispredicted probe is the whole cost.
func (t *table) reserve(n int) {
	need := (t.used + n) * 3 / 2
	need = max(need, min(8*t.used, cachedSlots/4), firstSlots)
	if need <= len(t.slots) {
		return
	}
	old, power := t.slots, bits.Len(uint(need-1))
	t.slots, t.shift = Grow[slot](nil, 1<<power, t.Checkpoint), uint8(64-power)
	mask := uint32(len(t.slots) - 1)
	for i, s := range old {
		t.Checkpoint.CheckAt(i)
		if s.value != 0 {
			at := t.home(s.hash, s.page)
			for t.slots[at].value != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = s
		}
	}
}

// resize empties the table, and gives it at least n slots.
func (t *table) resize(n int) {
	power := bits.Len(uint(n - 1))
	t.slots, t.shift = Grow(t.slots[:0], 1<<power, t.Checkpoint), uint8(64-power)
}

func (t *table) size() int { return 16*cap(t.slots) + 4*cap(t.homes) }

func (t *table) reset() {
	if t.used > 0 {
		clear(t.slots)
	}
	t.used = 0
}
