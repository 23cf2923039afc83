package textmatch

// The standard dialect's rules for joining clauses. NOT binds tightest, then AND, then standing side by side, then OR.
// Each returns nil, or a clause without a node, for text that has no words.

func (p *parser) alternatives(depth int) node {
	var clauses []clause
	for more := true; more; more = p.operator("OR", "||") {
		clauses = appendClause(clauses, clause{p.sequence(depth), optional})
	}
	return combine(clauses)
}

// sequence reads clauses that stand side by side. Here + and - mean what they do in Lucene.
func (p *parser) sequence(depth int) node {
	var clauses []clause
	for more := true; more; more = p.more() && !p.atOr() {
		clauses = appendClause(clauses, p.conjunction(depth))
	}
	return combine(clauses)
}

func (p *parser) atOr() bool {
	ahead := *p
	return ahead.operator("OR", "||")
}

func (p *parser) conjunction(depth int) clause {
	first := p.signed(depth)
	if !p.operator("AND", "&&") {
		return first
	}
	clauses := appendClause(nil, clause{first.node, max(first.occurs, required)})
	for more := true; more; more = p.operator("AND", "&&") {
		next := p.signed(depth)
		clauses = appendClause(clauses, clause{next.node, max(next.occurs, required)})
	}
	return clause{combine(clauses), p.bareOccurrence()}
}

func (p *parser) signed(depth int) clause {
	occurs := p.bareOccurrence()
	if p.operator("NOT", "-", "!") {
		occurs = prohibited
	} else if p.operator("+") {
		occurs = required
	}
	return clause{p.clause(depth), occurs}
}

func appendClause(clauses []clause, c clause) []clause {
	if c.node == nil {
		return clauses
	}
	return append(clauses, c)
}
