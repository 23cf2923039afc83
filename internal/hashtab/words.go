package hashtab

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
)

// Words turns the values of vectors into words that are equal when the values are, and back.
// Its zero value is ready to use.
type Words struct {
	texts texts
}

// Size returns the bytes of memory that w holds.
func (w *Words) Size() int { return w.texts.size() }

// Reset forgets every text. Those that were returned stay as they are.
func (w *Words) Reset() {
	w.texts.reset()
	w.texts.places, w.texts.chunks, w.texts.bytes = w.texts.places[:0], nil, 0
}

// Watch lets a checkpoint interrupt long operations.
func (w *Words) Watch(c pool.Checkpoint) { w.texts.Checkpoint = c }

// Encode returns a word for each element of v: v's own integers, or scratch, grown and filled.
func (w *Words) Encode(v *vector.Vector, scratch *[]int64) []int64 {
	if len(v.Ints) > 0 {
		return v.Ints
	}
	words := vector.Sized(*scratch, v.Elements())
	*scratch = words
	for i, f := range v.Floats {
		words[i] = format.FloatCode(f)
	}
	w.texts.assign(words, v.Texts)
	return words
}

// Decode sets the elements of v, which has its type. They may share memory with words and with w.
func (w *Words) Decode(v *vector.Vector, words []int64) {
	switch v.Type.Kind() {
	case format.KindInt:
		v.Ints = words
	case format.KindFloat:
		v.Floats = vector.Sized(v.Floats, len(words))
		for i, word := range words {
			v.Floats[i] = format.FloatFromCode(word)
		}
	default:
		v.Texts = vector.Sized(v.Texts, len(words))
		for i, word := range words {
			w.texts.Checkpoint.CheckAt(i)
			v.Texts[i] = w.texts.at(word)
		}
	}
}

// TextCount returns the number of distinct texts. Their words count from 0, in order of arrival.
func (w *Words) TextCount() int { return w.texts.used }

// TextsIn returns the texts whose words lie in [from, to). They share memory with w.
func (w *Words) TextsIn(from, to int) []string {
	texts := make([]string, to-from)
	for i := range texts {
		w.texts.Checkpoint.CheckAt(i)
		texts[i] = w.texts.at(int64(from + i))
	}
	return texts
}

// Adopt takes in the texts of other, and returns the word here for each word there. For numbers, whose words
// are the same everywhere, it returns nil.
func (w *Words) Adopt(other *Words) []int64 {
	if other.texts.used == 0 {
		return nil
	}
	words := make([]int64, other.texts.used)
	part := make([]string, 0, stride)
	for from := 0; from < len(words); from += stride {
		part = part[:min(stride, len(words)-from)]
		for i := range part {
			part[i] = other.texts.at(int64(from + i))
		}
		w.texts.assign(words[from:], part)
	}
	return words
}
