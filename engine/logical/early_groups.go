package logical

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// rowsPerEarlyGroup is how many rows each group must be expected to have for grouping twice to pay.
const rowsPerEarlyGroup = 16

// cachedGroups is the most groups that are quicker to make than a join, where no other grouping is saved.
const cachedGroups = 1 << 15

// fewestRemoteRows is the size of table from which grouping early is worth taking a join away from its servers.
const fewestRemoteRows = 1 << 18

// groupEarly rewrites an Aggregate of a large table that is joined to small ones. The scan groups the large table by
// the keys of the joins, the joins see those groups in the place of rows, and a second Aggregate adds them up.
func (o *optimizer) groupEarly(n *Node) *Node {
	if s := o.Settings; n.Inputs[0].Op != Join || o.GroupsLate || !s.NullHandling || !s.Dialect.ExactNumbers || s.Dialect.OperandTypes || s.Width != expr.Narrow {
		return n
	}
	joins, facts := o.pathToFacts(n.Inputs[0])
	if facts.Op != Scan || !Refs(n.Exprs[n.Keys:]...).Within(SetOf(facts.Columns...)) {
		return n
	}
	keys, groups := o.earlyKeys(n, joins, SetOf(facts.Columns...))
	if len(keys) == 0 || groups*rowsPerEarlyGroup > o.Estimate(facts) || n.Keys == 0 && groups > cachedGroups {
		return n
	}
	// The groups of a table on other nodes all go to the broker, where servers would have shared the join of its rows.
	if !facts.Table.Local && (groups > cachedGroups || facts.Table.Rows() < fewestRemoteRows) {
		return n
	}
	early := o.aggregate(facts, keys, nil)
	lateKeys := slices.Clone(n.Exprs[:n.Keys])
	for k, key := range lateKeys {
		if i := sql.Index(keys, key); i >= 0 {
			lateKeys[k] = o.Ref(early.Columns[i])
		}
	}
	late := o.aggregate(replaceBeneath(joins, facts, early), lateKeys, nil)
	late.Limit = n.Limit
	results := o.Refs(late.Columns)
	for _, call := range n.Exprs[n.Keys:] {
		result := o.inTwoSteps(call, early, late)
		if result == nil {
			return n
		}
		types, err := o.TypesOf(call, result)
		if err != nil || types[0].Type != types[1].Type || types[0].TimeFormat != types[1].TimeFormat {
			return n
		}
		results = append(results, result)
	}
	o.GroupsEarly = true
	return &Node{Op: Project, Inputs: []*Node{late}, Exprs: results, Columns: n.Columns}
}

// pathToFacts follows the larger input of each join, as long as the join's keys will filter that input. Without such a
// filter the size of the other input says nothing of the number of groups.
func (o *optimizer) pathToFacts(n *Node) (joins []*Node, facts *Node) {
	for n.Op == Join && n.Exprs == nil && (n.Kind == Inner || n.Kind == Semi) {
		joins = append(joins, n)
		if n.Kind == Inner && o.Estimate(n.Inputs[1]) > o.Estimate(n.Inputs[0]) {
			n = n.Inputs[1]
		} else {
			n = n.Inputs[0]
		}
	}
	return joins, n
}

// replaceBeneath returns a copy of the first of a path of joins, with another node at the path's end.
func replaceBeneath(joins []*Node, old, node *Node) *Node {
	for _, above := range slices.Backward(joins) {
		inputs := slices.Clone(above.Inputs)
		inputs[slices.Index(inputs, old)] = node
		old, node = above, above.over(inputs...)
	}
	return node
}

// earlyKeys returns all that the joins and the keys of n read of some columns, and a guess at the groups that it makes.
func (o *optimizer) earlyKeys(n *Node, joins []*Node, facts Set) (keys []*sql.Expr, groups float64) {
	groups = 1
	for _, j := range joins {
		for _, c := range j.Conditions {
			if !Refs(c).Meets(facts) {
				continue
			}
			key, values := o.filteredKey(c, facts)
			if key == nil {
				return nil, 0
			}
			if sql.Index(keys, key) < 0 {
				keys, groups = append(keys, key), groups*values
			}
		}
	}
	for _, key := range n.Exprs[:n.Keys] {
		switch refs := Refs(key); {
		case !refs.Meets(facts) || sql.Index(keys, key) >= 0:
		case !refs.Within(facts):
			return nil, 0
		default:
			keys, groups = append(keys, key), groups*o.fewValues(key)
		}
	}
	return keys, groups
}

// maxFilteredTexts is the most texts that a join hands to a scan as a filter.
const maxFilteredTexts = 1024

// filteredKey returns the one of some columns that a join's condition will filter, and the most values that can pass.
func (o *optimizer) filteredKey(c *sql.Expr, facts Set) (key *sql.Expr, values float64) {
	key, other, nullsEqual, ok := Equality(c)
	if !ok || nullsEqual || key.Kind != sql.Column || other.Kind != sql.Column || facts.Has(key.ID) == facts.Has(other.ID) {
		return nil, 0
	}
	if facts.Has(other.ID) {
		key, other = other, key
	}
	types, err := o.TypesOf(key, other)
	values = o.maxValues(other.ID)
	if err != nil || !ComparesAsHeld(&types[0], &types[1]) ||
		types[0].Type.Kind() != format.KindInt && (types[0].Type != format.String || values > maxFilteredTexts) {
		return nil, 0
	}
	return key, values
}

// calendarValues guesses the values of some functions of a time.
var calendarValues = map[string]float64{
	"year": 10, "quarter": 4, "month": 12, "week": 53, "day": 31, "dayofweek": 7, "hour": 24, "extract": 60, "date": 1000, "datetrunc": 1000,
}

// fewValues guesses the values of a key whose form shows that they are few. It is infinite for any other.
func (o *optimizer) fewValues(key *sql.Expr) float64 {
	switch field, err := o.typeOf(key); {
	case err != nil || field.Multi:
	case field.Type == format.Boolean:
		return 3
	case key.Kind == sql.Call && calendarValues[key.Name] > 0:
		return calendarValues[key.Name]
	}
	return math.Inf(1)
}

// inTwoSteps adds calls to two Aggregates, and returns what makes the answer of call from those of the second; or nil.
func (o *optimizer) inTwoSteps(call *sql.Expr, early, late *Node) *sql.Expr {
	if len(call.Args) != 1 || call.Distinct || call.Modifiers != nil {
		return nil
	}
	steps := func(first, second string) *sql.Expr {
		partial := *call
		partial.Name = first
		return o.addCall(late, Call(second, o.addCall(early, &partial)))
	}
	switch call.Name {
	case "count", "countif":
		return Call("coalesce", steps(call.Name, "sum"), integer(0))
	case "min", "max", "boolor", "booland":
		return steps(call.Name, call.Name)
	case "sum", "avg":
		field, err := o.typeOf(call.Args[0])
		if err != nil || field.Multi || field.TimeFormat != "" || !field.Type.Numeric() || field.Type == format.BigDecimal {
			return nil
		}
		if call.Name == "sum" {
			return steps("sum", "sum")
		}
		return Call(sql.Divide, Cast(steps("sum", "sum"), format.Double), Cast(steps("count", "sum"), format.Double))
	}
	return nil
}

// addCall returns the column of a call in an Aggregate that is being built.
func (o *optimizer) addCall(n *Node, call *sql.Expr) *sql.Expr {
	i := sql.Index(n.Exprs, call)
	if i < 0 {
		i, n.Exprs, n.Columns = len(n.Exprs), append(n.Exprs, call), append(n.Columns, o.Define(call))
	}
	return o.Ref(n.Columns[i])
}
