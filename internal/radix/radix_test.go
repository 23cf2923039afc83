package radix

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func stableOrder[T cmp.Ordered](values []T) []uint32 {
	order := make([]uint32, len(values))
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(values[a], values[b]) })
	return order
}

func TestOrdersMatchAComparisonSort(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		n, limit, shift := r.IntN(1<<r.IntN(14)), 1+r.IntN(1<<r.IntN(24)), r.IntN(64)
		codes, ids, texts := make([]int64, n), make([]uint32, n), make([]string, n)
		for i := range n {
			codes[i], ids[i] = int64(r.Uint64())>>max(shift, r.IntN(64)), r.Uint32N(uint32(limit))
			texts[i] = strings.Repeat("\x00", r.IntN(3)*shift*2) + string(rune(r.IntN(limit)%0xd000)) + strings.Repeat("\x00", r.IntN(3))
		}
		if !slices.Equal(Codes(codes), stableOrder(codes)) {
			t.Errorf("seed %d: codes", seed)
		}
		if !slices.EqualFunc(Texts(texts), stableOrder(texts), func(a, b uint32) bool { return texts[a] == texts[b] }) {
			t.Errorf("seed %d: texts", seed)
		}
		if order, starts := Group(ids, limit); !slices.Equal(order, stableOrder(ids)) || starts[0] != 0 || int(starts[limit]) != n {
			t.Errorf("seed %d: groups", seed)
		}
		want := slices.Sorted(slices.Values(ids))
		Rows(ids, make([]uint32, n), limit)
		if !slices.Equal(ids, want) {
			t.Errorf("seed %d: rows", seed)
		}
	}
}
