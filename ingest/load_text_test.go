package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/gamaydb/gamay/internal/refusal"
)

func orders(t testing.TB) table {
	return newTable(t, `"dimensionFieldSpecs": [{"name": "order_id", "dataType": "STRING"}, {"name": "city", "dataType": "STRING"}],
		"metricFieldSpecs": [{"name": "total", "dataType": "DOUBLE"}],
		"dateTimeFieldSpecs": [{"name": "day", "dataType": "STRING", "format": "SIMPLE_DATE_FORMAT|yyyy-MM-dd"}]`,
		`"segmentsConfig": {"timeColumnName": "day"}, "tableIndexConfig": {"nullHandlingEnabled": true}`)
}

const (
	ordersHeader = "order_id,city,total,day\n"
	ordersBody   = "007,Zürich,1234.5,2024-01-02\n008,\"Rome, GA\",-2.25,2024-01-31\n"
	ordersCSV    = ordersHeader + ordersBody
	firstOrder   = `{"order_id": "007", "city": "Zürich", "total": 1234.5, "day": "2024-01-02"}`
	secondOrder  = `{"day": "2024-01-31", "order_id": "008", "city": "Rome, GA", "total": -2.25}`
)

var ordersRows = []string{"007|Zürich|1234.5|2024-01-02", "008|Rome, GA|-2.25|2024-01-31"}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	t.Helper()
	text, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func ordersAsSaved(t *testing.T) map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(ordersCSV) }
	delimited := func(d string, pairs ...string) string { return replace(append(pairs, ", ", ", ", ",", d)...) }
	return map[string]string{
		"clean":            ordersCSV,
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"no last line end": strings.TrimSpace(ordersCSV),
		"BOM":              "\ufeff" + ordersCSV,
		"UTF-16":           encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), delimited("\t")),
		"gzip":             gzipped(t, ordersHeader) + gzipped(t, ordersBody),
		"zstd":             string(zstd.EncodeTo(nil, []byte(ordersCSV))),
		"bars":             delimited("|"),
		"Excel's hint":     "sep=:\n" + delimited(":"),
		"German":           delimited(";", "1234.5", "1.234,5", "-2.25", "-2,25", "2024-01-02", "02.01.2024", "2024-01-31", "31.01.2024"),
		"American":         replace("1234.5", `"1,234.50"`, "-2.25", "(2.25)", "2024-01-02", "1/2/2024", "2024-01-31", "1/31/2024"),
		"British":          replace("2024-01-02", "02/01/2024", "2024-01-31", "31/01/2024"),
		"title":            "Orders of January,,,\n,,,\n# Exported today\n" + ordersCSV,
		"dashes":           ordersHeader + ",,-,\n" + ordersBody,
		"currency":         replace("1234.5", `"$1,234.50"`, "-2.25", "-$2.25"),
		"empty rows":       replace("\n", "\n\n  \n,,,\n"),
		"header as words":  "Order ID , City,TOTAL,Day\n" + ordersBody,
		"padding":          delimited(" ,  "),
		"trailing commas":  replace("\n", ",\n"),
		"JSON lines":       firstOrder + "\r\n\r\n" + secondOrder,
		"JSON array":       " [\n" + firstOrder + ",\n" + secondOrder + "\n]\n",
		"JSON joined":      strings.ReplaceAll(firstOrder+secondOrder, `, "`, ",\n  \""),
		"JSON wrapped":     `{"count": 2, "tags": ["]"], "rows": [` + firstOrder + "," + secondOrder + `], "next": {"page": null}}`,
	}
}

