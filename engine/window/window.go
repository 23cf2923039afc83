// Package window computes window functions over sorted rows.
//
// The rows are read through cursors, so the same code serves a partition in memory and one that lies on disk. Both
// ends of a frame move forward with the current row, and so each cursor reads a page about once.
package window

import (
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// Window is some calls whose rows are partitioned and ordered alike.
type Window struct {
	// Inputs are the columns of its rows: the keys of PARTITION BY, those of ORDER BY, and then any others.
	Inputs []*expr.Expr
	// By sorts by both kinds of key. The first PartitionKeys are those of PARTITION BY.
	By            order.By
	PartitionKeys int
	Calls         []*Call
	Limit         *Limit // nil if every row is wanted
}

// Bind binds calls that sort alike, in the scope of the rows that they read.
func Bind(calls []*sql.Expr, scope expr.Scope) (*Window, error) {
	over := calls[0].Over()
	w := &Window{PartitionKeys: len(over.PartitionBy)}
	var keys []sql.Order
	for _, key := range over.PartitionBy {
		keys = append(keys, sql.Order{Expr: key})
	}
	for _, key := range append(keys, over.OrderBy...) {
		bound, err := expr.Bind(key.Expr, scope)
		if err != nil {
			return nil, err
		}
		if bound.Multi {
			return nil, invalid("a window cannot be partitioned or ordered by a multi-value column")
		}
		w.Inputs = append(w.Inputs, bound)
		w.By = append(w.By, order.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	for _, node := range calls {
		call, err := BindCall(node, scope)
		if err != nil {
			return nil, err
		}
		call.frame, err = w.bindFrame(node.Over(), scope)
		if err != nil {
			return nil, err
		}
		for _, input := range call.inputs {
			call.slots = append(call.slots, w.Include(input))
		}
		w.Calls = append(w.Calls, call)
	}
	return w, nil
}

// Include makes an expression one of the inputs, unless it is already, and returns its position.
func (w *Window) Include(e *expr.Expr) int {
	slot, bare := e.Slot()
	i := slices.IndexFunc(w.Inputs, func(input *expr.Expr) bool {
		inputSlot, inputBare := input.Slot()
		return input == e || bare && inputBare && inputSlot == slot && input.Type == e.Type
	})
	if i >= 0 {
		return i
	}
	w.Inputs = append(w.Inputs, e)
	return len(w.Inputs) - 1
}

func invalid(message string, args ...any) error { return fault.New(fault.Validation, message, args...) }
