package window

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// Call is a window function whose arguments are known.
type Call struct {
	// Result is the type of the vectors that it gives.
	Result format.Field

	aggregate *scan.Aggregate // nil for any other function
	ranking   Ranking         // 0 for any other
	// inputs are what it needs of each row, and slots their positions among those of the window.
	inputs      []*expr.Expr
	slots       []int
	frame       frame
	ignoreNulls bool
	start       func(*evaluation) function
}

// function gives the answers of a call for the rows of one block after another. They last until it is next called.
type function func(*block) *vector.Vector

// definition describes a function that exists only over a window.
type definition struct {
	spelling         string
	minArgs, maxArgs int
	skipsNulls       bool // whether it takes IGNORE NULLS
	bind             func(c *Call, args []*expr.Expr, scope expr.Scope) error
}

var definitions = map[string]definition{
	"rownumber":   {"ROW_NUMBER()", 0, 0, false, ranking(RowNumber, rowNumber)},
	"rank":        {"RANK()", 0, 0, false, ranking(Rank, rank)},
	"denserank":   {"DENSE_RANK()", 0, 0, false, ranking(DenseRank, denseRank)},
	"percentrank": {"PERCENT_RANK()", 0, 0, false, distribution(percentRank)},
	"cumedist":    {"CUME_DIST()", 0, 0, false, distribution(cumeDist)},
	"ntile":       {"NTILE(buckets)", 1, 1, false, bindNtile},
	"lag":         {"LAG(x[, offset[, default]])", 1, 3, true, neighbour(-1)},
	"lead":        {"LEAD(x[, offset[, default]])", 1, 3, true, neighbour(+1)},
	"firstvalue":  {"FIRST_VALUE(x)", 1, 1, true, inFrame(fromFirst)},
	"lastvalue":   {"LAST_VALUE(x)", 1, 1, true, inFrame(fromLast)},
	"nthvalue":    {"NTH_VALUE(x, n)", 2, 2, true, inFrame(fromFirst)},
}

// Exists reports whether name, in lower case without underscores, is a function that needs a window.
func Exists(name string) bool { return definitions[name].bind != nil }

// BindCall binds a call without its window, which is enough to know its type.
func BindCall(node *sql.Expr, scope expr.Scope) (*Call, error) {
	c, err := bindCall(node, scope)
	return c, sql.At(node.Pos, err)
}

func bindCall(node *sql.Expr, scope expr.Scope) (*Call, error) {
	c := &Call{ignoreNulls: node.Modifiers.IgnoreNulls}
	name := node.Name
	if (name == "first" || name == "last") && len(node.Modifiers.OrderBy) == 0 { // The window gives these aggregates their order.
		name += "value"
	}
	d, known := definitions[name]
	switch {
	case !known && !agg.Exists(node.Name):
		return nil, invalid("%s is neither a window function nor an aggregate, so it takes no OVER", node.Name)
	case c.ignoreNulls && !d.skipsNulls:
		return nil, invalid("%s takes no IGNORE NULLS: only LAG, LEAD, FIRST_VALUE, LAST_VALUE and NTH_VALUE do", node.Name)
	case !known:
		return c, c.bindAggregate(node, scope)
	case len(node.Args) < d.minArgs || len(node.Args) > d.maxArgs:
		return nil, invalid("wrong number of arguments: write %s", d.spelling)
	case node.Filter != nil || len(node.Modifiers.OrderBy) > 0:
		name, _, _ := strings.Cut(d.spelling, "(")
		return nil, invalid("%s is no aggregate, so it takes no FILTER, and ORDER BY only after OVER", name)
	}
	args := make([]*expr.Expr, len(node.Args))
	for i, arg := range node.Args {
		bound, err := expr.Bind(arg, scope)
		if err != nil {
			return nil, err
		}
		args[i] = bound
	}
	return c, d.bind(c, args, scope)
}

// Column returns an expression for the call's answer at a position of a batch, with the meaning that it has as a time.
func (c *Call) Column(slot int, scope expr.Scope) *expr.Expr {
	if c.aggregate != nil {
		return c.aggregate.Column(slot, scope)
	}
	return expr.Input(slot, c.Result.Type, c.Result.Multi).WithTimeFormat(c.Result.TimeFormat)
}

// operand is an argument that is usually a constant, which then need not be sorted with the rows.
type operand struct {
	constant *vector.Vector
	input    int // its position among the call's inputs otherwise
}

func (c *Call) operand(e *expr.Expr) operand {
	value, constant := e.Constant()
	if constant && !e.Multi {
		v := vector.New(e.Type, false)
		v.Append(value)
		return operand{constant: v}
	}
	c.inputs = append(c.inputs, e)
	return operand{input: len(c.inputs) - 1}
}

// at returns where the operand's value is for row i of a block.
func (o operand) at(c *Call, b *block, i int) (*vector.Vector, int) {
	if o.constant != nil {
		return o.constant, 0
	}
	return b.rows[c.slots[o.input]], i
}

// wholeOperand binds an argument that counts rows.
func (c *Call) wholeOperand(e *expr.Expr, what string, scope expr.Scope) (operand, error) {
	if !isNull(e) && (e.Multi || !isWhole(e.Type)) {
		return operand{}, invalid("%s must be a whole number", what)
	}
	whole, err := expr.Cast(e, format.Long, scope)
	if err != nil {
		return operand{}, err
	}
	return c.operand(whole), nil
}

// isWhole includes BIG_DECIMAL, which is what whole numbers become in a query whose arithmetic outgrows 64 bits.
func isWhole(t format.Type) bool {
	return slices.Contains([]format.Type{format.Int, format.Long, format.BigDecimal}, t) || t.IsDecimal() && t.Scale() == 0
}

func isNull(e *expr.Expr) bool {
	value, constant := e.Constant()
	return constant && value.Null
}

func one() *expr.Expr { return expr.Constant(format.Value{Type: format.Long, Int: 1}) }
