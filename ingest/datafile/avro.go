package datafile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync/atomic"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

const (
	avroMagic    = "Obj\x01"
	avroSyncSize = 16
	// avroChunkRows keeps a chunk small where its blocks compress well.
	avroChunkRows = 16 << 10
)

// avroFile is an Avro container: a header, then blocks of records that are compressed one by one.
type avroFile struct {
	r      *bufio.Reader
	schema *decode.AvroSchema
	codec  string
	sync   [avroSyncSize]byte
	rows   int64

	limit    int64
	maxPiece maxPiece
	inflated atomic.Int64
}

type avroBlock struct {
	rows     int64
	from, to int // in the chunk's buffer
}

var errAvroDamaged = errors.New("the Avro file is damaged or cut short")

func openAvro(r *bufio.Reader, options *Options) (*avroFile, error) {
	f := &avroFile{r: r, limit: options.MaxBytes, maxPiece: options.maxPiece()}
	metadata, err := f.readHeader()
	if err != nil {
		return nil, err
	}
	f.codec = metadata["avro.codec"]
	if !slices.Contains([]string{"", "null", "deflate", "snappy", "zstandard", "bzip2", "xz"}, f.codec) {
		return nil, fmt.Errorf("the Avro codec %q is not one of deflate, snappy, zstandard, bzip2 or xz", f.codec)
	}
	f.schema, err = decode.ParseAvroSchema(metadata["avro.schema"])
	return f, err
}

func (f *avroFile) readHeader() (map[string]string, error) {
	if _, err := f.r.Discard(len(avroMagic)); err != nil {
		return nil, err
	}
	metadata := map[string]string{}
	for {
		count, err := f.long()
		if count < 0 {
			count = -count
			_, err = f.long()
		}
		if err != nil {
			return nil, err
		}
		if count == 0 {
			_, err = io.ReadFull(f.r, f.sync[:])
			return metadata, damaged(err)
		}
		for range count {
			key, err := f.appendBytes(nil)
			if err != nil {
				return nil, err
			}
			value, err := f.appendBytes(nil)
			if err != nil {
				return nil, err
			}
			if name := string(key); name == "avro.codec" || name == "avro.schema" {
				metadata[name] = string(value)
			}
		}
	}
}

func damaged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errAvroDamaged
	}
	return err
}

func (f *avroFile) long() (int64, error) {
	n, err := binary.ReadVarint(f.r)
	return n, damaged(err)
}

func (f *avroFile) appendBytes(dst []byte) ([]byte, error) {
	size, err := f.long()
	if err != nil {
		return dst, err
	}
	if size < 0 || size > maxRecordSize {
		return dst, fmt.Errorf("%w, or has a block of more than %d MB", errAvroDamaged, maxRecordSize>>20)
	}
	if err := f.checkBlock(size); err != nil {
		return dst, err
	}
	dst = append(dst, make([]byte, size)...)
	_, err = io.ReadFull(f.r, dst[len(dst)-int(size):])
	return dst, damaged(err)
}

func (f *avroFile) next(c *chunk) (err error) {
	c.buffer, c.blocks, c.first = c.buffer[:0], c.blocks[:0], f.rows+1
	for len(c.buffer) < chunkSize && f.rows-c.first < avroChunkRows && len(c.blocks) < avroChunkRows {
		if _, err := f.r.Peek(1); errors.Is(err, io.EOF) && len(c.blocks) > 0 {
			break
		} else if err != nil {
			return err
		}
		block := avroBlock{from: len(c.buffer)}
		if block.rows, err = f.long(); err != nil {
			return err
		}
		if c.buffer, err = f.appendBytes(c.buffer); err != nil {
			return err
		}
		var sync [avroSyncSize]byte
		if _, err := io.ReadFull(f.r, sync[:]); err != nil {
			return damaged(err)
		}
		if sync != f.sync || block.rows < 0 || block.rows > maxRecordSize {
			return fmt.Errorf("after row %d: %w", f.rows, errAvroDamaged)
		}
		block.to = len(c.buffer)
		c.blocks, f.rows = append(c.blocks, block), f.rows+block.rows
	}
	return nil
}

