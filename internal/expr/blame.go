package expr

import (
	"errors"
	"slices"

	"github.com/gamaydb/gamay/internal/sql"
)

// badArgument is a mistake in one argument of a call, such as a unit that does not exist.
type badArgument struct {
	error
	arg *Expr
}

func (b *badArgument) Unwrap() error { return b.error }

// checkArg is check for an error that argument i has caused.
func (c *call) checkArg(i int, err error) {
	if err != nil && c.has(i) {
		err = &badArgument{err, c.args[i]}
	}
	c.check(err)
}

// blame places the failure of a call at the argument that caused it, or else at the call. args are those of node, bound.
func blame(node *sql.Expr, args []*Expr, err error) error {
	if bad, ok := errors.AsType[*badArgument](err); ok {
		i := slices.Index(args, bad.arg)
		if i >= 0 {
			err = sql.At(node.Args[i].Pos, err)
		}
	}
	return sql.At(node.Pos, err)
}
