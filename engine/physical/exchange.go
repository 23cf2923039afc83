package physical

import (
	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/internal/expr"
)

// NewFragment builds, on a server, the operators of a fragment, and returns the exchange that sends its rows.
func NewFragment(plan *logical.Plan, x *exec.Execution, number int) (*exec.Exchange, error) {
	b := &builder{Plan: plan, x: x, onServer: true}
	if _, err := b.build(plan.Root, demand{}); err != nil {
		return nil, err
	}
	return b.exchanges[number], nil
}

// agreed returns the demand on a node with routes, which has to be the same on every node. The keys of joins do not
// cross an exchange, since its rows are sent before those joins start.
func (b *builder) agreed(n *logical.Node, d demand) demand {
	route := &n.Routes[0]
	if !b.onServer {
		route.Wanted = d.columns.IDs()
	}
	return demand{columns: logical.SetOf(route.Wanted...)}
}

func (b *builder) exchange(n *logical.Node, d demand) (relation, error) {
	route := &n.Routes[0]
	ids := relation{ids: n.Columns}.among(d.columns)
	if len(n.Inputs) == 0 {
		return b.add(&exec.Exchange{Fields: route.Fields, Number: route.Number}, orNameless(ids), n), nil
	}
	input, err := b.build(n.Inputs[0], d.with(n.Exprs...))
	if err != nil {
		return input, err
	}
	keys, err := b.bind(b.scope(input, false), n.Exprs...)
	if err != nil {
		return input, err
	}
	var slots []int
	for _, id := range ids {
		slots = append(slots, input.slot(id))
	}
	if len(ids) == 0 { // only the number of rows counts
		input = b.arrange(input, []*expr.Expr{expr.Constant(logical.True.Value)}, input.among(logical.Refs(n.Exprs...)))
		slots = []int{0}
		if keys, err = b.bind(b.scope(input, false), n.Exprs...); err != nil {
			return input, err
		}
	}
	if keys, err = b.allAsPlanned(keys, n.Exprs); err != nil { // so that both sides of a join hash alike
		return input, err
	}
	return b.send(n, route, input, slots, keys), nil
}

func orNameless(ids []logical.ID) []logical.ID {
	if len(ids) == 0 {
		return []logical.ID{0}
	}
	return ids
}

// send returns some columns of a relation as they arrive by one of a node's routes.
func (b *builder) send(n *logical.Node, route *logical.Route, input relation, slots []int, keys []*expr.Expr) relation {
	op := &exec.Exchange{Input: input.step, Slots: slots, Number: route.Number, Gather: route.Movement == logical.Gather,
		Keys: keys, HideNulls: !b.nullHandling()}
	var ids []logical.ID
	for _, slot := range slots {
		ids, op.Fields = append(ids, input.ids[slot]), append(op.Fields, input.fields[slot])
	}
	if route.FromBroker {
		route.Fields = op.Fields
	} else {
		op.Fragment = func() []byte { return b.AppendFragment(nil, n, b.known) }
	}
	if b.exchanges == nil {
		b.exchanges = map[int]*exec.Exchange{}
	}
	b.exchanges[route.Number] = op
	return b.add(op, ids, n, input)
}

// addGroups returns the groups of an Aggregate. If it has routes, the first carries partial groups, and a second the
// finished ones.
func (b *builder) addGroups(g grouping, op *exec.Aggregate, input relation) relation {
	if g.Routes == nil {
		return b.add(op, g.ids, g.Node, input)
	}
	partial := exec.PartialGroups{Of: op}
	r := b.add(partial, make([]logical.ID, len(partial.Columns())), g.Node, input)
	var keys []*expr.Expr
	if g.Routes[0].Movement == logical.Shuffle {
		for slot := range op.Keys {
			keys = append(keys, r.column(slot))
		}
	}
	r = b.send(g.Node, &g.Routes[0], r, r.allSlots(), keys)
	r = b.add(exec.MergedGroups{Of: op, Partials: r.step}, g.ids, g.Node, r)
	if len(g.Routes) > 1 {
		r = b.send(g.Node, &g.Routes[1], r, r.allSlots(), nil)
	}
	return r
}

func (r relation) allSlots() []int {
	slots := make([]int, len(r.ids))
	for i := range slots {
		slots[i] = i
	}
	return slots
}

// describeExchange names, for EXPLAIN, the operators that only a cluster has.
func (b *builder) describeExchange(n *logical.Node, op exec.Operator) string {
	keys := n.Exprs
	if n.Op == logical.Aggregate {
		keys = keys[:n.Keys]
	}
	switch op := op.(type) {
	case exec.PartialGroups:
		return "PARTIAL_GROUP_BY(groupKeys:" + b.names(keys) + ", aggregations:" + b.names(n.Exprs[n.Keys:]) + ")"
	case *exec.Exchange:
		if op.Gather {
			return "GATHER"
		}
		if len(op.Keys) == 0 {
			return "BROADCAST"
		}
		return "SHUFFLE(keys:" + b.names(keys) + ")"
	}
	return "MERGE_GROUPS"
}
