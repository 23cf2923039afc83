package datafile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// csvFile is a file of delimited text, positioned after its header.
type csvFile struct {
	*text
	dialect decode.Dialect
	names   []string
	// fewest is how many cells a line needs: a header's last cells may be blank.
	fewest  int
	options *Options
}

func (f *csvFile) newScanner(record *decode.Record) (scanner, error) {
	decoder, err := decode.NewCSV(record, f.dialect, f.names)
	return &csvScanner{chunkPosition: chunkPosition{newline: f.newline}, file: f, decoder: decoder}, err
}

// wholeLines holds back the last line with anything in it, so that a line of totals is in the last chunk even if blank
// ones follow. It gives that up before they could pass for an endless record.
func (f *csvFile) wholeLines(s string) int {
	if len(s) < maxRecordSize/2 {
		s = f.trimBlankLines(s)
	}
	return f.dialect.WholeLines(s)
}

func (f *csvFile) trimBlankLines(s string) string {
	return strings.TrimRight(s, " \t\r\n"+string(rune(f.dialect.Delimiter)))
}

type csvScanner struct {
	chunkPosition
	file    *csvFile
	decoder *decode.CSV
	valid   bool // the whole chunk is UTF-8
	quotes  bool // it has quotes, and the user has not said that they are such
	final   int  // in the last chunk, where the last line with anything in it ends
}

func (s *csvScanner) reset(c *chunk) {
	s.chunkPosition.reset(c)
	s.valid, s.final = utf8.ValidString(c.text), len(c.text)+1
	s.quotes = s.file.options.CSV["quoteCharacter"] == "" && strings.IndexByte(c.text, s.file.dialect.Quote) >= 0
	if c.last && !s.file.options.KeepTotals {
		s.final = len(s.file.trimBlankLines(c.text))
	}
}

func (s *csvScanner) scan() error {
	var line decode.Line
	for line.Filled == 0 {
		if s.end == len(s.text) {
			return io.EOF
		}
		var err error
		line, err = s.decoder.Decode(s.text, s.end)
		s.start, s.end = s.end, line.End
		const remedy = "if quotes are ordinary characters here, pass --quote none (recordReader.prop.quoteCharacter)"
		switch {
		case errors.Is(err, decode.ErrOpenQuote):
			return fatalError{fmt.Errorf("%w; %s", err, remedy)}
		case s.quotes && s.joinsRows():
			return fatalError{fmt.Errorf(`a quote opens here and joins lines that each look like a row; %s, and otherwise --quote '"'`, remedy)}
		case err != nil:
			return fmt.Errorf("%w; %s", err, remedy)
		}
	}
	f := s.file
	unended := !strings.ContainsRune("\r\n", rune(s.text[s.end-1])) // as in a file that was cut off
	long, short := line.Filled > len(f.names), line.Cells < f.fewest && (!f.options.PadShortLines || unended)
	switch {
	case !s.valid && !utf8.ValidString(s.text[s.start:s.end]):
		return errEncoding
	case (long || short) && !f.options.Ragged:
		return fmt.Errorf("the header has %d cells, but the line has %d: %.80q; --ragged (recordReader.prop.ragged) pads short lines "+
			"and cuts long ones", f.fewest, line.Cells, strings.TrimSpace(s.text[s.start:s.end]))
	case s.end >= s.final && s.isTotals():
		return errors.New("the last line looks like a line of totals: skip it with --max-errors 1, " +
			"or load it with --keep-totals (recordReader.prop.keepTotals)")
	}
	return nil
}

// joinsRows reports whether the current record spans lines that each have the cells of a row, as it does between two
// stray quotes. Prose in a quoted cell can have one comma a line by chance, and puts a space after it.
func (s *csvScanner) joinsRows() bool {
	record, delimiter := strings.TrimRight(s.text[s.start:s.end], "\r\n"), string(rune(s.file.dialect.Delimiter))
	if !strings.Contains(record, s.newline) || s.file.fewest < 2 ||
		delimiter != "\t" && (s.file.fewest < 3 || strings.Contains(record, delimiter+" ")) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(record, s.newline), func(line string) bool {
		cells := strings.Count(line, delimiter) + 1
		return strings.TrimSpace(line) != "" && (cells < s.file.fewest || cells > len(s.file.names))
	})
}

var totalsLabel = regexp.MustCompile(`(?i)^(grand |sub)?totals?:?$`)

// isTotals reports whether the current line is the word "Total" and nothing but numbers.
func (s *csvScanner) isTotals() bool {
	cells, line, _ := s.file.dialect.Split(s.text, s.start)
	isWord := func(cell string) bool { return cell != "" && !isNumber(cell) }
	return line.Filled > 1 && totalsLabel.MatchString(cells[0]) && !slices.ContainsFunc(cells[1:], isWord)
}

func isNumber(cell string) bool {
	_, err := spelling.Style{}.Number(cell)
	return !errors.Is(err, spelling.ErrNotNumber)
}

func isDate(cell string) bool {
	_, err := spelling.Style{}.Time(cell)
	return !errors.Is(err, spelling.ErrNotTime)
}
