package expr

import (
	"errors"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

func bindTryCast(c *call) *Expr { return c.orNull(sql.Cast) }

// orNull binds a function whose other arguments are constants, so that it gives null where it fails on its first.
func (c *call) orNull(name string) *Expr {
	x := c.args[0]
	if x.untyped {
		return c.apply(name, c.args...)
	}
	c.scope.NullHandling = true
	cast := c.apply(name, append([]*Expr{Input(0, x.Type, x.Multi).withFormat(x.timeFormat)}, c.args[1:]...)...)
	e := newCall(cast.Type, func(f *frame) error {
		inner := stateOf[*Evaluator](f.firstRow())
		if *inner == nil {
			*inner = NewEvaluator(cast)
		}
		f.dst.Reset(cast.Type, cast.Multi)
		err := appendOrNulls(&f.dst, *inner, f.args[0])
		f.nulls = f.dst.Nulls
		return err
	}, x)
	e.Multi = cast.Multi
	return withOwnNulls(e).withFormat(cast.timeFormat)
}

// appendOrNulls appends the result for each row of x, or null where there is none. It takes the rows one at a time
// only if some fail.
func appendOrNulls(dst *vector.Vector, ev *Evaluator, x *vector.Vector) error {
	converted, err := ev.Eval(vector.Batch{x}, x.Len())
	switch {
	case errors.Is(err, ErrOverflow) || errors.Is(err, errBatchTooLarge): // which are not the value's fault
		return err
	case err == nil:
		for row := range x.Len() {
			dst.AppendRow(converted, row)
		}
	case x.Len() > 1:
		var one vector.Vector
		for row := range uint32(x.Len()) {
			one.Take(x, []uint32{row})
			if err := appendOrNulls(dst, ev, &one); err != nil {
				return err
			}
		}
	case dst.Multi:
		dst.EndRow(true)
	default:
		dst.Append(null(dst.Type))
	}
	return nil
}
