package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/order"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// unlimited stands for no LIMIT. No result can be this long, as rows are numbered in 32 bits.
const unlimited = math.MaxUint32

// clauses are the resolved parts of a SELECT.
type clauses struct {
	where, having *sql.Expr
	keys          []*sql.Expr
	order         []sql.Order
	aggregates    []*sql.Expr
}

func (p *Planner) selectFrom(q *sql.Query, visible *names) (Operator, error) {
	from, err := p.relation(q.From, visible)
	if err != nil {
		return nil, err
	}
	r := &resolver{Planner: p, from: from, visible: visible}
	c, err := r.resolveClauses(q)
	if err != nil {
		return nil, err
	}
	out := newReduce(q)
	out.having, out.order = c.having, c.order
	switch grouped := len(c.keys) > 0 || len(c.aggregates) > 0 || c.having != nil; {
	case grouped && q.Distinct:
		return nil, fault.New(fault.SQLParsing, "DISTINCT cannot be used with GROUP BY or aggregates: select DISTINCT from a subquery")
	case q.Distinct:
		for _, item := range r.items {
			c.keys = appendNew(c.keys, item)
		}
		fallthrough
	case grouped:
		err = r.planGroups(out, c)
	default:
		err = r.planSelection(out, c)
	}
	for i, e := range out.outputs {
		out.columns = append(out.columns, format.Field{Name: r.nameOf(i, q.From != nil), Type: e.Type, Multi: e.Multi, TimeFormat: e.TimeFormat()})
		if item := r.items[i]; item.Kind == sql.Literal && item.Value.Type == 0 {
			out.untyped = append(out.untyped, i)
		}
	}
	return out, err
}

func (r *resolver) nameOf(item int, hasTable bool) string {
	if alias := r.written[item].Alias; alias != "" {
		return alias
	}
	named := r.asWritten(r.items[item])
	sql.Walk(r.written[item].Expr, func(node *sql.Expr) bool {
		if node.Kind == sql.Subquery { // its values have taken its place, and are no name
			named = r.written[item].Expr
		}
		return true
	})
	return columnName(named, hasTable)
}

func (r *resolver) resolveClauses(q *sql.Query) (c clauses, err error) {
	if err = r.resolveItems(q.Select); err != nil {
		return c, err
	}
	if c.where, err = r.resolve(q.Where, neverAliases); err != nil {
		return c, err
	}
	for _, key := range q.GroupBy {
		if key, err = r.resolveKey(key, "GROUP BY", columnsFirst); err != nil {
			return c, err
		}
		c.keys = appendNew(c.keys, key)
	}
	if c.having, err = r.resolve(q.Having, aliasesFirst); err != nil {
		return c, err
	}
	c.aggregates = appendAggregates(appendAggregates(nil, r.items...), c.having)
	for _, o := range q.OrderBy {
		if o.Expr, err = r.resolveKey(o.Expr, "ORDER BY", aliasesFirst); err != nil {
			return c, err
		}
		c.order, c.aggregates = append(c.order, r.placeNulls(o)), appendAggregates(c.aggregates, o.Expr)
	}
	if len(c.aggregates) > maxEntries {
		return c, errTooManyEntries()
	}
	return c, nil
}

// placeNulls settles where nulls go if a key does not say: last, or as in Pinot above every value.
func (p *Planner) placeNulls(o sql.Order) sql.Order {
	o.NullsFirst = o.NullsFirst && (o.NullsStated || !p.Settings.Dialect.StandardClauses)
	return o
}

func appendAggregates(calls []*sql.Expr, exprs ...*sql.Expr) []*sql.Expr {
	for _, e := range exprs {
		sql.Walk(e, func(node *sql.Expr) bool {
			if !isAggregate(node) {
				return true
			}
			if len(calls) <= maxEntries {
				calls = appendNew(calls, node)
			}
			return false
		})
	}
	return calls
}

func (r *resolver) newScan(spec scan.Spec) (*combine, error) {
	spec.Table, spec.Fields, spec.Settings = cmp.Or(r.from.name, "the subquery"), r.from.fields, r.Settings
	spec.Explain = spec.Explain && r.from.table != nil
	if r.from.table == nil {
		if err := r.openLookups(spec.UsedLookups()...); err != nil {
			return nil, err
		}
	}
	compiled, err := scan.Compile(spec)
	return &combine{plan: compiled, from: r.from}, err
}

// planSelection has each server send its first rows, and merges those.
func (r *resolver) planSelection(out *reduce, c clauses) error {
	source, err := r.newScan(scan.Spec{Where: c.where, Order: c.order, Select: r.items, Limit: out.wanted()})
	if err != nil {
		return err
	}
	out.input, out.by = source, source.plan.Directions()
	for i := range source.plan.Output {
		if input := source.plan.Result(i); i < len(c.order) {
			out.keys = append(out.keys, input)
		} else {
			out.outputs = append(out.outputs, input)
		}
	}
	// Without null handling a scan gives no nulls, but as in Pinot the constant NULL stays one.
	for i, e := range source.plan.Selected() {
		if value, constant := e.Constant(); constant && value.Null {
			out.outputs[i] = e
		}
	}
	return nil
}

// orderedDistinct is how many distinct rows a query without ORDER BY collects before it settles for any. Below
// it the answer is always the same, so pages of it do not overlap.
const orderedDistinct = 100_000

func (r *resolver) planGroups(out *reduce, c clauses) error {
	spec := scan.Spec{Where: c.where, Grouped: true, Keys: c.keys, Aggregates: c.aggregates, Limit: unlimited}
	if len(c.keys) == 0 {
		out.order = nil // of one row
		if len(c.aggregates) == 0 {
			spec.Aggregates = []*sql.Expr{{Kind: sql.Call, Name: "count"}}
		}
	} else if len(c.aggregates) == 0 && c.having == nil && len(c.order) == 0 && out.offset == 0 {
		spec.Limit = max(out.limit, orderedDistinct)
	}
	source, err := r.newScan(spec)
	if err != nil {
		return err
	}
	out.input = source
	scope := r.groupScope(source.plan)
	if err := out.bind(r.items, scope); err != nil {
		return err
	}
	// The keys break ties, since groups arrive in an order that depends on timing.
	for k := range c.keys {
		if out.limit < unlimited || out.offset > 0 || len(c.order) > 0 {
			out.keys, out.by = append(out.keys, expr.Input(k, source.plan.Output[k].Type, false)), append(out.by, order.Direction{})
		}
	}
	return nil
}

// groupScope binds expressions over the finished groups of a scan.
func (r *resolver) groupScope(groups *scan.Plan) (scope expr.Scope) {
	columns := slices.Concat(groups.Keys, groups.Aggregates)
	scope = r.Settings.Scope()
	scope.PostAggregate = true
	scope.Resolve = func(node *sql.Expr) (*expr.Expr, error) {
		if node.Kind == sql.Literal {
			return nil, nil
		}
		switch i := indexOf(columns, node); {
		case r.Context.Err() != nil:
			return nil, r.Context.Err()
		case i >= 0:
			return groups.Result(i), nil
		case node.Kind == sql.Column:
			return nil, fault.New(fault.SQLParsing, "%s must be among the keys of GROUP BY or DISTINCT, or inside an aggregate", node)
		case node.IsCall(scan.LookupCall):
			if err := r.openLookups(r.Settings.LookupOf(node)); err != nil {
				return nil, err
			}
			return r.Settings.BindLookup(node, scope)
		}
		return nil, nil
	}
	return scope
}
