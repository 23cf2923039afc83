package datafile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onePage describes a file with a nullable column v, as writers other than the library make it.
type onePage struct {
	column   format.SchemaElement
	present  []byte // by row, 1 or 0
	encoding format.Encoding
	values   []byte
	v2       bool
	codec    format.CompressionCodec
	pack     func([]byte) []byte
	// editFooter, if set, changes the footer's bytes.
	editFooter func([]byte) []byte
}

func (p onePage) file() string {
	rows, levelCodec := int32(len(p.present)), parquet.RLE
	levelCodec.BitWidth = 1
	levels := must(levelCodec.EncodeLevels(nil, p.present))
	if p.pack == nil {
		p.pack = slices.Clone
	}
	var header format.PageHeader
	var page []byte
	if p.v2 {
		header.Type, header.UncompressedPageSize = format.DataPageV2, int32(len(levels)+len(p.values))
		header.DataPageHeaderV2 = thrift.New(format.DataPageHeaderV2{
			NumValues: rows, NumRows: rows, NumNulls: int32(bytes.Count(p.present, []byte{0})),
			Encoding: p.encoding, DefinitionLevelsByteLength: int32(len(levels)),
		})
		page = slices.Concat(levels, p.pack(p.values))
	} else {
		content := slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(levels))), levels, p.values)
		header.UncompressedPageSize, page = int32(len(content)), p.pack(content)
		header.DataPageHeader = thrift.New(format.DataPageHeader{NumValues: rows, Encoding: p.encoding, DefinitionLevelEncoding: format.RLE})
	}
	header.CompressedPageSize = int32(len(page))
	page = slices.Concat(must(thrift.Marshal(new(thrift.CompactProtocol), &header)), page)

	p.column.Name, p.column.RepetitionType = "v", thrift.New(format.Optional)
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{
		Schema: []format.SchemaElement{{Name: "root", NumChildren: thrift.New[int32](1)}, p.column}, NumRows: int64(rows),
		KeyValueMetadata: []format.KeyValue{{Key: "key", Value: "value"}},
		RowGroups: []format.RowGroup{{NumRows: int64(rows), Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{
			Type: p.column.Type.V, Codec: p.codec, NumValues: int64(rows), DataPageOffset: 4, TotalCompressedSize: int64(len(page)),
		}}}}},
	}))
	if p.editFooter != nil {
		footer = p.editFooter(footer)
	}
	return parquetMagic + string(page) + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + parquetMagic
}

func bareLZ4(content []byte) []byte {
	block := make([]byte, lz4.CompressBlockBound(len(content)))
	return block[:must(lz4.CompressBlock(content, block, nil))]
}

func hadoopLZ4(content []byte) (framed []byte) {
	for part := range slices.Chunk(content, 5) {
		block := bareLZ4(part)
		framed = binary.BigEndian.AppendUint32(framed, uint32(len(part)))
		framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(block))), block...)
	}
	return framed
}

// sparkTime counts microseconds from the first Julian day in 64 bits, and then splits off the days.
func sparkTime(micros int64) []byte {
	const day = 86_400_000_000
	micros += 2_440_588 * day
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(micros%day*1000)), uint32(micros/day))
}

