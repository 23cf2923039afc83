package datafile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/ingest/spelling"
)

// layout is one reading of the top of a CSV file: with a certain delimiter, and so with a certain header.
type layout struct {
	dialect decode.Dialect
	lines   []topLine // without the blank ones
	top     int       // the header or, if there is none, the first line of data
	headed  bool
	matches int // the header's names that the table reads
}

type topLine struct {
	cells      []string
	filled     int // cells that are not empty
	start, end int
}

const topLines = 40

// separatorHint matches the first line by which Excel is told the delimiter.
var separatorHint = regexp.MustCompile(`(?i)^"?sep=([\t -~])"?(\r\n|\r|\n)`)

func (f *File) openCSV(t *text) (*csvFile, error) {
	dialect, err := decode.ParseDialect(f.options.CSV)
	if err != nil {
		return nil, err
	}
	for range f.options.SkipLines {
		t.skip(strings.Index(vector.UnsafeText(t.pending), t.newline) + 1)
	}
	if hint := separatorHint.FindSubmatch(t.pending); hint != nil {
		dialect.Delimiter = cmp.Or(dialect.Delimiter, hint[1][0])
		t.skip(len(hint[0]))
	}
	l := f.bestLayout(dialect, vector.UnsafeText(t.pending))
	csv := &csvFile{text: t, dialect: l.dialect, ragged: f.options.Ragged, keepTotals: f.options.KeepTotals}
	t.whole = csv.wholeLines
	var header []string
	switch given := f.options.CSV["header"]; {
	case given != "":
		header, err = f.givenHeader(t, l, given)
	case len(l.lines) == 0:
		return csv, nil
	default:
		header = f.foundHeader(t, l)
	}
	if err != nil {
		return nil, err
	}
	for i, name := range header {
		if name != "" || !l.headed {
			csv.fewest = i + 1
		}
	}
	csv.names, err = f.nameColumns(header, l)
	return csv, err
}

func (f *File) givenHeader(t *text, l *layout, given string) ([]string, error) {
	dialect := l.dialect
	if strings.IndexByte(given, dialect.Delimiter) < 0 {
		dialect.Delimiter = ','
	}
	header, _, err := dialect.Split(given, 0)
	if err != nil {
		return nil, fmt.Errorf("the given header: %w", err)
	}
	if len(l.lines) > 0 && (strings.EqualFold(f.options.CSV["skipHeader"], "true") || slices.Equal(l.lines[0].cells, header)) {
		t.skip(l.lines[0].end)
	}
	return header, nil
}

// foundHeader moves past the header and what surrounds it. If there is none, the names are empty.
func (f *File) foundHeader(t *text, l *layout) []string {
	top := l.lines[l.top]
	t.skip(top.start)
	if l.top > 0 {
		f.note("what stands above line %d is taken for a title and skipped; --skip-lines says where the table starts", t.line)
	}
	if !l.headed {
		if len(f.options.Fields) == 0 {
			f.note("line %d looks like data, so the columns are numbered; --header names them", t.line)
		}
		return make([]string, len(top.cells))
	}
	t.skip(top.end - top.start)
	// Units must not make every column text. Whether to drop the line is for the user to say, once it fails to load.
	if len(f.options.Fields) == 0 && l.hasUnits() {
		f.note("line %d seems to hold units, and has no say in the types; --max-errors 1 leaves it out", t.line)
		t.skip(l.lines[l.top+1].end - top.end)
	}
	return top.cells
}

