package datafile

import (
	"bufio"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/gamaydb/gamay/internal/refusal"
)

// maxWindow is the most memory that a zstd stream may ask for: what its command-line tool allows.
const maxWindow = 128 << 20

// decompress returns the content of r, which its first bytes show to be compressed or not.
func (f *File) decompress(r *bufio.Reader) (content *bufio.Reader, compressed bool, err error) {
	var inner io.Reader
	switch {
	case startsWith(r, "\x1f\x8b"):
		inner, err = gzip.NewReader(r)
	case startsWith(r, "\x28\xb5\x2f\xfd"):
		var frame zstd.Header
		head, _ := r.Peek(zstd.HeaderMaxSize)
		_ = frame.Decode(head) // The decoder will say what is wrong with it.
		window := cmp.Or(frame.WindowSize, frame.FrameContentSize)
		if err := f.options.maxPiece().check(int64(min(window, maxWindow))); err != nil {
			return nil, true, fmt.Errorf("its zstd window %w: compress it without --long", err)
		}
		limit := uint64(min(maxWindow, f.options.maxPiece()))
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(limit)); err == nil {
			inner, f.closers = decoder, append(f.closers, decoder.Close)
		}
	case isBzip2(r):
		inner = bzip2.NewReader(r)
	case startsWith(r, "PK\x03\x04") || startsWith(r, "\xd0\xcf\x11\xe0"):
		return nil, false, errors.New("it is a workbook or a zip archive: save it as CSV, or unpack it")
	case startsWith(r, "\xfd7zXZ"):
		inner, err = xz.NewReader(r)
	default:
		return r, false, nil
	}
	if err != nil {
		return nil, true, fmt.Errorf("it cannot be decompressed: %w", err)
	}
	return bufio.NewReaderSize(&inflated{Reader: inner, limit: f.options.MaxBytes}, readSize), true, nil
}

func isBzip2(r *bufio.Reader) bool {
	head, _ := r.Peek(len("BZh91AY&SY"))
	return len(head) > 4 && string(head[:3]) == "BZh" && string(head[4:]) == "1AY&SY"
}

// inflated limits decompressed bytes, and tells a damaged stream from the end of a short one.
type inflated struct {
	io.Reader
	limit, read int64
	err         error
}

func (r *inflated) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	n, r.err = r.Reader.Read(p)
	r.read += int64(n)
	if r.limit > 0 && r.read > r.limit {
		r.err = tooLarge(r.limit)
	} else if r.err != nil && !errors.Is(r.err, io.EOF) {
		r.err = fmt.Errorf("it cannot be decompressed: %w", r.err)
	}
	return n, r.err
}

func tooLarge(limit int64) error {
	return refusal.TooLarge.Errorf("decompressed, it is larger than the limit of %d bytes", limit)
}

// fill reads until p is full or the input ends. Unlike io.ReadFull, it does not hide an input that was cut short.
func fill(r io.Reader, p []byte) (n int, ended bool, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	if errors.Is(err, io.EOF) {
		return n, true, nil
	}
	return n, false, err
}
