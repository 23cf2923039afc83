package scan

import (
	"slices"
	"sync/atomic"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// condition is the WHERE clause as a tree of AND and OR. NOT is pushed down to the leaves, which is what keeps
// pruning and three-valued logic sound: a leaf passes only rows for which it is known to hold.
type condition struct {
	kind     conditionKind
	children []*condition

	// A leaf holds where expr is true or, if negated, false.
	expr    *expr.Expr
	negated bool
	source  *sql.Expr // for EXPLAIN
	slot    int       // the column, unless the kind is opaque
	test    expr.Test // its Negated includes the leaf's
	search  segment.SearchKind
	query   string

	latest atomic.Pointer[fitted] // kept by fitOnce, for all lanes
}

type conditionKind uint8

const (
	allOf      conditionKind = iota // true without children
	anyOf                           // false without children
	columnTest                      // a column against constants
	nullTest
	searchTest
	opaque // anything else
)

// searchKinds holds the search that answers each function, by whether names have their standard meaning.
var searchKinds = map[bool]map[string]segment.SearchKind{
	true:  {"textmatch": segment.SearchText, "jsonmatch": segment.SearchJSON},
	false: {"textmatch": segment.SearchPinotText, "jsonmatch": segment.SearchPinotJSON},
}

// analyse turns e, which was bound from source, into a condition.
func (p *Plan) analyse(e *expr.Expr, source *sql.Expr, negated bool) *condition {
	if v, constant := e.Constant(); constant {
		if !v.Null && (v.Int != 0) != negated {
			return &condition{kind: allOf}
		}
		return &condition{kind: anyOf}
	}
	args := e.Args()
	sourceOf := func(i int) *sql.Expr {
		if source.Name == e.Name() && len(source.Args) == len(args) {
			return source.Args[i]
		}
		return source
	}
	logical := !slices.ContainsFunc(args, func(arg *expr.Expr) bool { return arg.Type != format.Boolean || arg.Multi })
	switch name := e.Name(); {
	case logical && name == sql.Not:
		return p.analyse(args[0], sourceOf(0), !negated)
	case logical && (name == sql.And || name == sql.Or):
		c := &condition{kind: allOf}
		if (name == sql.Or) != negated {
			c.kind = anyOf
		}
		for i, arg := range args {
			p.adopt(c, p.analyse(arg, sourceOf(i), negated))
		}
		return c
	}
	return p.leaf(e, source, negated)
}

func (p *Plan) leaf(e *expr.Expr, source *sql.Expr, negated bool) *condition {
	c := &condition{kind: opaque, expr: e, source: source, negated: negated}
	args, bare := e.Args(), false
	if test, ok := expr.AsTest(e); ok {
		c.test = test
		c.test.Negated = test.Negated != negated
		c.slot, bare = test.Operand.Slot()
		if bare {
			c.kind = columnTest
		}
	} else if c.slot, bare = e.Slot(); bare {
		c.kind, c.test = columnTest, expr.Test{Operand: e, Negated: negated, Values: []format.Value{trueValue}}
	} else if len(args) > 0 {
		c.slot, bare = args[0].Slot()
		c.search = searchKinds[p.Dialect.StandardNames][e.Name()]
		if bare && c.search != 0 && len(args) == 2 {
			if query, constant := args[1].Constant(); constant && !query.Null {
				c.kind, c.query = searchTest, query.Text
			}
		} else if bare && e.Name() == sql.IsNull {
			c.kind = nullTest
		}
	}
	return c
}

// adopt adds a child to an AND or an OR. In an OR it joins the lists of values that one column is tested for.
func (p *Plan) adopt(parent, child *condition) {
	if child.kind == parent.kind {
		for _, grandchild := range child.children {
			p.adopt(parent, grandchild)
		}
		return
	}
	if last := len(parent.children) - 1; parent.kind == anyOf && last >= 0 {
		if joined := p.join(parent.children[last], child); joined != nil {
			parent.children[last] = joined
			return
		}
	}
	parent.children = append(parent.children, child)
}

// maxJoined keeps joining, which starts afresh each time, from taking quadratic time.
const maxJoined = 256

func (p *Plan) join(a, b *condition) *condition {
	if !a.lists(a.slot) || !b.lists(a.slot) || len(a.test.Values)+len(b.test.Values) > maxJoined {
		return nil
	}
	args := []*expr.Expr{a.test.Operand}
	for _, v := range slices.Concat(a.test.Values, b.test.Values) {
		args = append(args, expr.Constant(v).WithTimeFormat(a.test.Operand.TimeFormat()))
	}
	in, err := expr.Apply(sql.In, args, p.scope())
	if err != nil {
		return nil
	}
	return p.analyse(in, &sql.Expr{Kind: sql.Call, Name: sql.Or, Args: []*sql.Expr{a.source, b.source}}, false)
}

// lists reports whether c passes just the rows that hold one of its values in a column.
func (c *condition) lists(slot int) bool {
	return c.kind == columnTest && c.slot == slot && !c.test.Range && !c.test.Negated
}

// MayMatch returns false if the scan wants no row whose column lies in [lo, hi].
func (p *Plan) MayMatch(identity string, lo, hi format.Value) bool {
	if p.policy != nil && !p.policy.MayMatch(identity, lo, hi) {
		return false
	}
	slot := p.identified(identity)
	if slot < 0 || lo.Null || hi.Null || lo.Type.Kind() != p.slots[slot].Type.Kind() {
		return true
	}
	return p.where.mayMatch(slot, lo, hi)
}

func (c *condition) mayMatch(slot int, lo, hi format.Value) bool {
	switch {
	case c.kind == allOf:
		return !slices.ContainsFunc(c.children, func(child *condition) bool { return !child.mayMatch(slot, lo, hi) })
	case c.kind == anyOf:
		return slices.ContainsFunc(c.children, func(child *condition) bool { return child.mayMatch(slot, lo, hi) })
	case c.kind != columnTest || c.slot != slot:
		return true
	case c.test.Negated:
		return !covers(&c.test, lo, hi)
	}
	return overlaps(&c.test, lo, hi)
}

// overlaps reports whether some value in [lo, hi] may pass t, leaving Negated aside.
func overlaps(t *expr.Test, lo, hi format.Value) bool {
	if !t.Range {
		i, _ := slices.BinarySearchFunc(t.Values, lo, format.Value.Compare)
		return i < len(t.Values) && t.Values[i].Compare(hi) <= 0
	}
	return t.Passes(lo) || t.Passes(hi) || !t.Low.Null && !t.High.Null && lo.Compare(t.Low) <= 0 && hi.Compare(t.High) >= 0
}

// covers reports whether every value in [lo, hi] passes t, leaving Negated aside.
func covers(t *expr.Test, lo, hi format.Value) bool {
	return (t.Range || lo.Compare(hi) == 0) && t.Passes(lo) && t.Passes(hi)
}

// Values returns the only values of a column that the scan can want, if its filter lists them.
func (p *Plan) Values(identity string) ([]format.Value, bool) {
	if p.policy != nil {
		if values, listed := p.policy.Values(identity); listed {
			return values, true
		}
	}
	if slot := p.identified(identity); slot >= 0 {
		return p.where.values(slot)
	}
	return nil, false
}

func (c *condition) values(slot int) (values []format.Value, listed bool) {
	if c.lists(slot) {
		return c.test.Values, true
	}
	for _, child := range c.children {
		some, listed := child.values(slot)
		if listed == (c.kind == allOf) { // one list bounds an AND, and one branch without a list unbounds an OR
			return some, listed
		}
		values = append(values, some...)
	}
	return values, c.kind == anyOf
}
