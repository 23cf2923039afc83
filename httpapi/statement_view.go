package httpapi

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/sql"
)

func (s *Server) createView(c *statement, create *sql.CreateView) (outcome, error) {
	if create.IfNotExists && c.view.SQLView(create.View) != nil {
		return done("View %s exists already", create.View), nil
	}
	// The text is what is stored, so it has to stand without the request, as it would not with a placeholder.
	stored, err := sql.ParseIn(create.Text, c.dialect)
	if err != nil {
		return outcome{}, refusal.Invalid.Errorf("the query of a view must stand alone: %w", err)
	}
	columns, err := s.columnsOf(c, &sql.From{Query: stored.Query, Alias: create.View, Columns: create.Columns})
	if err != nil {
		return outcome{}, err
	}
	for i, column := range columns {
		if slices.ContainsFunc(columns[:i], func(f format.Field) bool { return strings.EqualFold(f.Name, column.Name) }) {
			return outcome{}, refusal.Invalid.Errorf("view %s would have two columns called %s: give one an alias", create.View, column.Name)
		}
	}
	view := &meta.SQLView{Name: create.View, SQL: create.Text, Dialect: c.dialect.String(), Columns: create.Columns, Reads: stored.Query.Tables()}
	return done("Created view %s", create.View), s.parts.Controller.Tables.PutView(c.ctx, view, create.OrReplace)
}

// withBrokenViews adds to the outcome of a change of some tables a warning for each view of them that now fails, as
// far as the caller may know of it.
func (s *Server) withBrokenViews(c *statement, o outcome, err error, changed ...string) (outcome, error) {
	if err != nil {
		return outcome{}, err
	}
	isChanged := func(name string) bool {
		raw, _ := config.SplitName(name)
		return slices.ContainsFunc(changed, func(table string) bool { return strings.EqualFold(table, raw) })
	}
	for _, view := range s.parts.View().SQLViews() {
		i := slices.IndexFunc(view.Reads, isChanged)
		if i < 0 || !c.mayRead(view.Name) {
			continue
		}
		c.options["dialect"] = view.Dialect
		if _, err := s.columnsOf(c, &sql.From{Table: view.Name}); err != nil {
			o.warnings = append(o.warnings, "view "+view.Name+" reads "+view.Reads[i]+", and fails now: "+s.shownText(c.request, err.Error()))
		}
	}
	return o, nil
}

// checkNotView refuses the name of a view in a statement that changes a table.
func (c *statement) checkNotView(action sql.Action, name string) error {
	switch a := action.(type) {
	case *sql.CreateTable, *sql.CreateView, *sql.Drop, *sql.Insert:
		return nil // which say more of their own
	case *sql.RenameTable:
		name = a.Table
	}
	if c.view.SQLView(name) == nil || c.hasTable(name) {
		return nil
	}
	return refusal.Invalid.Errorf("%s is a view, and %s takes only tables", name, action.Verb())
}

// columnsOf plans a query of all of from as the caller, and reads no rows.
func (s *Server) columnsOf(c *statement, from *sql.From) ([]format.Field, error) {
	planning := *c
	planning.query.PlanOnly = true
	reply := s.runQuery(&planning, &sql.Query{Select: []sql.Item{{Expr: &sql.Expr{Kind: sql.Star}}}, From: from, Limit: -1}, nil)
	defer reply.Release()
	return reply.Columns(), reply.Err()
}
