package logical

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/sql"
)

const (
	thetaCount = "distinctcountthetasketch"
	rawTheta   = "distinctcountrawthetasketch"
)

// combinesThetas reports whether a call has Pinot's form for set operations, which gives them as texts:
// distinctCountThetaSketch(x, 'settings', 'condition', ..., 'SET_INTERSECT($1, $2)').
func combinesThetas(call *sql.Expr) bool {
	return call.Kind == sql.Call && (call.Name == thetaCount || call.Name == rawTheta) && len(call.Args) > 2 && call.Modifiers == nil
}

var (
	setOperations = map[string]string{"setunion": "thetasketchunion", "setintersect": "thetasketchintersect", "setdiff": "thetasketchdiff"}
	setNumber     = regexp.MustCompile(`\$(\d+)`)
)

// combinedThetas spells such a call with an aggregate for each condition, and scalar functions over those.
func combinedThetas(call *sql.Expr, rules dialect.Dialect) (*sql.Expr, error) {
	var parsed []*sql.Expr
	for i, arg := range call.Args[2:] {
		if arg.Kind != sql.Literal || arg.Value.Type != format.String {
			return nil, fault.New(fault.Validation, "%s takes its conditions and its set operation as texts in quotes", call.Name)
		}
		text := arg.Value.Text
		if 2+i == len(call.Args)-1 {
			text = setNumber.ReplaceAllString(text, "set$1")
		}
		tree, err := sql.ParseExprIn(text, rules)
		if err != nil {
			return nil, fault.New(fault.SQLParsing, "argument %d of %s: %v", 3+i, call.Name, err)
		}
		sql.Walk(tree, func(node *sql.Expr) bool {
			node.Pos = arg.Pos
			return true
		})
		parsed = append(parsed, tree)
	}
	conditions, operation := parsed[:len(parsed)-1], parsed[len(parsed)-1]
	sketches := []*sql.Expr{filteredTheta(call, nil)}
	for _, condition := range conditions {
		sketches = append(sketches, filteredTheta(call, condition))
	}
	combined, err := applySetOperation(operation, sketches)
	switch {
	case err != nil:
		return nil, err
	case call.Name == thetaCount:
		return Call("getthetasketchestimate", combined), nil
	case combined.Name == rawTheta:
		return combined, nil
	}
	return Call("tobase64", combined), nil
}

func filteredTheta(call, condition *sql.Expr) *sql.Expr {
	sketch := *call
	sketch.Name, sketch.Args = rawTheta, slices.Clone(call.Args[:2])
	if condition != nil {
		sketch.Filter = AllOf(append(conjuncts(call.Filter), condition))
	}
	return &sketch
}

func applySetOperation(node *sql.Expr, sketches []*sql.Expr) (*sql.Expr, error) {
	if node.IsCall(node.Name) && setOperations[node.Name] != "" {
		applied := Call(setOperations[node.Name])
		for _, arg := range node.Args {
			operand, err := applySetOperation(arg, sketches)
			if err != nil {
				return nil, err
			}
			applied.Args = append(applied.Args, operand)
		}
		return applied, nil
	}
	n, err := strconv.Atoi(strings.TrimPrefix(node.Name, "set"))
	if node.Kind != sql.Column || err != nil || n < 0 || n >= len(sketches) {
		return nil, fault.New(fault.Validation,
			"the last argument must combine $0 to $%d by SET_UNION, SET_INTERSECT and SET_DIFF", len(sketches)-1)
	}
	return sketches[n], nil
}
