package index

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/pool"
	"github.com/gamaydb/gamay/internal/simd"
)

var update = flag.Bool("update", false, "rewrite the golden files and the worked example in FORMAT.md")

// goldenPath finds a golden file in the folder of the version that brought it.
func goldenPath(name string) string {
	if released := filepath.Join("testdata/v1", name); exists(released) {
		return released
	}
	return filepath.Join("testdata/v2", name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readFile(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func checkGolden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(got, readFile(t, path)) {
		t.Errorf("%s has changed: if that is meant, see docs/compatibility.md", path)
	}
}

func TestGoldenFilesHoldTheirRows(t *testing.T) {
	for name, table := range goldenTables() {
		t.Run(name, func(t *testing.T) {
			data, built := table.build(t)
			released := filepath.Base(filepath.Dir(goldenPath(name+".seg"))) == "v1" // and so never written again
			if !released {
				checkGolden(t, goldenPath(name+".seg"), data)
			}
			s := open(t, goldenPath(name+".seg"))
			checkSegment(t, rand.New(rand.NewPCG(1, 1)), table, s, built.Order)
			if released {
				checkSegment(t, rand.New(rand.NewPCG(1, 1)), table, fromBytes(t, data), built.Order)
				return
			}
			guard(t, s.Source(), func() { checkGolden(t, goldenPath(name+".json"), expectations(t, table, built, s.Source())) })
		})
	}
}

func TestGoldenFileKeepsTheIdentitiesOfItsColumns(t *testing.T) {
	stored := open(t, goldenPath("identities.seg")).Source().Schema()
	identities := []string{stored.Fields[0].Identity(), stored.Fields[1].Identity()}
	if !slices.Equal(identities, []string{"place", "price"}) || !slices.Equal(stored.Dropped, []string{"note"}) {
		t.Errorf("the columns are %q, and %q are dropped", identities, stored.Dropped)
	}
}

func TestBytesAreTheSameWithAnyThreadsAndInstructions(t *testing.T) {
	defer func(usual *pool.Pool) { pool.Default = usual }(pool.Default)
	tables := goldenTables()
	tables["log"] = requestLog(10_000).indexed()
	for name, table := range tables {
		want, _ := table.build(t)
		for _, set := range simd.Supported() {
			for _, threads := range []int{1, 8} {
				pool.Default = pool.New(threads)
				restore := simd.Use(set)
				got, _ := table.build(t)
				restore()
				if !bytes.Equal(got, want) {
					t.Errorf("%s differs with %v on %d threads", name, set, threads)
				}
			}
		}
	}
}

func TestGoldenFilesCoverEveryKindAndEncoding(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range goldenNames(t) {
		sections, err := open(t, goldenPath(name+".seg")).Inspect()
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range sections {
			seen[fmt.Sprintf("%d %v", section.Kind, section.Kind)] = true
			if section.Bytes > 2*16<<10 {
				seen["several checksums"] = true
			}
			for encoding := range section.Encodings {
				seen[fmt.Sprint(section.Kind, " ", encoding)] = true
			}
		}
		if bytes.Contains(readFile(t, goldenPath(name+".seg")), []byte{0x3b, 0x30, 3, 0}) { // the cookie, and the count less one
			seen["runs in four containers"] = true
		}
	}
	for _, want := range []string{
		"several checksums", "runs in four containers",
		"1 segment", "2 schema", "3 column", "4 values", "5 ends", "6 dictionary", "7 nulls", "8 postings", "9 bloom", "10 range",
		"11 star-tree", "12 arrival", "13 text-terms", "14 text-postings", "15 json-terms", "16 json-postings", "17 null-elements",
		"18 stop-words", "19 identities", "20 paths",
		"values constant", "values packed", "values stepped", "values runs", "values decimal packed", "values decimal runs",
		"values single packed", "values single decimal packed", "values plain", "values fixed", "values pattern", "values symbols",
		"values lz4", "values zstandard", "values snappy", "postings plain", "postings roaring", "nulls plain", "nulls roaring",
	} {
		if !seen[want] {
			t.Errorf("no golden file has %q", want)
		}
	}
}

func TestSpecificationShowsTheExampleAsItIs(t *testing.T) {
	const path, opening, closing = "../FORMAT.md", "```text\n", "```\n"
	before, rest, _ := strings.Cut(string(readFile(t, path)), opening)
	_, after, _ := strings.Cut(rest, closing)
	var dump strings.Builder
	data, _ := exampleTable().build(t)
	if err := fromBytes(t, data).HexDump(&dump); err != nil {
		t.Fatal(err)
	}
	checkGolden(t, path, []byte(before+opening+dump.String()+closing+after))
}

type object = map[string]any

// expectations says what a reader should find, in the shape that testdata/README.md gives. Only the answers
// of bloom filters, and which columns have a dictionary, come from the file: the rest comes from the rows.
func expectations(t *testing.T, table *table, built Summary, src segment.Source) []byte {
	rows := table.inOrder(built.Order)
	var columns, trees []any
	for i, field := range table.schema.Fields {
		column := expectColumn(&field, rows[i], table.opts.Columns[field.Name], src.Column(field.Name))
		if partitions, ok := built.Partitions[field.Name]; ok {
			column["partitions"] = partitions
		}
		columns = append(columns, column)
	}
	for _, tree := range table.opts.StarTrees {
		trees = append(trees, expectTree(t, table, tree))
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\"rows\": %d, \"hash\": %q,\n\"arrival\": %s,\n", built.Rows, built.Hash, marshal(t, built.Order))
	fmt.Fprintf(&out, "\"columns\": %s,\n\"starTrees\": %s}\n", oneALine(t, columns), oneALine(t, trees))
	return out.Bytes()
}

func marshal(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func oneALine(t *testing.T, items []any) string {
	var lines []string
	for _, item := range items {
		lines = append(lines, "\n"+marshal(t, item))
	}
	return "[" + strings.Join(lines, ",") + "]"
}

func jsonValue(v format.Value) any {
	switch {
	case v.Type == format.Bytes:
		return hex.EncodeToString([]byte(v.Text))
	case v.Type == format.BigDecimal:
		text, _ := format.DecodeDecimal(v.Text)
		return text
	case v.Type.Kind() == format.KindText:
		return v.Text
	case v.Type.Kind() == format.KindInt:
		return v.Int
	case math.IsNaN(v.Float) || math.IsInf(v.Float, 0):
		return fmt.Sprint(v.Float)
	default:
		return v.Float
	}
}

func elementsOf(v *vector.Vector, row int) []any {
	elements := []any{}
	for i, to := v.Span(row); i < to; i++ {
		elements = append(elements, jsonValue(v.Value(i)))
	}
	return elements
}

func expectColumn(field *format.Field, v *vector.Vector, opts ColumnOptions, stored segment.Column) object {
	runs := [][2]any{}
	for row := range v.Len() {
		var cell any = elementsOf(v, row)
		if !v.Multi {
			cell = jsonValue(v.Value(row))
		}
		if last := len(runs) - 1; last >= 0 && reflect.DeepEqual(runs[last][1], cell) {
			runs[last][0] = runs[last][0].(int) + 1
		} else {
			runs = append(runs, [2]any{1, cell})
		}
	}
	column := object{
		"name": field.Name, "type": field.Type.String(), "multiValue": field.Multi, "default": jsonValue(field.NullDefault()),
		"dictionary": stored.Dictionary() != nil, "values": runs, "nulls": rowRanges(v.Len(), v.IsNull),
	}
	if stored.Stats().IrregularLists {
		column["nullElements"] = rowRanges(v.Elements(), v.IsNullElement)
	}
	if opts.Inverted {
		column["postings"] = expectPostings(v)
	}
	if opts.BloomFPP > 0 {
		column["bloom"] = expectBloom(v, stored.MayContain)
	}
	if opts.Range {
		column["range"] = stableOrder(v)
	}
	return column
}

// rowRanges lists the rows that pass as [from, to) pairs.
func rowRanges(n int, pass func(row int) bool) [][2]int {
	ranges := [][2]int{}
	for row := range n {
		if last := len(ranges) - 1; pass(row) && last >= 0 && ranges[last][1] == row {
			ranges[last][1]++
		} else if pass(row) {
			ranges = append(ranges, [2]int{row, row + 1})
		}
	}
	return ranges
}

func distinctValues(v *vector.Vector) (values []format.Value) {
	for i := range v.Elements() {
		if value := v.Value(i); i == 0 || value.Compare(values[len(values)-1]) != 0 {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, format.Value.Compare)
	return slices.CompactFunc(values, func(a, b format.Value) bool { return a.Compare(b) == 0 })
}

func expectPostings(v *vector.Vector) (lists []object) {
	for _, value := range distinctValues(v) {
		holds := func(row int) (found bool) {
			for i, to := v.Span(row); i < to; i++ {
				found = found || v.Value(i).Compare(value) == 0
			}
			return found
		}
		lists = append(lists, object{"value": jsonValue(value), "rows": rowRanges(v.Len(), holds)})
	}
	return lists
}

func expectBloom(v *vector.Vector, mayContain func(format.Value) bool) (answers [][2]any) {
	probes := distinctValues(v)
	for i := range 60 {
		probes = append(probes, format.Value{Type: v.Type, Int: -1 - int64(i), Float: float64(i) + 0.125, Text: fmt.Sprint("absent ", i)})
	}
	for _, probe := range probes {
		answers = append(answers, [2]any{jsonValue(probe), mayContain(probe)})
	}
	return answers
}

// expectTree gives the totals of the groups of every subset of a tree's dimensions.
func expectTree(t *testing.T, table *table, tree StarTreeOptions) object {
	var queries []object
	for subset := range 1 << len(tree.Dimensions) {
		q := treeQuery{groupBy: []string{}}
		for i, name := range tree.Dimensions {
			if subset>>i&1 != 0 {
				q.groupBy = append(q.groupBy, name)
			}
		}
		queries = append(queries, object{"groupBy": q.groupBy, "groups": q.overRows(t, table, tree.Aggregates)})
	}
	return object{"dimensions": tree.Dimensions, "queries": queries}
}
