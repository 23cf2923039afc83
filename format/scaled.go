package format

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// A DECIMAL is held as a scaled integer: its value times ten to the power of its scale.

var powersOfTen = func() (powers [MaxPrecision + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// Pow10 returns ten to a power from 0 to [MaxPrecision].
func Pow10(n int) int64 { return powersOfTen[n] }

// Holds reports whether a scaled integer has no more digits than t, a DECIMAL, allows.
func (t Type) Holds(n int64) bool { return magnitude(n) < uint64(Pow10(t.Precision())) }

func magnitude(n int64) uint64 { return uint64((n ^ n>>63) - n>>63) }

// AppendScaled appends a scaled integer as a number with scale digits after the point.
func AppendScaled(dst []byte, n int64, scale int) []byte {
	if n < 0 {
		dst = append(dst, '-')
	}
	unit := uint64(Pow10(scale))
	dst = strconv.AppendUint(dst, magnitude(n)/unit, 10)
	if scale == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, unit+magnitude(n)%unit, 10) // a leading 1 keeps the zeros
	dst[point] = '.'
	return dst
}

// ScaledToFloat returns the float that is nearest to a scaled integer.
func ScaledToFloat(n int64, scale int) float64 {
	if scale == 0 || magnitude(n) < 1<<53 { // both are exact, so their quotient is rounded once
		return float64(n) / float64(Pow10(scale))
	}
	f, _ := strconv.ParseFloat(string(AppendScaled(make([]byte, 0, 24), n, scale)), 64) // it is a number
	return f
}

// Rescale gives a scaled integer another scale. Halves are rounded away from zero. It fails past 64 bits.
func Rescale(n int64, from, to int) (rescaled int64, ok bool) {
	if to >= from {
		high, low := bits.Mul64(magnitude(n), uint64(Pow10(to-from)))
		return n * Pow10(to-from), high == 0 && (low <= math.MaxInt64 || to == from)
	}
	unit := Pow10(from - to)
	rescaled = n / unit
	if 2*magnitude(n%unit) >= uint64(unit) {
		rescaled += n>>63 | 1
	}
	return rescaled, true
}

// ErrTooLarge is wrapped by the error for a number that has too many digits before its point.
var ErrTooLarge = errors.New("is not within range")

// Remainder says what cutting a number to a scale has left over, in units of the last place that was kept.
type Remainder uint8

// The remainders.
const (
	Exact Remainder = iota
	BelowHalf
	HalfOrMore
)

// ParseScaled reads a number such as -12.5 or 1e3 as a scaled integer, cut toward zero.
func ParseScaled(text string, scale int) (n int64, rest Remainder, err error) {
	if strings.ContainsAny(text, "eE") {
		if text, err = withoutExponent(text); err != nil {
			return 0, Exact, err
		}
	}
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	if len(whole)+len(fraction) == 0 || !allDigits(whole) || !allDigits(fraction) {
		return 0, Exact, fmt.Errorf("%.80q is not a decimal number", text)
	}
	if len(fraction) > scale {
		fraction, rest = fraction[:scale], remainderOf(fraction[scale:])
	}
	var size uint64
	for i := range len(whole) + scale {
		if size > math.MaxInt64/10 {
			return 0, Exact, fmt.Errorf("%.80q %w", text, ErrTooLarge)
		}
		size *= 10
		if i < len(whole) {
			size += uint64(whole[i] - '0')
		} else if i-len(whole) < len(fraction) {
			size += uint64(fraction[i-len(whole)] - '0')
		}
	}
	switch {
	case negative && size <= 1<<63:
		return -int64(size), rest, nil
	case size <= math.MaxInt64:
		return int64(size), rest, nil
	}
	return 0, Exact, fmt.Errorf("%.80q %w", text, ErrTooLarge)
}

func withoutExponent(text string) (string, error) {
	encoded, err := EncodeDecimal(text)
	if err != nil {
		return "", err
	}
	return DecodeDecimal(encoded)
}

func remainderOf(dropped string) Remainder {
	switch {
	case dropped[0] >= '5':
		return HalfOrMore
	case strings.Trim(dropped, "0") != "":
		return BelowHalf
	}
	return Exact
}

// ScaledOf returns a BIG_DECIMAL as a scaled integer with the least scale, if it has at most [MaxPrecision] digits.
func ScaledOf(encoded string) (n int64, scale int, ok bool) {
	if len(encoded) <= decimalHeader {
		return 0, 0, encoded == decimalZero
	}
	digits, flip := encoded[decimalHeader:], byte(0)
	if encoded[0] == decimalNegative {
		digits, flip = digits[:len(digits)-1], 0xff
	}
	exponent := int(encoded[1]^flip)<<8 | int(encoded[2]^flip) - decimalBias
	scale = len(digits) - exponent
	if max(len(digits), exponent, scale) > MaxPrecision {
		return 0, 0, false
	}
	for i := range len(digits) {
		n = 10*n + int64(digits[i]^flip-'0')
	}
	if flip != 0 {
		n = -n
	}
	return n * Pow10(max(-scale, 0)), max(scale, 0), true
}

// AppendBigDecimal appends the bytes that hold a scaled integer as a BIG_DECIMAL.
func AppendBigDecimal(dst []byte, n int64, scale int) []byte {
	if n == 0 {
		return append(dst, decimalZero...)
	}
	start := len(dst)
	dst = strconv.AppendUint(append(dst, decimalPositive, 0, 0), magnitude(n), 10)
	exponent := len(dst) - start - decimalHeader - scale + decimalBias
	dst[start+1], dst[start+2] = byte(exponent>>8), byte(exponent)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if n < 0 {
		dst[start] = decimalNegative
		complement(dst[start+1:])
		dst = append(dst, 0xff)
	}
	return dst
}
