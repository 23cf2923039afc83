package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// resolver rewrites the expressions of one SELECT so that they stand alone: columns are spelled as in the schema,
// aliases and ordinals are replaced by what they stand for, subqueries by their values, and each aggregate has
// one spelling.
type resolver struct {
	*Planner
	from    *relation
	visible *names

	written []sql.Item // the select list as written, with * spelled out
	items   []*sql.Expr
}

// aliases says when a name means an alias of the select list.
type aliases uint8

const (
	neverAliases aliases = iota
	columnsFirst         // inside aggregates and expressions of GROUP BY
	aliasesFirst
)

func (r *resolver) resolveItems(items []sql.Item) error {
	for _, item := range items {
		if item.Expr.Kind != sql.Star {
			r.written = append(r.written, item)
			continue
		}
		if len(r.from.fields) == 0 {
			return fault.New(fault.SQLParsing, "SELECT * needs a FROM")
		}
		if q := item.Expr.Qualifier; !r.from.answersTo(q) {
			return fault.New(fault.UnknownColumn, "%s names no table of this query", item.Expr)
		}
		if len(r.written) > maxEntries {
			return errTooManyEntries()
		}
		first := len(r.written)
		for _, field := range r.from.fields {
			if r.from.table != nil && strings.HasPrefix(field.Name, "$") {
				continue // the table stores it for its own use
			}
			r.written = append(r.written, sql.Item{Expr: &sql.Expr{Kind: sql.Column, Name: field.Name}})
		}
		if r.from.table != nil && !r.Settings.Dialect.StandardClauses {
			slices.SortFunc(r.written[first:], func(a, b sql.Item) int { return strings.Compare(a.Expr.Name, b.Expr.Name) })
		}
	}
	r.items = make([]*sql.Expr, len(r.written))
	for i, item := range r.written {
		var err error
		if r.items[i], err = r.resolve(item.Expr, neverAliases); err != nil {
			return err
		}
	}
	return nil
}

// resolveKey resolves an entry of GROUP BY or ORDER BY, which may be an ordinal.
func (r *resolver) resolveKey(e *sql.Expr, clause string, nested aliases) (*sql.Expr, error) {
	if i, ok, err := ordinal(e, len(r.items), clause); err != nil {
		return nil, err
	} else if ok {
		return r.item(i)
	}
	if e.Kind == sql.Column && !r.Settings.Dialect.StandardClauses {
		nested = aliasesFirst
	}
	return r.resolve(e, nested)
}

func ordinal(e *sql.Expr, items int, clause string) (position int, ok bool, err error) {
	if e.Kind != sql.Literal || e.Value.Type != format.Int {
		return 0, false, nil
	}
	if e.Value.Int < 1 || e.Value.Int > int64(items) {
		return 0, false, fault.New(fault.SQLParsing, "%s %d is out of range: the select list has %d entries", clause, e.Value.Int, items)
	}
	return int(e.Value.Int) - 1, true, nil
}

func (r *resolver) resolve(e *sql.Expr, mode aliases) (*sql.Expr, error) {
	if e == nil {
		return nil, nil
	}
	var compared []*sql.Expr // the right side of the latest comparison
	return sql.Rewrite(e, func(node *sql.Expr) (*sql.Expr, error) {
		switch err := r.charge(1); {
		case err != nil:
			return nil, err
		case node.Kind == sql.Column:
			column, err := r.column(node, mode)
			if unknown, ok := errors.AsType[*fault.Error](err); ok && unknown.Code == fault.UnknownColumn && slices.Contains(compared, node) {
				unknown.Message += " (text goes in single quotes)"
			}
			return column, err
		case node.Kind == sql.Subquery:
			return r.singleValue(node)
		case node.Kind != sql.Call:
			return nil, nil
		}
		if len(node.Args) > 1 && slices.Contains([]string{sql.Equal, sql.NotEqual, sql.In, sql.Like}, node.Name) {
			compared = node.Args[1:]
		}
		if mode != neverAliases {
			// In SELECT f(x) AS x … ORDER BY f(x), the second x is no alias.
			if i := slices.IndexFunc(r.written, func(item sql.Item) bool { return equal(item.Expr, node) }); i >= 0 {
				return r.item(i)
			}
		}
		return r.call(node, mode)
	})
}

// termBytes is about what a term takes as syntax and as a bound expression.
const termBytes = 512

// charge counts terms against the query's memory and time. WITH and aliases can repeat them without limit.
func (r *resolver) charge(terms int) error {
	return cmp.Or(r.Context.Err(), r.Memory.Add(terms*termBytes, "its expressions"))
}

// item returns an entry of the select list, for one more use.
func (r *resolver) item(i int) (*sql.Expr, error) {
	terms := 0
	sql.Walk(r.items[i], func(*sql.Expr) bool {
		terms++
		return true
	})
	return r.items[i], r.charge(terms)
}

func (r *resolver) column(node *sql.Expr, mode aliases) (*sql.Expr, error) {
	field, err := r.from.find(node)
	if mode != neverAliases && node.Qualifier == "" {
		i := slices.IndexFunc(r.written, func(item sql.Item) bool { return item.Alias == node.Name })
		if i < 0 && field == nil {
			i = slices.IndexFunc(r.written, func(item sql.Item) bool { return strings.EqualFold(item.Alias, node.Name) })
		}
		if i >= 0 && node.Name != "" && (field == nil || mode == aliasesFirst) {
			return r.item(i)
		}
	}
	if field == nil {
		return nil, cmp.Or(err, r.from.unknown(node))
	}
	return &sql.Expr{Kind: sql.Column, Pos: node.Pos, Name: field.Name}, nil
}

