package sql

import (
	"bytes"
	"math"
	"strconv"
)

// AppendFloat appends f, a number of 32 or 64 bits, in Java's notation: 3.0, 1.5E7, NaN, -Infinity.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size < 1e7 && f == math.Trunc(f):
		return strconv.AppendFloat(dst, f, 'f', 1, 64)
	case size < 1e7 && size >= 1e-3:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	var scratch [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(scratch[:0], f, 'e', -1, bits), []byte("e"))
	dst = append(dst, mantissa...)
	if bytes.IndexByte(mantissa, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	dst = append(dst, 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}