func TestFilesAsPeopleSaveThemGiveTheCleanRows(t *testing.T) {
	for name, content := range ordersAsSaved(t) {
		if got, err := orders(t).rows(t, Options{}, "orders", content); err != nil || !slices.Equal(got, ordersRows) {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

func TestUnclearFilesNameTheCauseAndTheOptionThatSettlesIt(t *testing.T) {
	row := func(cells string) string { return ordersHeader + cells + "\n" }
	for _, c := range []struct {
		content, message string
		remedy           Options
		rows             []string
	}{
		{row(`1,a,2,01/02/2024`), `line 2: column day: "01/02/2024" could be day first or month first: say which with --date-order`,
			Options{DateOrder: "dmy"}, []string{"1|a|2.0|2024-02-01"}},
		{row(`1,a,"1,234",2024-01-02`), `column total: "1,234" could be 1234 or 1.234: say which with --decimal`,
			Options{Decimal: "point"}, []string{"1|a|1234.0|2024-01-02"}},
		{"total;day\n1.234;2024-01-02\n", `could be 1.234 or 1234`, Options{Decimal: "comma"}, []string{"NULL|NULL|1234.0|2024-01-02"}},
		{encoded(t, charmap.Windows1251, row("1,Москва,2,2024-01-02")), `--encoding`,
			Options{Encoding: "windows-1251"}, []string{"1|Москва|2.0|2024-01-02"}},
		{encoded(t, charmap.Windows1250, row("1,Łódź,2,2024-01-02")), `line 2: the text is not valid UTF-8: name its encoding`,
			Options{Encoding: "windows-1250"}, []string{"1|Łódź|2.0|2024-01-02"}},
		{encoded(t, charmap.Windows1252, firstOrder), `--encoding`, Options{Encoding: "latin1"}, ordersRows[:1]},
		{encoded(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), ordersCSV), `--encoding`, Options{Encoding: "utf-16be"}, ordersRows},
		{"city\tday\n\"Heroes\t2024-01-02\nLow\t2024-01-03\n12\"\t2024-01-04\n", `line 2: a quote opens here and joins lines`,
			Options{CSV: map[string]string{"quoteCharacter": "none"}},
			[]string{`NULL|"Heroes|NULL|2024-01-02`, "NULL|Low|NULL|2024-01-03", `NULL|12"|NULL|2024-01-04`}},
		{row("1,\"a,2,2024-01-02\n2,b\",3,2024-01-03"), `line 2: a quote opens here and joins lines`,
			Options{CSV: map[string]string{"quoteCharacter": `"`}}, []string{"1|a,2,2024-01-02\n2,b|3.0|2024-01-03"}},
		{ordersBody, `names none of the table's columns: name the file's columns with --header`,
			Options{CSV: map[string]string{"header": "order_id,city,total,day"}}, ordersRows},
		{"day,total\n2024-01-02,1,5\n", `line 2: the header has 2 cells, but the line has 3: "2024-01-02,1,5"; --ragged`,
			Options{Ragged: true}, []string{"NULL|NULL|1.0|2024-01-02"}},
		{row(`1,"a,2,2024-01-02`), `line 2: a quote opens here and is never closed`,
			Options{CSV: map[string]string{"quoteCharacter": "none"}}, []string{`1|"a|2.0|2024-01-02`}},
		{ordersCSV + "Total,,1232.25,\n\n", `line 4: the last line looks like a line of totals`, Options{}, nil},
		{row("1,a,about 2,2024-01-02"), `orders, line 2: column total: "about 2" is not a number`, Options{}, nil},
		{ordersHeader + ",,EUR,\n" + ordersBody, `line 2: column total: "EUR" is not a number`, Options{}, nil},
		{row("1,a,2,"), `column day: it is empty`, Options{}, nil},
		{row("1,a,2,1969-07-20"), `outside 1971 to 2071`, Options{}, nil},
		{"day,city,city\n2024-01-02,a,b\n", `names column "city" twice`, Options{}, nil},
		{"[" + firstOrder + ",\n", `the array is never closed`, Options{}, nil},
		{`{"rows": [` + firstOrder + "]", `not valid JSON`, Options{}, nil},
		{gzipped(t, ordersCSV)[:60], `cannot be decompressed`, Options{}, nil},
		{"ARROW1\x00\x00\xff\xff", `it is an Arrow or Feather file`, Options{}, nil},
		{"PK\x03\x04", `workbook or a zip archive`, Options{}, nil},
	} {
		_, err := orders(t).rows(t, Options{}, "orders", c.content)
		if refusal.KindOf(err) != refusal.Invalid || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%q gave %v, want %s", c.content, err, c.message)
		}
		if c.rows == nil {
			continue
		}
		if got, err := orders(t).rows(t, c.remedy, "orders", c.content); err != nil || !slices.Equal(got, c.rows) {
			t.Errorf("%q with %+v gave %q, %v", c.content, c.remedy, got, err)
		}
	}
}

func TestBadRowsAreFoundByLineAcrossChunks(t *testing.T) {
	const records = 40_000
	padding := strings.Repeat("x", 40)
	for name, form := range map[string]struct {
		start, good, separator, end string
		bad                         []string
	}{
		"csv": {ordersHeader, "%d,\"two\n" + padding + "\",1,2024-01-02", "\r\n", "", []string{"1,a,many,2024-01-02", `"a"b,c,1,2024-01-02`}},
		"jsonl": {"", `{"order_id": %d, "city": "}{` + padding + `", "day": "2024-01-02"}`, "\n", "\n",
			[]string{`{"order_id": "cut sho`, `{"day": 5}`, `garbage`}},
		"json": {"[\n", "  {\n    \"order_id\": %d,\n    \"city\": \"\\\"}" + padding + "\", \"day\": \"2024-01-02\"\n  }", ",\n", "\n]",
			[]string{"  {\n    \"order_id\": oops,\n    \"day\": 1\n  }"}},
	} {
		var file strings.Builder
		var wantLines, gotLines []int64
		file.WriteString(form.start)
		for i := range records {
			if i%7001 == 7000 {
				wantLines = append(wantLines, int64(strings.Count(file.String(), "\n")+1))
				file.WriteString(form.bad[len(wantLines)%len(form.bad)] + form.separator)
			}
			fmt.Fprintf(&file, form.good, i)
			if i < records-1 {
				file.WriteString(form.separator)
			}
		}
		file.WriteString(form.end)

		options := Options{MaxErrors: int64(len(wantLines)), Rejected: func(row RejectedRow) error {
			if !slices.ContainsFunc(form.bad, func(bad string) bool { return strings.HasPrefix(row.Text, strings.TrimSpace(bad)) }) {
				t.Errorf("%s: %+v was rejected", name, row)
			}
			gotLines = append(gotLines, row.Line)
			return nil
		}}
		rows, err := orders(t).rows(t, options, "orders."+name, file.String())
		if err != nil || len(rows) != records || !slices.Equal(gotLines, wantLines) {
			t.Fatalf("%s gave %d rows and %v; rejected lines %v, want %v", name, len(rows), err, gotLines, wantLines)
		}
		for i, row := range rows {
			if !strings.HasPrefix(row, fmt.Sprint(i, "|")) {
				t.Fatalf("%s: row %d is %q", name, i, row)
			}
		}
		_, err = orders(t).load(t, Options{MaxErrors: 2}, "orders."+name, []byte(file.String()))
		want := fmt.Sprintf("more than 2 bad rows; the last is orders.%s, line %d:", name, wantLines[2])
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheTablesNamesFindTheHeaderBelowNamesOfGroups(t *testing.T) {
	if got, err := orders(t).rows(t, Options{}, "orders", "Who,,What,When\n"+ordersCSV); err != nil || !slices.Equal(got, ordersRows) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFailedLoadLeavesNothingBehind(t *testing.T) {
	dir, table := t.TempDir(), requestLog(t)
	loader, err := NewTableLoader(table.schema, table.config, dir, Options{SegmentRows: 5000})
	if err != nil {
		t.Fatal(err)
	}
	cut := io.MultiReader(bytes.NewReader(requestFile(30_000, false)), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := loader.Add(t.Context(), "log.csv", cut); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("an upload that broke off gave %v", err)
	}
	if err := loader.Close(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestFileAboutSomethingElseIsRefused(t *testing.T) {
	table := newTable(t, `"dimensionFieldSpecs": [{"name": "city", "dataType": "STRING"}]`, `"tenants": {}`)
	if _, err := table.rows(t, Options{}, "pets.json", `{"pet": "cat"}`); err == nil || !strings.Contains(err.Error(), "none of its fields") {
		t.Error(err)
	}
	if rows, err := table.rows(t, Options{}, "cities.json", `{"city": null}`); err != nil || len(rows) != 1 {
		t.Errorf("a row of nulls gave %q, %v", rows, err)
	}
}

func TestTimesThatAreAllInTheWrongUnitAreRefused(t *testing.T) {
	table := newTable(t, `"dimensionFieldSpecs": [{"name": "shipped", "dataType": "TIMESTAMP"}]`, `"tenants": {}`)
	for cells, want := range map[string]string{
		"45445 n/a 45446": "a spreadsheet's count of days", "1704067200": "seconds since 1970", "45445 1704067200000": "<nil>", "n/a": "<nil>",
	} {
		_, err := table.rows(t, Options{}, "times.csv", "shipped\n"+strings.ReplaceAll(cells, " ", "\n"))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", cells, err, want)
		}
	}
}

func TestDecompressionIsLimited(t *testing.T) {
	bomb := gzipped(t, ordersHeader+strings.Repeat("\n", 4<<20))
	if _, err := orders(t).rows(t, Options{MaxBytes: 2 << 20}, "orders", bomb); refusal.KindOf(err) != refusal.TooLarge {
		t.Error(err)
	}
}

func TestBatchConfigNamesSegmentsAndSetsTheReader(t *testing.T) {
	load := func(batchConfig, content string) ([]SegmentFile, error) {
		options, err := ParseBatchConfig(batchConfig)
		if err != nil {
			return nil, err
		}
		options.SegmentRows = 2
		return orders(t).load(t, options, "upload", []byte(content))
	}
	const fixed = `{"segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": "%s"}`
	for _, c := range [][3]string{
		{`{"inputFormat": "csv", "segmentNameGenerator.configs.segment.name.postfix": "a"}`, ordersCSV, "t_2024-01-02_2024-01-31_a_0"},
		{fmt.Sprintf(fixed, "january"), "day,city\n2024-01-02,Oslo\n2024-01-03\n", "january"},
		{`{}`, "day,city\n2024-01-02,Oslo\n2024-01-0", "the header has 2 cells, but the line has 1"},
		{`{}`, "day,city\n2024-01-02,Oslo,extra\n", "the header has 2 cells, but the line has 3"},
		{`{"recordReader.prop.ragged": true}`, "day,city\n2024-01-02,Oslo,extra\n", "t_2024-01-02"},
		{`{"recordReader.prop.delimiter": "\t", "recordReader.prop.header": "day\tcity", "recordReader.prop.skipHeader": true}`,
			"a\tb\n2024-01-05\tOslo\n", "t_2024-01-05_2024-01-05_"},
		{fmt.Sprintf(fixed, "january"), ordersCSV + ordersBody, "a fixed name allows one segment"},
		{fmt.Sprintf(fixed, "../up"), ordersCSV, `starts with "."`},
		{`{"inputFormat": "orc"}`, ordersCSV, `the format "orc"`},
	} {
		files, err := load(c[0], c[1])
		if err != nil && !strings.Contains(err.Error(), c[2]) || err == nil && (len(files) != 1 || !strings.HasPrefix(files[0].Name, c[2])) {
			t.Errorf("%s gave %+v, %v, want %s", c[0], files, err, c[2])
		}
	}
}
