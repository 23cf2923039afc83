package keys

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// lowest is the word of a comparison column that no row of the key has set.
const lowest = uint64(-math.MinInt64)

// texts holds the comparison values that do not fit a word. The word then says where the text lies.
type texts struct {
	bytes array[byte]
	len   int
	waste int
}

func (t *texts) get(word uint64) []byte {
	if word == lowest {
		return nil
	}
	size, n := binary.Uvarint(t.bytes.Words[word:])
	return t.bytes.Words[word+uint64(n):][:size]
}

// reserve makes room for a number of texts with this many bytes in all.
func (t *texts) reserve(m Memory, count, bytes int) error {
	needed := t.len + count*binary.MaxVarintLen32 + bytes
	return t.bytes.grow(m, t.len, 1<<bits.Len(uint(needed)))
}

// put stores text in place of what word stands for, and returns the new word. There must be room for it.
func (t *texts) put(word uint64, text string) uint64 {
	old := t.get(word)
	if word != lowest && len(old) == len(text) {
		copy(old, text)
		return word
	}
	t.waste += len(old)
	word = uint64(t.len)
	t.len += binary.PutUvarint(t.bytes.Words[t.len:], uint64(len(text)))
	t.len += copy(t.bytes.Words[t.len:], text)
	return word
}

// compactTexts gives back the room of replaced texts, if that is most of it and a copy can be made.
func (x *Index) compactTexts() {
	var fresh texts
	if x.texts.waste <= x.texts.len/2 || fresh.reserve(x.memory, 0, x.texts.len-x.texts.waste) != nil {
		return
	}
	for e := range x.table.entries() {
		for i, isText := range x.isText {
			word := &e[wordValues+i]
			if isText && *word != lowest {
				*word = fresh.put(lowest, string(x.texts.get(*word)))
			}
		}
	}
	x.texts.bytes.free(x.memory)
	x.texts = fresh
}
