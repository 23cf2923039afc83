package pipeline

import (
	"math"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

// shortcut is the way that a column takes a plainly written value, which is nearly every value of nearly every table.
type shortcut uint8

const (
	noShortcut shortcut = iota
	plainInt
	plainDouble
	plainText
)

// appendPlain appends v if the column's shortcut applies to it. appendValue would give the same result.
func (c *column) appendPlain(dst *vector.Vector, v *decode.Value) bool {
	spelled := v.Kind == decode.Cell || v.Kind == decode.Number
	switch c.shortcut {
	case plainText:
		if v.Kind != decode.Text && !spelled {
			return false
		}
		dst.Texts = append(dst.Texts, dst.Arena.Copy(v.Text))
	case plainInt:
		n, ok := v.Int, v.Kind == decode.Int
		if spelled {
			n, ok = parsePlainInt(v.Text)
		}
		if !ok || n < c.least || n > c.greatest {
			return false
		}
		dst.Ints = append(dst.Ints, n)
	case plainDouble:
		f, ok := v.Float(), v.Kind == decode.Float64 && math.Abs(v.Float()) > 0
		if spelled {
			f, ok = parsePlainDouble(v.Text)
		}
		if !ok {
			return false
		}
		dst.Floats = append(dst.Floats, f)
	default:
		return false
	}
	if len(dst.Nulls) > 0 {
		dst.Nulls = append(dst.Nulls, false)
	}
	return true
}

// parsePlainInt reads an optional minus and as many digits as cannot overflow.
func parsePlainInt(s string) (n int64, ok bool) {
	if len(s) > 1 && s[0] == '-' {
		n, ok = decode.Digits(s[1:])
		return -n, ok
	}
	return decode.Digits(s)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parsePlainDouble reads up to 15 digits around a point. Both the digits and the power of ten are then exact as
// doubles, so their quotient is correctly rounded.
func parsePlainDouble(s string) (float64, bool) {
	negative := len(s) > 1 && s[0] == '-'
	if negative {
		s = s[1:]
	}
	if s == "" || len(s) >= len(powersOfTen) {
		return 0, false
	}
	var digits int64
	decimals := 0
	for i := range len(s) {
		if digit := s[i] - '0'; digit <= 9 {
			digits = digits*10 + int64(digit)
		} else if s[i] == '.' && decimals == 0 && i+1 < len(s) {
			decimals = len(s) - i - 1
		} else {
			return 0, false
		}
	}
	if negative {
		digits = -digits // and so never a negative zero
	}
	return float64(digits) / powersOfTen[decimals], true
}
