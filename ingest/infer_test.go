package ingest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
)

func inferTable(t testing.TB, inference Inference, contents ...string) (inferred table, notes string) {
	t.Helper()
	inference.Options.Note = func(note string) { notes += note + "\n" }
	var err error
	for _, content := range contents {
		if err = inference.Add(t.Context(), "data", strings.NewReader(content)); err != nil {
			t.Fatal(err)
		}
	}
	if inferred.schema, inferred.config, err = inference.Table("t"); err != nil {
		t.Fatal(err)
	}
	return inferred, notes
}

func expectColumns(t *testing.T, table table, want string) {
	t.Helper()
	var columns []string
	for _, field := range table.schema.Fields {
		columns = append(columns, field.Name+" "+field.Type.String())
		if field.Multi {
			columns[len(columns)-1] += "[]"
		}
	}
	if got := strings.Join(columns, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFilesAsPeopleSaveThemGiveTheCleanTable(t *testing.T) {
	want := []string{"007|Zürich|1234.5|2024-01-02 00:00:00.0", "008|Rome, GA|-2.25|2024-01-31 00:00:00.0"}
	for name, content := range ordersAsSaved(t) {
		table, _ := inferTable(t, Inference{}, content)
		got, err := table.rows(t, Options{}, "orders", content)
		if err != nil || !slices.Equal(got, want) || !strings.EqualFold(table.schema.Fields[0].Name, "order_id") ||
			table.config.TimeColumn == "" {
			t.Errorf("%s gave %q, %v, in %+v", name, got, err, table.schema.Fields)
		}
	}
}

func TestInferredTypeLosesNothing(t *testing.T) {
	for _, c := range []struct{ cells, kind, rows, note string }{
		{"1 -2 n/a", "LONG", "1 -2 NULL", ""},
		{"1.0 2.0 1.2E+1", "LONG", "1 2 12", ""},
		{"1 2.50", "DOUBLE", "1.0 2.5", ""},
		{"1,5 1.002,25", "DOUBLE", "1.5 1002.25", ""},
		{"1,200 101,205 1,000,000", "LONG", "1200 101205 1000000", ""},
		{"1,2 1,2,3 4,5,6", "STRING", "1,2 1,2,3 4,5,6", `such as "1,2,3"`},
		{"+12 -3 0", "LONG", "12 -3 0", ""},
		{"01 10", "STRING", "01 10", ""},
		{`"3.1" "3.10"`, "STRING", "3.1 3.10", `"3.10" would lose its last digit`},
		{`"3.5" "7.10"`, "DOUBLE", "3.5 7.1", ""},
		{"3.1 3.10", "DOUBLE", "3.1 3.1", "become one"},
		{`\N a "\N"`, "STRING", `NULL a \N`, ""},
		{"12 007", "STRING", "12 007", ""},
		{"+4712345678 +4787654321", "STRING", "+4712345678 +4787654321", ""},
		{"9007199254740993 0.5", "BIG_DECIMAL", "9007199254740993 0.5", ""},
		{"123456789012345678901234567890", "BIG_DECIMAL", "123456789012345678901234567890", ""},
		{"0.1234567890123456789", "BIG_DECIMAL", "0.1234567890123456789", ""},
		{"2024-02-23T08:52:14.4319 2024-02-23", "TIMESTAMP(6)", "2024-02-23 08:52:14.4319 2024-02-23 00:00:00.0", ""},
		{"2024-02-23T08:52:14.431000", "TIMESTAMP", "2024-02-23 08:52:14.431", ""},
		{"TRUE false", "BOOLEAN", "true false", ""},
		{"NO NA SE", "STRING", "NO NA SE", ""},
		{"1 2 #DIV/0! #REF!", "LONG", "1 2 NULL NULL", ""},
		{"1 2 3 a b", "STRING", "1 2 3 a b", `2 of its 5 values, such as "a"`},
		{"$1,001.50 -$2 ($3)", "DOUBLE", "1001.5 -2.0 -3.0", ""},
		{"$1,200 $950", "LONG", "1200 950", ""},
		{"192.168.100.200 110.200.100.100", "STRING", "192.168.100.200 110.200.100.100", ""},
		{"$1 €2", "STRING", "$1 €2", "several currencies: $€"},
		{"5% 7%", "STRING", "5% 7%", `such as "5%"`},
		{"1.2.3 1.10.0", "STRING", "1.2.3 1.10.0", ""},
	} {
		content := "name\tv\nx\t" + strings.ReplaceAll(c.cells, " ", "\nx\t")
		table, notes := inferTable(t, Inference{}, content)
		rows, err := table.rows(t, Options{}, "data", content)
		got := strings.ReplaceAll(strings.Join(rows, " "), "x|", "")
		if kind := table.schema.Field("v").Type.String(); err != nil || kind != c.kind || got != c.rows ||
			!strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s became %s %q, %v, with the notes %q", c.cells, kind, got, err, notes)
		}
	}
}

func TestNAInTextIsPointedOutWhereItIsNullElsewhere(t *testing.T) {
	for content, noted := range map[string]bool{
		"mass,sex\n3750,male\nNA,NA\n3800,female\n": true,
		"people,country\n3,NA\n5,NO\n":              false,
	} {
		_, notes := inferTable(t, Inference{}, content)
		if strings.Contains(notes, "keeps NA as text") != noted {
			t.Errorf("%q gave the notes %q", content, notes)
		}
	}
}

func TestLastRowAndLastFileCount(t *testing.T) {
	table, _ := inferTable(t, Inference{}, "n,zip\n"+strings.Repeat("123456789,10115\n", 150_000)+"0.5,01067\n",
		`{"N": 1, "tags": ["a"], "doc": [{}]}`+"\n{}")
	expectColumns(t, table, "n DOUBLE, zip STRING, tags STRING[], doc JSON")
}

func TestAwkwardNamesBecomeDistinctColumns(t *testing.T) {
	const content = ",Unit price (€),id,ID,share %,share $,id,,%\na,b,c,d,e,f,g,,h\n"
	table, _ := inferTable(t, Inference{}, content)
	expectColumns(t, table,
		"column1 STRING, Unit_price STRING, id STRING, ID_2 STRING, share STRING, share_2 STRING, id_2_2 STRING, column9 STRING")
	if got, err := table.rows(t, Options{}, "data", content); err != nil || !slices.Equal(got, []string{"a|b|c|d|e|f|g|h"}) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestWhereTheHeaderIs(t *testing.T) {
	for content, want := range map[string]string{
		"1,Oslo\n2,Lima\n":                   "column1 LONG, column2 STRING",
		"country,2023,2024\nPeru,1,2\n":      "country STRING, 2023 LONG, 2024 LONG",
		"price\n-1,5\n2,25\n":                "price DOUBLE",
		"name,city,,,\nann,Oslo,y,z,w\n":     "name STRING, city STRING, column3 STRING, column4 STRING, column5 STRING",
		"name,,,\nann,1,2,3\nbo,4,5,6\n":     "name STRING, column2 LONG, column3 LONG, column4 LONG",
		",n\n0,1\n1,2\n":                     "column1 LONG, n LONG",
		"Report,,\nname,a,b\nx,y,1\n":        "name STRING, a STRING, b LONG",
		"Report,,\n,,\nname,a,b\nx,y,z\n":    "name STRING, a STRING, b STRING",
		"ann,2001\nbo,2002\ncy,2003\n":       "column1 STRING, column2 LONG",
		"first,last\nAda,\nAlan,Turing\n":    "first STRING, last STRING",
		"city,weight\n,kg\nOslo,1\nLima,2\n": "city STRING, weight LONG",
		"#id,city\n1,Oslo\n":                 "id LONG, city STRING",
		"note\nplain\nwith, a comma\nmore\n": "note STRING",
	} {
		table, _ := inferTable(t, Inference{}, content)
		expectColumns(t, table, want)
	}
}

func TestTimeColumn(t *testing.T) {
	for _, c := range []struct{ content, asked, want string }{
		{"born,ts\n2001-01-01,1700000000\n", "", "ts 1:SECONDS:EPOCH"},
		{"born,ts\n2001-01-01,1700000000\n", "born", "born TIMESTAMP"},
		{"born,ts\n2001-01-01,\n2001-01-01,1700000000000\n", "", "born TIMESTAMP"},
		{"born,createdAt\n1901-01-01,1700000000000000\n", "", "createdAt 1:MICROSECONDS:EPOCH"},
		{"born,n\n1901-01-01,1\n", "", "born TIMESTAMP"},
		{"order_date,n\n20240131,1\n", "", "order_date 1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd"},
		{"wait_time,bytes\n20000,1700000000\n", "", ""},
		{"ts,n\n1700000000,1\n", "none", ""},
	} {
		table, _ := inferTable(t, Inference{TimeColumn: c.asked}, c.content)
		got := table.config.TimeColumn
		if got != "" {
			got += " " + table.schema.Field(got).TimeFormat
		}
		if _, err := table.load(t, Options{}, "data", []byte(c.content)); err != nil || got != c.want {
			t.Errorf("%q gave %q, %v, want %q", c.content, got, err, c.want)
		}
	}
}

func TestIndexesFollowHowSelectiveAColumnIs(t *testing.T) {
	content := "request,user_id,region,latency,note\n"
	for i := range 1000 {
		content += fmt.Sprintf("r%d,%d,region%d,%d,see page %d\n", i, i%500, i%100, i, i)
	}
	table, _ := inferTable(t, Inference{Types: map[string]format.Type{"Latency": format.Int}}, content)
	expectColumns(t, table, "request STRING, user_id LONG, region STRING, latency INT, note STRING")
	want := map[string]index.ColumnOptions{"request": {Raw: true, BloomFPP: 0.05}, "user_id": {Inverted: true}, "note": {Raw: true}}
	if got := table.config.IndexOptions().Columns; !reflect.DeepEqual(got, want) {
		t.Errorf("%+v", got)
	}
}

func TestNamesAndQuotesSayWhetherASpellingMatters(t *testing.T) {
	for content, want := range map[string]string{
		"version,dial_code,month,zip\n3.10,+47,01,01\n": "3.10|+47|1|01",
		"\"python\",\"n\"\n\"3.9\",1\n\"3.10\",2\n":     "3.9|1 3.10|2",
		"n;price\n1;1,2\n2;10,20\n":                     "1|1.2 2|10.2",
		"n,tel\n1 200,555 123 456\n":                    "1200|555 123 456",
		"order_id\n1\n2\n3b\n":                          "1 2 3b",
	} {
		table, _ := inferTable(t, Inference{}, content)
		if got, err := table.rows(t, Options{}, "data", content); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gave %q, %v, want %s", content, got, err, want)
		}
	}
}

func TestWhatInferenceCannotTellItAsks(t *testing.T) {
	asText, atTop := Inference{Types: map[string]format.Type{"v": format.String}}, Options{CSV: map[string]string{"skipLines": "0"}}
	for _, c := range []struct {
		content, message string
		remedy           Inference
		rows             string
	}{
		{"v,price\n\"1,2\",9.99\n", `column v: "1,2" could be a number or a list`, asText, "1,2|9.99"},
		{"v,price\n\"101,205\",9.99\n", `column v: "101,205" could be a number or a list`, asText, "101,205|9.99"},
		{"v\n1.100.200\n", `"1.100.200" could be a number or a list`, asText, "1.100.200"},
		{"v\tweight\n1,2\t1.234\n", "--type v=STRING", asText, "1,2|1.234"},
		{"v\tn\n1,2\t3\n", "--decimal", Inference{Options: Options{Decimal: "comma"}}, "1.2|3"},
		{"v\n1\nabout 2\n3\n", `line 3: column v: "about 2" is not a`, asText, "1 about 2 3"},
		{"v\n1\n?\n3\n", `line 3: column v: "?" is not a`, Inference{Options: Options{CSV: map[string]string{"nullStringValue": "?"}}}, "1 NULL 3"},
		{"v,,\na,b,c\nd,e,f\n", "line 1 could be a title, or a header", Inference{Options: atTop}, "a|b|c d|e|f"},
		{"Who,,What\nname,city,n\nann,Oslo,1\n", "such as 0 or 1, with --skip-lines", Inference{Options: Options{SkipLines: 1}}, "ann|Oslo|1"},
	} {
		var inference Inference
		var inferred table
		err := inference.Add(t.Context(), "data", strings.NewReader(c.content))
		if err == nil {
			inferred.schema, inferred.config, err = inference.Table("t")
		}
		if err == nil {
			_, err = inferred.rows(t, Options{}, "data", c.content)
		}
		if !strings.Contains(fmt.Sprint(err), c.message) {
			t.Errorf("%q gave %v, want %s", c.content, err, c.message)
		}
		inferred, _ = inferTable(t, c.remedy, c.content)
		if got, err := inferred.rows(t, c.remedy.Options, "data", c.content); err != nil || strings.Join(got, " ") != c.rows {
			t.Errorf("%q with its remedy gave %q, %v", c.content, got, err)
		}
	}
}
