package sequence

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// TextOptions says which encodings a sequence of texts may use, beyond those that are read without copying.
type TextOptions struct {
	// Compact allows patterns and, without a codec, symbols. A single text stays cheap to read.
	Compact bool
	Codec   segment.Codec
}

// largestTextBlock leaves room, within 32 bits, for the offsets.
const largestTextBlock = math.MaxInt32

// EncodeTexts returns a sequence of texts.
func EncodeTexts(texts []string, opts TextOptions) ([]byte, error) {
	if int(opts.Codec) >= len(codecs) {
		return nil, fmt.Errorf("there is no codec %d", opts.Codec)
	}
	w := textWriter{TextOptions: opts, out: newSection[textBlock](len(texts))}
	if opts.Compact && opts.Codec == segment.CodecNone {
		w.chooseSymbols(texts)
	}
	for block := range segment.Blocks(len(texts)) {
		from := block * blockRows
		rows := texts[from:min(from+blockRows, len(texts))]
		if size := totalLength(rows); size > largestTextBlock {
			return nil, fmt.Errorf("the %d values from row %d take %d bytes; the limit is %d", len(rows), from, size, largestTextBlock)
		}
		offset := startPayload(&w.out)
		b := w.appendBlock(rows)
		b.offset, b.size = offset, uint32(len(w.out)-int(offset)*payloadUnit)
		putEntry(w.out, block, &b)
		if block == 0 { // the others are likely to be much the same size
			w.out = slices.Grow(w.out, min(int(b.size)*9/8, 1<<20)*(len(texts)/blockRows))
		}
	}
	return w.out, nil
}

type textWriter struct {
	TextOptions
	out     record.Builder
	symbols *blockEncoder
	offsets []uint32
	scratch []byte
	trial   []byte
}

func totalLength(texts []string) (size int) {
	for _, text := range texts {
		size += len(text)
	}
	return size
}

// chooseSymbols writes a table of symbols if a sample suggests that blocks will use it.
func (w *textWriter) chooseSymbols(texts []string) {
	sample := sampleTexts(texts)
	if totalLength(sample) < smallestSample {
		return
	}
	var patterned bool
	w.scratch, _, patterned = appendPattern(w.scratch[:0], sample)
	if patterned {
		return
	}
	symbols := trainSymbols(sample)
	encoder := newBlockEncoder(symbols)
	w.scratch, w.offsets = encoder.encode(w.scratch[:0], w.offsets[:0], sample)
	if worthDecoding(len(w.scratch), totalLength(sample)) {
		w.symbols = encoder
		binary.LittleEndian.PutUint32(w.out[4:], uint32(symbols.count))
		w.out = symbols.appendTo(w.out)
	}
}

// worthDecoding reports whether an encoding saves enough to give up reading in place: a quarter.
func worthDecoding(encoded, plain int) bool { return 4*encoded <= 3*plain }

func (w *textWriter) appendBlock(texts []string) textBlock {
	start, total := len(w.out), totalLength(texts)
	var compressed textBlock
	best := total
	if w.Codec != segment.CodecNone {
		compressed = w.compress(texts)
		best = min(best, len(w.trial))
	}
	if w.Compact {
		out, b, ok := appendPattern(w.out, texts)
		if size := len(out) - start; ok && size <= best && worthDecoding(size, total) {
			w.out = out
			return b
		}
	}
	if best < total && int(compressed.length) <= best*maxExpansion {
		w.out = append(w.out, w.trial...)
		return compressed
	}
	if w.symbols != nil {
		if b, ok := w.appendSymbols(texts, total); ok {
			return b
		}
	}
	if length := len(texts[0]); length > 0 && !slices.ContainsFunc(texts, func(s string) bool { return len(s) != length }) {
		w.out = appendAll(w.out, texts)
		return textBlock{layout: layoutFixed, length: uint32(length)}
	}
	var b textBlock
	w.out, b = w.appendPlain(w.out, texts)
	return b
}

// compress leaves the compressed form of a plain block in w.trial.
func (w *textWriter) compress(texts []string) (b textBlock) {
	w.scratch, b = w.appendPlain(w.scratch[:0], texts)
	w.trial = codecs[w.Codec].compress(w.trial[:0], w.scratch)
	b.codec, b.length = w.Codec, uint32(len(w.scratch))
	return b
}

func (w *textWriter) appendPlain(dst []byte, texts []string) ([]byte, textBlock) {
	w.offsets = append(w.offsets[:0], 0)
	for i, text := range texts {
		w.offsets = append(w.offsets, w.offsets[i]+uint32(len(text)))
	}
	width := simd.Width(uint64(w.offsets[len(texts)]))
	return appendAll(simd.Pack(dst, w.offsets, width), texts), textBlock{layout: layoutPlain, width: uint8(width)}
}

func (w *textWriter) appendSymbols(texts []string, total int) (b textBlock, ok bool) {
	w.scratch, w.offsets = w.symbols.encode(w.scratch[:0], append(w.offsets[:0], 0), texts)
	if !worthDecoding(len(w.scratch), total) {
		return b, false
	}
	width := simd.Width(uint64(len(w.scratch)))
	w.out = append(simd.Pack(w.out, w.offsets, width), w.scratch...)
	return textBlock{layout: layoutSymbols, width: uint8(width)}, true
}

func appendAll(dst []byte, texts []string) []byte {
	for _, text := range texts {
		dst = append(dst, text...)
	}
	return dst
}
