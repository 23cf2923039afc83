package datafile

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/jsonstring"
	"github.com/gamaydb/gamay/internal/pool"
)

// collector keeps each record as JSON, and each reject as its error.
type collector struct {
	record  decode.Record
	pending []string
	all     *[]string
}

func (c *collector) Record() *decode.Record { return &c.record }

func (c *collector) Take() error {
	c.pending = append(c.pending, asJSON(&c.record))
	return nil
}

func (c *collector) Commit(rejects []*Reject) error {
	*c.all, c.pending = append(*c.all, c.pending...), nil
	for _, reject := range rejects {
		*c.all = append(*c.all, reasonAsJSON(reject))
	}
	return nil
}

func reasonAsJSON(r *Reject) string {
	return string(jsonstring.Append(nil, strings.ToValidUTF8(r.Error(), "?")))
}

func FuzzAnyFileGivesValidRecordsOrAnError(f *testing.F) {
	for _, seed := range []string{
		"a,b\r\n1,\"x\"\"y\"\n\n2\nTotal,3", "sep=;\nTitle\n;\na;b\n;kg\nx;1,5\ny;2\n", "\xff\xfea\x00\t\x00b\x00\n\x001\x00", "caf\xe9\r1\r",
		`{"a": 1}` + "\n{oops\n" + `{"b": [{}]}`, `[{"a": "\u00e9"}, 3]`, `{"n": 1, "rows": [{"a": 1}], "z": {}}`, "Obj\x01\x00", "PAR1PAR1", "",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, content string, hasTable bool) {
		options := Options{MaxBytes: 1 << 20, TempDir: t.TempDir()}
		if hasTable {
			options.Fields = []string{"a", "b"}
		}
		file, err := Open("data", iotest.HalfReader(strings.NewReader(content)), options)
		if err != nil {
			return
		}
		defer file.Close()
		var records []string
		err = file.Read(t.Context(), func() (Worker, error) { return &collector{record: decode.Record{Open: true}, all: &records}, nil })
		if errors.As(err, new(*pool.PanicError)) {
			t.Fatal(err)
		}
		for _, record := range records {
			if !decode.IsJSON(record) || !utf8.ValidString(record) {
				t.Fatalf("%q gave the record %q", content, record)
			}
		}
	})
}

// choosy rejects the records that have a field called bad, with an error that ends in io.EOF.
type choosy struct{ *collector }

func (c choosy) Take() error {
	if strings.Contains(asJSON(&c.record), "bad") {
		return fmt.Errorf("a value is cut short: %w", io.EOF)
	}
	return c.collector.Take()
}

func readChoosily(t *testing.T, content string) (records []string) {
	file, err := Open("data.jsonl", strings.NewReader(content), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = file.Read(t.Context(), func() (Worker, error) {
		return choosy{&collector{record: decode.Record{Open: true}, all: &records}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestNoErrorOfAWorkerPassesForTheEndOfTheFile(t *testing.T) {
	got := strings.Join(readChoosily(t, `{"bad": 1}`+"\n"+`{"a": 2}`), " ")
	if want := `{"a":2} "data.jsonl, line 1: a value is cut short: EOF"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLinesAreCountedAfterAFirstOneThatIsLongerThanAChunk(t *testing.T) {
	got := readChoosily(t, `{"a": "`+strings.Repeat("x", chunkSize)+`"}`+"\n{oops\n"+`{"a": 3}`)
	if rest := strings.Join(got[1:], " "); len(got) != 3 || !strings.Contains(rest, "line 2: not valid JSON") {
		t.Errorf("got %s", rest)
	}
}

func readAll(t *testing.T, name, content string) (records []string, _ error) {
	file, err := Open(name, strings.NewReader(content), Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = file.Read(t.Context(), func() (Worker, error) { return &collector{record: decode.Record{Open: true}, all: &records}, nil })
	return records, err
}
