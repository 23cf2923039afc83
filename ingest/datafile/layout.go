package datafile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// layout is one reading of the top of a CSV file: with a certain delimiter, and so with a certain header.
type layout struct {
	dialect decode.Dialect
	lines   []topLine // without the blank ones
	top     int       // the header or, if there is none, the first line of data
	headed  bool
	unclear bool // the line below top could just as well be the header
	matches int  // the header's names that the table reads
}

type topLine struct {
	cells      []string
	filled     int // cells that are not empty
	start, end int
}

const topLines = 40

// bestLayout tries the usual delimiters, unless dialect has one.
func (f *File) bestLayout(dialect decode.Dialect, head string) (best *layout) {
	candidates := []byte{',', '\t', ';', '|'}
	if dialect.Delimiter != 0 {
		candidates = []byte{dialect.Delimiter}
	} else if strings.EqualFold(f.options.Format, "tsv") || extension(f.name) == "tsv" {
		candidates = []byte{'\t', ',', ';', '|'}
	}
	wanted := f.wanted()
	for _, dialect.Delimiter = range candidates {
		l := &layout{dialect: dialect}
		l.split(head)
		l.findHeader(wanted, f.options.SkipLines > 0 || f.options.CSV["skipLines"] != "")
		if best == nil || slices.Compare(l.score(), best.score()) > 0 {
			best = l
		}
	}
	return best
}

func (l *layout) split(head string) {
	for start := 0; start < len(head) && len(l.lines) < topLines; {
		cells, line, err := l.dialect.Split(head, start)
		if err != nil {
			cells = []string{head[start:line.End]}
		}
		if filled := count(cells, func(cell string) bool { return cell != "" }); filled > 0 {
			l.lines = append(l.lines, topLine{cells: cells, filled: filled, start: start, end: line.End})
		}
		start = line.End
	}
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return n
}

// findHeader finds the first line that is not a title. If there is a table, its names settle the matter.
func (l *layout) findHeader(wanted *decode.Record, atTop bool) {
	if len(l.lines) == 0 {
		return
	}
	if !atTop {
		l.skipTitles()
	}
	l.headed = !l.isData(l.top)
	for i, line := range l.lines {
		if i > l.top && (atTop || l.matches > 0 && l.isData(i)) {
			break
		}
		matches := count(line.cells, func(cell string) bool { slot, _ := wanted.Slot(cell); return slot != decode.Unwanted })
		if matches > l.matches {
			l.top, l.headed, l.unclear, l.matches = i, true, false, matches
		}
	}
}

// skipTitles passes over comments and titles. A line that fills few cells may also be a header that leaves columns
// unnamed, so it is skipped only if it stands apart from the table, or the line below it is plainly the header.
func (l *layout) skipTitles() {
	byFill := slices.SortedFunc(slices.Values(l.lines), func(a, b topLine) int { return a.filled - b.filled })
	typical := byFill[len(byFill)/2]
	isNarrow := func(i int) bool { return len(l.lines[i].cells) != len(typical.cells) }
	isComment := func(i int) bool { return strings.HasPrefix(l.lines[i].cells[0], "#") && isNarrow(i) }
	isTitle := func(i int) bool { return l.lines[i].filled == 1 && l.lines[i].cells[0] != "" }
	hasGap := func(i int) bool { return l.lines[i].end < l.lines[i+1].start }

	for l.top+1 < len(l.lines) && (isComment(l.top) || 2*l.lines[l.top].filled <= typical.filled) {
		l.top++
	}
	for ; l.top > 0; l.top-- {
		above := l.top - 1
		apart := hasGap(above) || isNarrow(above)
		if isComment(above) || isTitle(above) && apart || l.namesValues(l.top) && (isTitle(above) || apart) {
			break
		}
	}
	below := l.top + 1
	l.unclear = below < len(l.lines) && l.lines[l.top].filled < l.lines[below].filled && !l.isData(below) &&
		(l.namesValues(below) || isTitle(l.top) || hasGap(l.top))
}

// quotesAll reports whether the header is in quotes from end to end. A program that writes it so also writes a null as
// empty quotes.
func (l *layout) quotesAll(head string) bool {
	top, quote := l.lines[l.top], string(rune(l.dialect.Quote))
	header := strings.Trim(head[top.start:top.end], " \t\r\n"+string(rune(l.dialect.Delimiter)))
	return strings.HasPrefix(header, quote) && strings.HasSuffix(header, quote)
}

// cell returns a cell of a line, or "" if there is none.
func (l *layout) cell(line, column int) string {
	if line >= len(l.lines) || column >= len(l.lines[line].cells) {
		return ""
	}
	return l.lines[line].cells[column]
}

var year = regexp.MustCompile(`^(1[89]|20)\d\d$`)

// isData reports whether a line holds numbers or dates where a header would not. A header may name columns for years
// or dates, but hardly its first, or one that holds years or dates itself.
func (l *layout) isData(line int) bool {
	isPeriod := func(cell string) bool { return year.MatchString(cell) || isDate(cell) }
	for i, cell := range l.lines[line].cells {
		if isPeriod(cell) && (i == 0 || isPeriod(l.cell(line+1, i)) && isPeriod(l.cell(line+2, i))) || isNumber(cell) && !isPeriod(cell) {
			return true
		}
	}
	return false
}

// namesValues reports whether a line is plainly a header: it has no data, and a name above a number or a date.
func (l *layout) namesValues(line int) bool {
	for i, cell := range l.lines[line].cells {
		below := l.cell(line+1, i)
		if !spelling.IsMissing(cell) && (isNumber(below) || isDate(below)) {
			return !l.isData(line)
		}
	}
	return false
}

// score ranks layouts, by its first element that differs.
func (l *layout) score() []int {
	if len(l.lines) == 0 {
		return nil
	}
	below := l.lines[l.top:]
	width := len(below[0].cells)
	agreeing := count(below, func(line topLine) bool { return len(line.cells) == width })
	// One name above lines such as 1,5 is a column with decimal commas, not a title above a table without a header.
	table := 0
	if width > 1 && (l.top == 0 || l.headed && 2*agreeing > len(below)) {
		table = 1
	}
	if l.top > 0 && !l.headed {
		agreeing = 0
	}
	return []int{l.matches, table, agreeing, width}
}
