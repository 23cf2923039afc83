package scan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// Policy keeps a scan to the rows that its user may see. It is more than a part of WHERE in three ways:
//
//   - It means the same under all of a query's options. It is bound in the standard dialect and in UTC, and reads its
//     columns through slots of its own, which come first.
//   - It runs before any expression of the query, and none of those is computed for a whole dictionary. So no other
//     row can make the query fail.
//   - The scan reports no counts and no access paths, since those follow from all the rows of a segment.
type Policy struct {
	Filter *sql.Expr
	// Fields are the columns that Filter reads, which the query itself may be unable to name.
	Fields []format.Field
}

// CodePolicy describes p to a codec.
func CodePolicy(c *codec.Codec, p *Policy) {
	codec.Expr(c, &p.Filter)
	codec.List(c, &p.Fields, codec.Field)
	c.Require(p.Filter != nil)
}

// Check says what is wrong with a policy, in words that are not for its user.
func (p *Policy) Check(table string, now int64) error {
	_, err := p.compile(table, now)
	return err
}

func (p *Policy) compile(table string, now int64) (*Plan, error) {
	plan, err := Compile(Spec{
		Table: table, Fields: p.Fields, Where: p.Filter, Settings: Settings{Dialect: dialect.Standard, NullHandling: true, Now: now},
	})
	if err != nil {
		return nil, err
	}
	return plan, plan.where.settleNulls(plan.scope())
}

// settleNulls makes each leaf fail where it would be null. A query without null handling ignores the null marks of results.
func (c *condition) settleNulls(scope expr.Scope) (err error) {
	for _, child := range c.children {
		if err := child.settleNulls(scope); err != nil {
			return err
		}
	}
	if c.expr != nil {
		failing := format.Value{Type: format.Boolean}
		if c.negated {
			failing = trueValue
		}
		c.expr, err = expr.Apply("coalesce", []*expr.Expr{c.expr, expr.Constant(failing)}, scope)
	}
	return err
}

// readsClock reports whether the rows that pass can change with time alone.
func (p *Policy) readsClock() (reads bool) {
	sql.Walk(p.Filter, func(e *sql.Expr) bool {
		reads = reads || e.Kind == sql.Call && (len(e.Args) == 0 || e.Name == "ago")
		return !reads
	})
	return reads
}

// bindPolicy has to come before anything else takes a slot.
func (p *Plan) bindPolicy() (err error) {
	if p.Policy == nil {
		return nil
	}
	if p.policy, err = p.Policy.compile(p.Table, p.Now); err != nil {
		return p.policyFailure(err)
	}
	p.slots, p.policySlots = slices.Clone(p.policy.slots), len(p.policy.slots)
	p.paths = maps.Clone(p.policy.paths)
	return nil
}

// policyFailure stands in for an error that may quote a row which the user cannot see.
func (p *Plan) policyFailure(err error) error {
	coded, ok := errors.AsType[*fault.Error](err)
	if ok && coded.Code == fault.ResourceLimit || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New(fault.Execution, "your row filter on table %s cannot be computed: an admin can try it as a WHERE clause", p.Table)
}

// settingsFor returns those by which a slot's column is read.
func (p *Plan) settingsFor(slot int) *Settings {
	if slot < p.policySlots {
		return &p.policy.Settings
	}
	return &p.Settings
}

// fitPolicy starts the view's filters with those of the policy, and reports whether any row may pass.
func (f *fitter) fitPolicy() (some bool, err error) {
	if f.plan.policy == nil {
		return true, nil
	}
	visible, err := f.fit(f.plan.policy.where, f.rows)
	switch {
	case err != nil:
		return false, f.plan.policyFailure(err)
	case visible == verdict(true) || visible == verdict(false):
		return visible == verdict(true), nil
	}
	f.hidesRows = true
	for _, conjunct := range appendConjunct(nil, visible) {
		if conjunct.cost() == costExpression && f.lister(conjunct) == nil {
			conjunct = policyFilter{conjunct}
		}
		f.filters = append(f.filters, conjunct)
	}
	return true, nil
}

// policyFilter is a part of a policy that may fail.
type policyFilter struct{ filter }

func (f policyFilter) narrow(l *lane, s *selection) error {
	if err := f.filter.narrow(l, s); err != nil {
		return l.view.plan.policyFailure(err)
	}
	return nil
}

// hidesEntries reports whether a slot's dictionary may hold values that the query's expressions must not meet.
func (v *view) hidesEntries(slot int) bool { return v.hidesRows && slot >= v.plan.policySlots }

// segmentName names the view's segment in an error.
func (v *view) segmentName() string {
	if v.plan.policy != nil {
		return "of table " + v.plan.Table
	}
	return v.snapshot.Name
}

// withholdFigures leaves only the rows. Even the number of rows that were read tells whether a shortcut applied.
func (p *Partial) withholdFigures() {
	p.Stats, p.Plans, p.Predicates = Stats{}, nil, nil
}
