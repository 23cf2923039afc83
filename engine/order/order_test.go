package order

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// keyMakers give values of many spreads: narrow, wide, skewed, and texts that share long beginnings or end in zeros.
var keyMakers = map[string]func(*rand.Rand) format.Value{
	"constant": func(*rand.Rand) format.Value { return format.Value{Type: format.Long, Int: 7} },
	"narrow":   func(r *rand.Rand) format.Value { return format.Value{Type: format.Long, Int: r.Int64N(5) - 2} },
	"wide":     func(r *rand.Rand) format.Value { return format.Value{Type: format.Long, Int: int64(r.Uint64())} },
	"skewed": func(r *rand.Rand) format.Value {
		return format.Value{Type: format.Long, Int: int64(r.Uint64()) >> r.IntN(64)}
	},
	"floats": func(r *rand.Rand) format.Value {
		choices := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), r.NormFloat64(), r.Float64()}
		return format.Value{Type: format.Double, Float: choices[r.IntN(len(choices))]}
	},
	"short texts": func(r *rand.Rand) format.Value {
		text := make([]byte, r.IntN(10))
		for i := range text {
			text[i] = "\x00\x00a\xff"[r.IntN(4)]
		}
		return format.Value{Type: format.String, Text: string(text)}
	},
	"long texts": func(r *rand.Rand) format.Value {
		return format.Value{Type: format.String, Text: fmt.Sprint("https://example.com/", strings.Repeat("page/", r.IntN(4)), r.IntN(300))}
	},
}

func randomKey(r *rand.Rand, kind string, rows, nullPercent int) *vector.Vector {
	v := vector.New(keyMakers[kind](r).Type, false)
	for range rows {
		value := keyMakers[kind](r)
		value.Null = r.IntN(100) < nullPercent
		v.Append(value)
	}
	return v
}

func TestRadixSortAgreesWithComparing(t *testing.T) {
	kinds := []string{"constant", "narrow", "wide", "skewed", "floats", "short texts", "long texts"}
	for seed := range uint64(420) {
		r := rand.New(rand.NewPCG(seed, 0))
		n := r.IntN(1 << r.IntN(12))
		if seed < 14 {
			n = 2*taskItems + r.IntN(100)
		}
		sorter := Sorter{Context: t.Context()}
		if seed%2 == 0 {
			sorter.Each = func(tasks int, run func(int) error) error {
				return pool.Default.Run(t.Context(), pool.NewAccount("t"), tasks, run)
			}
		}
		var keys vector.Batch
		for k := range 1 + r.IntN(3) {
			kind := kinds[(int(seed)+k*r.IntN(len(kinds)))%len(kinds)]
			keys = append(keys, randomKey(r, kind, n, []int{0, 0, 0, 10, 100}[r.IntN(5)]))
			sorter.By = append(sorter.By, Direction{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
		}
		all := make([]uint32, n)
		for i := range all {
			all[i] = uint32(i)
		}
		want := slices.Clone(all)
		slices.SortFunc(want, func(a, b uint32) int {
			return sorter.By.Compare(keys, int(a), keys, int(b))*n + int(a) - int(b)
		})
		middle := r.IntN(n + 1)
		for _, part := range [][2]int{{0, n}, {middle, min(middle+10, n)}} {
			got, err := sorter.Sort(keys, part[0], part[1])
			if err != nil || !slices.Equal(got[part[0]:part[1]], want[part[0]:part[1]]) {
				t.Fatalf("seed %d: places %v of %d rows are wrong (%v)", seed, part, n, err)
			}
			if part[0] < part[1] && !slices.Equal(slices.Sorted(slices.Values(got[:middle])), slices.Sorted(slices.Values(want[:middle]))) {
				t.Fatalf("seed %d: the first %d of %d rows are others", seed, middle, n)
			}
		}
		for _, limit := range []int{min(3, n), middle} {
			got, err := sorter.By.Top(t.Context(), keys, limit)
			if err != nil || !slices.Equal(got, want[:limit]) {
				t.Fatalf("seed %d: the top %d of %d rows are wrong (%v)", seed, limit, n, err)
			}
		}
		if n > 0 {
			pivot := r.IntN(n)
			before := slices.DeleteFunc(all, func(row uint32) bool { return sorter.By.Compare(keys, int(row), keys, pivot) >= 0 })
			if !slices.Equal(sorter.By.Before(nil, keys, keys.Slice(pivot, pivot+1)), before) {
				t.Fatalf("seed %d: the rows before row %d are wrong", seed, pivot)
			}
		}
	}
}

func TestSortEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	sorter := Sorter{By: By{{}}, Context: ctx}
	_, err := sorter.Sort(vector.Batch{randomKey(rand.New(rand.NewPCG(1, 1)), "wide", 1000, 0)}, 0, 1000)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func BenchmarkSort(b *testing.B) {
	const rows = 1 << 20
	for _, kinds := range [][]string{{"wide"}, {"narrow", "wide"}, {"floats", "skewed"}, {"long texts"}} {
		b.Run(strings.Join(kinds, ","), func(b *testing.B) {
			var keys vector.Batch
			for k, kind := range kinds {
				keys = append(keys, randomKey(rand.New(rand.NewPCG(1, uint64(k))), kind, rows, 0))
			}
			for b.Loop() {
				if _, err := make(By, len(keys)).Top(b.Context(), keys, rows); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
