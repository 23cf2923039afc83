package meta

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestBucketMapAgreesWithAPlainMapAndKeepsOldCopies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m bucketMap[int]
	plain := map[string]int{}
	for round := range 20 {
		old, oldPlain := m, maps.Clone(plain)
		for range 1 + round*round*5 {
			if key := strconv.Itoa(random.IntN(9000)); random.IntN(3) == 0 {
				m.remove(key)
				delete(plain, key)
			} else {
				plain[key] = 1 + random.IntN(3)
				m.put(key, plain[key])
			}
		}
		if !maps.Equal(maps.Collect(m.all()), plain) || m.size != len(plain) || !maps.Equal(maps.Collect(old.all()), oldPlain) {
			t.Fatalf("round %d: the maps differ", round)
		}
		var want []string
		for i := range 9000 {
			key := strconv.Itoa(i)
			if m.get(key) != plain[key] {
				t.Fatalf("round %d: %s is %d, want %d", round, key, m.get(key), plain[key])
			}
			if plain[key] != oldPlain[key] {
				want = append(want, key)
			}
		}
		slices.Sort(want)
		if got := slices.Sorted(m.differences(&old, func(a, b int) bool { return a == b })); !slices.Equal(got, want) {
			t.Fatalf("round %d: differences are %v, want %v", round, got, want)
		}
	}
}
