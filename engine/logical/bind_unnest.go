package logical

import (
	"cmp"
	"slices"

	"github.com/gamaydb/gamay/internal/sql"
)

// unnest binds an UNNEST in FROM.
func (b *binder) unnest(from *sql.From, beside *scope) (*source, error) {
	arrays, err := b.newSelect(nil, &source{node: oneRow()}, beside).resolveAll(from.Unnest, neverAliases)
	if err != nil {
		return nil, err
	}
	input, err := b.plant(oneRow(), arrays)
	if err != nil {
		return nil, err
	}
	r := relation{node: b.unnestNode(input, arrays)}
	r.names = slices.Repeat([]string{"unnest"}, len(arrays))
	if len(arrays) == 1 {
		r.names[0] = cmp.Or(from.Alias, "unnest") // so that UNNEST(tags) AS tag can be read as tag
	}
	if from.Ordinality {
		r.node.Columns, r.names = append(r.node.Columns, b.Define(integer(1))), append(r.names, "ordinality")
	}
	s := &source{node: r.node}
	for i, id := range r.node.Columns {
		s.columns = append(s.columns, named{r.names[i], b.Ref(id)})
	}
	return s, nil
}

func (p *Plan) unnestNode(input *Node, arrays []*sql.Expr) *Node {
	elements := mapAll(arrays, func(array *sql.Expr) ID { return p.Define(Call(elementOf, array)) })
	return &Node{Op: Unnest, Inputs: []*Node{input}, Exprs: arrays, Columns: elements}
}

func isUnnest(e *sql.Expr) bool { return e.IsCall("unnest") && len(e.Args) == 1 }

// unnestKeys makes a row of each element before grouping, where GROUP BY calls UNNEST.
func (s *selection) unnestKeys(n *Node) (*Node, error) {
	calls := collect(nil, isUnnest, s.keys...)
	n, err := s.unnestCalls(n, calls)
	if err != nil || len(calls) == 0 {
		return n, err
	}
	elements := func(key *sql.Expr) *sql.Expr {
		return Replace(key, func(node *sql.Expr) *sql.Expr {
			if at := sql.Index(calls, node); at >= 0 {
				return s.Ref(n.Columns[at])
			}
			return nil
		})
	}
	s.keys = mapAll(s.keys, elements)
	for i, set := range s.sets {
		s.sets[i] = mapAll(set, elements)
	}
	return n, nil
}

// unnestItems does so after grouping and windows, where the select list calls it.
func (s *selection) unnestItems(n *Node) (*Node, error) {
	return s.unnestCalls(n, collect(nil, isUnnest, s.items...))
}

func (s *selection) unnestCalls(n *Node, calls []*sql.Expr) (_ *Node, err error) {
	if len(calls) == 0 {
		return n, nil
	}
	arrays := mapAll(calls, func(call *sql.Expr) *sql.Expr { return call.Args[0] })
	if n, err = s.plant(n, arrays); err != nil {
		return nil, err
	}
	n = s.unnestNode(n, arrays)
	s.replaceLater(calls, n.Columns)
	return n, nil
}
