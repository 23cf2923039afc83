package agg

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func TestExactPercentilesOfLargeGroups(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func(i int) int64{
		"counters wrap": func(int) int64 { return r.Int64N(2) },
		"latencies":     func(int) int64 { return int64(math.Exp(5+2*r.NormFloat64())) - 20 },
		"only listed":   func(int) int64 { return int64(r.Uint64()) },
		"few and huge":  func(int) int64 { return math.MaxInt64 - r.Int64N(3) },
		"small at last": func(i int) int64 { return max(200_000-int64(i), 0)*1000 + r.Int64N(900) },
	} {
		values := make([]int64, 450_000)
		for i := range values {
			values[i] = draw(i)
		}
		sorted := slices.Sorted(slices.Values(values))
		for _, percent := range []float64{0, 7, 50, 99.9, 100} {
			var parts []*percentile
			for part := range slices.Chunk(values, len(values)/3) {
				p := &percentile{rank: func(n int64) int64 { return pinotRank(percent, n) }, whole: true, groups: make([]sample, 1)}
				if err := p.Add(make([]uint32, len(part)), vector.Batch{{Type: format.Long, Ints: part}}); err != nil {
					t.Fatal(err)
				}
				parts = append(parts, p)
			}
			parts[0].merge([]uint32{0}, parts[1])
			partials, got := vector.Batch{vector.New(format.Long, true), vector.New(format.Long, true)}, vector.New(format.Double, false)
			parts[2].Partials(partials)
			err := errors.Join(parts[0].AddPartials([]uint32{0}, partials), parts[0].Result(got))
			if want := float64(sorted[min(int(float64(len(sorted))*percent/100), len(sorted)-1)]); err != nil || got.Floats[0] != want {
				t.Errorf("%s, percentile %v: got %v, %v; want %v", name, percent, got.Floats, err, want)
			}
		}
	}
}
