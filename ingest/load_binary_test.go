package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"github.com/gamaydb/gamay/internal/refusal"
)

func shipments(t testing.TB) table {
	return newTable(t, `"dimensionFieldSpecs": [{"name": "id", "dataType": "LONG"}, {"name": "note", "dataType": "STRING"},
			{"name": "sizes", "dataType": "INT", "singleValueField": false}, {"name": "parcels", "dataType": "JSON"}],
		"dateTimeFieldSpecs": [{"name": "sent", "dataType": "LONG", "format": "EPOCH|MICROSECONDS"}]`,
		`"segmentsConfig": {"timeColumnName": "sent"}, "tableIndexConfig": {"nullHandlingEnabled": true}`)
}

type shipment struct {
	ID      int64     `parquet:"id"                          avro:"id"`
	Unread  string    `parquet:"unread"                      avro:"unread"`
	Note    *string   `parquet:"note,optional"               avro:"note"`
	Sizes   []int32   `parquet:"sizes,list"                  avro:"sizes"`
	Parcels []parcel  `parquet:"parcels,list"                avro:"parcels"`
	Sent    time.Time `parquet:"sent,timestamp(microsecond)" avro:"sent"`
}

type parcel struct {
	Marks  []string         `parquet:"marks"  avro:"marks"`
	Counts map[string]int32 `parquet:"counts" avro:"counts"`
}

const shipmentAvro = `{"type": "record", "name": "Shipment", "fields": [{"name": "id", "type": "long"}, {"name": "unread", "type": "string"},
	{"name": "note", "type": ["null", "string"]}, {"name": "sizes", "type": {"type": "array", "items": "int"}},
	{"name": "parcels", "type": {"type": "array", "items": {"type": "record", "name": "Parcel", "fields": [
		{"name": "marks", "type": {"type": "array", "items": "string"}}, {"name": "counts", "type": {"type": "map", "values": "int"}}]}}},
	{"name": "sent", "type": {"type": "long", "logicalType": "timestamp-micros"}}]}`

// someShipments returns records, and the rows that they should give.
func someShipments(n int) (records []shipment, rows []string) {
	r := rand.New(rand.NewPCG(9, 10))
	for i := range n {
		s := shipment{ID: 1<<53 + int64(i), Unread: "x", Sent: time.UnixMicro(1_700_000_000_000_001 + int64(i))}
		note, sizes, parcels := "NULL", []string{}, []string{}
		if r.IntN(3) > 0 {
			note = fmt.Sprint("é", i)
			s.Note = new(note)
		}
		for size := range r.IntN(3) {
			s.Sizes, sizes = append(s.Sizes, int32(size)), append(sizes, fmt.Sprint(size))
		}
		for range r.IntN(3) {
			p, counts := parcel{Marks: []string{"a", "b"}[:r.IntN(3)], Counts: map[string]int32{}}, ""
			if r.IntN(2) == 0 {
				p.Counts["k"], counts = 4, `"k":4`
			}
			marks := strings.ReplaceAll(fmt.Sprintf("%q", p.Marks), " ", ",")
			s.Parcels, parcels = append(s.Parcels, p), append(parcels, fmt.Sprintf(`{"marks":%s,"counts":{%s}}`, marks, counts))
		}
		records = append(records, s)
		rows = append(rows,
			fmt.Sprintf("%d|%s|%s|[%s]|%d", s.ID, note, strings.Join(sizes, ","), strings.Join(parcels, ","), s.Sent.UnixMicro()))
	}
	return records, rows
}

