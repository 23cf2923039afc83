package output

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

func (e *Encoder) appendCSVRow(dst []byte, rows vector.Batch, row int) []byte {
	start := len(dst)
	for i, v := range rows {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case v.IsNull(row):
		case v.Multi:
			dst, _ = AppendCSVText(dst, vector.UnsafeText(e.appendJSONCell(nil, i, v, row)), e.RawCSV)
		case v.Type == format.String || v.Type == format.JSON || v.Type == format.Bytes && v.Texts[row] == "":
			dst, _ = AppendCSVText(dst, v.Texts[row], e.RawCSV)
		default:
			dst = e.appendText(dst, i, v.Value(row))
		}
	}
	return EndCSVRow(dst, start, e.table.Columns)
}

// AppendCSVHeader appends the line of names, and returns how many of them it guarded.
func AppendCSVHeader(dst []byte, columns []format.Field, raw bool) (_ []byte, guarded int) {
	for i, column := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		var changed bool
		dst, changed = AppendCSVText(dst, column.Name, raw)
		if changed {
			guarded++
		}
	}
	return append(dst, '\n'), guarded
}

// formula matches where a spreadsheet would see one begin. Some split a line at semicolons or tabs whatever its quotes say.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([ "]*[=+\-@＝＋－＠])`)

// The kinds of bytes that need a closer look.
const (
	needsQuotes = 1 << iota
	splitsCell  // in a spreadsheet
	startsFormula
	notASCII
)

var byteKinds = func() (kinds [256]uint8) {
	for kind, members := range map[uint8]string{needsQuotes: ",\";|\t\r\n", splitsCell: ";\t\r\n", startsFormula: " \"=+-@\xef"} {
		for _, c := range []byte(members) {
			kinds[c] |= kind
		}
	}
	for c := 0x80; c < len(kinds); c++ {
		kinds[c] |= notASCII
	}
	return kinds
}()

// AppendCSVText appends a cell of text, in quotes if it could be read as null or lose a space. Unless raw, it is
// guarded: what a spreadsheet would run as a formula gets an apostrophe.
func AppendCSVText(dst []byte, text string, raw bool) (_ []byte, guarded bool) {
	if text == "" {
		return append(dst, `""`...), false
	}
	var kinds uint8
	for i := range len(text) {
		kinds |= byteKinds[text[i]]
	}
	if kinds&notASCII != 0 {
		text = validUTF8(text)
	}
	suspect := kinds&splitsCell != 0 || byteKinds[text[0]]&startsFormula != 0
	guarded = !raw && suspect && formula.MatchString(text)
	if guarded {
		text = formula.ReplaceAllString(text, "$1'$2")
	}
	if kinds&needsQuotes == 0 && text[0] != ' ' && text[len(text)-1] != ' ' && text[0] != '\\' && text[0] != '#' {
		return append(dst, text...), guarded
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"'), guarded
}

// EndCSVRow ends the row that begins at dst[start]. Readers skip one that holds nothing but commas, so one of its nulls
// is then spelled out: as empty quotes in a column that has no empty values, or else as \N.
func EndCSVRow(dst []byte, start int, columns []format.Field) []byte {
	if len(dst)-start < len(columns) {
		column := slices.IndexFunc(columns, func(f format.Field) bool { return !f.Multi && f.Type.Kind() != format.KindText })
		null := `""`
		if column < 0 {
			column, null = 0, `\N`
		}
		dst = slices.Insert(dst, start+column, []byte(null)...)
	}
	return append(dst, '\n')
}
