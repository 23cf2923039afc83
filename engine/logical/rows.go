package logical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/sql"
)

// maxRowValues bounds a row, since each of its values nests a comparison one level deeper.
const maxRowValues = 200

func errLongRow() error {
	return fault.New(fault.Validation, "a row that is compared can hold at most %d values", maxRowValues)
}

// spellRows turns a comparison of rows, such as (a, b) < (1, 2), into comparisons of their values.
func spellRows(call *sql.Expr) (*sql.Expr, error) {
	left := call.Args[0].Args
	if len(left) > maxRowValues {
		return nil, errLongRow()
	}
	if slices.ContainsFunc(call.Args, func(row *sql.Expr) bool { return !row.IsCall(sql.Row) || len(row.Args) != len(left) }) {
		return nil, fault.New(fault.Validation, "a row can only be compared with rows of as many values: %.200s", call)
	}
	switch rows := call.Args[1:]; {
	case call.Name == sql.In:
		return connect(sql.Or, mapAll(rows, func(row *sql.Expr) *sql.Expr { return compareRows(sql.Equal, left, row.Args) })), nil
	case call.Name == sql.Between && len(rows) == 2:
		return Call(sql.And, compareRows(sql.GreaterEqual, left, rows[0].Args), compareRows(sql.LessEqual, left, rows[1].Args)), nil
	case len(rows) == 1 && (call.Name == sql.Equal || call.Name == sql.NotEqual || call.Name == sql.IsDistinct || mirrored[call.Name] != ""):
		return compareRows(call.Name, left, rows[0].Args), nil
	}
	return nil, fault.New(fault.Validation, "%s does not take rows", call.Name)
}

var strictForms = map[string]string{sql.Less: sql.Less, sql.LessEqual: sql.Less, sql.Greater: sql.Greater, sql.GreaterEqual: sql.Greater}

func compareRows(comparison string, a, b []*sql.Expr) *sql.Expr {
	if strict := strictForms[comparison]; strict != "" && len(a) > 1 {
		return Call(sql.Or, Call(strict, a[0], b[0]), Call(sql.And, Call(sql.Equal, a[0], b[0]), compareRows(comparison, a[1:], b[1:])))
	}
	pairs := make([]*sql.Expr, len(a))
	for i := range pairs {
		pairs[i] = Call(comparison, a[i], b[i])
	}
	if comparison == sql.Equal {
		return AllOf(pairs)
	}
	return connect(sql.Or, pairs)
}
