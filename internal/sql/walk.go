package sql

import (
	"iter"
	"slices"
)

// IsCall reports whether e is a plain call of the named function or operator.
func (e *Expr) IsCall(name string) bool {
	return e.Kind == Call && e.Name == name && !e.Distinct && e.Filter == nil
}

// Walk calls visit for e and, where it returns true, for the arguments and the filter beneath. It does not
// enter subqueries. e may be nil.
func Walk(e *Expr, visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, arg := range e.Args {
		Walk(arg, visit)
	}
	Walk(e.Filter, visit)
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
	if err != nil || !changed && filter == e.Filter {
		return e, err
	}
	clone := *e
	clone.Args, clone.Filter = args, filter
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
		}
		offer(q.Where)
		offer(q.GroupBy...)
		offer(q.Having)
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
	for _, branch := range q.Union {
		terms += checkQueryDepth(branch, depth+1, pos)
	}
	if q.From != nil && q.From.Query != nil {
		terms += checkQueryDepth(q.From.Query, depth+1, q.From.Pos)
	}
	return terms
}