func asParquet[T any](t testing.TB, records []T) string {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, records,
		parquet.MaxRowsPerRowGroup(20_000), parquet.PageBufferSize(8<<10), parquet.Compression(&parquet.Snappy)); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func asAvro(t *testing.T, records []shipment, options ...ocf.WriterOpt) string {
	t.Helper()
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, avro.MustParse(shipmentAvro), options...)
	for i := 0; err == nil && i < len(records); i++ {
		err = w.Encode(&records[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return file.String()
}

// xzCodec only writes.
type xzCodec struct{ ocf.Codec }

func (xzCodec) Name() string { return "xz" }
func (xzCodec) Close() error { return nil }

func (xzCodec) Compress(block []byte) ([]byte, error) {
	var packed bytes.Buffer
	w, err := xz.NewWriter(&packed)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(block)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func TestParquetAndAvroGiveTheirRowsInOrder(t *testing.T) {
	records, want := someShipments(25_000)
	const few = 300
	zstandard, err := ocf.ZstdCodec(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]struct {
		content string
		rows    int
	}{
		"Parquet":         {asParquet(t, records), len(records)},
		"gzipped Parquet": {gzipped(t, asParquet(t, records[:few])), few},
		"empty Parquet":   {asParquet(t, records[:0]), 0},
		"Avro":            {asAvro(t, records), len(records)},
		"empty Avro":      {asAvro(t, nil), 0},
		"deflate":         {asAvro(t, records[:few], ocf.WithCodec(ocf.DeflateCodec(1))), few},
		"snappy":          {asAvro(t, records[:few], ocf.WithCodec(ocf.SnappyCodec())), few},
		"xz":              {asAvro(t, records[:few], ocf.WithCodec(xzCodec{})), few},
		"zstandard":       {asAvro(t, records[:few], ocf.WithCodec(zstandard)), few},
	} {
		got, err := shipments(t).rows(t, Options{}, "shipments", file.content)
		if err != nil || len(got) != file.rows {
			t.Fatalf("%s gave %d rows, %v", name, len(got), err)
		}
		for i := range got {
			if got[i] != want[i] {
				t.Fatalf("%s: row %d is %s, want %s", name, i, got[i], want[i])
			}
		}
	}
}

func TestBadValueInABinaryFileNamesItsRow(t *testing.T) {
	records, _ := someShipments(10)
	records[6].Sent = time.UnixMicro(5)
	for _, content := range []string{asParquet(t, records), asAvro(t, records)} {
		var rejected []RejectedRow
		options := Options{MaxErrors: 1, Rejected: func(row RejectedRow) error { rejected = append(rejected, row); return nil }}
		rows, err := shipments(t).rows(t, options, "shipments", content)
		if err != nil || len(rows) != 9 || len(rejected) != 1 || rejected[0].Line != 7 ||
			!strings.Contains(rejected[0].Text, `"id":9007199254740998`) {
			t.Errorf("%d rows, %v, rejected %+v", len(rows), err, rejected)
		}
	}
}

func TestDamagedBinaryFilesAreRefusedWithoutACrash(t *testing.T) {
	records, want := someShipments(40)
	table, r := shipments(t), rand.New(rand.NewPCG(11, 12))
	for _, whole := range []string{asParquet(t, records), asAvro(t, records, ocf.WithCodec(ocf.SnappyCodec()))} {
		for range 60 {
			cut := whole[:len(whole)-1-r.IntN(len(whole)/4)]
			if _, err := table.load(t, Options{}, "shipments", []byte(cut)); refusal.KindOf(err) != refusal.Invalid {
				t.Fatalf("a file that was cut short gave %v", err)
			}
			// Both formats have checksums on their data, though not on the names and counts around it.
			damaged := []byte(whole)
			damaged[r.IntN(len(damaged))] ^= 1 << r.IntN(8)
			got, err := table.rows(t, Options{}, "shipments", string(damaged))
			if err != nil && refusal.KindOf(err) != refusal.Invalid || err == nil && len(got) != len(want) {
				t.Fatalf("a damaged file gave %d rows, %v", len(got), err)
			}
		}
	}
}

func TestParquetsDeclaredTypesAreKeptInTheFilesOrder(t *testing.T) {
	type record struct {
		Price    int64    `parquet:"price,decimal(3:18)"`
		Wide     [9]byte  `parquet:"wide,decimal(2:20)"`
		Unsigned uint64   `parquet:"unsigned"`
		Small    uint32   `parquet:"small"`
		Ratio    float32  `parquet:"ratio"`
		Day      int32    `parquet:"day,date"`
		Sent     int64    `parquet:"sent,timestamp(microsecond)"`
		Clock    int64    `parquet:"clock,time(microsecond)"`
		Key      [16]byte `parquet:"key,uuid"`
		Raw      []byte   `parquet:"raw"`
		OK       bool     `parquet:"ok"`
		Never    *int32   `parquet:"never,optional"`
		Sizes    []int32  `parquet:"sizes,list"`
		Country  string   `parquet:"country"`
	}
	const columns = "price DECIMAL(18,3), wide BIG_DECIMAL, unsigned BIG_DECIMAL, small LONG, ratio FLOAT, day DATE, sent TIMESTAMP(6), " +
		"clock STRING, key STRING, raw BYTES, ok BOOLEAN, never LONG, sizes LONG[], country STRING"
	content := asParquet(t, []record{{
		-1500, [9]byte{0: 1}, 1<<64 - 1, 1<<32 - 1, 0.1, 19782, 1_700_000_000_000_001, 3_723_000_004, [16]byte{15: 1}, []byte{0xff}, true,
		nil, nil, "NA",
	}})
	table, _ := inferTable(t, Inference{}, content)
	expectColumns(t, table, columns)
	got, err := table.rows(t, Options{}, "values", content)
	want := []string{"-1.500|184467440737095516.16|18446744073709551615|4294967295|0.1|2024-02-29|2023-11-14 22:13:20.000001|" +
		"01:02:03.000004|00000000-0000-0000-0000-000000000001|ff|true|NULL||NA"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}

	table, _ = inferTable(t, Inference{}, asParquet[record](t, nil))
	expectColumns(t, table, strings.Replace(columns, "unsigned BIG_DECIMAL", "unsigned STRING", 1))
}

func TestAvrosDeclaredTypesAreKeptInTheFilesOrder(t *testing.T) {
	schema := avro.MustParse(`{"type": "record", "name": "Sale", "fields": [
		{"name": "price", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]},
		{"name": "day", "type": {"type": "int", "logicalType": "date"}},
		{"name": "opens", "type": {"type": "int", "logicalType": "time-millis"}},
		{"name": "scans", "type": {"type": "array", "items": ["null", {"type": "long", "logicalType": "timestamp-micros"}]}}]}`)
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema)
	if err != nil {
		t.Fatal(err)
	}
	day, scan := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), time.UnixMicro(1_700_000_000_000_001)
	err = errors.Join(
		w.Encode(map[string]any{"price": big.NewRat(5, 2), "day": day, "opens": 9 * time.Hour, "scans": []any{nil, scan}}),
		w.Encode(map[string]any{"price": nil, "day": day, "opens": time.Millisecond, "scans": []any{}}), w.Close())
	if err != nil {
		t.Fatal(err)
	}
	table, _ := inferTable(t, Inference{}, file.String())
	expectColumns(t, table, "price DECIMAL(9,2), day DATE, opens STRING, scans TIMESTAMP(6)[]")
	got, err := table.rows(t, Options{}, "sales", file.String())
	if want := []string{"2.50|2024-02-29|09:00:00|null,2023-11-14 22:13:20.000001", "NULL|2024-02-29|00:00:00.001|"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}

	for cells, want := range map[string]string{
		"$1.5,29 Feb 2024": "1.50|2024-02-29|NULL|NULL", "1.505,2024-02-29": `"1.505"`, "1,2024-02-29 08:00": "a DATE cannot hold",
	} {
		if got, err := table.rows(t, Options{}, "sales", "price,day\n"+cells); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s gave %q, %v", cells, got, err)
		}
	}
}

