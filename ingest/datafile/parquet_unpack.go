package datafile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// unpacker tries pages out before the library gets them. The library takes no limit: it grows its buffer for as long as
// a page yields bytes, and for ever if an LZ4 page is damaged.
type unpacker struct {
	codec   format.CompressionCodec
	in, out []byte
}

// unpackers fail if src holds more than fits in dst. Snappy needs none, as it keeps to the size that it states.
var unpackers = map[format.CompressionCodec]func(dst, src []byte) error{
	format.Gzip: func(dst, src []byte) error {
		r, err := gzip.NewReader(bytes.NewReader(src))
		if err != nil {
			return err
		}
		return endsWithin(r, len(dst))
	},
	format.Brotli: func(dst, src []byte) error { return endsWithin(brotli.NewReader(bytes.NewReader(src)), len(dst)) },
	format.Zstd: func(dst, src []byte) error {
		decoder, err := cappedZstd()
		if err == nil {
			_, err = decoder.DecodeAll(src, dst[:0:len(dst)])
		}
		return err
	},
	format.Lz4Raw: func(dst, src []byte) error {
		_, err := lz4.UncompressBlock(src, dst)
		return err
	},
}

var cappedZstd = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

func (u *unpacker) try(packed *io.SectionReader, size int) error {
	unpack, stored := unpackers[u.codec], int(packed.Size())
	if unpack == nil || stored == 0 {
		return nil
	}
	u.in, u.out = slices.Grow(u.in[:0], stored)[:stored], slices.Grow(u.out[:0], size)[:size]
	if _, err := io.ReadFull(packed, u.in); err != nil {
		return err
	}
	return unpack(u.out, u.in)
}

func endsWithin(r io.Reader, size int) error {
	n, err := io.Copy(io.Discard, io.LimitReader(r, int64(size)+1))
	if n > int64(size) {
		return errors.New("it holds more")
	}
	return err
}
