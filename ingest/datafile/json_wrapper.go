package datafile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
)

// unwrap narrows a file such as {"count": 2, "rows": [{...}, {...}]}, as web services send, to its array of records.
func (f *File) unwrap(t *text) (err error) {
	head := vector.UnsafeText(t.pending)
	key, start := decode.FindRecords(head)
	if start < 0 || !f.isWrapper(head, key, start) {
		return nil
	}
	f.note("it is one object, so the records are taken from its member %q", key)
	t.skip(start)
	if t.ended {
		t.r = strings.NewReader("")
	}
	t.r, t.ended = &wrappedArray{r: io.MultiReader(bytes.NewReader(t.pending), t.r), depth: 1}, false
	t.pending, err = t.readInto(nil, chunkSize)
	return err
}

// isWrapper tells a wrapper from a record that happens to hold an array, which starts at head[start].
func (f *File) isWrapper(head, key string, start int) bool {
	if slices.Contains([]string{"jsonl", "ndjson"}, extension(f.name)) || strings.EqualFold(f.options.Format, "jsonl") {
		return false
	}
	wanted := f.wanted()
	decoder := decode.NewJSON(wanted, "")
	read := func(at int) (fields, end int, err error) {
		wanted.Reset()
		end, err = decoder.Object(head, decode.SkipSpace(head, at))
		return count(wanted.Values, func(v decode.Value) bool { return v.Kind != decode.Null }), end, err
	}
	outer, end, err := read(0)
	if err == nil && decode.SkipSpace(head, end) < len(head) || err != nil && len(head) < chunkSize {
		return false
	}
	inner, _, _ := read(start + 1)
	slot, _ := wanted.Slot(key)
	return len(f.options.Fields) == 0 || slot == decode.Unwanted && inner > 0 && inner >= outer
}

// wrappedArray passes on the array that r starts with, and checks that only the rest of its wrapper follows.
type wrappedArray struct {
	r               io.Reader
	depth           int
	quoted, escaped bool
	passed          bool // the array has ended
}

func (w *wrappedArray) Read(p []byte) (kept int, err error) {
	n, err := w.r.Read(p)
	for i, c := range p[:n] {
		if !w.passed {
			kept = i + 1
		}
		switch {
		case w.depth == 0 && c > ' ':
			return kept, errors.New("more follows the object that wraps the records: for JSON lines, pass --input-format jsonl")
		case w.escaped:
			w.escaped = false
		case w.quoted:
			w.escaped, w.quoted = c == '\\', c != '"'
		case c == '"':
			w.quoted = true
		case c == '{' || c == '[':
			w.depth++
		case c == '}' || c == ']':
			w.depth--
			w.passed = w.passed || w.depth == 1
		}
	}
	if errors.Is(err, io.EOF) && w.depth > 0 {
		err = errors.New("the object that wraps the records is never closed, so the file may have been cut short")
	}
	return kept, err
}
