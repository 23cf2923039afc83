package expr

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// Convert returns v as a value of another type, as CAST does. Fractions are cut toward zero. A number out of
// range is an error, except that infinities and the least LONG, which stand in for nulls, become the
// type's extremes. The result may share text with v.
func Convert(v format.Value, to format.Type) (format.Value, error) {
	switch from := v.Type; {
	case v.Null || from == 0:
		return null(to), nil
	case from == to:
		return v, nil
	case isText(from):
		return convertText(v.Text, to)
	case isText(to):
		return format.Value{Type: to, Text: string(AppendText(nil, v))}, nil
	case from == format.Bytes || to == format.Bytes:
		return zero(to), fmt.Errorf("%s cannot be converted to %s", from, to)
	case to == format.Boolean && from == format.BigDecimal:
		return boolValue(v.Text != zeroDecimal), nil
	case to == format.Boolean:
		return boolValue(v.Int != 0 || v.Float != 0), nil
	case from == format.BigDecimal:
		return convertText(string(AppendText(nil, v)), to)
	case to == format.BigDecimal && from.Kind() == format.KindInt:
		return ParseText(strconv.FormatInt(v.Int, 10), to)
	case to == format.BigDecimal:
		return ParseText(string(AppendText(nil, v)), to)
	case to.Kind() == format.KindFloat && from.Kind() == format.KindInt:
		return floatValue(float64(v.Int), to), nil
	case to.Kind() == format.KindFloat:
		return floatValue(v.Float, to), nil
	case from.Kind() == format.KindFloat:
		return truncateFloat(v.Float, to)
	}
	low, high := intRange(to)
	if v.Int > high || v.Int < low && v.Int != math.MinInt64 {
		return zero(to), fmt.Errorf("%d is out of range for %s", v.Int, to)
	}
	return format.Value{Type: to, Int: max(v.Int, low)}, nil
}

func truncateFloat(f float64, to format.Type) (format.Value, error) {
	low, high := intRange(to)
	switch whole := math.Trunc(f); {
	case math.IsNaN(f):
		return zero(to), nil
	case math.IsInf(f, 1):
		return format.Value{Type: to, Int: high}, nil
	case math.IsInf(f, -1) || f == math.MinInt64:
		return format.Value{Type: to, Int: low}, nil
	case whole < float64(low) || whole >= -float64(low):
		return zero(to), fmt.Errorf("%s is out of range for %s", AppendText(nil, doubleValue(f)), to)
	default:
		return format.Value{Type: to, Int: int64(whole)}, nil
	}
}

// convertText is ParseText, but cuts fractions.
func convertText(text string, to format.Type) (format.Value, error) {
	v, err := ParseText(text, to)
	if errors.Is(err, errFraction) {
		return v, nil
	}
	return v, err
}

var errFraction = errors.New("is not a whole number")

// ParseText reads a value of type t as AppendText writes it. Unlike a cast, it refuses to drop a fraction.
// A BOOLEAN is true for "true" and "1" and false for all else. A TIMESTAMP is epoch milliseconds,
// yyyy-MM-dd[ HH:mm:ss[.f]] or ISO 8601. The result may share text.
func ParseText(text string, t format.Type) (v format.Value, err error) {
	v.Type = t
	if isText(t) {
		v.Text = text
		return v, nil
	}
	text = strings.TrimSpace(text)
	switch t {
	case format.Boolean:
		v.Int = bit(text == "1" || strings.EqualFold(text, "true"))
	case format.Int, format.Long:
		v.Int, err = parseInt(text, t)
	case format.Timestamp:
		if !looksNumeric(text) {
			v.Int, err = timefmt.ParseISO(text)
			return v, err
		}
		v.Int, err = parseInt(text, t)
	case format.Float, format.Double:
		v.Float, err = parseFloat(text, t)
	case format.BigDecimal:
		v.Text, err = format.EncodeDecimal(text)
		return v, err
	case format.Bytes:
		var decoded []byte
		if decoded, err = hex.DecodeString(text); err != nil {
			err = errors.New("is not hexadecimal")
		}
		v.Text = string(decoded)
	}
	if err != nil {
		return v, fmt.Errorf("%.80q %w, as %s requires", text, err, t)
	}
	return v, nil
}

// looksNumeric tells a number from a date.
func looksNumeric(text string) bool {
	for i := 1; i < len(text); i++ {
		if text[i] == ':' || text[i] == 'T' || text[i] == '-' && text[i-1]|0x20 != 'e' {
			return false
		}
	}
	return text != "" && text[0] <= '9'
}

var (
	errNotNumber  = errors.New("is not a number")
	errOutOfRange = errors.New("is not within range")
)

// parseInt also returns the whole part along with errFraction.
func parseInt(text string, t format.Type) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		n, err = parseWholePart(text)
	}
	if low, high := intRange(t); n < low || n > high {
		return 0, errOutOfRange
	}
	return n, err
}

func parseWholePart(text string) (int64, error) {
	encoded, err := format.EncodeDecimal(text)
	if err != nil {
		return 0, errNotNumber
	}
	whole, _, fractional := strings.Cut(decimalText(encoded), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case err != nil:
		return 0, errOutOfRange
	case fractional:
		return n, errFraction
	}
	return n, nil
}

func parseFloat(text string, t format.Type) (float64, error) {
	bits := 64
	if t == format.Float {
		bits = 32
	}
	f, err := strconv.ParseFloat(text, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return f, errOutOfRange
	case err != nil:
		return 0, errNotNumber
	}
	return f, nil
}

func intRange(t format.Type) (low, high int64) {
	if t == format.Int {
		return math.MinInt32, math.MaxInt32
	}
	return math.MinInt64, math.MaxInt64
}

func isText(t format.Type) bool  { return t == format.String || t == format.JSON }
func isWhole(t format.Type) bool { return t == format.Int || t == format.Long || t == format.Timestamp }

var zeroDecimal, _ = format.EncodeDecimal("0")

// zero returns 0, false or the empty text.
func zero(t format.Type) format.Value {
	if t == format.BigDecimal {
		return format.Value{Type: t, Text: zeroDecimal}
	}
	return format.Value{Type: t}
}

func null(t format.Type) format.Value {
	v := zero(t)
	v.Null = true
	return v
}

func boolValue(b bool) format.Value      { return format.Value{Type: format.Boolean, Int: bit(b)} }
func longValue(n int64) format.Value     { return format.Value{Type: format.Long, Int: n} }
func doubleValue(f float64) format.Value { return format.Value{Type: format.Double, Float: f} }
func textValue(s string) format.Value    { return format.Value{Type: format.String, Text: s} }

func floatValue(f float64, t format.Type) format.Value {
	if t == format.Float {
		f = float64(float32(f))
	}
	return format.Value{Type: t, Float: f}
}
