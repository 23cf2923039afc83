package decode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/format/vector"
)

// CSV decodes lines of delimited text into a record.
type CSV struct {
	Dialect
	record *Record
	slots  []int // by column
}

// Line describes a line of cells, which spans several lines of text if quotes hold line ends.
type Line struct {
	End   int // where the next line starts
	Cells int
	// Filled counts the cells up to the last one that is not empty. It is 0 for a blank line or a comment.
	Filled int
}

// NewCSV returns a decoder for lines whose columns have the given names. A column without one is skipped.
func NewCSV(record *Record, dialect Dialect, header []string) (*CSV, error) {
	slots, twice := record.Slots(header)
	if twice != "" {
		return nil, fmt.Errorf("the header names column %q twice", twice)
	}
	return &CSV{Dialect: dialect, record: record, slots: slots}, nil
}

// ErrOpenQuote is the fault of a quoted cell that runs to the end of the text.
var ErrOpenQuote = errors.New("a quote opens here and is never closed")

// Decode reads the line at s[i]. Even after an error, the result says where the line ends.
func (d *CSV) Decode(s string, i int) (Line, error) {
	return d.split(s, i, d.slots, d.record.Values, &d.record.Arena)
}

// Split returns the cells of the line at s[i].
func (d *Dialect) Split(s string, i int) ([]string, Line, error) {
	var arena vector.Arena
	line, err := d.split(s, i, nil, nil, &arena)
	if err != nil {
		return nil, line, err
	}
	slots, values, cells := make([]int, line.Cells), make([]Value, line.Cells), make([]string, line.Cells)
	for column := range slots {
		slots[column] = column
	}
	_, err = d.split(s, i, slots, values, &arena)
	for column := range cells {
		cells[column] = values[column].Text
	}
	return cells, line, err
}

func (d *Dialect) split(s string, i int, slots []int, values []Value, arena *vector.Arena) (line Line, err error) {
	if d.Comment != 0 && at(s, i) == d.Comment {
		return Line{End: nextLine(s, i)}, nil
	}
	for ; ; i++ {
		start := i
		i = cellEnd(s, i, d.Delimiter)
		text, origin := s[start:i], Bare
		if text != "" && (text[0] <= '\'' || text[len(text)-1] <= ' ' || d.Escape != 0 || text[0] == d.Quote) {
			var fault error
			text, origin, i, fault = d.awkwardCell(s, start, arena)
			if fault != nil {
				err = fault
			}
		}
		if text != "" || origin == Quoted && d.EmptyQuotes && line.Cells < len(slots) {
			line.Filled = line.Cells + 1
			if line.Cells < len(slots) && slots[line.Cells] != Unwanted && (text != d.Null || origin == Quoted) {
				v := &values[slots[line.Cells]]
				v.Kind, v.Origin, v.Text = Cell, origin, text
			}
		}
		line.Cells++
		if at(s, i) != d.Delimiter {
			line.End = nextLine(s, i)
			return line, err
		}
	}
}

// cellEnd returns the position of the first delimiter or line end from i on.
func cellEnd(s string, i int, delimiter byte) int {
	for i+8 <= len(s) {
		w := word(s, i)
		marks := equal(w, delimiter) | below(w, '\r'+1)
		if marks == 0 {
			i += 8
			continue
		}
		i += firstMarked(marks)
		if s[i] == delimiter || isLineEnd(s[i]) {
			return i
		}
		i++
	}
	for i < len(s) && s[i] != delimiter && !isLineEnd(s[i]) {
		i++
	}
	return i
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// nextLine returns the start of the line after the one that holds s[i].
func nextLine(s string, i int) int {
	for i < len(s) && !isLineEnd(s[i]) {
		i++
	}
	if at(s, i) == '\r' && at(s, i+1) == '\n' {
		i++
	}
	return min(i+1, len(s))
}

func (d *Dialect) isPadding(c byte) bool { return (c == ' ' || c == '\t') && c != d.Delimiter }

func (d *Dialect) skipPadding(s string, i int) int {
	for d.isPadding(at(s, i)) {
		i++
	}
	return i
}

// awkwardCell reads a cell that may have padding, quotes or escapes.
func (d *Dialect) awkwardCell(s string, start int, arena *vector.Arena) (text string, origin Origin, end int, err error) {
	if !d.KeepSpaces {
		start = d.skipPadding(s, start)
	}
	if d.Quote != 0 && at(s, start) == d.Quote {
		text, end, err = d.quotedCell(s, start, arena)
		return text, Quoted, end, err
	}
	end = cellEnd(s, start, d.Delimiter)
	for end < len(s) && d.escaped(s[start:end]) {
		end = cellEnd(s, end+1, d.Delimiter)
	}
	text = s[start:end]
	if !d.KeepSpaces {
		text = strings.TrimRight(text, " \t")
	}
	if text == d.Null {
		return text, Bare, end, nil
	}
	return d.unescape(text, 0, arena), Bare, end, nil
}

// escaped reports whether the byte that follows text is escaped.
func (d *Dialect) escaped(text string) bool {
	n := 0
	for d.Escape != 0 && n < len(text) && text[len(text)-1-n] == d.Escape {
		n++
	}
	return n%2 == 1
}

func (d *Dialect) quotedCell(s string, start int, arena *vector.Arena) (text string, end int, err error) {
	closing := d.closingQuote(s, start+1)
	if closing < 0 {
		return s[start:], len(s), ErrOpenQuote
	}
	after := d.skipPadding(s, closing+1)
	end = cellEnd(s, after, d.Delimiter)
	if end > after {
		return s[start:end], end, fmt.Errorf("the cell %.80q goes on after its closing quote", s[start:end])
	}
	return d.unescape(s[start+1:closing], d.Quote, arena), end, nil
}

// closingQuote returns the position of the quote that ends a cell whose text starts at s[start], or -1.
func (d *Dialect) closingQuote(s string, start int) int {
	for i := start; ; i++ {
		n := strings.IndexByte(s[i:], d.Quote)
		if n < 0 {
			return -1
		}
		switch i += n; {
		case d.escaped(s[start:i]):
		case at(s, i+1) == d.Quote:
			i++
		default:
			return i
		}
	}
}

// unescape resolves escapes and, unless quote is 0, doubled quotes.
func (d *Dialect) unescape(s string, quote byte, arena *vector.Arena) string {
	if (quote == 0 || strings.IndexByte(s, quote) < 0) && (d.Escape == 0 || strings.IndexByte(s, d.Escape) < 0) {
		return s
	}
	text := arena.Alloc(len(s))[:0]
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c != 0 && (c == quote || c == d.Escape) && i+1 < len(s) {
			i++
			if letter := strings.IndexByte(escapeLetters, s[i]); letter >= 0 {
				c = escapeValues[letter]
			} else {
				c = s[i]
			}
		}
		text = append(text, c)
	}
	return vector.UnsafeText(text)
}

// WholeLines returns the length of the complete lines that s starts with, given that more text follows it.
func (d *Dialect) WholeLines(s string) int {
	s = strings.TrimSuffix(s, "\r") // it may be half of a line end
	if (d.Quote == 0 || strings.IndexByte(s, d.Quote) < 0) && d.Escape == 0 {
		return strings.LastIndexAny(s, "\r\n") + 1
	}
	var arena vector.Arena
	for start := 0; ; {
		arena.Reset()
		line, _ := d.split(s, start, nil, nil, &arena)
		if line.End == len(s) {
			return start
		}
		start = line.End
	}
}
