package decode

import (
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "word", "longer than a word", ",", ";", `"`, "\n", "\t", " ", "é", "\x01", "'"}
	for range 500 {
		dialect := Dialect{Delimiter: ",;\t"[r.IntN(3)], Quote: '"', KeepSpaces: true}
		lines := make([][]string, 1+r.IntN(6))
		for i := range lines {
			lines[i] = make([]string, 2+r.IntN(4))
			for j := range lines[i] {
				for range r.IntN(4) {
					lines[i][j] += pieces[r.IntN(len(pieces))]
				}
			}
		}
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma = rune(dialect.Delimiter)
		if err := writer.WriteAll(lines); err != nil {
			t.Fatal(err)
		}

		text, ends := file.String(), []int{0}
		for _, want := range lines {
			got, line, err := dialect.Split(text, ends[len(ends)-1])
			ends = append(ends, line.End)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("in %q, got %q, %v, want %q", text, got, err, want)
			}
		}
		for cut := range len(text) {
			if whole := dialect.WholeLines(text[:cut]); !slices.Contains(ends, whole) || whole == 0 && cut > ends[1]+1 {
				t.Fatalf("%q has whole lines up to %d, but lines end at %v", text[:cut], whole, ends)
			}
		}
	}
}

func TestDialects(t *testing.T) {
	for _, c := range []struct {
		properties map[string]string
		line       string
		want       []string
	}{
		{nil, ` a , " b " ,5" pipe,,` + "\r\nnext", []string{"a", " b ", `5" pipe`, "", ""}},
		{map[string]string{"delimiter": `\t`}, "a b\t\t c", []string{"a b", "", "c"}},
		{map[string]string{"quoteCharacter": "'"}, `'it''s,',"x"`, []string{"it's,", `"x"`}},
		{map[string]string{"quoteCharacter": "none"}, `"a,b"`, []string{`"a`, `b"`}},
		{map[string]string{"escapeCharacter": `\`}, `a\,b,"c\"d\\",e\nf`, []string{"a,b", `c"d\`, "e\nf"}},
		{map[string]string{"nullStringValue": "NULL"}, `NULL,"NULL"`, []string{"", "NULL"}},
		{map[string]string{"fileFormat": "MySQL"}, "\\N\ta\\\tb", []string{"", "a\tb"}},
		{map[string]string{"commentMarker": "#"}, `# a,"b`, []string{}},
	} {
		dialect, err := ParseDialect(c.properties)
		if dialect.Delimiter == 0 {
			dialect.Delimiter = ','
		}
		if got, _, fault := dialect.Split(c.line, 0); err != nil || fault != nil || !slices.Equal(got, c.want) {
			t.Errorf("%v: %q gave %q, %v, %v", c.properties, c.line, got, err, fault)
		}
	}
	for _, bad := range []map[string]string{{"delimiter": "::"}, {"delimiter": `"`}, {"delimiter": "\n"}, {"fileFormat": "lotus"}} {
		if _, err := ParseDialect(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTextAfterAClosingQuoteFailsOnlyItsLine(t *testing.T) {
	const text = "\"a\"b,\"c\nd\"\nnext"
	if _, line, err := DefaultDialect.Split(text, 0); err == nil || text[line.End:] != "next" {
		t.Errorf("the line ends at %d, with %v", line.End, err)
	}
}
