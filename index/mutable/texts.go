package mutable

import (
	"sync/atomic"

	"github.com/gamaydb/gamay/format/vector"
)

const (
	smallestChunk = 128
	largestChunk  = 256 << 10
)

// textEnd is where a text ends. It starts where the one before it ends, or else at the start of its chunk.
type textEnd struct{ chunk, offset uint32 }

// texts is a sequence of strings, held without a pointer for each so that the garbage collector has little to trace.
type texts struct {
	ends   list[textEnd]
	chunks [][]byte
	used   int // bytes of the last chunk
	bytes  int // of all chunks
	shared atomic.Pointer[[][]byte]
}

func (t *texts) append(s string) {
	if len(t.chunks) == 0 || t.used+len(s) > len(t.chunks[len(t.chunks)-1]) {
		t.addChunk(max(len(s), smallestChunk, min(t.bytes, largestChunk)))
	}
	last := len(t.chunks) - 1
	t.used += copy(t.chunks[last][t.used:], s)
	t.ends.append(textEnd{uint32(last), uint32(t.used)})
}

func (t *texts) addChunk(size int) {
	grown := append(t.chunks, make([]byte, size))
	t.chunks, t.used, t.bytes = grown, 0, t.bytes+size
	t.shared.Store(&grown)
}

// at is for the writer.
func (t *texts) at(i uint32) string { return textAt(t.ends.pages, t.chunks, i) }

func (t *texts) size() int { return t.bytes + t.ends.size() }

func (t *texts) view() textsView { return textsView{t.ends.load(), loaded(&t.shared)} }

type textsView struct {
	ends   pages[textEnd]
	chunks [][]byte
}

func (v *textsView) at(i uint32) string { return textAt(v.ends, v.chunks, i) }

func textAt(ends pages[textEnd], chunks [][]byte, i uint32) string {
	end, from := *ends.at(i), uint32(0)
	if i > 0 {
		if before := *ends.at(i - 1); before.chunk == end.chunk {
			from = before.offset
		}
	}
	return vector.UnsafeText(chunks[end.chunk][from:end.offset])
}
