package ingest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/gamaydb/gamay/internal/config"
)

type visit struct {
	ID     int64    `parquet:"id,delta"`
	At     int64    `parquet:"at,timestamp(microsecond)"`
	Day    int32    `parquet:"day,date,dict"`
	Site   *string  `parquet:"site,optional,dict"`
	URL    *string  `parquet:"url,optional,plain"`
	Title  string   `parquet:"title"`
	Millis *int32   `parquet:"millis,optional"`
	Count  uint32   `parquet:"count,dict"`
	Rare   *float64 `parquet:"rare,optional"`
	Ratio  float32  `parquet:"ratio,dict"`
	Mobile *bool    `parquet:"mobile,optional"`
	Price  int64    `parquet:"price,decimal(2:12)"`
	Fee    [3]byte  `parquet:"fee,decimal(1:6)"`
	Tags   []string `parquet:"tags,list"`
}

const firstVisit = 1_700_000_000_000_001

// someVisits returns records, and the rows that they should give.
func someVisits(n int) (records []visit, rows []string) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range n {
		fee := r.Int32N(2000) - 1000
		v := visit{
			ID: int64(i), At: firstVisit + 1000*int64(i), Day: 19_000 + r.Int32N(9), Title: strings.Repeat("é", r.IntN(4)),
			Count: math.MaxUint32 - r.Uint32N(3), Ratio: float32(r.IntN(4)) + 0.5, Price: r.Int64N(2000) - 1000,
			Fee: [3]byte(binary.BigEndian.AppendUint32(nil, uint32(fee))[1:]), Tags: []string{"a", "b"}[:r.IntN(3)],
		}
		if r.IntN(3) > 0 {
			v.Site, v.Millis = new(fmt.Sprint("site", r.IntN(50))), new(r.Int32N(100)-50)
		}
		if r.IntN(3) > 0 {
			v.URL, v.Mobile = new(fmt.Sprint("/é/", i)), new(r.IntN(2) == 0)
		}
		if i%11_000 == 10_999 {
			v.Rare = new(0.25)
		}
		records = append(records, v)
		rows = append(rows, fmt.Sprintf("%d|%s|%s|%s|%s|%s|%s|%d|%s|%v|%s|%.2f|%.1f|%s", v.ID,
			time.UnixMicro(v.At).UTC().Format("2006-01-02 15:04:05.000000"), time.Unix(int64(v.Day)*86_400, 0).UTC().Format(time.DateOnly),
			orNull(v.Site), orNull(v.URL), v.Title, orNull(v.Millis), v.Count, orNull(v.Rare), v.Ratio, orNull(v.Mobile),
			float64(v.Price)/100, float64(fee)/10, strings.Join(v.Tags, ",")))
	}
	return records, rows
}

func orNull[T any](value *T) string {
	if value == nil {
		return "NULL"
	}
	return fmt.Sprint(*value)
}

// withIngestion returns the table with an ingestionConfig of these members.
func (t table) withIngestion(tb testing.TB, members string) table {
	text, _ := t.config.MarshalJSON()
	var sections map[string]json.RawMessage
	if err := json.Unmarshal(text, &sections); err != nil {
		tb.Fatal(err)
	}
	sections["ingestionConfig"] = json.RawMessage("{" + members + "}")
	text, _ = json.Marshal(sections)
	changed, err := config.ParseTable(text)
	if err != nil {
		tb.Fatal(err)
	}
	return table{t.schema, changed}
}

func TestParquetsColumnsGiveTheirValues(t *testing.T) {
	records, want := someVisits(23_000)
	for version := 1; version <= 2; version++ {
		var file bytes.Buffer
		err := parquet.Write(&file, records, parquet.DataPageVersion(version), parquet.MaxRowsPerRowGroup(15_000),
			parquet.PageBufferSize(3000), parquet.DictionaryMaxBytes(200))
		if err != nil {
			t.Fatal(err)
		}
		table, _ := inferTable(t, Inference{}, file.String())
		got, err := table.rows(t, Options{}, "visits", file.String())
		if err != nil || len(got) != len(want) {
			t.Fatalf("%d rows, %v", len(got), err)
		}
		for i := range got {
			if got[i] != want[i] {
				t.Fatalf("got  %s\nwant %s", got[i], want[i])
			}
		}
	}
}

// A table that flattens takes whole records, and none of these fields is changed by it.
func TestColumnsAndRecordsGiveTheSameSegmentsAndRejects(t *testing.T) {
	type outcome struct {
		hashes   []string
		stats    LoadStats
		rejected []RejectedRow
	}
	records, _ := someVisits(23_000)
	inferred, _ := inferTable(t, Inference{TimeColumn: "at"}, asParquet(t, records[:100]))
	records[12_345].At = 5
	content := asParquet(t, records)
	load := func(ingestion string, within *TimeRange) (o outcome) {
		options := Options{SegmentRows: 10_000, MaxErrors: -1, Within: within}
		options.Progress = func(stats LoadStats) { o.stats = stats }
		options.Rejected = func(row RejectedRow) error { o.rejected = append(o.rejected, row); return nil }
		files, err := inferred.withIngestion(t, ingestion).load(t, options, "site=other/visits", []byte(content))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			o.hashes = append(o.hashes, file.Summary.Hash)
		}
		return o
	}
	for _, c := range []struct {
		ingestion string
		within    *TimeRange
		rejected  []int64
	}{
		{`"continueOnError": false`, nil, []int64{12_346}},
		{`"continueOnError": false`, &TimeRange{firstVisit/1000 + 1, math.MaxInt64}, []int64{1, 12_346}},
		{`"filterConfig": {"filterFunction": "price < 0 AND id <> 12345"},
			"transformConfigs": [{"columnName": "url", "transformFunction": "upper(site)"}]`, nil, []int64{12_346}},
	} {
		got, want := load(c.ingestion, c.within), load(c.ingestion+`, "complexTypeConfig": {"delimiter": "."}`, c.within)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", c.ingestion, got, want)
		}
		if !slices.EqualFunc(got.rejected, c.rejected, func(row RejectedRow, line int64) bool { return row.Line == line }) {
			t.Errorf("%s rejected %+v", c.ingestion, got.rejected)
		}
	}
}

