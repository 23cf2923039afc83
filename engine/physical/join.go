package physical

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/engine/exec"
	"github.com/gamaydb/gamay/engine/logical"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// The sides of a join.
const (
	left = iota
	right
)

// joining is a Join on its way to an operator.
type joining struct {
	*logical.Node
	sides    [2]joinSide
	keys     []joinKey
	residual []*sql.Expr
}

type joinSide struct {
	relation
	columns logical.Set
	// first is what it computes for the join: the keys, and then what ASOF compares.
	first []*expr.Expr
}

// aloneRows says, by kind of join and by side, which rows are given by themselves.
var aloneRows = [...][2]exec.Alone{
	logical.Left: {left: exec.Unmatched}, logical.Single: {left: exec.Unmatched}, logical.Full: {exec.Unmatched, exec.Unmatched},
	logical.Semi: {left: exec.Matched}, logical.Anti: {left: exec.Unmatched}, logical.Mark: {left: exec.Matched | exec.Unmatched},
}

func (b *builder) join(n *logical.Node, d demand) (_ relation, err error) {
	j := &joining{Node: n}
	// The right side of a semi, anti or mark join may be that of a later one too, which must not find its columns here.
	d.columns = logical.SetOf(slices.DeleteFunc(n.Output(), func(id logical.ID) bool { return !d.columns.Has(id) })...)
	for side, input := range n.Inputs {
		j.sides[side].columns = logical.SetOf(input.Output()...)
	}
	if err := b.findKeys(j); err != nil {
		return relation{}, err
	}
	build, probe := right, left
	if n.Exprs == nil && b.Estimate(n.Inputs[left]) < b.Estimate(n.Inputs[right]) {
		build, probe = left, right
	}
	op := &exec.Join{Pairs: n.Kind < logical.Semi, KeyFilters: make([]*exec.KeyFilter, len(j.keys))}
	filters := [2][]keyFilter{j.filtersFor(left, d.filters), j.filtersFor(right, d.filters)}
	for k, key := range j.keys {
		op.NullsEqual = append(op.NullsEqual, key.nullsEqual)
		if key.filters() && key.sides[probe].Kind == sql.Column && j.dropsUnmatched(probe) {
			op.KeyFilters[k] = new(exec.KeyFilter)
			filters[probe] = append(filters[probe], keyFilter{op.KeyFilters[k], key.sides[probe].ID})
		}
	}
	for side, input := range n.Inputs {
		if j.sides[side].relation, err = b.build(input, demand{columns: d.columns.Union(n.Reads()), filters: filters[side]}); err != nil {
			return relation{}, err
		}
	}
	if err := cmp.Or(b.bindKeys(j), b.bindAsOf(j, op)); err != nil {
		return relation{}, err
	}
	kept := d.with(j.residual...).columns
	op.Probe, op.Build = b.side(j, probe, kept), b.side(j, build, kept)
	if op.AsOf != nil {
		op.AsOf.ProbeSlot, op.Probe.Keys = op.Probe.Keys[len(j.keys)], op.Probe.Keys[:len(j.keys)]
		op.AsOf.BuildSlot, op.Build.Keys = op.Build.Keys[len(j.keys)], op.Build.Keys[:len(j.keys)]
	}
	return b.joinOutput(j, op, j.sides[probe].relation, j.sides[build].relation, d.columns)
}

// side narrows an input to what the join computes from it and some columns.
func (b *builder) side(j *joining, side int, columns logical.Set) exec.Side {
	s := &j.sides[side]
	out := exec.Side{Alone: aloneRows[j.Kind][side], Single: j.Kind == logical.Single && side == left}
	var computed []*expr.Expr
	for _, e := range s.first {
		if slot, bare := e.Slot(); bare {
			columns = columns.Union(logical.SetOf(s.ids[slot]))
		} else {
			computed = append(computed, e)
		}
	}
	wide, ids := s.relation, s.among(columns)
	if len(computed) > 0 || !slices.Equal(ids, s.ids) {
		s.relation = b.arrange(wide, computed, ids)
	}
	for _, e := range s.first {
		if slot, bare := e.Slot(); bare {
			out.Keys = append(out.Keys, s.slot(wide.ids[slot]))
		} else {
			out.Keys = append(out.Keys, slices.Index(computed, e))
		}
	}
	out.Operator = s.step
	return out
}

func (b *builder) joinOutput(j *joining, op *exec.Join, probe, build relation, columns logical.Set) (_ relation, err error) {
	both := relation{ids: slices.Concat(probe.ids, build.ids), fields: slices.Concat(probe.fields, build.fields)}
	if len(j.residual) > 0 {
		if op.Residual, err = b.bindConditions(b.scope(both, false), j.residual...); err != nil {
			return both, err
		}
	}
	both.ids = append(both.ids, j.Columns...) // the mark
	ids := both.among(columns)
	for _, id := range ids {
		op.Output = append(op.Output, both.slot(id))
	}
	if len(ids) == 0 {
		ids, op.Output = []logical.ID{0}, []int{0}
	}
	return b.add(op, ids, j.Node, probe, build), nil
}

func (b *builder) bindAsOf(j *joining, op *exec.Join) error {
	if j.Exprs == nil {
		return nil
	}
	match := j.Exprs[0]
	op.AsOf = &exec.AsOf{Later: match.Name == sql.Less || match.Name == sql.LessEqual, OrEqual: match.Name == sql.LessEqual || match.Name == sql.GreaterEqual}
	return b.bindPair(j, [2]*sql.Expr(match.Args), b.ordered)
}
