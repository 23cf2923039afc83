package agg

import (
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/simd"
)

// Sums and counts over very many groups wait for memory on every row. A narrow total holds a group's count and sum
// in 32 bits, so that several times as many fit the cache. It moves to the state when it is full.

const (
	// fewestNarrowed is the number of groups from which narrow totals are quicker.
	fewestNarrowed = 1 << 18
	// countBits is the low part of a narrow total. The sum is above it.
	countBits = 8
	// largestNarrowed lets a total take a few dozen values before it is full.
	largestNarrowed = math.MaxInt32 >> countBits / 32
)

var zeros [segment.BlockRows]int64

// addNarrow gives a.inputs to the narrow totals. It does nothing, and returns false, if those do not pay.
func (a *Accumulator) addNarrow(groups []uint32) bool {
	if a.stripes == nil || a.groups < fewestNarrowed || len(groups) > len(zeros) {
		return false
	}
	values := zeros[:len(groups)]
	if a.totaler.want() != 0 {
		if !areSmall(a.inputs[0]) {
			return false
		}
		values = a.inputs[0].Ints
	}
	a.narrow = hashtab.Grow(a.narrow, a.groups, a.check)
	prefetch(a.narrow, groups)
	for len(groups) > 0 {
		n := addUntilFull(a.narrow, groups, values)
		if n < len(groups) {
			a.widen(groups[n])
		}
		groups, values = groups[n:], values[n:]
	}
	return true
}

func areSmall(v *vector.Vector) bool {
	if v.Type.Kind() != format.KindInt {
		return false
	}
	least, greatest := simd.MinMaxInts(v.Ints, nil)
	return -largestNarrowed < least && greatest < largestNarrowed
}

// addUntilFull returns the position of the first value for which its total has no room.
func addUntilFull(totals []int32, groups []uint32, values []int64) int {
	values = values[:len(groups)]
	for i, g := range groups {
		next := int64(totals[g]) + values[i]<<countBits + 1
		if next != int64(int32(next)) || uint8(next) == 0 {
			return i
		}
		totals[g] = int32(next)
	}
	return len(groups)
}

// widen moves a group's narrow total to the state.
func (a *Accumulator) widen(group uint32) {
	total := a.narrow[group]
	a.narrow[group] = 0
	a.AddTotals(group, int(uint8(total)), segment.Totals{Sum: float64(total >> countBits)})
}

func (a *Accumulator) widenAll() {
	for g := range a.narrow {
		a.check.CheckAt(g)
		a.widen(uint32(g))
	}
	a.narrow = nil
}
