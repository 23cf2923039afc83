package decode

import (
	"encoding/hex"
	"errors"
	"math/big"
	"strconv"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/jsonstring"
)

// Avro and Parquet share these logical types.

// UUIDSize is the length of a UUID in binary.
const UUIDSize = 16

// UUIDValue spells a binary UUID in the usual groups.
func UUIDValue(raw string, arena *vector.Arena) Value {
	if len(raw) != UUIDSize {
		return Value{Kind: Bytes, Text: raw}
	}
	text := arena.Alloc(2*UUIDSize + 4)[:0]
	for _, group := range [...]string{raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]} {
		if len(text) > 0 {
			text = append(text, '-')
		}
		text = hex.AppendEncode(text, vector.UnsafeBytes(group))
	}
	return Value{Kind: Text, Text: vector.UnsafeText(text)}
}

// maxDecimalSize limits both a decimal's bytes and its scale, far beyond what any database writes.
const maxDecimalSize = 4096

// DecimalValue spells a big-endian integer in two's complement, divided by ten to the power of scale.
func DecimalValue(raw string, scale int, arena *vector.Arena) (Value, error) {
	if len(raw) > maxDecimalSize || scale < -maxDecimalSize || scale > maxDecimalSize {
		return Value{}, errors.New("a decimal's length or scale is out of range")
	}
	var buffer [48]byte
	digits, negative := buffer[:0], raw != "" && raw[0] >= 0x80
	if len(raw) <= 8 {
		var n int64
		if negative {
			n = -1
		}
		for i := range len(raw) {
			n = n<<8 | int64(raw[i])
		}
		digits = strconv.AppendInt(digits, n, 10)
	} else {
		n := new(big.Int).SetBytes(vector.UnsafeBytes(raw))
		if negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		digits = n.Append(digits, 10)
	}

	for ; scale < 0 && digits[0] != '0'; scale++ {
		digits = append(digits, '0')
	}
	scale = max(scale, 0)
	text := arena.Alloc(len(digits) + scale + 2)[:0]
	if negative {
		text, digits = append(text, '-'), digits[1:]
	}
	whole := max(len(digits)-scale, 0)
	text = append(text, digits[:whole]...)
	if whole == 0 {
		text = append(text, '0')
	}
	if scale > 0 {
		text = append(text, '.')
		for range scale - len(digits) {
			text = append(text, '0')
		}
		text = append(text, digits[whole:]...)
	}
	return Value{Kind: Number, Text: vector.UnsafeText(text)}, nil
}

// AppendComma starts an element in JSON that is being written: it appends a comma, unless the element is the first.
func AppendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last != '[' && last != '{' {
		return append(dst, ',')
	}
	return dst
}

// AppendKey starts a member in a JSON object that is being written.
func AppendKey(dst []byte, key string) []byte {
	return append(jsonstring.Append(AppendComma(dst), key), ':')
}