// nameColumns gives every column a name of its own, and checks that the table reads at least one.
func (f *File) nameColumns(header []string, l *layout) ([]string, error) {
	wanted := f.wanted()
	reads := func(name string) bool { slot, _ := wanted.Slot(name); return slot != decode.Unwanted }
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = cmp.Or(strings.Clone(name), fmt.Sprintf("column%d", i+1))
		for n := 2; slices.Contains(names[:i], names[i]); n++ {
			names[i] = fmt.Sprintf("%s_%d", cmp.Or(name, "column"), n)
		}
		if name != "" && names[i] != name && reads(name) && !reads(names[i]) {
			return nil, fmt.Errorf("the header names column %q twice", name)
		}
		if !utf8.ValidString(name) {
			return nil, errors.New("the header is not valid UTF-8: mend it, or " + encodingRemedy)
		}
	}
	if len(f.options.Fields) == 0 {
		return names, nil
	}
	if !slices.ContainsFunc(names, reads) {
		if len(l.lines) > 0 && f.options.CSV["header"] == "" {
			header = l.lines[0].cells
		}
		return nil, fmt.Errorf("the header %.200q names none of the table's columns: name the file's columns with --header "+
			"(recordReader.prop.header), or its delimiter with --delimiter (recordReader.prop.delimiter)",
			strings.Join(header, string(rune(l.dialect.Delimiter))))
	}
	if unread := slices.DeleteFunc(slices.Clone(header), func(name string) bool { return name == "" || reads(name) }); len(unread) > 0 {
		f.note("the table has no place for these columns, which are left out: %.300s", strings.Join(unread, ", "))
	}
	return names, nil
}

func (f *File) wanted() *decode.Record {
	record := &decode.Record{Loose: true}
	for _, name := range f.options.Fields {
		record.Want(name)
	}
	return record
}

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
		l.findHeader(wanted, f.options.SkipLines > 0)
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
		if filled := len(cells) - count(cells, func(cell string) bool { return cell == "" }); filled > 0 {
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
	l.headed = !hasData(l.lines[l.top].cells)
	for i, line := range l.lines {
		if i > l.top && (atTop || l.matches > 0 && hasData(line.cells)) {
			break
		}
		matches := count(line.cells, func(cell string) bool { slot, _ := wanted.Slot(cell); return slot != decode.Unwanted })
		if matches > l.matches {
			l.top, l.headed, l.matches = i, true, matches
		}
	}
}

// skipTitles passes over comments, lines that fill few cells, and a line of names for groups of columns.
func (l *layout) skipTitles() {
	fills := make([]int, len(l.lines))
	for i, line := range l.lines {
		fills[i] = line.filled
	}
	slices.Sort(fills)
	typical, width := fills[len(fills)/2], len(l.lines[len(l.lines)-1].cells)
	for ; l.top+1 < len(l.lines); l.top++ {
		line, below := l.lines[l.top], l.lines[l.top+1]
		comment := strings.HasPrefix(line.cells[0], "#") && len(line.cells) != width
		groups := line.filled < below.filled && line.cells[0] != "" && !hasData(line.cells) && !hasData(below.cells) &&
			slices.ContainsFunc(l.lines[l.top+2:], func(data topLine) bool { return hasData(data.cells) })
		indexed := line.cells[0] == "" && line.filled+1 == width // a data frame's row labels have no name
		if sparse := 2*line.filled <= typical && !indexed; !comment && !sparse && !groups {
			return
		}
	}
}

var year = regexp.MustCompile(`^(1[89]|20)\d\d$`)

// hasData reports whether cells hold numbers or dates where a header would not. One may name columns for years or
// dates, but hardly its first.
func hasData(cells []string) bool {
	for i, cell := range cells {
		if isNumber(cell) && (i == 0 || !year.MatchString(cell)) || i == 0 && isDate(cell) {
			return true
		}
	}
	return false
}

// hasUnits reports whether the line below the header has words above columns of numbers, and nothing else.
func (l *layout) hasUnits() bool {
	if l.top+2 >= len(l.lines) || len(l.lines[l.top].cells) == 1 {
		return false
	}
	units, data := l.lines[l.top+1], l.lines[l.top+2:]
	for i, unit := range units.cells {
		numbers := count(data, func(line topLine) bool { return i < len(line.cells) && isNumber(line.cells[i]) })
		if unit != "" && (strings.ContainsAny(unit[:1], "0123456789") || isNumber(unit) || 2*numbers <= len(data)) {
			return false
		}
	}
	return slices.ContainsFunc(units.cells, func(unit string) bool { return unit == "-" || !spelling.IsMissing(unit) })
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
