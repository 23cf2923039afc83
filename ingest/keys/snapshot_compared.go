package keys

import (
	"encoding/binary"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"
)

// holding returns the rows that hold a key.
func (s *SegmentState) holding() *roaring.Bitmap {
	return roaring.Flip(roaring.Or(s.dead, s.forgotten), 0, uint64(s.rows))
}

// comparedWords has the comparison words of a segment's keys, in the order of their rows. A row's place is its rank
// among those that hold a key, so nothing is sorted.
type comparedWords struct {
	holding []uint64
	before  []uint32 // for each word of holding, the bits in those before it
	words   []uint64
}

func newComparedWords(state *SegmentState, columns int) *comparedWords {
	c := &comparedWords{holding: state.holding().ToDense()}
	keys := 0
	for _, word := range c.holding {
		c.before = append(c.before, uint32(keys))
		keys += bits.OnesCount64(word)
	}
	c.words = make([]uint64, keys*columns)
	return c
}

func (c *comparedWords) put(row uint32, words []uint64) {
	rank := int(c.before[row/64]) + bits.OnesCount64(c.holding[row/64]&(1<<(row%64)-1))
	copy(c.words[rank*len(words):], words)
}

// saveCompared gives each segment of a snapshot the comparison values of its keys. It only reads the index.
func (x *Index) saveCompared(s *Snapshot) {
	bySequence := map[int]*comparedWords{}
	for _, state := range s.Segments {
		bySequence[state.Sequence] = newComparedWords(state, len(x.isText))
	}
	for e := range x.table.entries() {
		bySequence[e.location().sequence()].put(e.location().row(), e[wordValues:])
	}
	for _, state := range s.Segments {
		state.compared = x.encodeCompared(bySequence[state.Sequence].words)
		delete(bySequence, state.Sequence)
	}
}

func (x *Index) encodeCompared(words []uint64) []byte {
	compared := make([]byte, 0, 8*len(words))
	for i, word := range words {
		var text []byte
		if x.isText[i%len(x.isText)] && word != lowest {
			text = x.texts.get(word)
			word = uint64(len(text))
		}
		compared = append(binary.LittleEndian.AppendUint64(compared, word), text...)
	}
	return compared
}

// restoreCompared sets an entry's comparison values from the start of compared, and returns the rest.
func (x *Index) restoreCompared(e entry, compared []byte) []byte {
	for i, isText := range x.isText {
		word := binary.LittleEndian.Uint64(compared)
		compared = compared[8:]
		if isText && word != lowest {
			text := compared[:word]
			compared, word = compared[word:], x.texts.put(e[wordValues+i], string(text))
		}
		e[wordValues+i] = word
	}
	return compared
}
