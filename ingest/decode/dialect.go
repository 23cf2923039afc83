package decode

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Dialect says how cells are written. A character that is 0 is not in use.
type Dialect struct {
	Delimiter, Quote, Escape, Comment byte
	KeepSpaces                        bool   // spaces around a cell belong to it
	Null                              string // a cell that stands for null, as an empty one does
	EmptyQuotes                       bool   // two quotes with nothing between them are empty text, not null
	ListDelimiter                     byte   // separates the values in a cell of a multi-value column
}

// DefaultDialect is Pinot's.
var DefaultDialect = Dialect{Delimiter: ',', Quote: '"', ListDelimiter: ';'}

// ParseDialect reads the properties of Pinot's CSV reader. If none of them settles the delimiter, it is 0.
func ParseDialect(properties map[string]string) (Dialect, error) {
	d := DefaultDialect
	switch name := strings.ToUpper(properties["fileFormat"]); name {
	case "", "DEFAULT", "EXCEL", "RFC4180":
		d.Delimiter = 0
	case "TDF":
		d.Delimiter = '\t'
	case "MYSQL", "POSTGRESQL_TEXT", "POSTGRESQLTEXT":
		d.Delimiter, d.Quote, d.Escape, d.Null = '\t', 0, '\\', `\N`
	default:
		return d, fmt.Errorf("fileFormat %q is not one of DEFAULT, EXCEL, RFC4180, TDF, MYSQL or POSTGRESQL_TEXT", name)
	}
	for _, p := range []struct {
		key  string
		char *byte
	}{
		{"delimiter", &d.Delimiter}, {"quoteCharacter", &d.Quote}, {"escapeCharacter", &d.Escape},
		{"commentMarker", &d.Comment}, {"multiValueDelimiter", &d.ListDelimiter},
	} {
		if text, ok := properties[p.key]; ok {
			var err error
			if *p.char, err = parseCharacter(text); err != nil {
				return d, fmt.Errorf("%s: %w", p.key, err)
			}
		}
	}
	if null, ok := properties["nullStringValue"]; ok {
		d.Null = null
	}
	if strings.EqualFold(properties["multiValueDelimiterEnabled"], "false") {
		d.ListDelimiter = 0
	}
	if d.Escape == d.Quote {
		d.Escape = 0 // a doubled quote always stands for one
	}
	d.KeepSpaces = strings.EqualFold(properties["ignoreSurroundingSpaces"], "false")
	if d.Delimiter != 0 && (d.Delimiter == d.Quote || d.Delimiter == d.Escape) {
		return d, fmt.Errorf("the delimiter %q is also the quote or the escape character", d.Delimiter)
	}
	return d, nil
}

// parseCharacter reads a character, which may be spelled as \t, \x01 or "tab".
func parseCharacter(text string) (byte, error) {
	if text == "" || text == "none" {
		return 0, nil
	}
	if unquoted, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = unquoted
	}
	if text == "tab" {
		return '\t', nil
	}
	if len(text) != 1 || text[0] >= utf8.RuneSelf || isLineEnd(text[0]) {
		return 0, fmt.Errorf("%q is not one ASCII character other than a line end", text)
	}
	return text[0], nil
}
