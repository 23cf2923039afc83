package index

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/jsonmatch"
	"github.com/gamaydb/gamay/internal/textmatch"
)

func randomWord(r *rand.Rand) string {
	return oneOf(r, "disk", "Disk", "full", "the", "not", "fail", "failed", "zürich", fmt.Sprint("w", r.IntN(400)))
}

func randomSentence(r *rand.Rand) (text string) {
	for range r.IntN(6) {
		text += randomWord(r) + oneOf(r, " ", " ", ", ")
	}
	return text
}

func randomTextQuery(r *rand.Rand, depth int) string {
	if depth > 0 && r.IntN(2) == 0 {
		joint := oneOf(r, " ", " AND ", " OR ", " AND NOT ", " +")
		return "(" + oneOf(r, "", "", "-") + randomTextQuery(r, depth-1) + joint + randomTextQuery(r, depth-1) + ")"
	}
	phrase := `"` + randomWord(r) + " " + randomWord(r) + `"`
	return oneOf(r, randomWord(r), phrase, phrase+"~2", "fail*", "w1*", "zz*", "t*", "*ed", "/w.0/", "dsk~1", "[w2 TO w35}")
}

func randomDocument(r *rand.Rand, depth int) any {
	if depth == 0 || r.IntN(6) == 0 {
		return oneOf[any](r, 1, 2, 2.5, json.Number("1.0"), "1", "x", true, nil, r.IntN(300))
	}
	if r.IntN(2) == 0 {
		return map[string]any{"a": randomDocument(r, depth-1), oneOf(r, "b", "a.b"): randomDocument(r, depth-1)}
	}
	return []any{randomDocument(r, depth-1), randomDocument(r, depth-1)}[:r.IntN(3)]
}

func randomJSONCondition(r *rand.Rand, depth int) string {
	if depth > 0 && r.IntN(3) > 0 {
		joint := oneOf(r, " AND ", " AND ", " OR ", " AND NOT ")
		return "(" + randomJSONCondition(r, depth-1) + joint + randomJSONCondition(r, depth-1) + ")"
	}
	path := oneOf(r, "", ".a", ".a.b", ".a[*]", ".a[*].a", ".a[*].b", ".a[1].a", "[*].a", "[*].b", "[*].a[*]", "[0][*].b")
	return `"$` + path + `"` + oneOf(r, " = 1", " != 1", " IN ('x', 2.5)", " NOT IN (2)", " > 1", " <= 'x'", " IS NULL", " IS NOT NULL")
}

// checkSearch builds an indexed column of values, and returns a check that a search finds the rows that match.
func checkSearch(t *testing.T, r *rand.Rand, values *vector.Vector, kind segment.SearchKind) func(string, func([]string) bool) {
	options := ColumnOptions{
		Text: values.Type == format.String, JSON: values.Type == format.JSON, Raw: r.IntN(2) == 0, Codec: oneOf(r, CodecNone, CodecLZ4),
	}
	table := &table{
		schema: format.Schema{Fields: []format.Field{{Name: "c", Type: values.Type, Multi: values.Multi}}},
		rows:   vector.Batch{values}, opts: Options{Columns: map[string]ColumnOptions{"c": options}},
	}
	data, _ := table.build(t)
	s := fromBytes(t, data)
	if err := s.Verify(); err != nil {
		t.Fatal(err)
	}
	return func(query string, match func([]string) bool) {
		want := roaring.New()
		for row := range values.Len() {
			if from, to := values.Span(row); match(values.Texts[from:to]) {
				want.AddInt(row)
			}
		}
		guard(t, s.Source(), func() {
			if got, err := s.Source().Column("c").Search(kind, query); err != nil || got == nil || !got.Equals(want) {
				t.Fatalf("%s: the index finds %v (%v), but a scan %v", query, got, err, want)
			}
		})
	}
}

func TestTextIndexFindsWhatAScanFinds(t *testing.T) {
	for seed := range seeds(12) {
		r := rand.New(rand.NewPCG(seed, 1))
		values := vector.New(format.String, seed%2 == 0)
		for range oneOf(r, 20, 300, 5000) {
			values.Append(format.Value{Text: randomSentence(r)})
			if values.Multi {
				values.Append(format.Value{Text: randomSentence(r)})
				values.EndRow(false)
			}
		}
		d, kind := dialect.Standard, segment.SearchText
		if seed%3 == 0 {
			d, kind = dialect.Pinot, segment.SearchPinotText
		}
		check, scratch := checkSearch(t, r, values, kind), new(textmatch.Scratch)
		for range 40 {
			text := randomTextQuery(r, 2)
			query, err := textmatch.Parse(text, "", d)
			if err != nil {
				t.Fatal(text, err)
			}
			check(text, func(values []string) bool { return query.Match(values, scratch) })
		}
	}
}

