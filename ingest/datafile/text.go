package datafile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// textChunkSize lets a chunk and its rows stay in a core's own cache.
const textChunkSize = chunkSize / 8

// text cuts a text file into chunks.
type text struct {
	r        io.Reader
	pending  []byte // read, but not yet part of a chunk
	ended    bool
	line     int64  // the number of the line that pending starts in
	newline  string // what lines are counted by
	maxPiece maxPiece
	// whole returns the length of the whole records that some text starts with.
	whole func(string) int
}

func (f *File) openText(raw *bufio.Reader, format string) error {
	r, err := toUTF8(raw, f.options.Encoding)
	if err != nil {
		return err
	}
	t := &text{r: r, line: 1, newline: "\n", maxPiece: f.options.maxPiece()}
	if t.pending, err = t.readInto(nil, chunkSize); err != nil {
		return err
	}
	head := vector.UnsafeText(t.pending)
	if !strings.Contains(head, "\n") && strings.Contains(head, "\r") {
		t.newline = "\r"
	}
	if strings.Contains(head[:min(len(head), 512)], "ustar\x00") || strings.HasPrefix(head, "ORC\x0a") {
		return errors.New("it is a tar archive or an ORC file, not CSV, JSON, Avro or Parquet")
	}
	if strings.HasPrefix(head, "ARROW1\x00\x00") || strings.HasPrefix(head, "\xff\xff\xff\xff") {
		return errors.New("it is an Arrow or Feather file, which cannot be loaded: save it as Parquet")
	}
	if strings.Contains(head[:min(len(head), 2)], "\x00") { // Zero bytes are valid UTF-8, but no table starts with one.
		return errEncoding
	}
	f.unit = "line"
	semicolons := false
	format = cmp.Or(format, formats[extension(f.name)])
	if format == "json" || format == "" && jsonStart.MatchString(head) {
		if err := f.unwrap(t); err != nil {
			return err
		}
		f.source = newJSONFile(t)
	} else {
		csv, err := f.openCSV(t)
		if err != nil {
			return err
		}
		f.source, f.ListDelimiter, semicolons = csv, csv.dialect.ListDelimiter, csv.dialect.Delimiter == ';'
	}
	f.Style = f.Style.Complete(f.survey(t.sample()), semicolons)
	return nil
}

var jsonStart = regexp.MustCompile(`^\s*((\[\s*)?\{|\[?\s*\]\s*$)`)

// survey looks at the values in the start of the file for the ways that they are spelled.
func (f *File) survey(sample string) (columns []spelling.Survey) {
	record := decode.Record{Loose: true, Open: len(f.options.Fields) == 0}
	for _, name := range f.options.Fields {
		record.Want(name)
	}
	s, err := f.source.newScanner(&record)
	if err != nil {
		return nil // it will fail again when the file is read
	}
	s.reset(&chunk{text: sample})
	for {
		record.Reset()
		if err := s.scan(); errors.Is(err, io.EOF) || errors.As(err, new(fatalError)) {
			return columns
		}
		for _, name := range record.Names[len(columns):] {
			columns = append(columns, spelling.Survey{Words: slices.Contains(f.options.Texts, name)})
		}
		for slot, v := range record.Values {
			if v.Kind == decode.Cell || v.Kind == decode.Text {
				columns[slot].Add(v.Text)
			}
		}
	}
}

// readInto appends up to n bytes of the file to buffer.
func (t *text) readInto(buffer []byte, n int) (_ []byte, err error) {
	if t.ended {
		return buffer, nil
	}
	buffer = slices.Grow(buffer, n)
	n, t.ended, err = fill(t.r, buffer[len(buffer):len(buffer)+n])
	return buffer[:len(buffer)+n], err
}

// sample returns the whole records that have been read ahead.
func (t *text) sample() string {
	s := vector.UnsafeText(t.pending)
	if t.ended {
		return s
	}
	return s[:t.whole(s)]
}

// skip drops bytes that have been read ahead.
func (t *text) skip(n int) {
	t.line += int64(strings.Count(vector.UnsafeText(t.pending[:n]), t.newline))
	t.pending = t.pending[n:]
}

func (t *text) next(c *chunk) (err error) {
	c.buffer = append(c.buffer[:0], t.pending...)
	cut := 0
	for size := max(textChunkSize, len(c.buffer)+1); cut == 0; size *= 2 {
		if size > 2*maxRecordSize {
			return fmt.Errorf("line %d: the record that starts here is longer than %d MB: is a quote or a bracket left open?",
				t.line, maxRecordSize>>20)
		}
		if err := t.maxPiece.check(int64(size)); err != nil {
			return fmt.Errorf("line %d: the record that starts here %w: is a quote or a bracket left open?", t.line, err)
		}
		if c.buffer, err = t.readInto(c.buffer, size-len(c.buffer)); err != nil {
			return err
		}
		if len(c.buffer) == 0 {
			return io.EOF
		}
		cut = len(c.buffer)
		if !t.ended {
			cut = t.whole(vector.UnsafeText(c.buffer[:cut-1])) // a byte is held back, so that the last chunk is known as such
		}
	}
	c.text, c.first, c.last = vector.UnsafeText(c.buffer[:cut]), t.line, t.ended
	t.pending = append(t.pending[:0], c.buffer[cut:]...)
	t.line += int64(strings.Count(c.text, t.newline))
	return nil
}

// chunkPosition is a scanner's place in a chunk of text.
type chunkPosition struct {
	*chunk
	newline    string
	start, end int // of the record that was scanned last

	counted int   // an earlier start
	line    int64 // its line
}

func (c *chunkPosition) reset(next *chunk) {
	*c = chunkPosition{chunk: next, newline: c.newline, line: next.first}
}

func (c *chunkPosition) place() (int64, string) {
	c.line, c.counted = c.line+int64(strings.Count(c.text[c.counted:c.start], c.newline)), c.start
	return c.line, strings.TrimRight(c.text[c.start:c.end], "\r\n")
}
