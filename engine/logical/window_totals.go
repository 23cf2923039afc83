package logical

import (
	"slices"

	"github.com/gamaydb/gamay/internal/sql"
)

// fewestJoinedBack is the size of table from which a second scan is cheaper than keeping and sorting the rows.
const fewestJoinedBack = 1 << 18

// joinTotals rewrites a Window of a scan whose calls are all totals of whole partitions, as in
// SUM(x) OVER (PARTITION BY k). One scan groups the rows, and each row of a second is joined with its group.
func (o *optimizer) joinTotals(n *Node) *Node {
	rows, partition := n.Inputs[0], n.Exprs[0].Over().PartitionBy
	if rows.Op != Scan || !o.Settings.NullHandling || !o.Settings.Dialect.ExactNumbers || o.Estimate(rows) < fewestJoinedBack {
		return n
	}
	totals := &Node{Op: Aggregate, Inputs: []*Node{rows.over()}, Keys: len(partition), Limit: Unlimited}
	var conditions []*sql.Expr
	for _, key := range partition {
		field, err := o.typeOf(key)
		if err != nil || !ComparesAsHeld(&field, &field) || len(partition) > maxRowValues {
			return n
		}
		id := o.Define(key)
		totals.Exprs, totals.Columns = append(totals.Exprs, key), append(totals.Columns, id)
		conditions = append(conditions, notDistinct(key, o.Ref(id)))
	}
	for i, call := range n.Exprs {
		over := call.Over()
		whole := len(over.OrderBy) == 0 && over.Frame.Unit == 0 && len(call.Modifiers.OrderBy) == 0 && !call.Modifiers.IgnoreNulls
		if !whole || call.Distinct || !slices.Contains([]string{"count", "sum", "avg", "min", "max"}, call.Name) {
			return n
		}
		total := *call
		total.Modifiers = nil
		totals.Exprs, totals.Columns = append(totals.Exprs, &total), append(totals.Columns, n.Columns[i])
	}
	joined := join(Inner, rows, totals, conditions...)
	joined.Rows = o.Estimate(rows)
	return joined
}
