package jsonmatch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/internal/dialect"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// Limits on a query.
const (
	maxConditions = 256
	maxSteps      = 32
)

// Parse reads a condition such as "$.user.name" = 'Ann' AND "$.tags[*]" IN ('a', 'b').
func Parse(text string, d dialect.Dialect) (*Query, error) {
	tree, err := sql.ParseExprIn(text, d)
	if err != nil {
		return nil, fmt.Errorf("in the JSON condition: %w", err)
	}
	c := compiler{byValue: d.StandardNames}
	root := c.node(tree)
	if c.err == nil {
		root, c.err = scope{bound: []path{nil}}.tie(root)
	}
	if c.err != nil {
		return nil, fmt.Errorf("in the JSON condition: %w", c.err)
	}
	return &Query{root}, nil
}

// compiler remembers its first error and carries on.
type compiler struct {
	byValue    bool // a number equals its other spellings, as 10 does 10.0
	conditions int
	err        error
}

func (c *compiler) failf(message string, args ...any) {
	c.err = cmp.Or(c.err, fmt.Errorf(message, args...))
}

func isCall(e *sql.Expr, names ...string) bool {
	return e.Kind == sql.Call && len(e.Args) > 0 && slices.Contains(names, e.Name)
}

func (c *compiler) node(e *sql.Expr) node {
	switch negated := isCall(e, sql.Not) && len(e.Args) == 1; {
	case c.err != nil:
		return nil
	case isCall(e, sql.And, sql.Or):
		j := &junction{all: e.Name == sql.And}
		for _, arg := range e.Args {
			j.parts = append(j.parts, c.node(arg))
		}
		return j
	case isCall(e, sql.IsNull):
		return &negation{c.condition(e)}
	case negated && isCall(e.Args[0], sql.IsNull):
		return c.condition(e.Args[0])
	case negated && isCall(e.Args[0], sql.In, sql.Between): // like !=, these need a value to be there
		within := c.condition(e.Args[0])
		return &condition{place: within.place, passes: func(text string) bool { return !within.passes(text) }}
	case negated:
		return &negation{c.node(e.Args[0])}
	}
	return c.condition(e)
}

// outcomes lists, for each comparison, the results of comparing that pass.
var outcomes = map[string][]int{sql.Less: {-1}, sql.LessEqual: {-1, 0}, sql.Greater: {1}, sql.GreaterEqual: {0, 1}}

// condition compiles a test of one path against constants. For IS NULL it is that a value is there.
func (c *compiler) condition(e *sql.Expr) *condition {
	if e.Kind != sql.Call || len(e.Args) == 0 || e.Args[0].Kind != sql.Column {
		c.failf(`expected a path in double quotes and then a test, as in "$.a" = 1, but found %v`, e)
		return new(condition)
	}
	result, constants := &condition{place: place{path: c.path(e.Args[0])}}, e.Args[1:]
	switch n := len(constants); {
	case e.Name == sql.IsNull && n == 0:
		result.passes = func(string) bool { return true }
	case e.Name == sql.Equal && n == 1, e.Name == sql.In && n > 0:
		for _, constant := range constants {
			result.only = append(result.only, c.spellings(constant)...)
		}
		slices.Sort(result.only)
		result.passes = func(text string) bool { _, found := slices.BinarySearch(result.only, text); return found }
	case e.Name == sql.NotEqual && n == 1:
		others := c.spellings(constants[0])
		result.passes = func(text string) bool { return !slices.Contains(others, text) }
	case outcomes[e.Name] != nil && n == 1:
		result.passes = c.comparison(e.Name, constants[0])
	case e.Name == sql.Between && n == 2:
		low, high := c.comparison(sql.GreaterEqual, constants[0]), c.comparison(sql.LessEqual, constants[1])
		result.passes = func(text string) bool { return low(text) && high(text) }
	case e.Name == "regexplike" && n == 1:
		result.passes = c.wholeMatch(c.text(constants[0]))
	default:
		c.failf("%v is not supported: use =, !=, <, <=, >, >=, BETWEEN, IN, IS NULL or REGEXP_LIKE", e)
	}
	return result
}

func (c *compiler) path(column *sql.Expr) path {
	text := column.Name
	if column.Qualifier != "" {
		text = column.Qualifier + "." + text
	}
	p, err := parsePath(text)
	c.err = cmp.Or(c.err, err)
	c.conditions++
	if c.conditions > maxConditions || len(p) > maxSteps {
		c.failf("the limit is %d conditions, on paths of %d steps", maxConditions, maxSteps)
	}
	return p
}

// text prints a constant as appendScalar prints the same value in a document.
func (c *compiler) text(e *sql.Expr) string {
	switch v := e.Value; {
	case e.Kind != sql.Literal:
	case v.Type == format.String:
		return v.Text
	case v.Type == format.Boolean:
		return strconv.FormatBool(v.Int != 0)
	case v.Type == format.Int || v.Type == format.Long:
		return strconv.FormatInt(v.Int, 10)
	case v.Type == format.Double && !strings.ContainsAny(e.Digits, ".eE"):
		return e.Digits
	case v.Type == format.Double:
		return string(sql.AppendFloat(nil, v.Float, 64))
	}
	c.failf("expected a number, a text or a boolean, but found %v", e)
	return ""
}

// spellings returns what appendScalar prints for each value that equals a constant. A number can be in a document as
// a whole number, which is exact, and with a fraction or an exponent, which is read as a DOUBLE.
func (c *compiler) spellings(e *sql.Expr) []string {
	encoded, err := format.EncodeDecimal(e.Digits)
	if !c.byValue || err != nil {
		return []string{c.text(e)}
	}
	exact, _ := format.DecodeDecimal(encoded)
	if exact == "0" {
		return []string{"0", "-0", "0.0", "-0.0"}
	}
	rounded, _ := strconv.ParseFloat(exact, 64)
	if e.Value.Type == format.Long && strconv.FormatFloat(rounded, 'f', 0, 64) != exact { // no DOUBLE is this number
		return []string{exact}
	}
	return []string{exact, string(sql.AppendFloat(nil, rounded, 64))}
}

// comparison compares as numbers if the bound is one, and then passes no text that is not a number.
func (c *compiler) comparison(name string, bound *sql.Expr) func(string) bool {
	boundText, passing, v := c.text(bound), outcomes[name], bound.Value
	if !v.Type.Numeric() {
		return func(text string) bool { return slices.Contains(passing, strings.Compare(text, boundText)) }
	}
	return func(text string) bool {
		if text == "" || !strings.Contains("0123456789", text[len(text)-1:]) { // which also rules out NaN
			return false
		}
		if v.Type != format.Double && !strings.Contains(text, ".") {
			if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
				return slices.Contains(passing, cmp.Compare(whole, v.Int))
			}
		}
		number, err := strconv.ParseFloat(text, 64)
		return err == nil && slices.Contains(passing, cmp.Compare(number, v.Float+float64(v.Int)))
	}
}

func (c *compiler) wholeMatch(expression string) func(string) bool {
	_, err := regexp.Compile(expression) // alone first, or "a)(b" would pass
	whole, errWhole := regexp.Compile("^(?:" + expression + ")$")
	c.err = cmp.Or(c.err, err, errWhole)
	return func(text string) bool { return whole.MatchString(text) }
}
