package logical

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// Dimension is the version of a dimension table that a query reads.
type Dimension struct {
	ID, Version string
	Key         []string
	// Open sets a lookup's Column, for the part of the query that runs on this node.
	Open func(*scan.Lookup) error
}

// lookup is what the planner knows of an entry of Settings.Lookups.
type lookup struct {
	written   []string // the table, the column and the keys
	order     []int    // for each key as written, its place in the table's primary key
	dimension *Dimension
}

// lookUp replaces lookUp('table', 'column', 'key', value, …) by a call of scan.LookupCall.
func (s *selection) lookUp(node *sql.Expr, mode aliases) (*sql.Expr, error) {
	var names []string
	var values []*sql.Expr
	for i, arg := range node.Args {
		if i > 1 && i%2 == 1 {
			values = append(values, arg)
		} else if arg.Kind == sql.Literal && arg.Value.Type == format.String {
			names = append(names, arg.Value.Text)
		}
	}
	if len(values) == 0 || len(node.Args)%2 != 0 || len(names) != 2+len(values) {
		return nil, fault.New(fault.Validation, "write lookUp('table', 'column', 'key', value[, 'key', value …])")
	}
	position := slices.IndexFunc(s.lookups, func(l lookup) bool { return slices.Equal(l.written, names) })
	if position < 0 {
		position = len(s.lookups)
		if err := s.addLookup(names, node.Pos); err != nil {
			return nil, err
		}
	}
	values, err := s.resolveAll(values, mode)
	if err != nil {
		return nil, err
	}
	args := make([]*sql.Expr, 1+len(values))
	args[0] = Literal(format.Value{Type: format.Int, Int: int64(position)})
	for i, k := range s.lookups[position].order {
		args[1+k] = values[i]
	}
	return &sql.Expr{Kind: sql.Call, Pos: node.Pos, Name: scan.LookupCall, Args: args}, nil
}

func (p *Plan) addLookup(names []string, at sql.Pos) error {
	table, err := p.Table(names[0])
	if err != nil {
		return err
	}
	d := table.Dimension
	if d == nil {
		return fault.New(fault.Validation, "lookUp needs a table with isDimTable and primaryKeyColumns, and %s is none", names[0])
	}
	if slices.ContainsFunc(d.Key, func(key string) bool { return table.Schema.Index(key) < 0 }) {
		return fault.New(fault.AccessDenied, "lookUp needs the primary key of %s, which your access does not include", names[0])
	}
	i, _ := indexOf(table.Schema.Fields, names[1], fieldName)
	if i < 0 {
		return unknownColumn(&sql.Expr{Kind: sql.Column, Pos: at, Name: names[1]}, (&source{table: table}).names())
	}
	field := &table.Schema.Fields[i]
	added := lookup{written: names, dimension: d}
	for _, name := range names[2:] {
		k := slices.IndexFunc(d.Key, func(key string) bool { return strings.EqualFold(key, name) })
		if k >= 0 && !slices.Contains(added.order, k) {
			added.order = append(added.order, k)
		}
	}
	if len(added.order) != len(d.Key) || len(names[2:]) != len(d.Key) {
		return fault.New(fault.Validation, "lookUp needs the primary key of %s: %s", names[0], strings.Join(d.Key, ", "))
	}
	named := &scan.Lookup{Table: table.Name, TableID: d.ID, Version: d.Version, Field: *field, Dialect: p.Settings.Dialect}
	named.Policy, named.Now = table.Policy, p.Settings.Now
	for _, key := range d.Key {
		named.Keys = append(named.Keys, table.Schema.Fields[table.Schema.Index(key)])
	}
	p.lookups, p.Settings.Lookups = append(p.lookups, added), append(p.Settings.Lookups, named)
	return nil
}

// OpenLookups readies lookups that this node computes itself.
func (p *Plan) OpenLookups(used ...*scan.Lookup) error {
	for _, l := range used {
		if l.Column == nil {
			if err := p.lookups[slices.Index(p.Settings.Lookups, l)].dimension.Open(l); err != nil {
				return err
			}
		}
	}
	return nil
}

// asWritten gives the calls of lookUp in e their own arguments back, for naming a column.
func (p *Plan) asWritten(e *sql.Expr) *sql.Expr {
	if len(p.lookups) == 0 {
		return e
	}
	e, _ = sql.Rewrite(e, func(node *sql.Expr) (*sql.Expr, error) {
		if !node.IsCall(scan.LookupCall) {
			return nil, nil
		}
		l, call := p.lookups[node.Args[0].Value.Int], &sql.Expr{Kind: sql.Call, Name: "lookup"}
		for i, name := range l.written {
			call.Args = append(call.Args, Literal(format.Value{Type: format.String, Text: name}))
			if i >= 2 {
				call.Args = append(call.Args, p.asWritten(node.Args[1+l.order[i-2]]))
			}
		}
		return call, nil
	})
	return e
}
