package physical

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/window"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

func (b *builder) window(n *logical.Node, d demand) (relation, error) {
	calls, callIDs := needed(n.Exprs, n.Columns, d.columns)
	if len(calls) == 0 {
		return b.build(n.Inputs[0], d)
	}
	below := d.with(calls...)
	below.filters = partitionFilters(d.filters, calls[0].Over())
	input, err := b.build(n.Inputs[0], below)
	if err != nil {
		return input, err
	}
	scope := b.scope(input, false)
	w, err := window.Bind(b.allKnown(calls), scope)
	if err != nil {
		return input, err
	}
	slots := map[logical.ID]int{}
	for _, id := range input.among(d.columns) {
		slots[id] = w.Include(input.column(input.slot(id)))
	}
	rows := b.arrange(input, w.Inputs, nil)
	for id, slot := range slots {
		rows.ids[slot] = id
	}
	r := b.add(&exec.Window{Input: rows.step, Window: w}, slices.Concat(rows.ids, callIDs), n, rows)
	for id, slot := range slots {
		r.fields[slot] = input.fields[input.slot(id)]
	}
	return b.asResults(r, func(slot int) *expr.Expr {
		if slot < len(rows.ids) {
			return r.column(slot)
		}
		return w.Calls[slot-len(rows.ids)].Column(slot, scope)
	}), nil
}

// partitionFilters returns the filters that drop only whole partitions.
func partitionFilters(filters []keyFilter, over *sql.Window) []keyFilter {
	return slices.DeleteFunc(slices.Clone(filters), func(f keyFilter) bool {
		return !slices.ContainsFunc(over.PartitionBy, func(key *sql.Expr) bool { return key.Kind == sql.Column && key.ID == f.column })
	})
}

func (b *builder) describeWindow(n *logical.Node, op *exec.Window) string {
	if op.Limit != nil {
		return fmt.Sprintf("WINDOW(functions:%s,limitPerPartition:%d)", b.names(n.Exprs), op.Limit.Places)
	}
	return fmt.Sprintf("WINDOW(functions:%s)", b.names(n.Exprs))
}

// limitPlaces tells the window beneath a filter, if there is one, how many of the first rows of a partition can pass.
func (b *builder) limitPlaces(filter *logical.Node, input relation) {
	op, ok := input.step.Operator.(*exec.Window)
	if !ok || filter.Inputs[0].Op != logical.Window {
		return
	}
	for _, condition := range b.allKnown(filter.Conditions) {
		column, places := upperBound(condition)
		if column != nil && slices.Contains(filter.Inputs[0].Columns, column.ID) {
			op.LimitTo(input.slot(column.ID)-len(op.Inputs), places)
		}
	}
}

// upperBound returns the column that a condition keeps at or below a whole number, if there is one, and that number.
func upperBound(condition *sql.Expr) (column *sql.Expr, bound int) {
	var limit *sql.Expr
	switch args := condition.Args; {
	case condition.IsCall(sql.Between):
		column, limit = args[0], args[2]
	case condition.IsCall(sql.Less), condition.IsCall(sql.LessEqual), condition.IsCall(sql.Equal) && args[0].Kind == sql.Column:
		column, limit = args[0], args[1]
	case condition.IsCall(sql.Greater), condition.IsCall(sql.GreaterEqual), condition.IsCall(sql.Equal):
		column, limit = args[1], args[0]
	default:
		return nil, 0
	}
	if column.Kind != sql.Column || limit.Kind != sql.Literal || limit.Value.Type != format.Int && limit.Value.Type != format.Long {
		return nil, 0
	}
	bound = int(max(limit.Value.Int, 0))
	if condition.IsCall(sql.Less) || condition.IsCall(sql.Greater) {
		bound--
	}
	return column, bound
}
