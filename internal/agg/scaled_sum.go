package agg

import (
	"fmt"
	"math"
	"math/big"

	"github.com/shopspring/decimal"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

// scaledSum adds whole numbers or decimals in 128 bits. A sum is high × 2⁶⁴ + low, and both are signed, so a row
// touches only the low word unless that wraps around.
type scaledSum struct {
	scale     int
	low, high []int64 // high is as long as the last group that has wrapped needs
	// reach is a bound on the magnitude of every low word. While it is small, no addition needs a check.
	reach float64
}

func (s *scaledSum) Grow(n int, check pool.Checkpoint) { s.low = hashtab.Grow(s.low, n, check) }
func (s *scaledSum) Size() int                         { return 8 * (cap(s.low) + cap(s.high)) }

func (s *scaledSum) Add(groups []uint32, inputs vector.Batch) error {
	values := inputs[0].Ints[:len(groups)]
	if len(values) == 0 {
		return nil
	}
	least, greatest := simd.MinMaxInts(values, nil)
	s.reach += max(-float64(least), float64(greatest)) * float64(len(values))
	if s.reach < 1<<62 {
		addInto(s.low, groups, values)
		return nil
	}
	prefetch(s.low, groups)
	for len(values) > 0 {
		n := addUntilWrapped(s.low, groups, values)
		if n < len(values) {
			s.add(groups[n], values[n])
			n++
		}
		groups, values = groups[n:], values[n:]
	}
	return nil
}

// addUntilWrapped returns the position of the first value that it could not add. It makes no call, so that its
// operands stay in registers.
func addUntilWrapped(sums []int64, groups []uint32, values []int64) int {
	groups = groups[:len(values)]
	for i, v := range values {
		sum := &sums[groups[i]]
		next := *sum + v
		if (next^*sum)&(next^v) < 0 {
			return i
		}
		*sum = next
	}
	return len(values)
}

func (s *scaledSum) add(group uint32, v int64) {
	before := s.low[group]
	s.reach += math.Abs(float64(v))
	s.low[group] += v
	if (s.low[group]^before)&(s.low[group]^v) < 0 {
		s.carry(group, v>>63|1)
	}
}

func (s *scaledSum) carry(group uint32, n int64) {
	s.high = hashtab.Extend(s.high, int(group)+1)
	s.high[group] += n
}

func (s *scaledSum) want() segment.Want                              { return segment.WantSum }
func (s *scaledSum) addTotals(group uint32, _ int, t segment.Totals) { s.add(group, int64(t.Sum)) }

func (s *scaledSum) Partials(dst vector.Batch) {
	s.high = hashtab.Extend(s.high, len(s.low))
	dst[0].Ints, dst[1].Ints = s.low, s.high
}

func (s *scaledSum) AddPartials(groups []uint32, partials vector.Batch) error {
	if partials[0].Type == format.Double { // of Func.InFloats
		for i, f := range partials[0].Floats {
			s.add(groups[i], int64(f))
		}
		return nil
	}
	s.carryAll(groups, partials[1].Ints)
	return s.Add(groups, partials)
}

func (s *scaledSum) merge(groups []uint32, other State) {
	o := other.(*scaledSum)
	s.carryAll(groups, o.high)
	_ = s.Add(groups[:len(o.low)], vector.Batch{{Ints: o.low}}) // adding cannot fail
}

func (s *scaledSum) carryAll(groups []uint32, high []int64) {
	for i, n := range high {
		if n != 0 {
			s.carry(groups[i], n)
		}
	}
}

func (s *scaledSum) fits(group int) bool { return group >= len(s.high) || s.high[group] == 0 }

func (s *scaledSum) wide(group int) decimal.Decimal {
	sum := big.NewInt(s.low[group])
	if !s.fits(group) {
		sum.Add(sum, new(big.Int).Lsh(big.NewInt(s.high[group]), 64))
	}
	return decimal.NewFromBigInt(sum, -int32(s.scale))
}

func (s *scaledSum) float(group int) float64 {
	if s.fits(group) {
		return format.ScaledToFloat(s.low[group], s.scale)
	}
	return s.wide(group).InexactFloat64()
}

func (s *scaledSum) Result(dst *vector.Vector) error {
	if dst.Type != format.BigDecimal {
		for g := range s.high {
			if !s.fits(g) {
				return fmt.Errorf("a sum %w", expr.ErrOverflow)
			}
		}
		dst.Ints = s.low
		return nil
	}
	for g := range s.low {
		if err := appendBig(dst, s.wide(g)); err != nil {
			return err
		}
	}
	return nil
}

func appendBig(dst *vector.Vector, number decimal.Decimal) error {
	encoded, err := format.EncodeDecimal(number.String())
	dst.Texts = append(dst.Texts, encoded)
	return err
}
