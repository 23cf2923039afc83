package physical

import (
	"slices"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/group"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// grouping is an Aggregate without the calls that nothing reads.
type grouping struct {
	*logical.Node
	keys, calls []*sql.Expr
	ids         []logical.ID
	filters     []keyFilter // for its input
}

func (b *builder) aggregate(n *logical.Node, d demand) (relation, error) {
	g := grouping{Node: n, keys: b.allKnown(n.Exprs[:n.Keys])}
	g.calls, g.ids = needed(n.Exprs[n.Keys:], n.Columns[n.Keys:], d.columns)
	g.calls, g.ids = b.allKnown(g.calls), slices.Concat(n.Columns[:n.Keys], g.ids)
	if len(g.ids) == 0 {
		g.calls, g.ids = []*sql.Expr{logical.Call("count")}, []logical.ID{0}
	}
	if n.Limit == logical.Unlimited {
		g.filters = renamed(d.filters, n.Columns[:n.Keys], g.keys)
	}
	if n.Inputs[0].Op != logical.Scan {
		r, _, err := b.groupRows(g)
		return r, err
	}
	op, err := b.scanFor(n.Inputs[0], scan.Spec{Grouped: true, Keys: g.keys, Aggregates: g.calls, Limit: min(n.Limit, allRows)}, g.filters)
	if err != nil {
		return relation{}, err
	}
	if n.Keys > 0 {
		op.Unbounded = func() (exec.Operator, error) {
			_, groups, err := b.groupRows(g)
			return groups, err
		}
	}
	return b.asResults(b.add(op, g.ids, nil), op.Plan.Result), nil
}

// asResults gives each column the type and the meaning that its expression has, as the mean of times is a time.
func (b *builder) asResults(r relation, result func(slot int) *expr.Expr) relation {
	exprs, converts := make([]*expr.Expr, len(r.ids)), false
	for slot := range exprs {
		exprs[slot] = result(slot)
		if _, bare := exprs[slot].Slot(); bare {
			r.fields[slot] = exprs[slot].Field()
		} else {
			converts = true
		}
	}
	if !converts {
		return r
	}
	return b.add(&exec.Project{Input: r.step, Exprs: exprs}, r.ids, nil, r)
}

// groupRows groups rows as they stream. It also returns the operator that gives the groups as a scan would.
func (b *builder) groupRows(g grouping) (_ relation, op *exec.Aggregate, err error) {
	if len(g.keys) > group.MaxKeys {
		return relation{}, nil, fault.New(fault.Validation, "GROUP BY and DISTINCT take at most %d expressions", group.MaxKeys)
	}
	input, err := b.build(g.Inputs[0], demand{columns: logical.Refs(slices.Concat(g.keys, g.calls)...), filters: g.filters})
	if err != nil {
		return input, nil, err
	}
	scope := b.scope(input, false)
	op = &exec.Aggregate{Enough: g.Limit, NullHandling: b.nullHandling(), Calls: make([]scan.Aggregate, len(g.calls))}
	if op.Keys, err = b.bind(scope, g.keys...); err != nil {
		return input, nil, err
	}
	for i, call := range g.calls {
		if op.Calls[i], err = scan.BindAggregate(call, scope); err != nil {
			return input, nil, err
		}
	}
	for k, key := range op.Keys {
		if key.Multi { // a row counts once for each element
			element := len(input.ids)
			input = b.add(&exec.Unnest{Input: input.step, Arrays: []*expr.Expr{key}, KeepNull: true}, append(slices.Clip(input.ids), 0, 0), nil, input)
			op.Keys[k] = input.column(element)
		}
	}
	op.Input = input.step
	groups := b.add(op, g.ids, g.Node, input)
	return b.asResults(groups, func(slot int) *expr.Expr {
		if slot < len(op.Keys) {
			return groups.column(slot)
		}
		return op.Calls[slot-len(op.Keys)].Column(slot, scope)
	}), op, nil
}
