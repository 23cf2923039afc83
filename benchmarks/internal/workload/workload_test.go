package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var generators = map[string]func(seed uint64, rows int64) *Table{
	"logs":    func(seed uint64, rows int64) *Table { return Logs(seed, rows, 1) },
	"tickets": Tickets,
}

func allRows(t *Table) []byte { return t.AppendRows(nil, CSV, 0, t.Rows) }

func TestRowsDependOnSeedAndNumberAlone(t *testing.T) {
	for name, generate := range generators {
		table, again, other := generate(1, 500), generate(1, 500), generate(2, 500)
		tail := again.AppendRows(nil, CSV, 123, 500)
		if !bytes.Equal(allRows(table), append(again.AppendRows(nil, CSV, 0, 123), tail...)) || table.Name() != again.Name() {
			t.Errorf("%s: one seed gives two tables", name)
		}
		if bytes.Equal(allRows(table), allRows(other)) || table.Name() == other.Name() {
			t.Errorf("%s: two seeds give one table", name)
		}
	}
}

func TestJSONHasTheValuesOfCSV(t *testing.T) {
	for name, generate := range generators {
		table := generate(1, 200)
		decoder := json.NewDecoder(bytes.NewReader(table.AppendRows(nil, JSON, 0, table.Rows)))
		decoder.UseNumber()
		for n := range table.Rows {
			var row map[string]any
			if err := decoder.Decode(&row); err != nil {
				t.Fatal(name, err)
			}
			if got, want := fmt.Sprint(row), fmt.Sprint(table.values(n)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestSavedPartsHoldTheGeneratedRows(t *testing.T) {
	dir, table := t.TempDir(), Logs(1, 5000, 1)
	if err := Save(t.Context(), table.Parts(dir)); err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(IndexedLogs(1, 5000, 1).Parts(dir)[0].Path)
	header, rows, _ := bytes.Cut(saved, []byte("\n"))
	if err != nil || !bytes.HasPrefix(header, []byte("ts,customer,")) || !bytes.Equal(rows, allRows(table)) {
		t.Errorf("the file starts with %q and has %d bytes: %v", header, len(saved), err)
	}
	parts := Logs(1, 2*partRows+1, 1).Parts(dir)
	if last := parts[len(parts)-1]; len(parts) != 3 || parts[1].end != last.first || last.end-last.first != 1 {
		t.Errorf("the parts are %v", parts)
	}
}

func TestLongerLogBeginsWithTheSameRows(t *testing.T) {
	if !bytes.HasPrefix(allRows(Logs(1, 3000, 10)), allRows(Logs(1, 300, 1))) {
		t.Error("the first week differs")
	}
}

func TestQueriesAskForWhatIsThere(t *testing.T) {
	sought := regexp.MustCompile(`(?:user_id|trace_id|customer) = '?([\w-]+)`)
	for _, name := range []string{"dashboard", "scan", "text"} {
		suite, err := Builtin(name, 1, 1000, 1)
		if err != nil || len(suite.Queries) == 0 {
			t.Fatal(name, err)
		}
		rows := string(allRows(suite.Table))
		for _, query := range suite.Queries {
			variants := map[string]bool{}
			for round := range 20 {
				sql := suite.SQL(query, round)
				variants[sql] = true
				if value := sought.FindStringSubmatch(sql); strings.Contains(sql, "{") || value != nil && !strings.Contains(rows, ","+value[1]+",") {
					t.Errorf("nothing can match %s", sql)
				}
			}
			if len(variants) < 5 {
				t.Errorf("%s has %d variants in 20 rounds", query.Name, len(variants))
			}
		}
	}
}

func TestParseQueries(t *testing.T) {
	got := ParseQueries("\ufeff-- only a remark\r\n\r\n-- first\r\n-- more\r\nSET a = 1;\r\nSELECT 1;\r\n \r\n\r\nSELECT '{2}'")
	if want := []Query{{"first", "SET a = 1;\r\nSELECT 1"}, {"query_2", "SELECT '{2}'"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkGenerate(b *testing.B) {
	for name, generate := range generators {
		b.Run(name, func(b *testing.B) {
			table := generate(1, 20_000_000)
			var rows []byte
			for n := int64(0); b.Loop(); n += 1000 {
				rows = table.AppendRows(rows[:0], CSV, n, n+1000)
			}
			b.SetBytes(int64(len(rows)))
			b.ReportMetric(1000*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