func TestParquetPagesOfOtherWriters(t *testing.T) {
	int32s, seven := format.SchemaElement{Type: thrift.New(format.Int32)}, []byte{7, 0, 0, 0}
	fixed := func(size int32) format.SchemaElement {
		return format.SchemaElement{Type: thrift.New(format.FixedLenByteArray), TypeLength: thrift.New(size)}
	}
	half, interval := fixed(2), fixed(12)
	half.LogicalType.Value, interval.ConvertedType = new(format.Float16Type), thrift.New(deprecated.Interval)

	const far = `{"v":0} {"v":2000000000} {} {"v":-2000000000} {"v":2000000000}`
	farRows := []byte{1, 1, 0, 1, 1}
	wide := must(parquet.DeltaBinaryPacked.EncodeInt64(nil, []int64{0, 2e9, -2e9, 2e9}))
	wrapped := must(parquet.DeltaBinaryPacked.EncodeInt32(nil, []int32{0, 2e9, -2e9, 2e9}))
	for name, c := range map[string]struct {
		page onePage
		want string
	}{
		"deltas of 33 bits": {onePage{column: int32s, present: farRows, encoding: format.DeltaBinaryPacked, values: wide}, far},
		"deltas of 33 bits, version 2": {onePage{
			column: int32s, present: farRows, encoding: format.DeltaBinaryPacked, values: wide, v2: true,
			codec: format.Snappy, pack: func(b []byte) []byte { return snappy.Encode(nil, b) },
		}, far},
		"deltas that wrap": {onePage{column: int32s, present: farRows, encoding: format.DeltaBinaryPacked, values: wrapped}, far},
		"only nulls":       {onePage{column: int32s, present: []byte{0, 0}, v2: true, codec: format.Snappy}, "{} {}"},
		"Hadoop's LZ4":     {onePage{column: int32s, present: []byte{1}, values: seven, codec: format.Lz4, pack: hadoopLZ4}, `{"v":7}`},
		"bare LZ4":         {onePage{column: int32s, present: []byte{1}, values: seven, codec: format.Lz4, pack: bareLZ4}, `{"v":7}`},
		"key without a value": {onePage{column: int32s, present: []byte{1}, values: seven, editFooter: func(footer []byte) []byte {
			before, after, _ := bytes.Cut(footer, []byte("\x18\x05value"))
			return slices.Concat(before, after)
		}}, `{"v":7}`},
		"FLOAT16": {onePage{column: half, present: []byte{1, 1, 1}, values: []byte{0x00, 0x3e, 0x00, 0xc0, 0x00, 0x7e}},
			`{"v":1.5} {"v":-2.0} {"v":"NaN"}`},
		"INTERVAL": {onePage{column: interval, present: []byte{1}, values: []byte{14, 0, 0, 0, 3, 0, 0, 0, 0xed, 3, 0, 0}},
			`{"v":"P14M3DT1.005S"}`},
		"INT96 that wrapped around": {onePage{
			column: format.SchemaElement{Type: thrift.New(format.Int96)}, present: []byte{1}, values: sparkTime(9_100_000_000_000_000_000),
		}, `{"v":9100000000000000}`},
		"LZO": {onePage{column: int32s, present: []byte{1}, values: seven, codec: format.LZO},
			"data: column v: the Parquet codec LZO is not supported: write the file with snappy or zstd"},
	} {
		records, err := readAll(t, "data", c.page.file())
		if err != nil {
			records = append(records, err.Error())
		}
		if got := strings.Join(records, " "); got != c.want {
			t.Errorf("%s gave %s, want %s", name, got, c.want)
		}
	}
}

func TestParquetVariantIsReadAsJSON(t *testing.T) {
	type row struct {
		V any `parquet:"v,variant"`
	}
	rows := []row{
		{map[string]any{"a": int64(1), "b": []any{"x", nil, true}, "c": map[string]any{"d": 2.5}}},
		{map[string]any{"a": "not a number"}},
		{[]any{time.UnixMicro(1_700_000_000_000_001)}},
		{int64(7)},
		{nil},
	}
	want := []string{
		`{"v":{"a":1,"b":["x",null,true],"c":{"d":2.5}}}`, `{"v":{"a":"not a number"}}`, `{"v":["2023-11-14T22:13:20.000001Z"]}`, `{"v":"7"}`, `{}`,
	}
	shredded := must(parquet.ShreddedVariant(parquet.Group{"a": parquet.Int(64), "b": parquet.List(parquet.String())}))
	for name, node := range map[string]parquet.Node{"whole": parquet.Variant(), "shredded": shredded} {
		var file bytes.Buffer
		if err := parquet.Write(&file, rows, parquet.NewSchema("root", parquet.Group{"v": node})); err != nil {
			t.Fatal(err)
		}
		if got, err := readAll(t, "data", file.String()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}
