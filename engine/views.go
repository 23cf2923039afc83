package engine

import (
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// Database is a [Catalog] that also has views, and an information_schema.
type Database interface {
	Catalog
	// View returns the view called name, in any case, or nil. Anyone may name one: what counts is access to its tables.
	View(name string) *View
	// ViewNames lists the views.
	ViewNames() []string
	// NotNull reports whether a column of a table is declared to hold no nulls.
	NotNull(table, column string) bool
}

// View is a query with a name.
type View struct {
	Name, SQL string
	Dialect   string
	Columns   []string // new names for those of the query
}

// otherTable opens a name under which the catalog gives no table, perhaps with a refusal.
func (q *query) otherTable(name string, refusal error) (*logical.Table, error) {
	if database, ok := q.catalog.(Database); ok {
		if view := database.View(name); view != nil {
			return q.view(view)
		}
		if describe := informationTable(name); describe != nil {
			return q.information(name, database, describe)
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	return nil, unknownTable(name, q.catalog.TableNames())
}

// view parses a view once for each query, since the planner knows subqueries by their trees when it plans again.
func (q *query) view(view *View) (*logical.Table, error) {
	if q.user.Policy(view.Name) != nil { // its tables would be a way around that
		return nil, fault.New(fault.AccessDenied, "your access rule names the view %s, but filter and hide apply only to tables", view.Name)
	}
	if view.Dialect != q.options.Dialect.String() { // its functions and operators could give other values
		return nil, fault.New(fault.Validation, "view %s was created in the dialect %s, and this query has another: SET dialect = '%[2]s'",
			view.Name, view.Dialect)
	}
	if q.views[view.Name] == nil {
		statement, err := sql.ParseIn(view.SQL, q.options.Dialect)
		if err != nil {
			return nil, fault.New(fault.SQLParsing, "in view %s: %v", view.Name, err)
		}
		if q.views == nil {
			q.views = map[string]*sql.NamedQuery{}
		}
		q.views[view.Name] = &sql.NamedQuery{Name: view.Name, Columns: view.Columns, Query: statement.Query}
	}
	return &logical.Table{Name: view.Name, Schema: new(format.Schema), View: q.views[view.Name], Concealed: len(q.user.Policies) > 0}, nil
}
