package logical

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// joinGraph is the inputs of a chain of inner joins, which may be joined in any order, and their conditions.
type joinGraph struct {
	*optimizer
	parts []*part
	// classes are sets of columns that are all equal. Any two of a class can be joined on.
	classes    []Set
	conditions []*sql.Expr
}

// part is an input, or some that have been joined.
type part struct {
	node    *Node
	columns Set
	rows    float64
}

// maxOrdered is the most inputs whose every pair is weighed. Others are joined as they are written.
const maxOrdered = 24

// orderJoins joins, again and again, the two parts whose result looks smallest.
func (o *optimizer) orderJoins(n *Node, conditions []*sql.Expr) *Node {
	g := &joinGraph{optimizer: o}
	g.add(n)
	g.conditions = append(g.conditions, conditions...)
	g.filterParts()
	for len(g.parts) > 1 {
		a, b := g.choosePair()
		g.parts[a] = g.join(g.parts[a], g.parts[b])
		g.parts = slices.Delete(g.parts, b, b+1)
	}
	return filter(g.parts[0].node, g.conditions...)
}

func (g *joinGraph) add(n *Node) {
	if n.Op == Join && n.Kind == Inner && n.Exprs == nil || n.Op == Filter && !n.OverGroups {
		for _, input := range n.Inputs {
			g.add(input)
		}
		g.conditions = append(g.conditions, normalize(n.Conditions)...)
		return
	}
	g.parts = append(g.parts, &part{node: n, columns: SetOf(n.Output()...)})
}

// filterParts gives each part the conditions that are about it alone, stated or implied.
func (g *joinGraph) filterParts() {
	own := make([][]*sql.Expr, len(g.parts))
	for i, p := range g.parts {
		own[i], g.conditions = split(g.conditions, func(c *sql.Expr) bool { return Refs(c).Within(p.columns) && !Refs(c).Empty() })
	}
	_, g.conditions = split(g.conditions, g.addToClass)
	for i, p := range g.parts {
		for _, c := range g.conditions {
			own[i] = append(own[i], implied(c, p.columns)...)
		}
		for _, class := range g.classes {
			members := class.intersection(p.columns).IDs()
			for m := 1; m < len(members); m++ {
				own[i] = append(own[i], Call(sql.Equal, g.Ref(members[0]), g.Ref(members[m])))
			}
		}
		p.node = g.rewrite(p.node, own[i])
		p.rows = g.Estimate(p.node)
	}
}

// implied returns what a condition says of some columns alone: all of it if it is a constant, and of an OR what each
// of its branches says.
func implied(c *sql.Expr, columns Set) []*sql.Expr {
	if Refs(c).Empty() {
		return []*sql.Expr{c}
	}
	if !c.IsCall(sql.Or) || len(c.Args) > maxFactored {
		return nil
	}
	var branches []*sql.Expr
	for _, branch := range c.Args {
		own, _ := split(conjuncts(branch), readsOnly(columns))
		if len(own) == 0 {
			return nil
		}
		branches = append(branches, AllOf(own))
	}
	return []*sql.Expr{connect(sql.Or, branches)}
}

// ComparesAsHeld reports whether values of two columns are equal exactly if the same bits hold them.
func ComparesAsHeld(a, b *format.Field) bool {
	whole := func(t format.Type) bool { return t == format.Int || t == format.Long }
	alike := a.Type == b.Type && a.Type != format.BigDecimal || whole(a.Type) && whole(b.Type) || a.Type.IsDecimal() && b.Type.IsDecimal() && a.Type.Scale() == b.Type.Scale()
	return alike && !a.Multi && !b.Multi && (a.TimeFormat == b.TimeFormat || !a.Type.IsTime() && (a.TimeFormat == "" || b.TimeFormat == ""))
}

// addToClass reports whether c says that two columns are equal, which the classes then say instead.
func (g *joinGraph) addToClass(c *sql.Expr) bool {
	a, b, nullsEqual, ok := Equality(c)
	if !ok || nullsEqual || a.Kind != sql.Column || b.Kind != sql.Column || !g.groupsAsItCompares(a, b) {
		return false
	}
	merged := SetOf(a.ID, b.ID)
	g.classes = slices.DeleteFunc(g.classes, func(class Set) bool {
		meets := class.Meets(SetOf(a.ID, b.ID))
		if meets {
			merged = merged.Union(class)
		}
		return meets
	})
	g.classes = append(g.classes, merged)
	return true
}

func (g *joinGraph) choosePair() (first, second int) {
	first, second = 0, 1
	if len(g.parts) > maxOrdered {
		return first, second
	}
	least, leastConnected := math.Inf(1), false
	for a := range g.parts {
		for b := a + 1; b < len(g.parts); b++ {
			rows, connected := g.weigh(g.parts[a], g.parts[b])
			if connected && !leastConnected || connected == leastConnected && rows < least {
				first, second, least, leastConnected = a, b, rows, connected
			}
		}
	}
	return first, second
}

// weigh guesses the rows of the join of two parts, and reports whether they have a key in common. The smallest table
// of a class is taken to hold each of its values once.
func (g *joinGraph) weigh(a, b *part) (rows float64, connected bool) {
	values, mostValues, tableA, tableB := 1.0, 1.0, 1.0, 1.0
	for _, class := range g.classes {
		if !class.Meets(a.columns) || !class.Meets(b.columns) {
			continue
		}
		own := slices.Min(mapAll(class.IDs(), g.maxValues))
		values, mostValues, connected = values*own, max(mostValues, own), true
		tableA = max(tableA, slices.Max(mapAll(class.intersection(a.columns).IDs(), g.maxValues)))
		tableB = max(tableB, slices.Max(mapAll(class.intersection(b.columns).IDs(), g.maxValues)))
	}
	rows = a.rows * b.rows / max(mostValues, min(values, tableA, tableB)) // several keys have no more values than a table has rows
	applied, _ := split(g.conditions, readsOnly(a.columns.Union(b.columns)))
	for _, c := range applied {
		if x, y, _, ok := Equality(c); ok && (readsOnly(a.columns)(x) && readsOnly(b.columns)(y) || readsOnly(a.columns)(y) && readsOnly(b.columns)(x)) {
			rows, connected = min(rows, max(a.rows, b.rows)), true
		} else {
			rows *= selectivity(c)
		}
	}
	return max(rows, 1), connected
}

func (g *joinGraph) join(a, b *part) *part {
	joined := &part{node: join(Inner, a.node, b.node), columns: a.columns.Union(b.columns)}
	joined.rows, _ = g.weigh(a, b)
	joined.node.Rows = joined.rows
	for _, class := range g.classes {
		if class.Meets(a.columns) && class.Meets(b.columns) {
			equal := Call(sql.Equal, g.Ref(class.intersection(a.columns).IDs()[0]), g.Ref(class.intersection(b.columns).IDs()[0]))
			joined.node.Conditions = append(joined.node.Conditions, equal)
		}
	}
	var applied []*sql.Expr
	applied, g.conditions = split(g.conditions, readsOnly(joined.columns))
	joined.node.Conditions = append(joined.node.Conditions, applied...)
	return joined
}
