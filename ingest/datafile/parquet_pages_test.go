package datafile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gamaydb/gamay/ingest/decode"
)

func TestParquetPageThatClaimsTooMuchIsRefusedUnread(t *testing.T) {
	type row struct {
		Text string `parquet:"text,snappy"`
	}
	var written bytes.Buffer
	if err := parquet.Write(&written, []row{{strings.Repeat("long statistics ", 200)}}, parquet.DataPageVersion(1)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		edit func(header *format.PageHeader, page []byte)
		want string
	}{
		"sound":    {func(*format.PageHeader, []byte) {}, ""},
		"stored":   {func(h *format.PageHeader, _ []byte) { h.CompressedPageSize = math.MaxInt32 }, "past the column's end"},
		"unpacked": {func(h *format.PageHeader, _ []byte) { h.UncompressedPageSize = math.MaxInt32 }, "unpack to 2.0 GiB"},
		"checksum": {func(h *format.PageHeader, _ []byte) { h.CRC = 1 }, "wrong checksum"},
		"values":   {func(h *format.PageHeader, _ []byte) { h.DataPageHeader.V.NumValues = 1 << 30 }, "unpack to 4.0 GiB"},
		"snappy":   {func(_ *format.PageHeader, page []byte) { binary.PutUvarint(page, 3<<30) }, "it holds more"},
	} {
		file, err := Open("data", bytes.NewReader(withOnlyPageEdited(t, written.Bytes(), c.edit)), Options{})
		if err != nil {
			t.Fatal(err)
		}
		var records []string
		err = file.Read(t.Context(), func() (Worker, error) { return &collector{record: decode.Record{Open: true}, all: &records}, nil })
		file.Close()
		if c.want == "" && (err != nil || len(records) != 1) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: %d records, %v", name, len(records), err)
		}
	}
}

func TestParquetPageMustUnpackWithinItsStatedSize(t *testing.T) {
	type row struct {
		Text *string `parquet:"text,optional"`
	}
	text := strings.Repeat("x", 300_000)
	for _, codec := range []compress.Codec{&parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		for _, version := range []int{1, 2} {
			var written bytes.Buffer
			if err := parquet.Write(&written, []row{{&text}, {}}, parquet.Compression(codec), parquet.DataPageVersion(version)); err != nil {
				t.Fatal(err)
			}
			if records, err := readAll(t, "data", written.String()); err != nil || !slices.Equal(records, []string{`{"text":"` + text + `"}`, "{}"}) {
				t.Errorf("%s, version %d: %d records, %v", codec, version, len(records), err)
			}
			for name, edit := range map[string]func(*format.PageHeader, []byte){
				"understated": func(h *format.PageHeader, _ []byte) { h.UncompressedPageSize = 1000 },
				"garbled":     func(_ *format.PageHeader, page []byte) { copy(page, bytes.Repeat([]byte{0xff}, len(page))) },
			} {
				records, err := readAll(t, "data", string(withOnlyPageEdited(t, written.Bytes(), edit)))
				if !errors.Is(err, errParquetDamaged) || !strings.Contains(err.Error(), "column text") ||
					!strings.Contains(err.Error(), "the page at byte 4 does not unpack") {
					t.Errorf("%s, version %d, %s: %d records, %v", codec, version, name, len(records), err)
				}
			}
		}
	}
}

func withOnlyPageEdited(t *testing.T, content []byte, edit func(*format.PageHeader, []byte)) []byte {
	source := bytes.NewReader(content)
	file, errFile := parquet.OpenFile(source, source.Size())
	header, size, errHeader := readPageHeader(io.NewSectionReader(source, int64(len(parquetMagic)), source.Size()))
	if err := errors.Join(errFile, errHeader); err != nil {
		t.Fatal(err)
	}
	page := bytes.Clone(content[int64(len(parquetMagic))+size:][:header.CompressedPageSize])
	header.CRC = 0
	edit(header, page)
	head, errHeader := thrift.Marshal(new(thrift.CompactProtocol), header)
	file.Metadata().RowGroups[0].Columns[0].MetaData.TotalCompressedSize = int64(len(head) + len(page))
	footer, errFile := thrift.Marshal(new(thrift.CompactProtocol), file.Metadata())
	if err := errors.Join(errFile, errHeader); err != nil {
		t.Fatal(err)
	}
	magic := []byte(parquetMagic)
	return bytes.Join([][]byte{magic, head, page, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), magic}, nil)
}
