package workload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var generators = map[string]func(seed uint64, rows int64) *Table{
	"logs":     func(seed uint64, rows int64) *Table { return Logs(seed, rows, 1) },
	"lineitem": Lineitem,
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
	for _, name := range []string{"dashboard", "scan", "tpch"} {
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

func TestLineitemKeepsTheRules(t *testing.T) {
	table := Lineitem(1, 12_000)
	var order, line, orders, inQuery6 int64
	for n := range table.Rows {
		row := table.values(n)
		number := func(column string) int64 {
			value, _ := strconv.ParseInt(strings.Replace(row["l_"+column], ".", "", 1), 10, 64) // decimals give cents
			return value
		}
		within := func(value, low, high int64) bool { return low <= value && value <= high }
		line++
		if number("orderkey") > order {
			order, line, orders = number("orderkey"), 1, orders+1
		}
		part, shipped, received := number("partkey"), number("shipdate"), number("receiptdate")
		rules := []bool{
			number("orderkey") == order && (order-1)%32 < 8,
			number("linenumber") == line && line <= 7,
			within(part, 1, 400) && within(number("suppkey"), 1, 20),
			within(number("quantity"), 1, 50) && within(number("discount"), 0, 10) && within(number("tax"), 0, 8),
			number("extendedprice") == number("quantity")*(90000+part/10+100*part),
			within(shipped, epochDay(1992, 1, 2), epochDay(1998, 12, 1)) && within(received-shipped, 1, 30),
			(row["l_returnflag"] == "N") == (received > 9298) && (row["l_linestatus"] == "O") == (shipped > 9298),
			within(int64(len(row["l_comment"])), 10, 43),
		}
		if broken := slices.Index(rules, false); broken >= 0 {
			t.Fatalf("%v breaks rule %d", row, broken)
		}
		if within(shipped, epochDay(1994, 1, 1), epochDay(1994, 12, 31)) && within(number("discount"), 5, 7) && number("quantity") < 24 {
			inQuery6++
		}
	}
	// Query 6 keeps 365 of 2,406 days, 3 of 11 discounts and 23 of 50 quantities.
	if share := float64(inQuery6) / float64(table.Rows); math.Abs(share-0.019) > 0.004 || orders/10 != 300 && orders/10 != 299 {
		t.Errorf("query 6 keeps %.4f of the rows, and there are %d orders", share, orders)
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
