package sql

import "strings"

// predicate reads what follows x in x [NOT] IN, BETWEEN or LIKE, and in x IS [NOT] something.
func (p *parser) predicate(x *Expr) *Expr {
	var e *Expr
	pos := p.token.pos
	is, negated := p.take("IS"), p.take("NOT")
	switch {
	case is && x.IsCall(Row) && p.take("NULL"):
		return p.allNull(x, negated, pos)
	case is:
		e = p.is(x, pos)
	case !negated && (p.at("ISNULL") || p.at("NOTNULL")):
		e, negated = p.call(IsNull, pos, x), p.next().is("NOTNULL")
	case p.take("IN"):
		e = p.in(x, pos)
	case p.take("BETWEEN"):
		e = p.between(x, pos)
	case p.at("LIKE"), p.at("ILIKE"):
		name := FunctionName(p.next().text)
		if p.atQuantifier() {
			return p.likeSeveral(name, x, negated, pos)
		}
		e = p.like(name, x, pos)
	case p.take("SIMILAR"):
		p.expect("TO")
		e = p.like("similarto", x, pos)
	case !negated && p.token.kind == symbolToken:
		operator := p.next().text
		e, negated = p.call("regexplike", pos, x, p.above(comparisonLevel)), operator[0] == '!'
		if strings.HasSuffix(operator, "*") {
			e.Args = append(e.Args, p.text(pos, "i"))
		}
	default:
		p.expected("IN, BETWEEN or LIKE")
	}
	return p.negatedIf(negated, e)
}

// allNull spells row IS [NOT] NULL, which asks that of every value. So a row can be neither.
func (p *parser) allNull(row *Expr, negated bool, pos Pos) *Expr {
	all := p.call(And, pos)
	for _, value := range row.Args {
		all.Args = append(all.Args, p.negatedIf(negated, p.call(IsNull, pos, value)))
	}
	return all
}

func (p *parser) negatedIf(negated bool, e *Expr) *Expr {
	if negated {
		return p.call(Not, e.Pos, e)
	}
	return e
}

// likeSeveral reads the rest of x [NOT] LIKE ANY or ALL, of patterns in an array or in parentheses.
func (p *parser) likeSeveral(name string, x *Expr, negated bool, pos Pos) *Expr {
	e := p.call(Or, pos)
	if p.next().is("ALL") {
		e.Name = And
	}
	patterns := p.enclosed(p.next().pos)
	if !patterns.IsCall(Array) && !patterns.IsCall(Row) || len(patterns.Args) == 0 {
		fail(patterns.Pos, "write the patterns out, as in LIKE ANY (ARRAY['a%%', 'b%%'])")
	}
	size := checkDepth(x, 0)
	for _, pattern := range patterns.Args {
		p.count(size, pos) // x is repeated, so nested ones multiply
		e.Args = append(e.Args, p.negatedIf(negated, p.call(name, pos, x, pattern)))
	}
	if len(e.Args) == 1 {
		return e.Args[0]
	}
	return e
}

func (p *parser) like(name string, x *Expr, pos Pos) *Expr {
	e := p.call(name, pos, x, p.above(comparisonLevel))
	if p.take("ESCAPE") {
		e.Args = append(e.Args, p.above(comparisonLevel))
	}
	return e
}

func (p *parser) between(x *Expr, pos Pos) *Expr {
	symmetric := false
	if (p.at("SYMMETRIC") || p.at("ASYMMETRIC")) && !p.peek().is("AND") {
		symmetric = p.next().is("SYMMETRIC")
	}
	low := p.above(comparisonLevel)
	p.expect("AND")
	high := p.above(comparisonLevel)
	e := p.call(Between, pos, x, low, high)
	if !symmetric {
		return e
	}
	p.count(checkDepth(e, 0), pos) // the operands are repeated, so nested ones multiply
	return p.call(Or, pos, e, p.call(Between, pos, x, high, low))
}

func (p *parser) is(x *Expr, pos Pos) *Expr {
	switch {
	case p.take("NULL"), p.take("UNKNOWN"):
		return p.call(IsNull, pos, x)
	case p.take("TRUE"):
		return p.call("istrue", pos, x)
	case p.take("FALSE"):
		return p.call("isfalse", pos, x)
	case !p.take("DISTINCT"):
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	p.expect("FROM")
	return p.call(IsDistinct, pos, x, p.above(comparisonLevel))
}

func (p *parser) in(x *Expr, pos Pos) *Expr {
	e := p.call(In, pos, x)
	p.expect("(")
	for more := true; more; more = p.take(",") {
		e.Args = p.members(e.Args)
		if len(e.Args)-1 > MaxInList {
			fail(pos, "this list exceeds the limit on IN lists of %d members", MaxInList)
		}
	}
	p.expect(")")
	if len(e.Args) == 1 { // its placeholder stands for an empty list
		return p.boolean(pos, false)
	}
	return e
}

func (p *parser) atQuantifier() bool {
	return (p.at("ANY") || p.at("SOME") || p.at("ALL")) && p.peek().is("(")
}

var opposites = map[string]string{
	Equal: NotEqual, NotEqual: Equal, Less: GreaterEqual, GreaterEqual: Less, Greater: LessEqual, LessEqual: Greater,
}

// quantified reads ANY or ALL, of a subquery or an array, that x is compared with.
func (p *parser) quantified(x *Expr, comparison string, pos Pos) *Expr {
	all := p.next().is("ALL")
	if all {
		comparison = opposites[comparison]
	}
	of := p.enclosed(p.next().pos)
	if of.Kind != Subquery {
		elements := &From{Unnest: []*Expr{of}, Pos: pos}
		of = p.node(Subquery, pos)
		of.Query = &Query{Select: []Item{{Expr: p.node(Star, pos)}}, From: elements, Limit: -1}
	}
	return p.negatedIf(all, p.call(Any, pos, x, p.text(pos, comparison), of))
}
