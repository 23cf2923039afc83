package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/simd"
)

// A matcher sets out[i] to 1 or 0 for each element of src.
type matcher func(out []int64, src *vector.Vector)

// predicate returns a call that is true where any element of operand matches or, if negated, where none does.
func predicate(operand *Expr, negated bool, match matcher) *Expr {
	return anyMatches(operand, negated, func(_ *frame, out []int64, src *vector.Vector) error {
		match(out, src)
		return nil
	})
}

func anyMatches(operand *Expr, negated bool, match func(*frame, []int64, *vector.Vector) error) *Expr {
	return newCall(format.Boolean, func(f *frame) error {
		out, src := result[int64](f), f.args[0]
		if src.Multi {
			f.scratch.Resize(format.Boolean, src.Elements())
			if err := match(f, f.scratch.Ints, src); err != nil {
				return err
			}
			for i, null := range src.NullElements {
				f.scratch.Ints[i] &= bit(!null)
			}
			for i := range out {
				from, to := src.Span(i)
				out[i] = bit(slices.Contains(f.scratch.Ints[from:to], 1))
			}
		} else if err := match(f, out, src); err != nil {
			return err
		}
		if negated {
			for i := range out {
				out[i] ^= 1
			}
		}
		return nil
	}, operand)
}

// matchTexts returns a matcher that asks fn about each text.
//
// It is kept from being inlined because the compiler then copies the closure without inlining the calls in it.
//
//go:noinline
func matchTexts(fn func(string) bool) matcher {
	return func(out []int64, src *vector.Vector) {
		for i, text := range src.Texts[:len(out)] {
			out[i] = bit(fn(text))
		}
	}
}

func (t *Test) matcher() matcher {
	kind := t.Operand.Type.Kind()
	switch {
	case !t.Range && len(t.Values) == 0:
		return func(out []int64, _ *vector.Vector) { clear(out) }
	case kind == format.KindFloat && t.Range && t.High.Null:
		return matchFloats(t.Low.Float, simd.Greater, t.LowInclusive)
	case kind == format.KindFloat && t.Range && t.Low.Null:
		return matchFloats(t.High.Float, simd.Less, t.HighInclusive)
	case kind == format.KindText && t.Range:
		return matchTexts(t.passesText)
	case kind == format.KindText:
		return matchTextSet(t.Values)
	case t.Range:
		low, high := int64(math.MinInt64), int64(math.MaxInt64)
		if !t.Low.Null {
			low = code(t.Low) + bit(!t.LowInclusive)
		}
		if !t.High.Null {
			high = code(t.High) - bit(!t.HighInclusive)
		}
		return matchCodeRange(low, high)
	case len(t.Values) == 1:
		return matchCodeRange(code(t.Values[0]), code(t.Values[0]))
	}
	return matchCodeSet(t.Values)
}

// passesText is Passes for a range of texts.
func (t *Test) passesText(text string) bool {
	return (t.Low.Null || strings.Compare(text, t.Low.Text) > -int(bit(t.LowInclusive))) &&
		(t.High.Null || strings.Compare(text, t.High.Text) < int(bit(t.HighInclusive)))
}

func matchFloats(bound float64, side simd.Comparison, inclusive bool) matcher {
	if inclusive {
		side |= simd.Equal
	}
	return func(out []int64, src *vector.Vector) { simd.CompareFloats(out, src.Floats, side, bound) }
}

// code returns an integer that sorts as the number v does.
func code(v format.Value) int64 {
	if v.Type.Kind() == format.KindFloat {
		return format.FloatCode(v.Float)
	}
	return v.Int
}

// codes returns the code of each number in src, using scratch if it must.
func codes(scratch []int64, src *vector.Vector) []int64 {
	if src.Type.Kind() == format.KindInt {
		return src.Ints[:len(scratch)]
	}
	for i, f := range src.Floats[:len(scratch)] {
		scratch[i] = format.FloatCode(f)
	}
	return scratch
}

//go:noinline // as for matchTexts
func matchCodeRange(low, high int64) matcher {
	width := uint64(high - low)
	return func(out []int64, src *vector.Vector) {
		switch in := codes(out, src)[:len(out)]; {
		case low == high:
			simd.CompareInts(out, in, simd.Equal, low)
		case low == math.MinInt64:
			simd.CompareInts(out, in, simd.Less|simd.Equal, high)
		case high == math.MaxInt64:
			simd.CompareInts(out, in, simd.Greater|simd.Equal, low)
		default:
			for i := range out {
				out[i] = bit(uint64(in[i]-low) <= width)
			}
		}
	}
}

// A set is held as bits if its members lie within 8 KiB of them, which stay in the cache, or within 64 bytes for each.
const (
	denseSetSpan  = 1 << 16
	bitsPerMember = 512
)

func matchCodeSet(members []format.Value) matcher {
	low := code(members[0])
	if span := uint64(code(members[len(members)-1]) - low); span < uint64(max(denseSetSpan, bitsPerMember*len(members))) {
		words := make([]uint64, (span+1)/64+1) // with a clear bit past the end, for all that lie outside
		for _, member := range members {
			at := uint64(code(member) - low)
			words[at/64] |= 1 << (at % 64)
		}
		return func(out []int64, src *vector.Vector) {
			for i, n := range codes(out, src) {
				at := min(uint64(n-low), span+1)
				out[i] = int64(words[at/64] >> (at % 64) & 1)
			}
		}
	}
	set := make(map[int64]int64, len(members))
	for _, member := range members {
		set[code(member)] = 1
	}
	return func(out []int64, src *vector.Vector) {
		for i, n := range codes(out, src) {
			out[i] = set[n]
		}
	}
}

func matchTextSet(members []format.Value) matcher {
	if len(members) == 1 {
		only := members[0].Text
		return func(out []int64, src *vector.Vector) {
			for i, text := range src.Texts[:len(out)] {
				out[i] = bit(text == only)
			}
		}
	}
	set := make(map[string]bool, len(members))
	for _, member := range members {
		set[member.Text] = true
	}
	return matchTexts(func(text string) bool { return set[text] })
}
