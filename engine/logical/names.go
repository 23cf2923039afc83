package logical

import (
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/sql"
)

// columnName names a selected expression that has no alias, as Pinot does.
func columnName(e *sql.Expr, hasTable bool) string {
	if !hasTable && e.Kind == sql.Literal {
		name := sql.ColumnName(e)
		return name[1 : len(name)-1]
	}
	return sql.ColumnNameWith(e, aggregateName)
}

// aggregateName leaves out an aggregate's settings, except where Pinot shows them.
func aggregateName(call *sql.Expr) (string, bool) {
	if !isAggregate(call) || len(call.Args) < 2 || strings.HasSuffix(call.Name, "withtime") || strings.HasPrefix(call.Name, "covar") ||
		agg.ShowsArguments(call.Name) {
		return "", false
	}
	name := call.Name + "(" + sql.ColumnName(call.Args[0])
	if percent := call.Args[1].Value; strings.HasPrefix(call.Name, "percentile") {
		name += ", "
		switch {
		case percent.Type == 0:
			name += sql.ColumnName(call.Args[1])
		case percent.Type.Kind() == format.KindText:
			name += percent.Text
		default:
			name += string(sql.AppendFloat(nil, float64(percent.Int)+percent.Float, 64))
		}
	}
	name += ")"
	if call.Filter != nil {
		name += " FILTER(WHERE " + sql.FilterName(call.Filter) + ")"
	}
	return name, true
}

func numberedName(place int) string { return "EXPR$" + strconv.Itoa(place) }

// unusedName adds a number to the name of a column of *, if the select list has that name already: id, id0, id1.
func (s *selection) unusedName(name string) string {
	used := make(map[string]bool, len(s.written))
	for i := range s.written {
		used[strings.ToLower(s.nameOf(i))] = true
	}
	unused := name
	for n := 0; used[strings.ToLower(unused)]; n++ {
		unused = name + strconv.Itoa(n)
	}
	return unused
}
