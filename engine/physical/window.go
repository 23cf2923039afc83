package physical

import (
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/window"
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

func (b *builder) describeWindow(n *logical.Node) string {
	return fmt.Sprintf("WINDOW(functions:%s)", b.names(n.Exprs))
}
