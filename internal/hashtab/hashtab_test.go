package hashtab

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func TestTuplesAreNumberedLikeAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= 3; width++ {
		var table Tuples
		want := map[[3]int64]uint32{}
		for range 40 {
			columns, got := make([][]int64, width), make([]uint32, r.IntN(3000))
			for c := range columns {
				for range got {
					columns[c] = append(columns[c], r.Int64N(60_000>>(5*(width-1)))<<(20*c)-7)
				}
			}
			table.Assign(got, columns)
			for i, number := range got {
				var key [3]int64
				for c := range columns {
					key[c] = columns[c][i]
				}
				if _, ok := want[key]; !ok {
					want[key] = uint32(len(want))
				}
				if number != want[key] || table.Columns[width-1][number] != key[width-1] {
					t.Fatalf("%v is number %d, want %d", key, number, want[key])
				}
			}
		}
	}
}

func TestMergedPairsOfTextsAreTheUnion(t *testing.T) {
	for _, sizes := range [][2]int{{50_000, 50_000}, {600_000, 50_000}, {100_000, 600_000}} { // the larger have shards
		checkUnion(t, sizes)
	}
}

func checkUnion(t *testing.T, sizes [2]int) {
	type pair struct {
		group uint32
		text  string
	}
	r, want := rand.New(rand.NewPCG(2, 2)), map[pair]bool{}
	renumbered := make([]uint32, 100)
	for from, to := range r.Perm(len(renumbered)) {
		renumbered[from] = uint32(to)
	}
	var sets [2]Pairs
	var words [2]Words
	for side := range sets {
		texts, groups := vector.New(format.String, false), []uint32{}
		for range sizes[side] {
			p := pair{r.Uint32N(100), fmt.Sprint(r.IntN(sizes[side] / 5))}
			texts.Texts, groups = append(texts.Texts, p.text), append(groups, p.group)
			if side == 1 {
				p.group = renumbered[p.group]
			}
			want[p] = true
		}
		sets[side].Add(groups, words[side].Encode(texts, new([]int64)))
	}
	sets[0].Merge(&sets[1], renumbered, words[0].Adopt(&words[1]))
	var got []pair
	for group, word := range sets[0].All() {
		got = append(got, pair{group, words[0].texts.at(word)})
	}
	if len(got) != len(want) || slices.ContainsFunc(got, func(p pair) bool { return !want[p] }) {
		t.Errorf("got %d pairs, want the %d of a map", len(got), len(want))
	}
}
