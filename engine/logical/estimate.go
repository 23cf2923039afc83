package logical

import (
	"github.com/gamaydb/gamay/internal/sql"
)

// Estimate guesses how many rows a node gives, from the sizes of its tables and the shapes of its conditions.
func (p *Plan) Estimate(n *Node) float64 {
	p.steps++
	if n.Rows > 0 || p.steps > maxSteps {
		return n.Rows
	}
	rows := 0.0
	for _, input := range n.Inputs {
		if n.Op != Join || rows == 0 {
			rows += p.Estimate(input)
		}
	}
	switch n.Op {
	case Scan:
		rows = float64(n.Table.Rows())
	case Values:
		rows = float64(len(n.Exprs) / max(len(n.Columns), 1))
	case Aggregate:
		groups := 1.0
		for _, key := range Refs(n.Exprs[:n.Keys]...).IDs() {
			groups *= p.maxValues(key)
		}
		rows = min(rows/4, groups)
	case Sort:
		rows = min(rows, float64(n.Limit))
	case Unnest:
		rows *= 4
	case Join:
		switch n.Kind {
		case Semi, Anti:
			return max(rows/2, 1)
		case Left, Full:
			return max(rows, p.Estimate(n.Inputs[1]))
		}
		return rows
	}
	for _, c := range n.Conditions {
		rows *= selectivity(c)
	}
	return max(rows, 1)
}

// unknownValues is the guess for a column that comes from no table.
const unknownValues = 1000

// maxValues bounds the distinct values of a column by the rows of the table that it comes from.
func (p *Plan) maxValues(id ID) float64 {
	c := &p.columns[id-1]
	for c.table == nil {
		sources := Refs(c.def).IDs()
		if len(sources) == 0 {
			return unknownValues
		}
		c = &p.columns[sources[0]-1]
	}
	return max(float64(c.table.Rows()), 1)
}

// selectivity guesses the share of rows that meet a condition.
func selectivity(c *sql.Expr) float64 {
	const equal, pattern, between, other = 0.05, 0.1, 0.2, 0.4
	switch {
	case c.Kind != sql.Call:
	case c.Name == sql.Equal:
		return equal
	case c.Name == sql.In:
		return min(equal*float64(len(c.Args)-1), other)
	case c.Name == sql.NotEqual || c.Name == sql.Not:
		return 1 - pattern
	case c.Name == sql.Like:
		return pattern
	case c.Name == sql.Between:
		return between
	case c.Name == sql.And || c.Name == sql.Or:
		all, any := 1.0, 0.0
		for _, arg := range c.Args {
			share := selectivity(arg)
			all, any = all*share, min(any+share, 1)
		}
		if c.Name == sql.And {
			return all
		}
		return any
	}
	return other
}