func (f *avroFile) newScanner(record *decode.Record) (scanner, error) {
	return &avroScanner{file: f, decoder: decode.NewAvro(record, f.schema)}, nil
}

type avroScanner struct {
	file    *avroFile
	decoder *decode.Avro
	buffer  []byte
	zstd    *zstd.Decoder

	chunk  *chunk
	blocks []avroBlock // those not yet opened
	rest   string      // of the open block
	left   int64       // its records
	row    int64
}

func (s *avroScanner) reset(c *chunk) {
	s.chunk, s.blocks, s.rest, s.left, s.row = c, c.blocks, "", 0, c.first-1
}

func (s *avroScanner) place() (int64, string) { return s.row, "" }

func (s *avroScanner) scan() (err error) {
	for s.left == 0 {
		switch {
		case s.rest != "":
			return fatalError{errAvroDamaged}
		case len(s.blocks) == 0:
			return io.EOF
		}
		block := s.blocks[0]
		data, err := s.inflate(s.chunk.buffer[block.from:block.to])
		if limit := s.file.limit; err == nil && limit > 0 && s.file.inflated.Add(int64(len(data))) > limit {
			err = tooLarge(limit)
		}
		if err != nil {
			s.row++
			return fatalError{fmt.Errorf("its block cannot be decompressed: %w", damaged(err))}
		}
		s.blocks, s.rest, s.left = s.blocks[1:], vector.UnsafeText(data), block.rows
	}
	s.row++
	s.left--
	if s.rest, err = s.decoder.Decode(s.rest); err != nil {
		return fatalError{err}
	}
	return nil
}

// maxBlock returns the most bytes that a block may hold.
func (f *avroFile) maxBlock() int64 { return min(maxRecordSize, int64(f.maxPiece)) }

func (f *avroFile) checkBlock(size int64) error {
	if size > maxRecordSize {
		return fmt.Errorf("it holds more than %d MB", maxRecordSize>>20)
	}
	if err := f.maxPiece.check(size); err != nil {
		return fmt.Errorf("a block %w", err)
	}
	return nil
}

func (s *avroScanner) inflate(block []byte) (_ []byte, err error) {
	switch s.file.codec {
	case "deflate":
		return s.readAll(flate.NewReader(bytes.NewReader(block)))
	case "bzip2":
		return s.readAll(bzip2.NewReader(bytes.NewReader(block)))
	case "xz":
		r, err := xz.NewReader(bytes.NewReader(block))
		if err != nil {
			return nil, err
		}
		return s.readAll(r)
	case "snappy":
		return s.unsnappy(block)
	case "zstandard":
		if s.zstd == nil {
			if s.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(s.file.maxBlock()))); err != nil {
				return nil, err
			}
		}
		s.buffer, err = s.zstd.DecodeAll(block, s.buffer[:0])
		return s.buffer, err
	default:
		return block, nil
	}
}

func (s *avroScanner) readAll(r io.Reader) ([]byte, error) {
	buffer := bytes.NewBuffer(s.buffer[:0])
	n, err := buffer.ReadFrom(io.LimitReader(r, s.file.maxBlock()+1))
	s.buffer = buffer.Bytes()
	return s.buffer, cmp.Or(s.file.checkBlock(n), err)
}

func (s *avroScanner) unsnappy(block []byte) (_ []byte, err error) {
	end := len(block) - crc32.Size
	if end < 0 {
		return nil, errAvroDamaged
	}
	size, _ := snappy.DecodedLen(block[:end])
	if err := s.file.checkBlock(int64(size)); err != nil {
		return nil, err
	}
	if s.buffer, err = snappy.Decode(s.buffer[:cap(s.buffer)], block[:end]); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(s.buffer) != binary.BigEndian.Uint32(block[end:]) {
		return nil, errors.New("its checksum is wrong")
	}
	return s.buffer, nil
}
