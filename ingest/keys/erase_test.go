package keys

import (
	"math/rand/v2"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/gamaydb/gamay/engine/budget"
)

func TestRemovingKeysLeavesTheOthersWithinReach(t *testing.T) {
	random, held := rand.New(rand.NewPCG(1, 2)), map[xxh3.Uint128]uint64{}
	keys := newTable(0, Memory{budget.NewPool(0), t.TempDir()})
	defer keys.free()
	// All lie in one shard, and begin their probes around the end of its slots.
	hashOf := func(n uint64) xxh3.Uint128 { return xxh3.Uint128{Hi: n, Lo: uint64(uint32(n%16) - 8)} }
	const distinct = 90
	for step := range uint64(5000) {
		hash := hashOf(random.Uint64N(distinct))
		if random.IntN(2) == 0 {
			keys.remove(hash)
			delete(held, hash)
		} else {
			if err := keys.reserve([]xxh3.Uint128{hash}); err != nil {
				t.Fatal(err)
			}
			e, _ := keys.find(hash)
			e[wordLocation], held[hash] = step, step
		}
		for n := range uint64(distinct) {
			e := keys.lookup(hashOf(n))
			want, present := held[hashOf(n)]
			if present != (e != nil) || present && e[wordLocation] != want || keys.len != len(held) {
				t.Fatalf("after step %d, key %d has %v of %d entries, want %d (%t) of %d", step, n, e, keys.len, want, present, len(held))
			}
		}
	}
}
