package datafile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A page may unpack to pageAllowance, which is above what common writers make, plus pageRatio times its stored size.
const (
	pageAllowance = 128 << 20
	pageRatio     = 64

	maxPageHeader = 16 << 20
)

// checkPages walks the page headers of a column chunk, since the library allocates whatever they claim.
func checkPages(file *io.SectionReader, chunk *format.ColumnMetaData, codec format.CompressionCodec) error {
	trial := unpacker{codec: codec}
	at := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	if at < 0 || at > file.Size() {
		return fmt.Errorf("%w: its pages lie outside the file", errParquetDamaged)
	}
	for end := at + min(chunk.TotalCompressedSize, file.Size()-at); at < end; {
		header, size, err := readPageHeader(io.NewSectionReader(file, at, end-at))
		if err != nil {
			return fmt.Errorf("%w: the page header at byte %d: %v", errParquetDamaged, at, err) //nolint:errorlint // io.EOF must not show
		}
		stored := int64(header.CompressedPageSize)
		if stored < 0 || stored > end-at-size {
			return fmt.Errorf("%w: the page at byte %d runs past the column's end", errParquetDamaged, at)
		}
		packed := packedPart(header, io.NewSectionReader(file, at+size, stored))
		if claim := claimedSize(header, packed, codec); claim > pageAllowance+pageRatio*uint64(stored) {
			return fmt.Errorf("%w, or needs smaller pages: the page of %d bytes at byte %d claims to unpack to %s",
				errParquetDamaged, stored, at, humanize.IBytes(claim))
		}
		if err := trial.try(packed, int(max(header.UncompressedPageSize, 0))); err != nil {
			return fmt.Errorf("%w: the page at byte %d does not unpack to the %d bytes that its header states: %v",
				errParquetDamaged, at, header.UncompressedPageSize, err) //nolint:errorlint // io.EOF must not show
		}
		at += size + stored
	}
	return nil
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
		if err = thrift.NewDecoder(reader).Decode(header); err == nil || window >= min(rest.Size(), maxPageHeader) {
			return header, int64(reader.BytesRead()), err
		}
	}
}

// packedPart returns what the codec is given of a page.
func packedPart(header *format.PageHeader, page *io.SectionReader) *io.SectionReader {
	if header.Type != format.DataPageV2 {
		return page
	}
	v2 := &header.DataPageHeaderV2.V
	levels := min(int64(max(v2.RepetitionLevelsByteLength, 0))+int64(max(v2.DefinitionLevelsByteLength, 0)), page.Size())
	if v2.IsCompressed.Valid && !v2.IsCompressed.V {
		levels = page.Size()
	}
	return io.NewSectionReader(page, levels, page.Size()-levels)
}

// claimedSize returns the most that a page says it needs: for its bytes, or for its values at four bytes each.
func claimedSize(header *format.PageHeader, packed io.ReaderAt, codec format.CompressionCodec) uint64 {
	values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues, 0)
	claim := max(uint64(max(header.UncompressedPageSize, 0)), 4*uint64(values))
	if codec == format.Snappy { // it states a size of its own
		var prefix [binary.MaxVarintLen32]byte
		n, _ := packed.ReadAt(prefix[:], 0)
		size, _ := binary.Uvarint(prefix[:n])
		claim = max(claim, size)
	}
	return claim
}
