package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A page may unpack to pageAllowance, which is above what common writers make, plus pageRatio times its stored size.
const (
	pageAllowance = 128 << 20
	pageRatio     = 64

	maxPageHeader = 16 << 20
)

// plainColumns returns the library's decoders for the columns of a file, set up to read from a [plainPages]. The
// library takes a column's codec and extent from a footer, so they come from a footer without compression or an end.
func plainColumns(file *parquet.File, columns int) ([]parquet.ColumnChunk, error) {
	group := format.RowGroup{Columns: slices.Repeat([]format.ColumnChunk{{
		MetaData: format.ColumnMetaData{Codec: format.Uncompressed, NumValues: math.MaxInt64, TotalCompressedSize: math.MaxInt64},
	}}, columns)}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol),
		&format.FileMetaData{Schema: file.Metadata().Schema, RowGroups: []format.RowGroup{group}})
	if err != nil {
		return nil, err
	}
	content := slices.Concat([]byte(parquetMagic), binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), []byte(parquetMagic))
	plain, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	return plain.RowGroups()[0].ColumnChunks(), nil
}

// plainPages stands between a column chunk and the library, which allocates whatever a page claims and misreads some
// valid pages. It hands on one page after another: checked, decompressed, and in a form that the library reads right.
type plainPages struct {
	file     *io.SectionReader
	at, end  int64 // the pages that are left
	unpack   unpacker
	node     *parquetNode
	isInt32  bool
	maxPiece maxPiece

	stored, content []byte // the current page, before and after
	ready           io.Reader
	served          int64
	err             error // It stays, so that no page is passed over if the library reads on.
}

func newPlainPages(file *io.SectionReader, chunk *format.ColumnChunk, node *parquetNode, limit maxPiece) (*plainPages, error) {
	meta := &chunk.MetaData
	start := cmp.Or(meta.DictionaryPageOffset, meta.DataPageOffset)
	switch {
	case chunk.FilePath != "":
		return nil, fmt.Errorf("column chunks in other files, such as %q, are not supported: load those files", chunk.FilePath)
	case unpackers[meta.Codec] == nil:
		return nil, fmt.Errorf("the Parquet codec %s is not supported: write the file with snappy or zstd", meta.Codec)
	case start < 0 || start > file.Size():
		return nil, fmt.Errorf("%w: its pages lie outside the file", errParquetDamaged)
	}
	return &plainPages{
		file: file, at: start, end: start + min(meta.TotalCompressedSize, file.Size()-start),
		unpack: unpackers[meta.Codec], node: node, isInt32: meta.Type == format.Int32, ready: bytes.NewReader(nil),
		maxPiece: limit,
	}, nil
}

// ReadAt serves only reads that follow on one another. The library goes back only to look for a missing dictionary.
func (p *plainPages) ReadAt(dst []byte, offset int64) (n int, _ error) {
	if offset != p.served {
		return 0, errors.New("a page refers to a dictionary that is not there")
	}
	for n < len(dst) && p.err == nil {
		more, ended, _ := fill(p.ready, dst[n:]) // Reading from memory cannot fail.
		n += more
		if ended {
			p.err = p.nextPage()
		}
	}
	p.served += int64(n)
	return n, p.err
}

func (p *plainPages) nextPage() error {
	if p.at >= p.end {
		return io.EOF
	}
	start := p.at
	header, err := p.readPage()
	if err == nil {
		err = p.unpackPage(header)
	}
	if err != nil {
		return fmt.Errorf("the page at byte %d %v", start, err) //nolint:errorlint // io.EOF must not show
	}
	header.CRC, header.CompressedPageSize, header.UncompressedPageSize = 0, int32(len(p.content)), int32(len(p.content))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), header)
	p.ready = io.MultiReader(bytes.NewReader(head), bytes.NewReader(p.content))
	return err
}

