// Package plan turns a parsed query into a tree of operators, and runs it. The leaves are scans, which run beside
// the segments; all else runs on the node that was asked.
package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/sql"
)

// Operator produces rows.
type Operator interface {
	// Columns gives the name and type of each column.
	Columns() []format.Field
	// String describes the operator for EXPLAIN and trace.
	String() string
	inputs() []Operator
	run(x *Execution) (vector.Batch, error)
}

// Table is a stored table.
type Table struct {
	Name      string
	Schema    *format.Schema
	Dimension *Dimension // nil unless lookUp can read it
	Scan      func(context.Context, *scan.Plan) ([]*scan.Partial, error)
}

// Planner plans one statement. It runs the subqueries inside expressions as it meets them.
type Planner struct {
	*Execution
	// Table finds a table by name.
	Table func(name string) (*Table, error)
	// Warnings are about what the statement may not mean as its writer does.
	Warnings []string

	selects int
	lookups []lookup
}

// implicitLimit applies, in Pinot's dialect, to an outermost query without LIMIT. A subquery is never cut short unasked.
const implicitLimit = 10

// maxSelects bounds the SELECTs of a statement once WITH is spelled out, which can double them at each step.
const maxSelects = 1000

// maxEntries bounds the lists of a SELECT, whose entries are compared with each other.
const maxEntries = 5000

func errTooManyEntries() error {
	return fault.New(fault.Validation, "a SELECT can hold at most %d entries in each clause, and as many aggregates", maxEntries)
}

// names are the entries of WITH that a query can see, innermost first.
type names struct {
	sql.NamedQuery
	outer *names
}

// Plan returns the operator that answers a statement's query.
func (p *Planner) Plan(q *sql.Query) (Operator, error) {
	outermost := *q
	if outermost.Limit < 0 && !p.Settings.Dialect.AllRows {
		outermost.Limit = implicitLimit
	}
	op, err := p.query(&outermost, nil)
	if err != nil {
		return nil, scan.Invalid(err)
	}
	return op, nil
}

func (p *Planner) query(q *sql.Query, visible *names) (Operator, error) {
	if p.selects++; p.selects > maxSelects {
		return nil, fault.New(fault.Validation, "a query can hold at most %d SELECTs, counting each use of a WITH", maxSelects)
	}
	if max(len(q.Select), len(q.GroupBy), len(q.OrderBy), len(q.With)) > maxEntries {
		return nil, errTooManyEntries()
	}
	for _, named := range q.With {
		visible = &names{named, visible}
	}
	switch {
	case len(q.Union) > 0:
		return p.union(q, visible)
	case slices.ContainsFunc(q.Select, isGapfill):
		return p.gapfill(q, visible)
	}
	return p.selectFrom(q, visible)
}

// relation is what a SELECT reads: a table, a subquery, or else one row without columns.
type relation struct {
	name, alias string
	fields      []format.Field
	table       *Table
	subquery    Operator
}

func (p *Planner) relation(from *sql.From, visible *names) (*relation, error) {
	if from == nil {
		return &relation{}, nil
	}
	named := &names{sql.NamedQuery{Name: from.Alias, Query: from.Query}, visible}
	if from.Query == nil {
		for named = visible; named != nil && !strings.EqualFold(named.Name, from.Table); {
			named = named.outer
		}
	}
	if named == nil {
		table, err := p.Table(from.Table)
		if err != nil {
			return nil, err
		}
		return &relation{name: from.Table, alias: from.Alias, fields: table.Schema.Fields, table: table}, nil
	}
	op, err := p.query(named.Query, named.outer)
	if err != nil {
		return nil, err
	}
	fields := slices.Clone(op.Columns())
	if len(named.Columns) > len(fields) {
		return nil, fault.New(fault.Validation, "WITH names %d columns of %s, which has %d", len(named.Columns), named.Name, len(fields))
	}
	for i, name := range named.Columns {
		fields[i].Name = name
	}
	return &relation{name: named.Name, alias: from.Alias, fields: fields, subquery: op}, nil
}

func (r *relation) answersTo(qualifier string) bool {
	return qualifier == "" || strings.EqualFold(qualifier, r.name) || strings.EqualFold(qualifier, r.alias)
}

// find returns the field that a column names, or nil. Exact case wins, then any.
func (r *relation) find(column *sql.Expr) (*format.Field, error) {
	if !r.answersTo(column.Qualifier) {
		return nil, nil
	}
	for _, same := range [...]func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		named := func(f format.Field) bool { return same(f.Name, column.Name) }
		if i := slices.IndexFunc(r.fields, named); i >= 0 {
			if r.table == nil && slices.ContainsFunc(r.fields[i+1:], named) {
				return nil, fault.New(fault.Validation, "the subquery has several columns called %s: give them aliases", column.Name)
			}
			return &r.fields[i], nil
		}
	}
	if r.table != nil {
		return scan.VirtualField(column.Name), nil
	}
	return nil, nil
}

func (r *relation) unknown(column *sql.Expr) error {
	candidates := make([]string, len(r.fields))
	for i, field := range r.fields {
		candidates[i] = field.Name
	}
	err := fault.New(fault.UnknownColumn, "unknown column %s at line %d, column %d", column, column.Pos.Line, column.Pos.Column)
	if nearest, ok := sql.Nearest(column.Name, candidates); ok {
		err.Message += ": did you mean " + nearest + "?"
	}
	return err
}
