package scan

import (
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// A call that reads one path of a column's JSON documents gets a slot of its own. In a segment that stores the path, the
// slot holds the documents narrowed to it. The call gives the same for those, and is computed once for each of their few values.

// bindPathCall returns nil if the call is not of that kind.
func (p *Plan) bindPathCall(call *sql.Expr) (*expr.Expr, error) {
	column, keys := expr.JSONKeys(call)
	if column == nil {
		return nil, nil
	}
	// Binding goes down the first arguments to the column. Another argument may be the same node, and needs whole documents.
	scope, descending := p.scope(), true
	scope.Resolve = func(node *sql.Expr) (*expr.Expr, error) {
		switch {
		case !descending:
			return p.resolve(node)
		case node == column:
			descending = false
			return p.inputAt(column.Name, keys)
		}
		return nil, nil
	}
	return expr.Bind(call, scope)
}

func (p *Plan) setPath(slot int, keys []string) {
	if keys == nil {
		return
	}
	if p.paths == nil {
		p.paths = map[int][]string{}
	}
	p.paths[slot] = keys
}

// narrowed returns the column that stands in for stored in a slot.
func (p *Plan) narrowed(slot int, stored segment.Column) segment.Column {
	narrower, ok := stored.(segment.Narrower)
	if keys := p.paths[slot]; ok && keys != nil {
		if column := narrower.Narrowed(keys); column != nil {
			return column
		}
	}
	return stored
}
