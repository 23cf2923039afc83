package expr

import (
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

// definedAs binds a function that is an expression of the standard dialect, in which a, b, c and so on are its arguments.
func definedAs(body string) func(*call) *Expr {
	return func(c *call) *Expr { return c.expand(body, c.args...) }
}

// expand binds such an expression, as a part of this call.
func (c *call) expand(body string, args ...*Expr) *Expr {
	scope := c.scope
	scope.Dialect = dialect.Standard
	scope.Resolve = func(node *sql.Expr) (*Expr, error) {
		if node.Kind != sql.Column {
			return nil, nil
		}
		return args[node.Name[0]-'a'], nil
	}
	node, err := sql.ParseExpr(body)
	var e *Expr
	if err == nil {
		e, err = bind(node, scope)
	}
	c.check(err)
	if err != nil {
		return Constant(null(format.String))
	}
	return e
}
