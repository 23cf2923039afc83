package expr

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

// table is named columns for expressions to read.
type table struct {
	names   []string
	formats map[string]string
	columns vector.Batch
}

// newTable reads lines such as "n INT: 1|NULL|3" "tags STRING[]: a b|c" and "s LONG EPOCH|SECONDS: 1|2".
func newTable(lines ...string) (t table) {
	t.formats = map[string]string{}
	for _, line := range lines {
		heading, cells, _ := strings.Cut(line, ": ")
		name, typeName, _ := strings.Cut(heading, " ")
		typeName, timeFormat, _ := strings.Cut(typeName, " ")
		t.formats[name] = timeFormat
		typeName, multi := strings.CutSuffix(typeName, "[]")
		field := format.Field{Type: must(format.ParseType(typeName))}
		column := vector.New(field.Type, multi)
		for cell := range strings.SplitSeq(cells, "|") {
			elements := []string{cell}
			if multi {
				elements = strings.Fields(cell)
			}
			for _, element := range elements {
				v := field.NullDefault()
				v.Null = element == "NULL"
				if !v.Null {
					v = must(ParseText(element, field.Type))
				}
				column.Append(v)
			}
			if multi {
				column.EndRow(cell == "NULL")
			}
		}
		t.names, t.columns = append(t.names, name), append(t.columns, column)
	}
	return t
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (t table) bind(text string, scope Scope) (*Expr, error) {
	node, err := sql.ParseExprIn(text, scope.Dialect)
	if err != nil {
		return nil, err
	}
	scope.Resolve = func(node *sql.Expr) (*Expr, error) {
		if slot := slices.Index(t.names, node.Name); node.Kind == sql.Column && slot >= 0 {
			return Input(slot, t.columns[slot].Type, t.columns[slot].Multi).WithTimeFormat(t.formats[node.Name]), nil
		}
		return nil, nil
	}
	return Bind(node, scope)
}

// evaluate returns the rows of an expression with | between them, or its error.
func evaluate(text string, scope Scope, t table, rows int) string {
	e, err := t.bind(text, scope)
	if err != nil {
		return "error: " + err.Error()
	}
	v, err := NewEvaluator(e).Eval(t.columns, rows)
	if err != nil {
		return "error: " + err.Error()
	}
	if v.Type != e.Type || v.Multi != e.Multi || v.Len() != rows || len(v.Nulls) != 0 && len(v.Nulls) != rows {
		panic(text + " gave a vector of the wrong shape")
	}
	return printRows(v)
}

func printRows(v *vector.Vector) string {
	cells := make([]string, v.Len())
	for row := range cells {
		var elements []string
		for i, end := v.Span(row); i < end; i++ {
			elements = append(elements, string(AppendText(nil, v.Value(i))))
		}
		switch cells[row] = strings.Join(elements, ", "); {
		case v.IsNull(row):
			cells[row] = "null"
		case v.Multi:
			cells[row] = "[" + cells[row] + "]"
		}
	}
	return strings.Join(cells, "|")
}