func TestTextThatIsValidOnlyWithItsNeighbourIsRefused(t *testing.T) {
	type record struct {
		Note string `parquet:"note,plain"`
	}
	table := newTable(t, `"dimensionFieldSpecs": [{"name": "note", "dataType": "STRING"}]`, `"tableIndexConfig": {}`)
	for _, records := range [][]record{{{"a\xc3"}, {""}, {"\xa9b"}}, {{"a"}, {"b\xff"}}} {
		if _, err := table.rows(t, Options{}, "notes", asParquet(t, records)); err == nil || !strings.Contains(err.Error(), "column note: a string is not valid UTF-8") {
			t.Errorf("%q gave %v", records, err)
		}
	}
}

// countingFile counts the bytes that are read from it in place.
type countingFile struct {
	*strings.Reader
	read *atomic.Int64
}

func (f countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.read.Add(int64(len(p)))
	return f.Reader.ReadAt(p, offset)
}

func TestInferenceTakesFromTheFooterWhatLaterValuesWouldShow(t *testing.T) {
	type record struct {
		TS      *int64 `parquet:"ts,optional"`
		Created int64  `parquet:"created"`
		Seen    int64  `parquet:"seen,timestamp(microsecond)"`
		Size    uint64 `parquet:"size"`
		Never   *int64 `parquet:"never,optional"`
	}
	records := make([]record, 200_000)
	for i := range records {
		records[i] = record{TS: new(1_700_000_000 + int64(i)), Created: 1_700_000_000, Seen: 1.7e15, Size: uint64(i)}
	}
	records[len(records)-1] = record{TS: nil, Created: 3, Seen: 1, Size: math.MaxUint64}
	content := asParquet(t, records)
	file := countingFile{strings.NewReader(content), new(atomic.Int64)}
	var inference Inference
	if err := inference.Add(t.Context(), "data", file); err != nil {
		t.Fatal(err)
	}
	schema, proposed, err := inference.Table("t")
	if err != nil {
		t.Fatal(err)
	}
	expectColumns(t, table{schema, proposed}, "ts LONG, created LONG, seen TIMESTAMP(6), size BIG_DECIMAL, never LONG")
	if !schema.Field("ts").HoldsTimes() || schema.Field("created").HoldsTimes() || proposed.TimeColumn != "seen" || proposed.Ingestion.SegmentTimeCheck {
		t.Errorf("the time column is %s, and the schema %+v", proposed.TimeColumn, schema.Fields)
	}
	if read := int(file.read.Load()); read > len(content)/3 {
		t.Errorf("%d of %d bytes were read", read, len(content))
	}
}

func TestTextIsReadForAsLongAsItHoldsOnlyDates(t *testing.T) {
	type record struct {
		Day    string  `parquet:"day"`
		Almost string  `parquet:"almost"`
		Late   *string `parquet:"late,optional"`
		User   string  `parquet:"user"`
	}
	records := slices.Repeat([]record{{Day: "2024-02-29", Almost: "2024-02-29", User: "user-1"}}, 60_000)
	records[59_999].Almost, records[59_999].Late = "soon", new("2024-02-29")
	table, _ := inferTable(t, Inference{}, asParquet(t, records))
	expectColumns(t, table, "day TIMESTAMP, almost STRING, late TIMESTAMP, user STRING")
	if table.config.TimeColumn != "day" {
		t.Errorf("the time column is %q", table.config.TimeColumn)
	}
}

func TestMicrosecondsPastTheFirstRowsOutliveAFileOfMilliseconds(t *testing.T) {
	type older struct {
		Sent int64 `parquet:"sent,timestamp(millisecond)"`
	}
	type newer struct {
		Sent int64 `parquet:"sent,timestamp(microsecond)"`
	}
	later := slices.Repeat([]newer{{1.7e15}}, 100_000)
	later[99_998].Sent, later[99_999].Sent = 1.7e15+1, 1.8e15
	table, _ := inferTable(t, Inference{}, asParquet(t, []older{{1.7e12}}), asParquet(t, later))
	expectColumns(t, table, "sent TIMESTAMP(6)")
}

func BenchmarkLoadParquet(b *testing.B) {
	records, _ := someVisits(1 << 20)
	content := asParquet(b, records)
	table, _ := inferTable(b, Inference{}, content)
	for b.Loop() {
		if _, err := table.load(b, Options{}, "visits", []byte(content)); err != nil {
			b.Fatal(err)
		}
	}
}
