package exec

import (
	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// hashRows sets dst to a hash of each row of single-value keys. It is the same in every process, and for one column of
// numbers it is one to one.
func hashRows(dst []uint64, keys vector.Batch, seed uint64) {
	for i := range dst {
		dst[i] = seed
	}
	for _, key := range keys {
		if len(key.Nulls) > 0 {
			hashNullable(dst, key)
			continue
		}
		for i, n := range key.Ints {
			dst[i] = mix(dst[i] + uint64(n))
		}
		for i, f := range key.Floats {
			dst[i] = mix(dst[i] + uint64(format.FloatCode(f)))
		}
		for i, text := range key.Texts {
			dst[i] = mix(dst[i] + xxhash.Sum64String(text))
		}
	}
}

func hashNullable(dst []uint64, key *vector.Vector) {
	for i, null := range key.Nulls {
		var word uint64
		switch {
		case null:
			word = 0x6c6c756e << 31
		case len(key.Ints) > 0:
			word = uint64(key.Ints[i])
		case len(key.Floats) > 0:
			word = uint64(format.FloatCode(key.Floats[i]))
		default:
			word = xxhash.Sum64String(key.Texts[i])
		}
		dst[i] = mix(dst[i] + word)
	}
}

func mix(word uint64) uint64 {
	const multiplier = 0x9e3779b97f4a7c15
	h := word * multiplier
	return (h ^ h>>32) * multiplier
}
