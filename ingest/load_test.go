package ingest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/expr"
)

type table struct {
	schema *config.Schema
	config *config.Table
}

// newTable takes the members of a schema and of a table config, without their names.
func newTable(t testing.TB, schemaMembers, tableMembers string) table {
	t.Helper()
	table := uncheckedTable(t, schemaMembers, tableMembers)
	if err := table.config.Validate(table.schema); err != nil {
		t.Fatal(err)
	}
	return table
}

func uncheckedTable(t testing.TB, schemaMembers, tableMembers string) table {
	t.Helper()
	schema, err := config.ParseSchema([]byte(`{"schemaName": "t", ` + schemaMembers + `}`))
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := config.ParseTable([]byte(`{"tableName": "t_OFFLINE", ` + tableMembers + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return table{schema, parsed}
}

func (table table) load(t testing.TB, options Options, name string, content []byte) ([]SegmentFile, error) {
	t.Helper()
	loader, err := NewTableLoader(table.schema, table.config, t.TempDir(), options)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { loader.Close() })
	if err := loader.Add(t.Context(), name, bytes.NewReader(content)); err != nil {
		return nil, err
	}
	return loader.Segments(t.Context())
}

// rows loads a file and returns its rows as text.
func (table table) rows(t testing.TB, options Options, name, content string) ([]string, error) {
	t.Helper()
	files, err := table.load(t, options, name, []byte(content))
	var rows []string
	for _, file := range files {
		rows = append(rows, dump(t, open(t, file.Path))...)
	}
	return rows, err
}

func open(t testing.TB, path string) *index.Segment {
	t.Helper()
	s, err := index.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Release() })
	return s
}

// dump returns a line for each row, with cells between bars and the values of a list between commas.
func dump(t testing.TB, s *index.Segment) []string {
	t.Helper()
	src := s.Source()
	cells := make([][]string, src.Len())
	err := src.Guard(func() {
		var v vector.Vector
		var nulls segment.Mask
		for _, field := range src.Schema().Fields {
			for block := range segment.Blocks(src.Len()) {
				src.Column(field.Name).Read(segment.WholeBlock(block, src.Len()), &v)
				hasNulls := src.Column(field.Name).Nulls(block, &nulls)
				for i := range v.Len() {
					row := block*segment.BlockRows + i
					cells[row] = append(cells[row], cellText(&v, i, hasNulls && nulls.Has(uint32(i))))
				}
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	rows := make([]string, len(cells))
	for i := range cells {
		rows[i] = strings.Join(cells[i], "|")
	}
	return rows
}

func cellText(v *vector.Vector, row int, null bool) string {
	if null {
		return "NULL"
	}
	var values []string
	for i, end := v.Span(row); i < end; i++ {
		values = append(values, string(expr.AppendText(nil, v.Value(i))))
	}
	return strings.Join(values, ",")
}

// requestLog is a table of 14 columns, like a service's log of requests.
func requestLog(t testing.TB) table {
	var dimensions, metrics []string
	for _, c := range requestColumns[1:] {
		spec := fmt.Sprintf(`{"name": %q, "dataType": %q}`, c.name, c.kind)
		if c.metric {
			metrics = append(metrics, spec)
		} else {
			dimensions = append(dimensions, spec)
		}
	}
	return newTable(t, `"dimensionFieldSpecs": [`+strings.Join(dimensions, ",")+`], "metricFieldSpecs": [`+strings.Join(metrics, ",")+`],
		"dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "EPOCH"}]`,
		`"segmentsConfig": {"timeColumnName": "ts"},
		"tableIndexConfig": {"noDictionaryColumns": ["ts", "request_id", "latency_ms", "tokens_in", "tokens_out", "cost"]}`)
}

var requestColumns = []struct {
	name   string
	kind   format.Type
	metric bool
}{
	{"ts", format.Long, false}, {"tenant", format.String, false}, {"model", format.String, false}, {"version", format.String, false},
	{"region", format.String, false}, {"endpoint", format.String, false}, {"status", format.Int, false}, {"user_id", format.Long, false},
	{"request_id", format.String, false}, {"latency_ms", format.Int, true}, {"tokens_in", format.Int, true},
	{"tokens_out", format.Int, true}, {"cost", format.Double, true}, {"error", format.String, false},
}

func requestFile(rows int, asJSON bool) []byte {
	var file []byte
	layout, separator := "", ""
	for _, c := range requestColumns {
		switch {
		case !asJSON:
			layout, file = layout+separator+"%v", append(file, separator+c.name...)
		case c.kind == format.String:
			layout += separator + `"` + c.name + `":"%v"`
		default:
			layout += separator + `"` + c.name + `":%v`
		}
		separator = ","
	}
	if asJSON {
		layout = "{" + layout + "}"
	} else {
		file = append(file, '\n')
	}
	r := rand.New(rand.NewPCG(1, 2))
	label := func(prefix string, n int) string { return fmt.Sprint(prefix, r.IntN(1+r.IntN(n))) }
	for i := range rows {
		file = fmt.Appendf(file, layout+"\n", 1_760_000_000_000+30*i+r.IntN(2000), label("tenant-", 2000), label("model-", 25),
			label("v", 7), label("region-", 13), label("call", 6), 200+r.IntN(100)/97*300, r.IntN(1+r.IntN(500_000))*2_000_003,
			fmt.Sprintf("%016x", r.Uint64()), r.IntN(1000), r.IntN(8000), r.IntN(2000), fmt.Sprintf("%.6f", r.Float64()/2), "none")
	}
	return file
}

// BenchmarkLoad measures the whole way from text to a segment file.
func BenchmarkLoad(b *testing.B) {
	const rows = 1_000_000
	for _, name := range []string{"log.csv", "log.jsonl"} {
		b.Run(name, func(b *testing.B) {
			table, content := requestLog(b), requestFile(rows, name == "log.jsonl")
			b.SetBytes(int64(len(content)))
			b.ReportAllocs()
			for b.Loop() {
				if files, err := table.load(b, Options{}, name, content); err != nil || len(files) != 1 {
					b.Fatal(len(files), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}

func TestCSVAndJSONGiveTheSameSegmentsInFileOrder(t *testing.T) {
	const rows, perSegment = 25_000, 10_000 // several chunks, and segments that end inside them
	table := requestLog(t)
	csv := requestFile(rows, false)
	fromCSV, err := table.load(t, Options{SegmentRows: perSegment}, "log.csv", csv)
	if err != nil {
		t.Fatal(err)
	}
	fromJSON, err := table.load(t, Options{SegmentRows: perSegment}, "log.json", requestFile(rows, true))
	if err != nil || len(fromCSV) != 3 || len(fromJSON) != 3 {
		t.Fatal(len(fromCSV), len(fromJSON), err)
	}
	lines := strings.Split(string(csv), "\n")[1:]
	for i, file := range fromCSV {
		if file.Summary.Hash != fromJSON[i].Summary.Hash || file.Summary.Rows != min(perSegment, rows-i*perSegment) {
			t.Errorf("segment %d: from CSV %+v, from JSON %+v", i, file.Summary, fromJSON[i].Summary)
		}
		for row, text := range dump(t, open(t, file.Path)) {
			if id := strings.Split(lines[i*perSegment+row], ",")[8]; !strings.Contains(text, id) {
				t.Fatalf("row %d of segment %d is %s, want request %s", row, i, text, id)
			}
		}
	}
}
