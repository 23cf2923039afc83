package sequence

import (
	"errors"
	"slices"
	"sync"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/simd"
)

// maxExpansion limits how much memory a few damaged bytes can ask for. A block that would compress further is not compressed.
const maxExpansion = 4096

// codec is a general-purpose compression whose output is the same on every CPU.
type codec struct {
	name     string
	compress func(scratch, src []byte) []byte
	// decompress fills dst, and returns how many bytes src holds.
	decompress func(dst, src []byte) (int, error)
}

var codecs = [...]codec{
	segment.CodecLZ4:       {"lz4", compressLZ4, func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }},
	segment.CodecZstandard: {"zstandard", compressZstandard, decompressZstandard},
	segment.CodecSnappy:    {"snappy", compressSnappy, decompressSnappy},
}

func compressLZ4(scratch, src []byte) []byte {
	bound := lz4.CompressBlockBound(len(src))
	scratch = slices.Grow(scratch, bound)[:bound]
	n, _ := new(lz4.Compressor).CompressBlock(src, scratch) // which fails only for want of room
	return scratch[:n]
}

// Neither constructor can fail with these options.
var (
	zstandardEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
		return encoder
	})
	zstandardDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
)

func compressZstandard(scratch, src []byte) []byte { return zstandardEncoder().EncodeAll(src, scratch) }

func decompressZstandard(dst, src []byte) (int, error) {
	out, err := zstandardDecoder().DecodeAll(src, dst[:0])
	return len(out), err
}

// The Snappy package of klauspost/compress would not do: it does not promise the same bytes on every CPU.
func compressSnappy(scratch, src []byte) []byte { return snappy.Encode(scratch[:cap(scratch)], src) }

func decompressSnappy(dst, src []byte) (int, error) {
	if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
		return n, err
	}
	_, err := snappy.Decode(dst, src)
	return len(dst), err
}

var (
	buffers      = sync.Pool{New: func() any { return new([]byte) }}
	errWrongSize = errors.New("its length is not the one in the table")
)

// decompress returns a checked block's plain payload, in a buffer that the caller puts back.
func (s *Texts) decompress(block int) *[]byte {
	b, payload := s.block(block)
	buffer := buffers.Get().(*[]byte)
	*buffer = slices.Grow((*buffer)[:0], int(b.length)+simd.Padding)[:b.length]
	n, err := codecs[b.codec].decompress(*buffer, payload)
	if err == nil && n != int(b.length) {
		err = errWrongSize
	}
	if err != nil {
		s.section.Fail(b.at(), "block %d does not decompress with %s: %v", block, b.encoding(), err)
	}
	return buffer
}
