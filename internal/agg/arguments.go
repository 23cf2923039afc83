package agg

import (
	"fmt"
	"math"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// constant returns a constant argument as a value of type t.
func (a Arg) constant(what string, t format.Type) (format.Value, error) {
	if a.Constant == nil || a.Multi || a.Constant.IsNull(0) {
		return format.Value{}, fmt.Errorf("the %s must be a constant", what)
	}
	return expr.Convert(a.Constant.Value(0), t)
}

// typeName returns the type that a constant argument names.
func (a Arg) typeName() (format.Type, error) {
	name, err := a.constant("type", format.String)
	if err != nil {
		return 0, err
	}
	return sql.ParseType(name.Text)
}

// setting returns argument i, a constant whole number within bounds, or absent if it is left out.
func setting(args []Arg, i int, what string, low, high, absent int) (int, error) {
	if i >= len(args) {
		return absent, nil
	}
	n, err := args[i].number(what)
	if err != nil || n != math.Trunc(n) || n < float64(low) || n > float64(high) {
		return absent, fmt.Errorf("the %s must be a constant whole number from %d to %d", what, low, high)
	}
	return int(n), nil
}
