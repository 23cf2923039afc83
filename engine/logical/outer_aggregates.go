package logical

import (
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/sql"
)

// placeAggregate returns what stands for a resolved aggregate. One that reads only queries around its own belongs to
// the nearest of those, as in HAVING EXISTS (SELECT … WHERE n = MAX(outer.n)), and is a column of that query's groups.
func (s *selection) placeAggregate(call *sql.Expr) (*sql.Expr, error) {
	if s.scope.outer == nil {
		return call, nil
	}
	reads := Refs(call).Union(s.subqueryRefs(call))
	for at := &s.scope; at != nil; at = at.outer {
		if at.with != nil && readsEntry(call, at.with.Name) { // which the queries around its own do not know
			break
		}
		if at.from == nil || !reads.Meets(at.from.output()) {
			continue
		}
		if at == &s.scope {
			break
		}
		if at.selection == nil {
			return nil, errOuterAggregate(s.spelled(call))
		}
		id := s.Define(call)
		at.selection.forSubqueries = append(at.selection.forSubqueries, id)
		return s.Ref(id), nil
	}
	return call, nil
}

// readsEntry reports whether a subquery of e reads an entry of WITH.
func readsEntry(e *sql.Expr, name string) bool {
	return contains(e, func(node *sql.Expr) bool { return isSubquery(node) && usesOf(name, node.Query) > 0 })
}

// output returns the columns of s that have been named so far.
func (s *source) output() Set {
	if s.node == nil { // a join whose ON is being bound
		return s.sides[0].output().Union(s.sides[1].output())
	}
	return SetOf(s.node.Output()...)
}

func errOuterAggregate(call *sql.Expr) error {
	return fault.New(fault.Validation, "%s belongs to the query whose columns it reads, so its subquery has to come after that query's GROUP BY", call)
}

// checkBeforeGroups refuses expressions that are computed before grouping, but whose subqueries read the groups.
func (s *selection) checkBeforeGroups(exprs ...*sql.Expr) error {
	if len(s.forSubqueries) == 0 {
		return nil
	}
	for _, e := range exprs {
		early := s.subqueryRefs(e).intersection(SetOf(s.forSubqueries...))
		if !early.Empty() {
			return errOuterAggregate(s.Spell(s.Ref(early.IDs()[0])))
		}
	}
	return nil
}

func (s *selection) callsForSubqueries() []*sql.Expr {
	return mapAll(s.forSubqueries, func(id ID) *sql.Expr { return s.columns[id-1].def })
}

// withColumnsForSubqueries adds to the groups, which have the results of calls after their keys, the columns that
// subqueries know some of those by.
func (s *selection) withColumnsForSubqueries(groups *Node, calls []*sql.Expr) *Node {
	if len(s.forSubqueries) == 0 {
		return groups
	}
	results := mapAll(s.callsForSubqueries(), func(call *sql.Expr) *sql.Expr {
		return s.Ref(groups.Columns[len(s.keys)+sql.Index(calls, call)])
	})
	return s.passing(&Node{Op: Project, Inputs: []*Node{groups}, Exprs: results, Columns: s.forSubqueries}, groups.Columns)
}
