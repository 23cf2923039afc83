package logical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// view binds a view as a subquery that sees nothing of the query around it. Its tables are opened as any others are.
func (b *binder) view(view *sql.NamedQuery) (*source, error) {
	if slices.Contains(b.views, view) {
		return nil, fault.New(fault.Validation, "view %s reads itself", view.Name)
	}
	b.views = append(b.views, view)
	r, err := b.query(view.Query, nil)
	b.views = b.views[:len(b.views)-1]
	if err != nil {
		cause := fault.From(scan.Invalid(err), fault.Validation)
		if len(b.views) > 0 || cause.Overloaded {
			return nil, cause
		}
		return nil, fault.New(cause.Code, "in view %s: %s", view.Name, cause.Message)
	}
	s := b.sourceOf(r, view.Name)
	return s, s.rename(view.Columns)
}

// ViewColumns returns the names and types of a view's columns. It reads no rows.
func ViewColumns(view *sql.NamedQuery, env Environment) ([]format.Field, error) {
	b := &binder{Plan: &Plan{Environment: env}}
	s, err := b.view(view)
	if err != nil {
		return nil, err
	}
	fields := make([]format.Field, len(s.columns))
	for i, column := range s.columns {
		if fields[i], err = b.typeOf(column.value); err != nil {
			return nil, err
		}
		fields[i].Name = column.name
	}
	return fields, nil
}
