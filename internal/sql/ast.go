// Package sql parses the text of queries and expressions into syntax trees. It knows no tables or functions.
package sql

import "github.com/gamaydb/gamay/format"

// Statement is one request: a query with its options.
type Statement struct {
	Query   *Query
	Explain bool
	// Options holds those of SET and OPTION, by lower-case key. SET wins.
	Options map[string]string
	// DependsOnDialect says that the other dialect would give another tree, as it does for || and DATE '2026-03-01'.
	DependsOnDialect bool
}

// Query is a SELECT or a UNION ALL, with the clauses that may surround either.
type Query struct {
	With []NamedQuery
	// Union holds the branches of a UNION ALL. If there are any, only With, OrderBy, Limit and Offset apply.
	Union []*Query

	Distinct bool
	Select   []Item
	From     *From // nil if there is no FROM
	Where    *Expr
	GroupBy  []*Expr
	Having   *Expr

	OrderBy []Order
	Limit   int // -1 if there is no LIMIT
	Offset  int
}

// NamedQuery is one entry of WITH.
type NamedQuery struct {
	Name    string
	Columns []string // new names for the query's columns, if given
	Query   *Query
}

// From is a table or a subquery.
type From struct {
	Table string
	Query *Query
	Alias string
	Pos   Pos
}

// Item is one entry of the select list.
type Item struct {
	Expr  *Expr
	Alias string
}

// Order is one key of ORDER BY.
type Order struct {
	Expr        *Expr
	Descending  bool
	NullsFirst  bool // without a NULLS clause, equal to Descending
	NullsStated bool // whether there is such a clause
}

// Pos is a place in the text, counted from 1.
type Pos struct{ Line, Column int }

// ExprKind tells the forms of Expr apart.
type ExprKind uint8

// The forms of Expr.
const (
	Column   ExprKind = iota // Name, perhaps after Qualifier and a dot
	Literal                  // Value
	Call                     // Name(Args), with Distinct and Filter; every operator is a call
	Star                     // * in a select list or in COUNT(*)
	Subquery                 // Query, as a single value or as the only member of an IN list
)

// Expr is an expression.
type Expr struct {
	Kind ExprKind
	Pos  Pos
	// Name is a column's name as written, or a function's in lower case without underscores.
	Name      string
	Qualifier string
	// Value is INT or LONG for a whole number that fits, DOUBLE for another number, STRING, BOOLEAN or BYTES.
	// NULL has no type. A sign belongs to its number.
	Value format.Value
	// Digits is a number as written, for when a DOUBLE is too coarse.
	Digits   string
	Args     []*Expr
	Distinct bool
	Filter   *Expr
	Query    *Query
}

// The names of the calls that operators and special syntax become. The negated forms of IN, BETWEEN, LIKE,
// IS NULL and IS DISTINCT FROM become Not around the plain form, and -x is minus(0, x).
const (
	And          = "and" // two or more arguments, flattened
	Or           = "or"  // likewise
	Not          = "not"
	Equal        = "equals"
	NotEqual     = "notequals"
	Less         = "lessthan"
	LessEqual    = "lessthanorequal"
	Greater      = "greaterthan"
	GreaterEqual = "greaterthanorequal"
	Between      = "between"     // x, low, high
	In           = "in"          // x, members...
	Like         = "like"        // x, pattern[, escape]
	ILike        = "ilike"       // likewise
	Concatenate  = "concatenate" // a || b, which Pinot's dialect reads as concat(a, b)
	IsNull       = "isnull"
	IsDistinct   = "isdistinctfrom"
	Plus         = "plus"
	Minus        = "minus"
	Times        = "times"
	Divide       = "divide"
	Modulo       = "mod"
	Case         = "case"    // condition, result, ...[, else]; CASE x WHEN is spelled out with Equal
	Cast         = "cast"    // x, the type's name as a STRING[, precision[, scale]]
	Extract      = "extract" // the field's name as a STRING, x
	Array        = "arrayvalueconstructor"
)
