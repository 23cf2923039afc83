// Package partition computes which partition a value belongs to, as Kafka's and Pinot's partitioners do.
package partition

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

// hashes turn the text of a value into a number, whose remainder is the partition.
var hashes = map[string]func(text []byte) int64{
	"murmur":   murmur2,
	"murmur2":  murmur2,
	"murmur3":  murmur3,
	"hashcode": stringHashCode,
	"modulo":   wholeNumber,
}

// Function spreads values over a number of partitions.
type Function struct {
	hash  func(text []byte) int64
	count int64
}

// New returns the function with a name in any case.
func New(name string, count int) (Function, error) {
	hash := hashes[strings.ToLower(name)]
	switch {
	case hash == nil:
		return Function{}, fmt.Errorf("unknown partition function %q: use Murmur, Murmur3, Modulo or HashCode", name)
	case count < 1 || count > math.MaxInt32:
		return Function{}, fmt.Errorf("the number of partitions must lie between 1 and %d, not %d", math.MaxInt32, count)
	}
	return Function{hash, int64(count)}, nil
}

// Of returns the partition of a value, which has its column's type.
func (f Function) Of(value format.Value) int {
	return int((f.hash(text(value))%f.count + f.count) % f.count)
}

// text prints a value as Java prints what Pinot stores for it. Values that compare equal print alike.
func text(v format.Value) []byte {
	switch v.Type {
	case format.String, format.JSON:
		return vector.UnsafeBytes(v.Text)
	case format.Bytes:
		return hex.AppendEncode(nil, vector.UnsafeBytes(v.Text))
	case format.BigDecimal:
		digits, _ := format.DecodeDecimal(v.Text) // bytes that are no number count as empty text
		return []byte(digits)
	case format.Float:
		return sql.AppendFloat(nil, format.FloatFromCode(format.FloatCode(v.Float)), 32)
	case format.Double:
		return sql.AppendFloat(nil, format.FloatFromCode(format.FloatCode(v.Float)), 64)
	default:
		return strconv.AppendInt(nil, v.Int, 10)
	}
}

// wholeNumber puts text that is no 64-bit integer in partition 0.
func wholeNumber(text []byte) int64 {
	n, err := strconv.ParseInt(vector.UnsafeText(text), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// stringHashCode is the magnitude of Java's String.hashCode, or 0 for the one hash whose magnitude does not fit.
func stringHashCode(text []byte) int64 {
	var h int32
	var units [2]uint16
	for _, r := range vector.UnsafeText(text) {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			h = 31*h + int32(unit)
		}
	}
	return int64(max(h, -h) & math.MaxInt32)
}

// murmur2 is 32-bit MurmurHash2 with Kafka's seed, less its top bit.
func murmur2(text []byte) int64 {
	const multiplier = 0x5bd1e995
	h := 0x9747b28c ^ uint32(len(text))
	for ; len(text) >= 4; text = text[4:] {
		k := binary.LittleEndian.Uint32(text) * multiplier
		h = h*multiplier ^ (k^k>>24)*multiplier
	}
	if len(text) > 0 {
		h = (h ^ shortWord(text)) * multiplier
	}
	h = (h ^ h>>13) * multiplier
	return int64((h ^ h>>15) & math.MaxInt32)
}

// murmur3 is MurmurHash3 x86_32 with seed 0, less its top bit.
func murmur3(text []byte) int64 {
	scramble := func(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }
	h, length := uint32(0), uint32(len(text))
	for ; len(text) >= 4; text = text[4:] {
		h = bits.RotateLeft32(h^scramble(binary.LittleEndian.Uint32(text)), 13)*5 + 0xe6546b64
	}
	h ^= scramble(shortWord(text)) ^ length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int64((h ^ h>>16) & math.MaxInt32)
}

func shortWord(rest []byte) uint32 {
	var word [4]byte
	copy(word[:], rest)
	return binary.LittleEndian.Uint32(word[:])
}
