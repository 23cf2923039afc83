package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A BIG_DECIMAL is 0.digits times ten to an exponent, without leading or trailing zeros, laid out so that
// byte order is numeric order:
//
//	zero      02
//	positive  03, exponent + 0x8000 (16 bits, big-endian), ASCII digits
//	negative  01, the complement of the same bytes, ff
const (
	decimalNegative = 1
	decimalZero     = "\x02"
	decimalPositive = 3
	decimalBias     = 0x8000
	decimalHeader   = 3
)

// EncodeDecimal turns a number such as -12.50 or 1e30 into the bytes that hold it as a BIG_DECIMAL.
func EncodeDecimal(text string) (string, error) {
	mantissa, power, scientific := strings.Cut(strings.ToLower(text), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	if !negative {
		mantissa = strings.TrimPrefix(mantissa, "+")
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	exponent, err := strconv.ParseInt(power, 10, 32)
	if digits == "" || !allDigits(digits) || scientific && err != nil {
		return "", fmt.Errorf("%q is not a decimal number", text)
	}
	digits = strings.TrimLeft(digits, "0")
	exponent += int64(len(digits) - len(fraction))
	digits = strings.TrimRight(digits, "0")
	if digits == "" {
		return decimalZero, nil
	}
	if exponent < -decimalBias || exponent >= decimalBias {
		return "", fmt.Errorf("%q is out of range: a decimal's exponent is at most %d", text, decimalBias-1)
	}
	code := binary.BigEndian.AppendUint16([]byte{decimalPositive}, uint16(exponent+decimalBias))
	code = append(code, digits...)
	if negative {
		code[0] = decimalNegative
		complement(code[1:])
		code = append(code, 0xff)
	}
	return string(code), nil
}

var errBadDecimal = errors.New("bytes do not hold a BIG_DECIMAL")

// DecodeDecimal returns the number that EncodeDecimal encoded, without an exponent.
func DecodeDecimal(encoded string) (string, error) {
	if encoded == decimalZero {
		return "0", nil
	}
	code, sign := []byte(encoded), ""
	switch {
	case len(code) > decimalHeader+1 && code[0] == decimalNegative:
		code, sign = code[:len(code)-1], "-"
		complement(code[1:])
	case len(code) <= decimalHeader || code[0] != decimalPositive:
		return "", errBadDecimal
	}
	exponent, digits := int(binary.BigEndian.Uint16(code[1:]))-decimalBias, string(code[decimalHeader:])
	switch {
	case !allDigits(digits):
		return "", errBadDecimal
	case exponent <= 0:
		return sign + "0." + strings.Repeat("0", -exponent) + digits, nil
	case exponent >= len(digits):
		return sign + digits + strings.Repeat("0", exponent-len(digits)), nil
	default:
		return sign + digits[:exponent] + "." + digits[exponent:], nil
	}
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i]-'0' > 9 {
			return false
		}
	}
	return true
}

func complement(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