func TestJSONIndexFindsWhatAScanFinds(t *testing.T) {
	for seed := range seeds(12) {
		r := rand.New(rand.NewPCG(seed, 1))
		values := vector.New(format.JSON, false)
		for range oneOf(r, 20, 300, 5000) {
			document, _ := json.Marshal(randomDocument(r, 3))
			values.Append(format.Value{Text: string(document)})
		}
		d, kind := dialect.Standard, segment.SearchJSON
		if seed%3 == 0 {
			d, kind = dialect.Pinot, segment.SearchPinotJSON
		}
		check, scratch := checkSearch(t, r, values, kind), new(jsonmatch.Scratch)
		for range 40 {
			text := randomJSONCondition(r, 2)
			query, err := jsonmatch.Parse(text, d)
			if err != nil {
				t.Fatal(text, err)
			}
			check(text, func(values []string) bool { return query.Match(values[0], scratch) })
		}
	}
}

func TestTextIndexOfRelease1IsNotAskedForStopWords(t *testing.T) {
	for name, hasStopWords := range map[string]bool{"indexes": false, "stopwords": true} {
		source := open(t, goldenPath(name+".seg")).Source()
		guard(t, source, func() {
			for query, answered := range map[string]bool{"time*": true, `"out of"`: hasStopWords, "o*": hasStopWords, "NOT the": hasStopWords} {
				rows, err := source.Column("text").Search(segment.SearchText, query)
				if err != nil || (rows != nil) != answered {
					t.Errorf("%s: %s gave %v, %v", name, query, rows, err)
				}
			}
		})
	}
}

func TestSearchIndexesNeedText(t *testing.T) {
	schema := &format.Schema{Fields: []format.Field{{Name: "n", Type: format.Long}}}
	rows, options := vector.Batch{{Type: format.Long, Ints: []int64{1}}}, Options{Columns: map[string]ColumnOptions{"n": {Text: true}}}
	if _, err := BuildBatch(t.Context(), io.Discard, schema, rows, options); !strings.Contains(fmt.Sprint(err), "needs STRING or JSON") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkSearch compares a search of an index with a test of every value.
func BenchmarkSearch(b *testing.B) {
	const rows = 100_000
	r, notes, documents := rand.New(rand.NewPCG(1, 2)), vector.New(format.String, false), vector.New(format.JSON, false)
	for range rows {
		notes.Append(format.Value{Text: fmt.Sprintf("Request %d timed out on shard s%d after a retry", r.IntN(1e6), r.IntN(1000))})
		documents.Append(format.Value{Text: fmt.Sprintf(`{"user":{"id":%d},"items":[{"sku":"s%d","n":1},{"sku":"x","n":2}]}`,
			r.IntN(1e6), r.IntN(1000))})
	}
	data, _ := (&table{
		schema: format.Schema{Fields: []format.Field{{Name: "note", Type: format.String}, {Name: "doc", Type: format.JSON}}},
		rows:   vector.Batch{notes, documents},
		opts:   Options{Columns: map[string]ColumnOptions{"note": {Raw: true, Text: true}, "doc": {Raw: true, JSON: true}}},
	}).build(b)
	source := fromBytes(b, data).Source()
	compare := func(name, column string, kind segment.SearchKind, query string, match func(row int) bool) {
		b.Run(name+"/index", func(b *testing.B) {
			for b.Loop() {
				guard(b, source, func() { _, _ = source.Column(column).Search(kind, query) })
			}
		})
		b.Run(name+"/scan", func(b *testing.B) {
			for b.Loop() {
				for row := range rows {
					match(row)
				}
			}
		})
	}
	for name, text := range map[string]string{"term": "s7", "prefix": "s7*", "phrase": `"shard s7"`} {
		query, _ := textmatch.Parse(text, "", dialect.Standard)
		var scratch textmatch.Scratch
		compare(name, "note", segment.SearchText, text, func(row int) bool { return query.Match(notes.Texts[row:row+1], &scratch) })
	}
	for name, text := range map[string]string{"value": `"items[*].sku" = 's7'`, "element": `"items[*].sku" = 's7' AND "items[*].n" = 1`} {
		query, _ := jsonmatch.Parse(text, dialect.Standard)
		var scratch jsonmatch.Scratch
		compare(name, "doc", segment.SearchJSON, text, func(row int) bool { return query.Match(documents.Texts[row], &scratch) })
	}
}
