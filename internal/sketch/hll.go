package sketch

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/format"
)

// The range of an HLL's precision, and the usual one for a sketch that is stored in a column.
const (
	MinPrecision    = 4
	MaxPrecision    = 18
	StoredPrecision = 12
)

// HLL is a HyperLogLog sketch, which estimates the number of distinct values with a standard error of
// 1.04/sqrt(2^precision): 6.5% at precision 8, 0.8% at 14.
//
// While it has seen few values it lists a 32-bit coupon for each, and so counts them all but exactly.
type HLL struct {
	precision uint8
	union     bool     // it lowers its precision to that of the sketches that it is given
	coupons   []uint32 // sorted
	registers []uint8  // nil until the coupons are too many
}

// NewHLL returns an empty sketch, which holds no memory yet. precision lies in [MinPrecision, MaxPrecision].
func NewHLL(precision int) HLL { return HLL{precision: uint8(precision)} }

// NewHLLUnion returns an empty sketch that merges serialised ones of any precision, at the lowest of them.
func NewHLLUnion() HLL { return HLL{precision: MaxPrecision, union: true} }

// Hash returns what an HLL or a Theta takes for a value.
func Hash(v format.Value) uint64 {
	switch v.Type.Kind() {
	case format.KindInt:
		return HashInt(v.Int)
	case format.KindFloat:
		return HashFloat(v.Float)
	}
	return HashText(v.Text)
}

// HashText returns what an HLL takes for text or bytes.
func HashText(s string) uint64 { return xxhash.Sum64String(s) }

// HashInt returns what an HLL takes for an integer.
func HashInt(v int64) uint64 {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(v))
	return xxhash.Sum64(b[:])
}

// HashFloat returns what an HLL takes for a float.
func HashFloat(v float64) uint64 { return HashInt(format.FloatCode(v)) }

// A coupon is the low 26 bits of a hash, above 6 bits of rank: one more than the leading zeros of its top 38 bits.
// At any precision the register is given by the low bits of the hash, so a finer sketch folds into a coarser one.
const (
	rankBits = 6
	maxRank  = 39
)

func (h *HLL) maxCoupons() int { return min(max(1<<h.precision/4, 128), 4096) }

// Add counts the value with this hash.
func (h *HLL) Add(hash uint64) {
	h.addCoupon(uint32(hash)<<rankBits | uint32(min(bits.LeadingZeros64(hash)+1, maxRank)))
}

func (h *HLL) addCoupon(coupon uint32) {
	if h.registers != nil {
		h.raise(int(coupon>>rankBits), uint8(coupon%(1<<rankBits)))
	} else if at, found := slices.BinarySearch(h.coupons, coupon); !found {
		h.coupons = slices.Insert(h.coupons, at, coupon)
		if len(h.coupons) > h.maxCoupons() {
			h.useRegisters()
		}
	}
}

func (h *HLL) raise(index int, rank uint8) {
	register := &h.registers[index&(len(h.registers)-1)]
	*register = max(*register, rank)
}

func (h *HLL) useRegisters() {
	if h.registers != nil {
		return
	}
	h.registers = make([]uint8, 1<<h.precision)
	for _, coupon := range h.coupons {
		h.addCoupon(coupon)
	}
	h.coupons = nil
}

// Merge adds the values of other, whose precision is at least that of h.
func (h *HLL) Merge(other *HLL) {
	for _, coupon := range other.coupons {
		h.addCoupon(coupon)
	}
	if other.registers != nil {
		h.useRegisters()
	}
	for i, rank := range other.registers {
		h.raise(i, rank)
	}
}

// Estimate returns the number of distinct values. It uses the estimator of Ertl, "New cardinality estimation
// algorithms for HyperLogLog sketches" (2017), which needs no table of corrections. The term for registers at
// maxRank is left out: it matters only beyond 2^38 values a register.
func (h *HLL) Estimate() int64 {
	if h.registers == nil {
		return int64(len(h.coupons))
	}
	var ranks [maxRank + 1]float64
	for _, rank := range h.registers {
		ranks[rank]++
	}
	m, z := float64(len(h.registers)), 0.0
	for rank := maxRank; rank > 0; rank-- {
		z = (z + ranks[rank]) / 2
	}
	z += m * sigma(ranks[0]/m)
	alpha := 1 / (2 * math.Ln2) / (1 + 1.079/m) // the second factor removes the bias of few registers
	return int64(math.Round(alpha * m * m / z))
}

func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for z, weight := x, 1.0; ; weight *= 2 {
		x *= x
		if z+x*weight == z {
			return z
		}
		z += x * weight
	}
}

// Size returns the bytes of memory that h holds beyond itself.
func (h *HLL) Size() int { return 4*cap(h.coupons) + cap(h.registers) }

// AppendBytes appends the serialised sketch to dst.
func (h *HLL) AppendBytes(dst []byte) []byte {
	if h.registers != nil {
		return append(append(dst, tagRegisters, h.precision), h.registers...)
	}
	dst = append(dst, tagCoupons, h.precision)
	for _, coupon := range h.coupons {
		dst = binary.LittleEndian.AppendUint32(dst, coupon)
	}
	return dst
}

// MergeBytes is Merge for a serialised sketch. After an error h may have taken some of its values.
func (h *HLL) MergeBytes(data []byte) error {
	if len(data) < 2 || data[1] > MaxPrecision {
		return errDamaged
	}
	tag, precision, body := data[0], data[1], data[2:]
	if h.union && precision >= MinPrecision && precision < h.precision {
		finer := *h
		*h = HLL{precision: precision, union: true}
		h.Merge(&finer)
	}
	switch {
	case tag != tagCoupons && tag != tagRegisters:
		return unknownTag(tag, "distinct-count")
	case precision < h.precision:
		return fmt.Errorf("a distinct-count sketch of precision %d cannot serve for precision %d", precision, h.precision)
	case tag == tagRegisters && len(body) == 1<<precision && slices.Max(body) <= maxRank:
		h.Merge(&HLL{registers: body})
		return nil
	case tag == tagRegisters || len(body)%4 != 0:
		return errDamaged
	}
	for ; len(body) > 0; body = body[4:] {
		if rank := body[0] % (1 << rankBits); rank == 0 || rank > maxRank {
			return errDamaged
		}
		h.addCoupon(binary.LittleEndian.Uint32(body))
	}
	return nil
}
