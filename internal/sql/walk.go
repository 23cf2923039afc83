package sql

import (
	"iter"
	"slices"
)

// IsCall reports whether e is a plain call of the named function or operator.
func (e *Expr) IsCall(name string) bool {
	return e.Kind == Call && e.Name == name && !e.Distinct && e.Filter == nil && e.Modifiers == nil
}

// Walk calls visit for e and, where it returns true, for the expressions beneath. It does not
// enter subqueries. e may be nil.
func Walk(e *Expr, visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, arg := range e.Args {
		Walk(arg, visit)
	}
	Walk(e.Filter, visit)
	if e.Modifiers != nil {
		for inner := range e.Modifiers.places() {
			Walk(*inner, visit)
		}
	}
}

// Over returns the window of a call of a window function, and otherwise nil.
func (e *Expr) Over() *Window {
	if e.Modifiers == nil {
		return nil
	}
	return e.Modifiers.Over
}

// places yields where m holds expressions.
func (m *Modifiers) places() iter.Seq[**Expr] {
	var places []**Expr
	orders := [][]Order{m.OrderBy}
	if w := m.Over; w != nil {
		for i := range w.PartitionBy {
			places = append(places, &w.PartitionBy[i])
		}
		orders, places = append(orders, w.OrderBy), append(places, &w.Frame.Start.Offset, &w.Frame.End.Offset)
	}
	for _, keys := range orders {
		for i := range keys {
			places = append(places, &keys[i].Expr)
		}
	}
	return slices.Values(slices.DeleteFunc(places, func(place **Expr) bool { return *place == nil }))
}

// Clone returns a copy of m that shares only its expressions.
func (m *Modifiers) Clone() *Modifiers {
	clone := &Modifiers{OrderBy: slices.Clone(m.OrderBy), IgnoreNulls: m.IgnoreNulls}
	if w := m.Over; w != nil {
		clone.Over = &Window{w.Base, slices.Clone(w.PartitionBy), slices.Clone(w.OrderBy), w.Frame}
	}
	return clone
}

// Rewrite returns e with nodes replaced, from the top down. Where replace returns nil, the node stays and those
// beneath it are offered. The original is not changed, and shares its unchanged parts with the result.
func Rewrite(e *Expr, replace func(*Expr) (*Expr, error)) (*Expr, error) {
	if e == nil {
		return nil, nil
	}
	if replacement, err := replace(e); replacement != nil || err != nil {
		return replacement, err
	}
	return RewriteParts(e, replace)
}

// RewriteParts is Rewrite for the nodes beneath e.
func RewriteParts(e *Expr, replace func(*Expr) (*Expr, error)) (*Expr, error) {
	args, changed := e.Args, false
	for i, arg := range e.Args {
		rewritten, err := Rewrite(arg, replace)
		if err != nil {
			return nil, err
		}
		if rewritten == arg {
			continue
		}
		if !changed {
			args, changed = slices.Clone(args), true
		}
		args[i] = rewritten
	}
	filter, err := Rewrite(e.Filter, replace)
	if err != nil || !changed && filter == e.Filter && e.Modifiers == nil {
		return e, err
	}
	clone := *e
	clone.Args, clone.Filter = args, filter
	if e.Modifiers != nil {
		clone.Modifiers = e.Modifiers.Clone()
		for inner := range clone.Modifiers.places() {
			if *inner, err = Rewrite(*inner, replace); err != nil {
				return nil, err
			}
		}
	}
	return &clone, nil
}

// Exprs yields the expression of each of the query's own clauses.
func (q *Query) Exprs() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) {
		more := true
		offer := func(exprs ...*Expr) {
			for _, e := range exprs {
				more = more && (e == nil || yield(e))
			}
		}
		for _, item := range q.Select {
			offer(item.Expr)
			for _, replacement := range item.Replace {
				offer(replacement.Expr)
			}
		}
		offer(q.Where)
		offer(q.GroupBy...)
		offer(q.Having, q.Qualify)
		offer(q.DistinctOn...)
		for _, row := range q.Values {
			offer(row...)
		}
		for _, named := range q.Windows {
			for inner := range (&Modifiers{Over: named.Window}).places() {
				offer(*inner)
			}
		}
		for _, order := range q.OrderBy {
			offer(order.Expr)
		}
	}
}

// checkDepth fails if a tree is too deep, which a long chain such as a + b + c + ... is without any parentheses.
// It returns the number of terms.
func checkDepth(e *Expr, depth int) (terms int) {
	if depth >= MaxDepth {
		tooDeep(e.Pos)
	}
	for _, arg := range e.Args {
		terms += checkDepth(arg, depth+1)
	}
	if e.Filter != nil {
		terms += checkDepth(e.Filter, depth+1)
	}
	if e.Modifiers != nil {
		for inner := range e.Modifiers.places() {
			terms += checkDepth(*inner, depth+1)
		}
	}
	if e.Query != nil {
		terms += checkQueryDepth(e.Query, depth+1, e.Pos)
	}
	return terms + 1
}

func checkQueryDepth(q *Query, depth int, pos Pos) (terms int) {
	if depth >= MaxDepth {
		tooDeep(pos)
	}
	for e := range q.Exprs() {
		terms += checkDepth(e, depth)
	}
	for _, named := range q.With {
		terms += checkQueryDepth(named.Query, depth+1, pos)
	}
	for _, branch := range q.Branches {
		terms += checkQueryDepth(branch, depth+1, pos)
	}
	return terms + checkFromDepth(q.From, depth+1)
}

func checkFromDepth(from *From, depth int) (terms int) {
	switch {
	case from == nil:
		return 0
	case depth >= MaxDepth:
		tooDeep(from.Pos)
	case from.Query != nil:
		return checkQueryDepth(from.Query, depth, from.Pos)
	}
	exprs := from.Unnest
	if j := from.Join; j != nil {
		exprs, terms = []*Expr{j.On, j.Match}, checkFromDepth(j.Left, depth+1)+checkFromDepth(j.Right, depth+1)
	}
	for _, e := range exprs {
		if e != nil {
			terms += checkDepth(e, depth)
		}
	}
	return terms
}