// readPage reads the next page into p.stored, unless it claims too much.
func (p *plainPages) readPage() (*format.PageHeader, error) {
	header, size, err := readPageHeader(io.NewSectionReader(p.file, p.at, p.end-p.at))
	if err != nil {
		return nil, fmt.Errorf("has a bad header: %w", err)
	}
	stored := int64(header.CompressedPageSize)
	if stored < 0 || stored > p.end-p.at-size {
		return nil, errors.New("runs past the column's end")
	}
	claim := max(int64(header.UncompressedPageSize), 4*int64(valueCount(header)))
	if claim > pageAllowance+pageRatio*stored {
		return nil, fmt.Errorf("claims to unpack to %s from %d bytes: write the file with smaller pages", humanize.IBytes(uint64(claim)), stored)
	}
	if err := p.maxPiece.check(max(claim, stored)); err != nil {
		return nil, fmt.Errorf("%w: write the file with smaller pages", err)
	}
	p.stored = resized(p.stored, int(stored))
	if _, err := io.ReadFull(io.NewSectionReader(p.file, p.at+size, stored), p.stored); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	p.at += size + stored
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(p.stored) {
		return nil, errors.New("has a wrong checksum")
	}
	return header, nil
}

// resized returns n bytes with any contents. A new buffer has room to spare, as the next page may be a little larger.
func resized(buffer []byte, n int) []byte {
	if n > cap(buffer) {
		return make([]byte, n, n+n/16)
	}
	return buffer[:n]
}

func valueCount(header *format.PageHeader) int32 {
	return max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues, 0)
}

// readPageHeader decodes from memory, where the decoder checks lengths before it believes them.
func readPageHeader(rest *io.SectionReader) (header *format.PageHeader, size int64, err error) {
	for window := int64(1 << 10); ; window *= 4 {
		data := make([]byte, min(window, rest.Size()))
		if _, err := rest.ReadAt(data, 0); err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		header = new(format.PageHeader)
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(data)
		err = thrift.NewDecoder(reader).Decode(header)
		if err == nil || window >= min(rest.Size(), maxPageHeader) {
			return header, int64(reader.BytesRead()), err
		}
	}
}

// unpackPage fills p.content. The levels of a version 2 page are never compressed, and one of nulls may have no more.
func (p *plainPages) unpackPage(header *format.PageHeader) error {
	levels, unpack, encoding := 0, p.unpack, &header.DataPageHeader.V.Encoding
	if header.Type == format.DataPageV2 {
		v2 := &header.DataPageHeaderV2.V
		levels, encoding = int(max(v2.RepetitionLevelsByteLength, 0))+int(max(v2.DefinitionLevelsByteLength, 0)), &v2.Encoding
		if levels == len(p.stored) || v2.IsCompressed.Valid && !v2.IsCompressed.V {
			unpack = unpackNothing
		}
	}
	size := max(int(header.UncompressedPageSize), len(p.stored))
	if levels > len(p.stored) {
		return errors.New("is shorter than its levels")
	}
	p.content = resized(p.content, size)
	copy(p.content, p.stored[:levels])
	n, err := unpack(p.content[levels:], p.stored[levels:])
	if err != nil {
		return fmt.Errorf("does not unpack to the %d bytes that its header states: %w", header.UncompressedPageSize, err)
	}
	p.content = p.content[:levels+n]
	if !p.isInt32 || *encoding != format.DeltaBinaryPacked {
		return nil
	}
	if header.Type == format.DataPage {
		levels = p.levelsSize()
	}
	*encoding = format.Plain
	return p.expandDeltas(levels, valueCount(header))
}

// levelsSize returns where the values of a version 1 page start. Each kind of level that it has follows its length.
func (p *plainPages) levelsSize() (size int) {
	for _, deepest := range []uint8{p.node.repetition, p.node.definition} {
		if deepest > 0 && size+4 <= len(p.content) {
			size += 4 + int(binary.LittleEndian.Uint32(p.content[size:]))
		}
	}
	return min(size, len(p.content))
}

// expandDeltas writes out the INT32 values that start at p.content[start]. DuckDB does not let their differences wrap
// around, so they may need 33 bits, which only the library's decoder for INT64 reads. Its low halves are right either way.
func (p *plainPages) expandDeltas(start int, maxValues int32) error {
	deltas := p.content[start:]
	if len(deltas) == 0 {
		return nil
	}
	var count uint64
	for head, i := bytes.NewReader(deltas), 0; i < 3; i++ { // The count follows the size of blocks and their parts.
		count, _ = binary.ReadUvarint(head)
	}
	if count > uint64(maxValues) {
		return errors.New("has more values than its header states")
	}
	values, err := parquet.DeltaBinaryPacked.DecodeInt64(nil, deltas)
	if err != nil {
		return fmt.Errorf("has bad values: %w", err)
	}
	p.content = p.content[:start]
	for _, v := range values {
		p.content = binary.LittleEndian.AppendUint32(p.content, uint32(v))
	}
	return nil
}
