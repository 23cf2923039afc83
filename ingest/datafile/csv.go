package datafile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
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
	fewest             int
	ragged, keepTotals bool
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
	final   int  // in the last chunk, where the last line with anything in it ends
}

func (s *csvScanner) reset(c *chunk) {
	s.chunkPosition.reset(c)
	s.valid, s.final = utf8.ValidString(c.text), len(c.text)+1
	if c.last && !s.file.keepTotals {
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
		if errors.Is(err, decode.ErrOpenQuote) {
			return fatalError{fmt.Errorf("%w; if quotes are ordinary characters here, pass --quote none", err)}
		} else if err != nil {
			return err
		}
	}
	switch f := s.file; {
	case !s.valid && !utf8.ValidString(s.text[s.start:s.end]):
		return errors.New("the line is not valid UTF-8: mend it, or " + encodingRemedy)
	case !f.ragged && (line.Filled > len(f.names) || line.Cells < f.fewest):
		return fmt.Errorf("the header has %d cells, but the line has %d; --ragged pads short lines and cuts long ones",
			f.fewest, line.Cells)
	case s.end >= s.final && s.isTotals():
		return errors.New("the last line looks like a line of totals: skip it with --max-errors 1, " +
			"or load it with --keep-totals (recordReader.prop.keepTotals)")
	}
	return nil
}

var totalsLabel = regexp.MustCompile(`(?i)^(grand |sub)?totals?:?$`)

// isTotals reports whether the current line is the word "Total" and nothing but numbers.
func (s *csvScanner) isTotals() bool {
	cells, line, _ := s.file.dialect.Split(s.text, s.start)
	for i, cell := range cells {
		if i == 0 && !totalsLabel.MatchString(cell) || i > 0 && cell != "" && !isNumber(cell) {
			return false
		}
	}
	return line.Filled > 1
}

func isNumber(cell string) bool {
	_, err := spelling.Style{}.Number(cell)
	return !errors.Is(err, spelling.ErrNotNumber)
}

func isDate(cell string) bool {
	_, err := spelling.Style{}.Time(cell)
	return !errors.Is(err, spelling.ErrNotTime)
}
