package logical

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/scan"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// scope is a link in the chain of what a query can name: the FROM of a query around it, or an entry of WITH.
type scope struct {
	outer *scope
	from  *source
	with  *with
	owner *sql.Query // of with
	// selection is the SELECT that reads from, if the clause at hand can hold its aggregates.
	selection *selection
}

// source is an item of FROM, with its names: a table, a list of columns, or a join.
type source struct {
	node *Node
	// name is its alias, or else its own name. Pinot's dialect lets a table answer to both, and so hidden.
	name, hidden string
	table        *Table
	// columns are those of anything but a table. A join has only those that USING merges.
	columns []named
	sides   []*source
	// optional says that an outer join gives nulls where it finds no row of this.
	optional bool
}

// named is a column that a query can name.
type named struct {
	name  string
	value *sql.Expr
}

func (b *binder) sourceOf(r relation, name string) *source {
	s := &source{node: r.node, name: name}
	for i, id := range r.node.Output() {
		s.columns = append(s.columns, named{r.names[i], b.Ref(id)})
	}
	return s
}

func (s *source) answersTo(qualifier string) bool {
	return qualifier == "" || strings.EqualFold(qualifier, s.name) || strings.EqualFold(qualifier, s.hidden)
}

// locate reports whether s has an item with a name, and whether that is optional.
func (s *source) locate(name string) (found, optional bool) {
	for _, side := range s.sides {
		if found, optional := side.locate(name); found {
			return true, optional || s.optional
		}
	}
	return s.answersTo(name), s.optional
}

// indexOf returns the position of the item with a name, or -1. Exact case wins, then any. It reports whether a
// later one has that name too.
func indexOf[T any](items []T, name string, nameOf func(*T) string) (position int, again bool) {
	for _, same := range [...]func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		position = -1
		for i := range items {
			if !same(nameOf(&items[i]), name) {
				continue
			}
			if position >= 0 {
				return position, true
			}
			position = i
		}
		if position >= 0 {
			break
		}
	}
	return position, false
}

func fieldName(f *format.Field) string { return f.Name }

// find returns the column of s that a name stands for, or one without a value.
func (b *binder) find(s *source, qualifier, name string) (found named, err error) {
	switch {
	case s.table != nil && s.answersTo(qualifier):
		if i, _ := indexOf(s.table.Schema.Fields, name, fieldName); i >= 0 {
			return b.stored(s, &s.table.Schema.Fields[i]), nil
		} else if virtual := scan.VirtualField(name); virtual != nil {
			return b.stored(s, virtual), s.table.checkVirtual(virtual.Name)
		}
	case s.answersTo(qualifier):
		if i, again := indexOf(s.columns, name, func(c *named) string { return c.name }); again {
			return found, fault.New(fault.Validation, "the subquery has several columns called %s: give them aliases", name)
		} else if i >= 0 {
			return s.columns[i], nil
		}
	}
	for _, side := range s.sides {
		switch other, err := b.find(side, qualifier, name); {
		case err != nil:
			return found, err
		case other.value != nil && found.value != nil:
			return found, fault.New(fault.Validation, "several tables have a column %s: put a table's name before it", name)
		case other.value != nil:
			found = other
		}
	}
	return found, nil
}

// checkVirtual refuses a virtual column that would tell the user of other rows, or of the nodes.
func (t *Table) checkVirtual(name string) error {
	if t.Policy != nil || t.HidesNodes && name == "$hostName" {
		return fault.New(fault.AccessDenied, "your access to table %s does not include the virtual column %s", t.Name, name)
	}
	return nil
}

// stored returns a column of a table, which its scan gives from now on.
func (b *binder) stored(s *source, field *format.Field) named {
	i := slices.IndexFunc(s.node.Columns, func(id ID) bool { return b.columns[id-1].field == field })
	if i < 0 {
		i = len(s.node.Columns)
		s.node.Columns = append(s.node.Columns, b.add(column{table: s.table, field: field}, field.Name))
	}
	return named{field.Name, b.Ref(s.node.Columns[i])}
}

// star returns the columns that * stands for after a qualifier, which may be empty.
func (b *binder) star(s *source, qualifier string) (columns []named) {
	switch {
	case !s.answersTo(qualifier):
	case s.table == nil:
		columns = slices.Clone(s.columns)
	default:
		for i, field := range s.table.Schema.Fields {
			if !strings.HasPrefix(field.Name, "$") { // which the table stores for its own use
				columns = append(columns, b.stored(s, &s.table.Schema.Fields[i]))
			}
		}
		if !b.Settings.Dialect.StandardClauses {
			slices.SortFunc(columns, func(a, b named) int { return strings.Compare(a.name, b.name) })
		}
	}
	merged := columns
	for _, side := range s.sides {
		columns = append(columns, slices.DeleteFunc(b.star(side, qualifier), func(c named) bool {
			return slices.ContainsFunc(merged, func(m named) bool { return strings.EqualFold(m.name, c.name) })
		})...)
	}
	return columns
}

// names lists what the columns of s are called.
func (s *source) names() (names []string) {
	if s.table != nil {
		return mapAll(s.table.Schema.Fields, func(f format.Field) string { return f.Name })
	}
	names = mapAll(s.columns, func(c named) string { return c.name })
	for _, side := range s.sides {
		names = append(names, side.names()...)
	}
	return names
}

// items lists the names of the tables and subqueries in s.
func (s *source) items() (names []string) {
	if s.name != "" {
		return []string{s.name}
	}
	for _, side := range s.sides {
		names = append(names, side.items()...)
	}
	return names
}

func unknownColumn(column *sql.Expr, candidates []string) error {
	err := fault.New(fault.UnknownColumn, "unknown column %s at line %d, column %d", column, column.Pos.Line, column.Pos.Column)
	if nearest, ok := sql.Nearest(column.Name, candidates); ok && !strings.EqualFold(nearest, column.Name) {
		err.Message += ": did you mean " + nearest + "?"
	}
	return err
}
