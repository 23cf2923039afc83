package sequence

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/gamaydb/gamay/format/vector"
)

// Texts are decoded many at a time, as one run of codes. A loop over each text would mispredict its end, which
// takes as long as decoding it.

// runCodes is the most codes in a run. Its buffers stay in the first-level cache.
const runCodes = 2048

// runBuffers is the memory in which a run is decoded.
type runBuffers struct {
	codes [runCodes]byte
	// starts says where in text the bytes of each code start, and where those of the last one end.
	starts [runCodes + 1]uint16
	// text has room for a word at any 16-bit position, so that writing one needs no check.
	text [1<<16 + longestSymbol]byte
}

var spareRunBuffers = sync.Pool{New: func() any { return new(runBuffers) }}

// fewTexts is the most that are not worth the buffers of a run.
const fewTexts = 4

// decodeAll replaces each string of codes by its text. The texts of a run lie end to end in the arena.
func (t *symbolTable) decodeAll(texts []string, arena *vector.Arena) {
	if len(texts) <= fewTexts {
		for i, codes := range texts {
			texts[i] = t.decodeOne(codes, arena)
		}
		return
	}
	b := spareRunBuffers.Get().(*runBuffers)
	for len(texts) > 0 {
		codes, n := b.join(texts)
		if n == 0 {
			texts[0], texts = t.decodeOne(texts[0], arena), texts[1:]
			continue
		}
		all := arena.Copy(vector.UnsafeText(t.decodeRun(b, codes)))
		from, end := uint16(0), 0
		for i, text := range texts[:n] {
			end += len(text)
			to := b.starts[end]
			texts[i], from = all[from:to], to
		}
		texts = texts[n:]
	}
	spareRunBuffers.Put(b)
}

// join returns the codes of as many texts as fit in a run, and how many those are.
func (b *runBuffers) join(texts []string) (codes []byte, n int) {
	size := 0
	for ; n < len(texts) && size+len(texts[n]) <= runCodes; n++ {
		size += len(texts[n])
	}
	inPlace, adjoining := vector.Adjoining(texts[:n])
	if adjoining == n {
		return vector.UnsafeBytes(inPlace), n
	}
	vector.Touch(texts[:n])
	codes = b.codes[:0]
	for _, text := range texts[:n] {
		codes = append(codes, text...)
	}
	return codes, n
}

// decodeRun returns the text of codes, and fills b.starts.
func (t *symbolTable) decodeRun(b *runBuffers, codes []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n, i := uint16(0), 0
	for i+8 < len(codes) {
		eight, starts := (*[8]byte)(codes[i:]), (*[8]uint16)(b.starts[i:])
		starts[0], n = n, t.put(b, n, eight[0])
		starts[1], n = n, t.put(b, n, eight[1])
		starts[2], n = n, t.put(b, n, eight[2])
		starts[3], n = n, t.put(b, n, eight[3])
		starts[4], n = n, t.put(b, n, eight[4])
		starts[5], n = n, t.put(b, n, eight[5])
		starts[6], n = n, t.put(b, n, eight[6])
		starts[7], n = n, t.put(b, n, eight[7])
		word := binary.LittleEndian.Uint64(eight[:])
		escapes := (^word - ones) & word & highs
		if escapes == 0 {
			i += 8
			continue
		}
		i += bits.TrailingZeros64(escapes) / 8 // what was written from the first escape on is void
		n = b.starts[i]
		b.starts[i+1], b.text[n] = n, codes[i+1]
		n, i = n+1, i+2
	}
	for ; i < len(codes); i++ {
		b.starts[i] = n
		if codes[i] != escape {
			n = t.put(b, n, codes[i])
		} else if i+1 < len(codes) {
			i++
			b.starts[i], b.text[n] = n, codes[i]
			n++
		}
	}
	b.starts[len(codes)] = n
	return b.text[:n]
}

// put writes the symbol of a code at position n, and returns where it ends.
func (t *symbolTable) put(b *runBuffers, n uint16, code byte) uint16 {
	binary.LittleEndian.PutUint64(b.text[int(n):int(n)+longestSymbol], t.words[code])
	return n + uint16(t.lengths[code])
}
