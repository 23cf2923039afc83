package ddl

import (
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/internal/sql"
)

// leadingInput matches a name, or a call without arguments.
var leadingInput = regexp.MustCompile(`^("([^"]|"")*"|[\pL\pN_$]+)(\s*\(\s*\))?`)

// splice returns text with the inputs at some places replaced, so that the rest stays as its writer spelled it.
// If that does not give the tree want, it prints the tree.
func splice(text string, edits map[sql.Pos]string, want *sql.Expr) string {
	var spliced strings.Builder
	pos, copied := sql.Pos{Line: 1, Column: 1}, 0
	for offset, r := range text {
		if edit, found := edits[pos]; found && offset >= copied {
			spliced.WriteString(text[copied:offset] + edit)
			copied = offset + len(leadingInput.FindString(text[offset:]))
		}
		pos.Column++
		if r == '\n' {
			pos = sql.Pos{Line: pos.Line + 1, Column: 1}
		}
	}
	spliced.WriteString(text[copied:])
	if got, err := sql.ParseExpr(spliced.String()); err != nil || !sql.Same(got, want) {
		return want.String()
	}
	return spliced.String()
}