func TestFilesThatDeclareDifferentTypesGetOneThatHoldsBoth(t *testing.T) {
	type older struct {
		Price int32 `parquet:"price,decimal(2:9)"`
		Sent  int64 `parquet:"sent,timestamp(millisecond)"`
	}
	type newer struct {
		Price int64 `parquet:"price,decimal(4:18)"`
		Sent  int64 `parquet:"sent,timestamp(nanosecond)"`
	}
	table, notes := inferTable(t, Inference{}, asParquet(t, []older{{1, 1.7e12}}), asParquet(t, []newer{{1, 1.7e18 + 1001}}))
	expectColumns(t, table, "price BIG_DECIMAL, sent TIMESTAMP(6)")
	if !strings.Contains(notes, "nanoseconds, which are dropped") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestNaNIsAValueOnlyWhereTheFileDeclaresAFloat(t *testing.T) {
	type record struct {
		One  float64   `parquet:"one"`
		Many []float64 `parquet:"many,list"`
	}
	table := newTable(t, `"dimensionFieldSpecs": [{"name": "one", "dataType": "DOUBLE"},
		{"name": "many", "dataType": "DOUBLE", "singleValueField": false}]`, `"tableIndexConfig": {"nullHandlingEnabled": true}`)
	for content, want := range map[string]string{
		asParquet(t, []record{{math.NaN(), []float64{1, math.NaN()}}}): "NaN|1.0,NaN",
		`{"one": NaN, "many": [1]}`:                                    "NULL|1.0",
		"one,many\nNaN,1\n":                                            "NULL|1.0",
	} {
		if got, err := table.rows(t, Options{}, "data", content); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, %v, want %s", got, err, want)
		}
	}
}

func TestTimesInsideADocumentKeepTheirMicroseconds(t *testing.T) {
	type trip struct {
		Start int64 `parquet:"start,timestamp(microsecond)"`
		End   int64 `parquet:"end,timestamp(microsecond)"`
	}
	type record struct {
		Trip trip `parquet:"trip"`
	}
	content := asParquet(t, []record{{trip{1_700_000_000_000_001, 1_700_000_000_001_000}}})
	table, _ := inferTable(t, Inference{}, content)
	got, err := table.rows(t, Options{}, "trips", content)
	if want := []string{`{"start":1700000000000.001,"end":1700000000001}`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
