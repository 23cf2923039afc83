package sql

import (
	"strings"

	"github.com/gamaydb/gamay/format"
)

// FunctionName returns name as Expr.Name holds it: in lower case, without underscores.
func FunctionName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var typeAliases = map[string]format.Type{
	"INTEGER": format.Int, "SMALLINT": format.Int, "TINYINT": format.Int, "BIGINT": format.Long, "REAL": format.Float,
	"DECIMAL": format.BigDecimal, "BIGDECIMAL": format.BigDecimal, "NUMERIC": format.BigDecimal, "BOOL": format.Boolean,
	"VARCHAR": format.String, "CHAR": format.String, "TEXT": format.String, "VARBINARY": format.Bytes, "BINARY": format.Bytes,
	"CHARACTER": format.String, "INT2": format.Int, "INT4": format.Int, "INT8": format.Long, "FLOAT4": format.Float, "FLOAT8": format.Double,
	"BYTEA": format.Bytes, "BLOB": format.Bytes,
}

// ParseType returns the type that a schema or standard SQL calls name.
func ParseType(name string) (format.Type, error) {
	if t, ok := typeAliases[strings.ToUpper(name)]; ok {
		return t, nil
	}
	return format.ParseType(name)
}

// Nearest returns the candidate that name is most likely a slip for, if any is close. Case is ignored.
func Nearest(name string, candidates []string) (string, bool) {
	typed := []rune(strings.ToLower(name))
	nearest, least := "", min((len(typed)+3)/4, len(typed)-1, 3)+1
	for _, candidate := range candidates {
		meant := []rune(strings.ToLower(candidate))
		if max(len(typed)-len(meant), len(meant)-len(typed)) >= least {
			continue
		}
		if d := editDistance(typed, meant); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest, nearest != ""
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func editDistance(a, b []rune) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(above[j], above[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = above[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
