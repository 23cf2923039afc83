package sql

import "slices"

// MaxGroupingSets bounds the sets of a GROUP BY, which CUBE doubles with each key.
const MaxGroupingSets = 256

// groupingSets are lists of positions in Query.GroupBy.
type groupingSets [][]int

func (p *parser) groupBy(q *Query) {
	if p.at("ALL") && !p.peek().is(",") {
		p.next()
		q.GroupByAll = true
		return
	}
	sets := groupingSets{nil}
	for more := true; more; more = p.take(",") {
		pos, next := p.token.pos, p.groupingElement(q)
		checkSets(len(sets)*len(next), pos)
		sets = sets.times(next)
	}
	if len(sets) > 1 || len(sets[0]) == 0 {
		q.GroupingSets = sets
	}
}

func checkSets(n int, pos Pos) {
	if n > MaxGroupingSets {
		fail(pos, "this exceeds the limit on grouping sets of %d", MaxGroupingSets)
	}
}

// times returns each set of s joined with each set of other.
func (s groupingSets) times(other groupingSets) (product groupingSets) {
	if len(s) == 1 && len(other) == 1 {
		return groupingSets{append(s[0], other[0]...)}
	}
	for _, a := range s {
		for _, b := range other {
			product = append(product, slices.Concat(a, b))
		}
	}
	return product
}

func (p *parser) groupingElement(q *Query) (sets groupingSets) {
	p.descend()
	defer p.ascend()
	pos := p.token.pos
	switch {
	case p.takeAll("GROUPING", "SETS", "("):
		sets = slices.Concat(list(p, func() groupingSets { return p.groupingElement(q) })...)
	case (p.at("ROLLUP") || p.at("CUBE")) && p.peek().is("("):
		cube := p.next().is("CUBE")
		p.next()
		sets = groupingSets{nil}
		for _, keys := range list(p, func() []int { return p.groupingKeys(q) }) {
			if cube {
				sets = sets.times(groupingSets{keys, nil})
			} else {
				sets = slices.Insert(sets, 0, slices.Concat(sets[0], keys))
			}
			checkSets(len(sets), pos)
		}
	default:
		return groupingSets{p.groupingKeys(q)}
	}
	p.expect(")")
	return sets
}

// groupingKeys reads one key, or any number in parentheses, and returns their positions.
func (p *parser) groupingKeys(q *Query) (positions []int) {
	if p.takeAll("(", ")") {
		return nil
	}
	keys := []*Expr{p.expr()}
	if keys[0].IsCall(Row) {
		keys = keys[0].Args
	}
	for _, key := range keys {
		positions, q.GroupBy = append(positions, len(q.GroupBy)), append(q.GroupBy, key)
	}
	return positions
}
