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

// Convert returns v as a value of another type, as Pinot's CAST does. Fractions are cut toward zero, but a
// DECIMAL is rounded. A number out of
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
	case pinotLacks(from) || pinotLacks(to):
		return convertTime(v, to)
	case from == format.Bytes || to == format.Bytes:
		return zero(to), fmt.Errorf("%s cannot be converted to %s", from, to)
	case to == format.Boolean && from == format.BigDecimal:
		return boolValue(v.Text != zeroDecimal), nil
	case to == format.Boolean:
		return boolValue(v.Int != 0 || v.Float != 0), nil
	case from == format.BigDecimal:
		return convertText(string(AppendText(nil, v)), to)
	case to == format.BigDecimal && from.Kind() == format.KindInt:
		return format.Value{Type: to, Text: string(format.AppendBigDecimal(nil, v.Int, from.Scale()))}, nil
	case to.IsDecimal() && from.Kind() == format.KindInt:
		return rescale(v, to)
	case to == format.BigDecimal || to.IsDecimal():
		return convertText(string(AppendText(nil, v)), to)
	case to.Kind() == format.KindFloat && from.Kind() == format.KindInt:
		return floatValue(format.ScaledToFloat(v.Int, from.Scale()), to), nil
	case from.IsDecimal():
		return Convert(longValue(v.Int/format.Pow10(from.Scale())), to)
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

// convertStrictly is Convert for the standard dialect. It rounds to a whole number, lets nothing stand in for a
// number that is out of range, and takes no unknown word for false.
func convertStrictly(v format.Value, to format.Type) (format.Value, error) {
	from := v.Type
	switch {
	case v.Null || from == to || pinotLacks(from):
	case to == format.Boolean && isText(from):
		return parseBoolean(v.Text)
	case to == format.Float && from == format.Double && math.IsInf(float64(float32(v.Float)), 0) != math.IsInf(v.Float, 0):
		return zero(to), errRange(v, to)
	case to != format.Int && to != format.Long:
	case from.Kind() == format.KindFloat:
		if math.IsNaN(v.Float) || math.IsInf(v.Float, 0) || to == format.Int && v.Float == math.MinInt64 {
			return zero(to), errRange(v, to)
		}
		v.Float = math.RoundToEven(v.Float)
	case from.Kind() == format.KindInt:
		return rescale(v, to)
	case isText(from) || from == format.BigDecimal:
		n, _, err := parseRounded(strings.TrimSpace(string(AppendText(nil, v))), 0)
		if err != nil {
			return zero(to), fmt.Errorf("%.80q %w, as %s requires", AppendText(nil, v), err, to)
		}
		return rescale(longValue(n), to)
	}
	return Convert(v, to)
}

func parseBoolean(text string) (format.Value, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "y", "1":
		return boolValue(true), nil
	case "false", "f", "no", "n", "0":
		return boolValue(false), nil
	}
	return zero(format.Boolean), fmt.Errorf("%.80q is neither true nor false", text)
}

func errRange(v format.Value, t format.Type) error {
	return fmt.Errorf("%s is out of range for %s", AppendText(nil, v), t)
}

// rescale rounds a scaled integer to a DECIMAL or a whole number.
func rescale(v format.Value, to format.Type) (format.Value, error) {
	n, ok := format.Rescale(v.Int, v.Type.Scale(), to.Scale())
	low, high := intRange(to)
	if !ok || n < low || n > high || to.IsDecimal() && !to.Holds(n) {
		return zero(to), errRange(v, to)
	}
	return format.Value{Type: to, Int: n}, nil
}

// parseRounded reads a number as a scaled integer, with halves rounded away from zero.
func parseRounded(text string, scale int) (n int64, exact bool, err error) {
	n, rest, err := format.ParseScaled(text, scale)
	switch {
	case errors.Is(err, format.ErrTooLarge), rest == format.HalfOrMore && (n == math.MaxInt64 || n == math.MinInt64):
		return 0, false, errOutOfRange
	case err != nil:
		return 0, false, errNotNumber
	case rest == format.HalfOrMore:
		n += 1 - 2*bit(text[0] == '-')
	}
	return n, rest == format.Exact, nil
}

// parseDecimal also returns the rounded number along with errPlaces.
func parseDecimal(text string, t format.Type) (int64, error) {
	n, exact, err := parseRounded(text, t.Scale())
	switch {
	case err != nil:
		return 0, err
	case !t.Holds(n):
		return 0, errOutOfRange
	case !exact:
		return n, errPlaces
	}
	return n, nil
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
		return zero(to), errRange(doubleValue(f), to)
	default:
		return format.Value{Type: to, Int: int64(whole)}, nil
	}
}

// convertText is ParseText, but cuts fractions, and rounds a DECIMAL.
func convertText(text string, to format.Type) (format.Value, error) {
	v, err := ParseText(text, to)
	if errors.Is(err, errFraction) || errors.Is(err, errPlaces) {
		return v, nil
	}
	return v, err
}

var (
	errFraction = errors.New("is not a whole number")
	errPlaces   = errors.New("is not limited to so few decimal places")
)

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
	case format.Date, format.TimestampMicros, format.Interval:
		return parseTime(text, t)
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
	default:
		v.Int, err = parseDecimal(text, t)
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
	n, rest, err := format.ParseScaled(text, 0)
	switch {
	case errors.Is(err, format.ErrTooLarge):
		return 0, errOutOfRange
	case err != nil:
		return 0, errNotNumber
	case rest != format.Exact:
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
