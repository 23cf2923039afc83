package dictionary

import (
	"math/bits"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/hashtab"
	"github.com/gamaydb/gamay/internal/radix"
	"github.com/gamaydb/gamay/internal/simd"
)

// compactFrom is the size from which a dictionary of texts gives up reading in place to save room.
const compactFrom = 1 << 16

// Distinct returns the distinct elements of v in no particular order, and the id among them of each element.
func Distinct(v *vector.Vector) (values *vector.Vector, ids []uint32) {
	var words hashtab.Words
	values, ids = vector.New(v.Type, false), make([]uint32, v.Elements())
	if v.Type.Kind() == format.KindText {
		words.Decode(values, numberTexts(&words, v, ids))
	} else {
		words.Decode(values, numberCodes(words.Encode(v, new([]int64)), ids))
	}
	return values, ids
}

// numberTexts relies on the words of texts counting up from 0.
func numberTexts(words *hashtab.Words, v *vector.Vector, ids []uint32) (distinct []int64) {
	var scratch []int64
	for from := 0; from < len(ids); from += segment.BlockRows {
		part := vector.Vector{Type: v.Type, Texts: v.Texts[from:min(from+segment.BlockRows, len(ids))]}
		for i, word := range words.Encode(&part, &scratch) {
			ids[from+i] = uint32(word)
			if int(word) == len(distinct) {
				distinct = append(distinct, word)
			}
		}
	}
	return distinct
}

// numberCodes indexes an array where the codes lie close together. Elsewhere it hashes them while the table fits the
// cache, and beyond that sorts them.
func numberCodes(codes []int64, ids []uint32) (distinct []int64) {
	const maxHashed = 1 << 15
	if len(codes) == 0 {
		return nil
	}
	if least, greatest := simd.MinMaxInts(codes, nil); uint64(greatest-least) <= uint64(2*len(codes)) {
		return numberClose(codes, ids, least, greatest)
	}
	var tuples hashtab.Tuples
	for from := 0; tuples.Len() <= maxHashed; from += segment.BlockRows {
		if from >= len(codes) {
			return tuples.Columns[0]
		}
		tuples.Assign(ids[from:min(from+segment.BlockRows, len(ids))], [][]int64{codes[from:]})
	}
	distinct = make([]int64, 0, len(codes))
	radix.EachCode(codes, func(index uint32, code int64) {
		if len(distinct) == 0 || distinct[len(distinct)-1] != code {
			distinct = append(distinct, code)
		}
		ids[index] = uint32(len(distinct) - 1)
	})
	return distinct
}

func numberClose(codes []int64, ids []uint32, least, greatest int64) (distinct []int64) {
	numbers := make([]uint32, greatest-least+1)
	for _, code := range codes {
		numbers[code-least] = 1
	}
	for i, seen := range numbers {
		if seen != 0 {
			numbers[i], distinct = uint32(len(distinct)), append(distinct, least+int64(i))
		}
	}
	for i, code := range codes {
		ids[i] = numbers[code-least]
	}
	return distinct
}

// Sort returns, in ascending order, those of the distinct values that ids use. It renumbers ids to match.
func Sort(values *vector.Vector, ids []uint32) *vector.Vector {
	var order []uint32
	if values.Type.Kind() == format.KindText {
		order = radix.Texts(values.Texts)
	} else {
		order = radix.Codes(Codes(values))
	}
	renumbered := make([]uint32, len(order))
	for _, id := range ids {
		renumbered[id] = 1
	}
	used := order[:0]
	for _, id := range order {
		if renumbered[id] != 0 {
			renumbered[id], used = uint32(len(used)), append(used, id)
		}
	}
	if len(used) == values.Len() && slices.IsSorted(used) {
		return values
	}
	simd.Lookup(ids, renumbered, ids)
	sorted := new(vector.Vector)
	sorted.Take(values, used)
	return sorted
}

// Codes returns the code of each number in v. They may be v's own integers.
func Codes(v *vector.Vector) []int64 { return new(hashtab.Words).Encode(v, new([]int64)) }

// Encode returns the section for sorted, distinct values, of which there is at least one.
func Encode(values *vector.Vector) ([]byte, error) {
	if values.Type.Kind() == format.KindText {
		return sequence.EncodeTexts(values.Texts, sequence.TextOptions{Compact: values.Len() >= compactFrom})
	}
	codes := Codes(values)
	distances := make([]uint64, len(codes))
	for i, code := range codes {
		distances[i] = uint64(code - codes[0])
	}
	width := uint8(bits.Len64(distances[len(codes)-1]))
	if !sequence.ValidWidth(width) {
		width = 64
	}
	var out record.Builder
	out.U32(len(codes))
	out.U32(int(width))
	out.I64(codes[0])
	return simd.Pack(out, distances, int(width)), nil
}
