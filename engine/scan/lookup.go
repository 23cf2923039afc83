package scan

import (
	"math"
	"slices"
	"strconv"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/engine/dimension"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/expr"
	"github.com/gamaydb/gamay/internal/sql"
)

// LookupCall names the call that stands for lookUp once it is resolved. Its arguments are a position in
// Settings.Lookups and the keys, in the table's order. No SQL can spell it, as the parser drops underscores.
const LookupCall = "look_up"

// Lookup names a column in one version of a dimension table, so that every node answers from the same rows.
type Lookup struct {
	Table, TableID, Version string
	Field                   format.Field
	Keys                    []format.Field
	// Dialect decides which of the table's nulls count.
	Dialect dialect.Dialect
	// Policy, if it is set, leaves out the rows that the user cannot see at the time Now.
	Policy *Policy
	Now    int64

	// Column does not travel. Each node sets it from its own copy of the table, before it runs what uses it.
	Column *dimension.Column
}

func codeLookup(c *codec.Codec, l *Lookup) {
	codec.Text(c, &l.Table)
	codec.Text(c, &l.TableID)
	codec.Text(c, &l.Version)
	codeDialect(c, &l.Dialect)
	codec.Field(c, &l.Field)
	codec.List(c, &l.Keys, codec.Field)
	codec.Optional(c, &l.Policy, CodePolicy)
	codec.Int(c, &l.Now)
}

// Rows returns texts that are the same for two lookups in one version of a table only if they see the same rows:
// one for the filter, and one for the time if the filter reads it.
func (l *Lookup) Rows() (filter, time string) {
	if l.Policy == nil {
		return "", ""
	}
	if l.Policy.readsClock() {
		time = strconv.FormatInt(l.Now, 10)
	}
	return string(codec.Append(nil, func(c *codec.Codec) { CodePolicy(c, l.Policy) })), time
}

// Reader returns the plan that reads the column and then the keys, for every row of the table in order.
func (l *Lookup) Reader() (*Plan, error) {
	spec := Spec{Table: l.Table, Fields: slices.Concat([]format.Field{l.Field}, l.Keys), Limit: math.MaxUint32}
	spec.Dialect, spec.NullHandling = l.Dialect, true
	spec.Policy, spec.Now = l.Policy, l.Now
	for _, field := range spec.Fields {
		spec.Select = append(spec.Select, &sql.Expr{Kind: sql.Column, Name: field.Name})
	}
	return Compile(spec)
}

// UsedLookups returns those of the query's lookups that this scan computes.
func (s *Spec) UsedLookups() []*Lookup {
	if len(s.Lookups) == 0 {
		return nil
	}
	exprs := slices.Concat([]*sql.Expr{s.Where}, s.Keys, s.Aggregates, s.Select)
	for _, o := range s.Order {
		exprs = append(exprs, o.Expr)
	}
	return s.lookupsIn(exprs...)
}

func (s *Settings) lookupsIn(exprs ...*sql.Expr) (used []*Lookup) {
	for _, e := range exprs {
		sql.Walk(e, func(node *sql.Expr) bool {
			if l := s.LookupOf(node); l != nil && !slices.Contains(used, l) {
				used = append(used, l)
			}
			return true
		})
	}
	return used
}

// LookupOf returns what a call of LookupCall names, and nil for any other node.
func (s *Settings) LookupOf(node *sql.Expr) *Lookup {
	if !node.IsCall(LookupCall) || len(node.Args) == 0 || uint64(node.Args[0].Value.Int) >= uint64(len(s.Lookups)) {
		return nil
	}
	return s.Lookups[node.Args[0].Value.Int]
}

func (s *Settings) bindLookup(call *sql.Expr, scope expr.Scope) (*expr.Expr, error) {
	l := s.LookupOf(call)
	if l == nil || len(call.Args)-1 != len(l.Keys) {
		return nil, fault.New(fault.Internal, "a lookUp does not fit the tables of its scan")
	}
	keys := make([]*expr.Expr, len(l.Keys))
	for k, arg := range call.Args[1:] {
		key, err := expr.Bind(arg, scope)
		if err != nil {
			return nil, err
		}
		if key.Multi {
			return nil, fault.New(fault.Validation, "lookUp takes single-value keys, and %s is multi-value", arg)
		}
		keys[k] = key
	}
	nullHandling := s.NullHandling
	found := expr.Custom(l.Field.Type, l.Field.Multi, keys, func(dst *vector.Vector, keys []*vector.Vector, rows int) error {
		if l.Column == nil {
			return fault.New(fault.Internal, "dimension table %s was not opened for a lookUp", l.Table)
		}
		l.Column.Find(dst, keys, rows, nullHandling)
		return nil
	})
	return found.WithTimeFormat(s.Input(0, &l.Field).TimeFormat()), nil
}