// call resolves the calls that need more than their arguments resolved, and declines the others.
func (r *resolver) call(node *sql.Expr, mode aliases) (*sql.Expr, error) {
	switch {
	case isAggregate(node):
		return r.aggregate(node, min(mode, columnsFirst))
	case node.Distinct || node.Filter != nil:
		return nil, fault.New(fault.SQLParsing, "%s is no aggregate, so it takes neither DISTINCT nor FILTER", node.Name)
	case node.Name == sql.In && len(node.Args) == 2 && node.Args[1].Kind == sql.Subquery:
		return r.inSubquery(node, mode)
	case node.Name == "lookup":
		return r.lookUp(node, mode)
	case node.Name == "gapfill":
		return nil, fault.New(fault.Validation, "GAPFILL must be a whole entry of the select list")
	case node.Name == "round" && !r.Settings.Dialect.StandardNames && len(node.Args) == 2 && looksLikePlaces(node.Args[1]) && !slices.Contains(r.Warnings, roundWarning):
		r.Warnings = append(r.Warnings, roundWarning)
	}
	return nil, nil
}

const roundWarning = "round(x, n) cuts x to a multiple of n, as in Pinot: for n decimal places use roundDecimal(x, n)"

// looksLikePlaces reports whether a number is likelier a count of decimal places than the size of a bucket.
func looksLikePlaces(e *sql.Expr) bool {
	return e.Kind == sql.Literal && e.Value.Type == format.Int && e.Value.Int >= 1 && e.Value.Int <= 4
}

var distinctForms = map[string]string{
	"count": "distinctcount", "sum": "distinctsum", "avg": "distinctavg", "min": "min", "max": "max",
	"countmv": "distinctcountmv", "summv": "distinctsummv", "avgmv": "distinctavgmv",
}

func (r *resolver) aggregate(node *sql.Expr, mode aliases) (call *sql.Expr, err error) {
	call = &sql.Expr{Kind: sql.Call, Pos: node.Pos, Name: node.Name}
	if call.Args, err = r.resolveAll(node.Args, mode); err != nil {
		return nil, err
	}
	if call.Filter, err = r.resolve(node.Filter, mode); err != nil {
		return nil, err
	}
	switch {
	case node.Distinct && (node.Name == "arrayagg" || node.Name == "listagg"):
		call.Args = append(call.Args, literal(format.Value{Type: format.Boolean, Int: 1}))
	case node.Distinct:
		if call.Name = distinctForms[node.Name]; call.Name == "" || len(call.Args) != 1 {
			return nil, fault.New(fault.SQLParsing, "%s cannot be computed over DISTINCT values", node)
		}
	case call.Name == "count" && len(call.Args) == 1:
		if arg := call.Args[0]; !r.Settings.NullHandling || arg.Kind == sql.Literal && !arg.Value.Null {
			call.Args[0] = &sql.Expr{Kind: sql.Star}
		}
	case r.Settings.RewriteTypes && !r.Settings.Dialect.ExactNumbers && len(call.Args) == 1 && call.Args[0].Kind == sql.Column:
		field, _ := r.from.find(call.Args[0])
		call.Name = typedForm(call.Name, field)
	}
	return call, nil
}

// typedForm returns the form of SUM, MIN or MAX that keeps a column's type.
func typedForm(name string, field *format.Field) string {
	switch extreme := name == "min" || name == "max"; {
	case field == nil || field.Multi:
	case extreme && field.Type == format.String:
		return name + "string"
	case extreme && field.Type == format.Long, name == "sum" && (field.Type == format.Long || field.Type == format.Int):
		return name + "long"
	}
	return name
}

func (r *resolver) resolveAll(exprs []*sql.Expr, mode aliases) (resolved []*sql.Expr, err error) {
	resolved = make([]*sql.Expr, len(exprs))
	for i, e := range exprs {
		if resolved[i], err = r.resolve(e, mode); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

func literal(v format.Value) *sql.Expr { return &sql.Expr{Kind: sql.Literal, Value: v} }

// nullOf returns a null that holds a valid value of its type, which is what shows without null handling.
func nullOf(t format.Type) format.Value {
	null, _ := expr.Convert(format.Value{Null: true}, t) // a null converts to anything
	return null
}

// equal reports whether two expressions are written alike.
func equal(a, b *sql.Expr) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Name == b.Name && a.Qualifier == b.Qualifier && a.Value == b.Value &&
		(a.Query == b.Query || a.Query.String() == b.Query.String()) &&
		a.Distinct == b.Distinct && equal(a.Filter, b.Filter) && slices.EqualFunc(a.Args, b.Args, equal) &&
		(a.Digits == b.Digits || max(len(a.Digits), len(b.Digits)) <= exactDigits)
}

// exactDigits is the length up to which different numbers are different DOUBLEs.
const exactDigits = 15

func indexOf(exprs []*sql.Expr, e *sql.Expr) int {
	return slices.IndexFunc(exprs, func(other *sql.Expr) bool { return equal(other, e) })
}

func appendNew(exprs []*sql.Expr, e *sql.Expr) []*sql.Expr {
	if indexOf(exprs, e) >= 0 {
		return exprs
	}
	return append(exprs, e)
}
