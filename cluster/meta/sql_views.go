package meta

import (
	"strings"

	"github.com/gamaydb/gamay/cluster/meta/store"
)

// viewsPath exists only while there are views.
const viewsPath = "/views"

// SQLView is a query with a name, as CREATE VIEW stores it.
type SQLView struct {
	Name    string   `json:"name"`
	SQL     string   `json:"sql"`
	Dialect string   `json:"dialect"`
	Columns []string `json:"columns,omitempty"` // new names for those of the query
	// Reads lists the tables and views that the query names.
	Reads []string `json:"reads,omitempty"`
}

// SQLView returns the view with a name, in any case, or nil.
func (v *View) SQLView(name string) *SQLView { return v.sqlViews[sqlViewKey(name)] }

// SQLViews returns the views, by name.
func (v *View) SQLViews() []*SQLView { return sortedValues(v.sqlViews) }

// PutSQLView stores a view, or drops it if view is nil.
func (c *Change) PutSQLView(name string, view *SQLView) {
	if c.SQLViews == nil {
		c.SQLViews = map[string]*SQLView{}
	}
	c.SQLViews[sqlViewKey(name)] = view
}

func sqlViewKey(name string) string { return strings.TrimPrefix(strings.ToLower(name), "default.") }

// viewsFolderOps returns what has to come before and after the writes of views.
func viewsFolderOps(before, after *View) (first, last []store.Op) {
	switch was, is := len(before.sqlViews) > 0, len(after.sqlViews) > 0; {
	case is && !was:
		first = append(first, store.Create(viewsPath, nil))
	case was && !is:
		last = append(last, store.Delete(viewsPath, store.AnyVersion))
	}
	return first, last
}
