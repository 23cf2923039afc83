package scan

import (
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// The calls that only a planner makes. Their last argument is a format.Type, as a number.
const (
	// ConvertCall gives its first argument exactly that type, where a name in CAST could stand for several.
	ConvertCall = "convert_to"
	// UnifyCall converts its first argument as UNION does, if another branch has that type and, between them, a time format.
	UnifyCall = "unify_with"
	// NullArrayCall is a null array of that type.
	NullArrayCall = "null_array"
)

// IsPlanned reports whether BindPlanned has to bind a node.
func IsPlanned(node *sql.Expr) bool {
	return node.IsCall(LookupCall) || node.IsCall(ConvertCall) || node.IsCall(UnifyCall) || node.IsCall(NullArrayCall)
}

// BindPlanned binds a call that no SQL can spell.
func (s *Settings) BindPlanned(call *sql.Expr, scope expr.Scope) (*expr.Expr, error) {
	if call.Name == LookupCall {
		return s.bindLookup(call, scope)
	}
	if len(call.Args) == 0 || !format.Type(call.Args[len(call.Args)-1].Value.Int).Valid() {
		return nil, fault.New(fault.Internal, "%s names no type", call.Name)
	}
	to := format.Type(call.Args[len(call.Args)-1].Value.Int)
	if call.Name == NullArrayCall {
		return expr.Custom(to, true, nil, func(dst *vector.Vector, _ []*vector.Vector, rows int) error {
			for range rows {
				dst.EndRow(true)
			}
			return nil
		}), nil
	}
	e, err := expr.Bind(call.Args[0], scope)
	if err != nil {
		return nil, err
	}
	if call.Name == ConvertCall || len(call.Args) != 3 {
		return expr.Cast(e, to, scope)
	}
	timeFormat := call.Args[1].Value.Text
	times, _, err := expr.CommonTimes([]*expr.Expr{e, expr.Input(0, to, e.Multi).WithTimeFormat(timeFormat)}, scope)
	if err == nil {
		e, err = expr.Cast(times[0], to, scope)
	}
	if err != nil {
		return nil, err
	}
	return e.WithTimeFormat(timeFormat), nil
}
