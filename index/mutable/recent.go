package mutable

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/gamaydb/gamay/format/vector"
)

// recentKeys is the writer's cache in front of a dictionary. It holds short keys in full, so a hit takes one load,
// where the dictionary takes a call to hash, three dependent loads and a call to compare.
type recentKeys []recentKey

// recentKey holds a key of 1 to 16 bytes as its first and last bytes, which may overlap.
type recentKey struct {
	first, last uint64
	len, id     uint32
}

const maxRecentKeys = 4096

// fit gives the cache room in step with the slots of its dictionary.
func (r *recentKeys) fit(slots int) {
	if n := min(2*slots, maxRecentKeys); n > len(*r) {
		*r = make(recentKeys, n)
	}
}

func (r recentKeys) size() int { return len(r) * int(unsafe.Sizeof(r[0])) }

// find returns the id of key if it is there. If not, it returns what remember needs, less the id.
func (r recentKeys) find(key string) (k recentKey, found bool) {
	b, le := vector.UnsafeBytes(key), binary.LittleEndian
	switch n := len(b); {
	case n == 0 || n > 16:
		return k, false
	case n >= 8:
		k.first, k.last = le.Uint64(b), le.Uint64(b[n-8:])
	case n >= 4:
		k.first, k.last = uint64(le.Uint32(b)), uint64(le.Uint32(b[n-4:]))
	default:
		k.first, k.last = uint64(b[0])<<8|uint64(b[n/2]), uint64(b[n-1])
	}
	entry := r.place(k)
	k.len, k.id = uint32(len(b)), entry.id
	return k, (entry.first^k.first)|(entry.last^k.last)|uint64(entry.len^k.len) == 0
}

func (r recentKeys) place(k recentKey) *recentKey {
	high, low := bits.Mul64(k.first^0x9e3779b97f4a7c15, k.last^0xc2b2ae3d27d4eb4f)
	return &r[(high^low)*0x9e3779b97f4a7c15>>32&uint64(len(r)-1)]
}

func (r recentKeys) remember(k recentKey, id uint32) {
	k.id = id
	*r.place(k) = k
}
