package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// unpacker decompresses src into dst and returns the size. It fails if src holds more than fits in dst, whereas the
// Parquet library's codecs grow their buffers for as long as a page yields bytes.
type unpacker func(dst, src []byte) (int, error)

var errHoldsMore = errors.New("it holds more")

var unpackers = map[format.CompressionCodec]unpacker{
	format.Uncompressed: unpackNothing,
	format.Snappy:       unpackSnappy,
	format.Gzip:         unpackGzip,
	format.Brotli:       func(dst, src []byte) (int, error) { return readWithin(dst, brotli.NewReader(bytes.NewReader(src))) },
	format.Zstd:         unpackZstd,
	format.Lz4:          unpackLZ4,
	format.Lz4Raw:       func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) },
}

func unpackNothing(dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, errHoldsMore
	}
	return copy(dst, src), nil
}

func unpackSnappy(dst, src []byte) (int, error) {
	size, _ := snappy.DecodedLen(src) // Decode reports a damaged size.
	if size > len(dst) {
		return 0, errHoldsMore
	}
	content, err := snappy.Decode(dst, src)
	return len(content), err
}

func unpackGzip(dst, src []byte) (int, error) {
	r, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return 0, err
	}
	return readWithin(dst, r)
}

func readWithin(dst []byte, r io.Reader) (int, error) {
	n, _, err := fill(r, dst)
	if err != nil {
		return 0, err
	}
	more, _, err := fill(r, make([]byte, 1))
	if more > 0 {
		return 0, errHoldsMore
	}
	return n, err
}

var cappedZstd = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func unpackZstd(dst, src []byte) (int, error) {
	decoder, err := cappedZstd()
	if err != nil {
		return 0, err
	}
	content, err := decoder.DecodeAll(src, dst[:0:len(dst)])
	return len(content), err
}

// unpackLZ4 reads the codec that writers disagree about. Hadoop puts two sizes before each block, and older versions
// of Arrow write one bare block. Only the content tells which a page has.
func unpackLZ4(dst, src []byte) (size int, _ error) {
	const sizes = 8
	rest := src
	for len(rest) >= sizes {
		unpacked, packed := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if packed > len(rest)-sizes {
			break
		}
		n, err := lz4.UncompressBlock(rest[sizes:sizes+packed], dst[size:])
		if err != nil || n != unpacked {
			break
		}
		size, rest = size+n, rest[sizes+packed:]
	}
	if len(rest) == 0 {
		return size, nil
	}
	return lz4.UncompressBlock(src, dst)
}
