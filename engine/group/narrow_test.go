package group

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// The ranges widen in both directions, nulls arrive late, and in the end the index is outgrown.
func TestNarrowKeysAreNumberedInOrderOfArrival(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, center := range []int64{0, math.MaxInt64 - 30, math.MinInt64 + 30} {
		table, want, indexed := NewTable([]format.Type{format.Long, format.String}, nil, true), map[[2]format.Value]uint32{}, 0
		for batch := range int64(60) {
			keys, got := vector.Batch{vector.New(format.Long, false), vector.New(format.String, false)}, make([]uint32, 500)
			for range got {
				keys[0].Append(format.Value{Int: center + r.Int64N(2*batch+1) - batch + batch/55<<20, Null: batch > 20 && r.IntN(9) == 0})
				keys[1].Append(format.Value{Text: string(rune('a' + r.Int64N(batch/4+1)))})
			}
			table.Assign(got, keys)
			indexed += min(len(table.narrow.groups), 1)
			for row, group := range got {
				key := [2]format.Value{keys[0].Value(row), keys[1].Value(row)}
				if key[0].Null {
					key[0].Int = 0
				}
				if _, seen := want[key]; !seen {
					want[key] = uint32(len(want))
				}
				if group != want[key] {
					t.Fatalf("%v is in group %d, not %d", key, group, want[key])
				}
			}
		}
		if indexed == 0 || !table.narrow.wide {
			t.Errorf("around %d, the index served %d batches, and has been outgrown: %t", center, indexed, table.narrow.wide)
		}
	}
}
