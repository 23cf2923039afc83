package logical

import (
	"errors"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// errUngrouped refuses a column that is read after grouping has dropped it.
func (s *selection) errUngrouped(id ID) error {
	for _, e := range s.later() {
		_, err := s.typeOf(e)
		if unknown, ok := errors.AsType[*expr.UnknownFunctionError](err); ok && unknown.Name != "unnest" {
			return err // which was likely meant to be an aggregate
		}
	}
	column := s.spelled(s.Ref(id))
	err := fault.New(fault.SQLParsing, "%s must be among the keys of GROUP BY or DISTINCT, or inside an aggregate", column)
	return sql.At(s.ungroupedUse(id), err)
}

// ungroupedUse finds where the text first reads a column outside of the keys and the aggregates. Resolved expressions
// cannot say, since all uses of a column share one node.
func (s *selection) ungroupedUse(id ID) (pos sql.Pos) {
	visit := func(node *sql.Expr) bool {
		if pos != (sql.Pos{}) || isAggregate(node) {
			return false
		}
		if node.Kind == sql.Star {
			pos = node.Pos
			return false
		}
		resolved, err := s.resolve(node, columnsFirst)
		if err != nil || sql.Index(s.keys, resolved) >= 0 || !Refs(resolved).Union(s.subqueryRefs(resolved)).Has(id) {
			return false
		}
		if node.Kind != sql.Call {
			pos = node.Pos
		}
		return true
	}
	for _, item := range s.q.Select {
		sql.Walk(item.Expr, visit)
	}
	sql.Walk(s.q.Having, visit)
	sql.Walk(s.q.Qualify, visit)
	for _, order := range s.q.OrderBy {
		sql.Walk(order.Expr, visit)
	}
	return pos
}
