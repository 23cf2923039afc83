package logical

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/sql"
)

// spellStar adds the columns that a * stands for to the select list.
func (s *selection) spellStar(item sql.Item) error {
	columns := s.star(s.scope.from, item.Expr.Qualifier)
	switch {
	case s.q.From == nil:
		return fault.New(fault.SQLParsing, "SELECT * needs a FROM")
	case len(columns) == 0:
		return errUnknownTable(item.Expr)
	case len(s.written) > maxEntries:
		return errTooManyEntries()
	}
	columns, err := s.changeStar(item, columns)
	for _, c := range columns {
		written := sql.Item{Expr: &sql.Expr{Kind: sql.Column, Name: c.name}, Alias: c.name}
		if s.Settings.Dialect.NumberedColumns {
			written.Alias = s.unusedName(c.name)
		}
		s.written, s.items = append(s.written, written), append(s.items, c.value)
	}
	return err
}

// changeStar applies EXCLUDE and REPLACE.
func (s *selection) changeStar(item sql.Item, columns []named) (_ []named, err error) {
	called := func(name string) func(named) bool {
		return func(c named) bool { return strings.EqualFold(c.name, name) }
	}
	missing := func(name string) error {
		return unknownColumn(&sql.Expr{Kind: sql.Column, Name: name, Pos: item.Expr.Pos}, s.scope.from.names())
	}
	for _, name := range item.Exclude {
		if !slices.ContainsFunc(columns, called(name)) {
			return nil, missing(name)
		}
		columns = slices.DeleteFunc(columns, called(name))
	}
	for _, replacement := range item.Replace {
		i := slices.IndexFunc(columns, called(replacement.Alias))
		if i < 0 {
			return nil, missing(replacement.Alias)
		}
		if columns[i].value, err = s.resolve(replacement.Expr, neverAliases); err != nil {
			return nil, err
		}
	}
	if len(columns) == 0 && len(s.q.Select) == 1 {
		return nil, fault.New(fault.Validation, "EXCLUDE leaves no column to select")
	}
	return columns, nil
}

// checkStarArgument refuses COUNT(t.*) where it is not COUNT(*): it leaves out the rows that an outer join finds no t for.
func (s *selection) checkStarArgument(call *sql.Expr) error {
	if len(call.Args) != 1 || call.Args[0].Kind != sql.Star || call.Args[0].Qualifier == "" || s.q == nil {
		return nil
	}
	star := call.Args[0]
	switch found, optional := s.scope.from.locate(star.Qualifier); {
	case !found:
		return errUnknownTable(star)
	case optional:
		return fault.New(fault.Validation, "an outer join may find no row of %s, so name one of its columns, such as the one that it is joined by", star.Qualifier)
	}
	return nil
}

func errUnknownTable(star *sql.Expr) error {
	return fault.New(fault.UnknownColumn, "%s names no table of this query", star)
}
