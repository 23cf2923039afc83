package logical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
)

// view binds a view as a subquery that sees nothing of the query around it. Its tables are opened as any others are.
func (b *binder) view(table *Table) (*source, error) {
	view := table.View
	if slices.Contains(b.views, view) {
		return nil, fault.New(fault.Validation, "view %s reads itself", view.Name)
	}
	b.views = append(b.views, view)
	r, err := b.query(view.Query, nil)
	b.views = b.views[:len(b.views)-1]
	if err != nil {
		return nil, b.viewFailure(table, fault.From(scan.Invalid(err), fault.Validation))
	}
	s := b.sourceOf(r, view.Name)
	return s, s.rename(view.Columns)
}

// viewFailure blames the view that the query names. It quotes the cause only to a user who may see what that names.
func (b *binder) viewFailure(view *Table, cause *fault.Error) error {
	switch {
	case len(b.views) > 0 || cause.Overloaded:
		return cause
	case cause.Code == fault.AccessDenied:
		return fault.New(cause.Code, "view %s reads a table or view that is closed to you", view.Name)
	case view.Concealed && cause.Code.BlamesText():
		return fault.New(fault.Validation, "view %s does not fit the tables and columns that you can see", view.Name)
	}
	return fault.New(cause.Code, "in view %s: %s", view.Name, cause.Message)
}

// ViewColumns returns the names and types of a view's columns. It reads no rows.
func ViewColumns(view *Table, env Environment) ([]format.Field, error) {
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
