package sql

import (
	"strings"

	"github.com/gamaydb/gamay/format"
)

// precedence is how tightly an operator binds.
type precedence uint8

const (
	loosest precedence = iota
	orLevel
	andLevel
	notLevel
	comparisonLevel
	concatLevel
	sumLevel
	productLevel
	powerLevel
	signLevel
)

// infix returns the call that the next token makes of the operands around it, and how tightly it binds. Forms
// that take more than one token, such as NOT IN, have no name.
func (p *parser) infix() (string, precedence) {
	if p.token.kind == symbolToken {
		switch p.token.text {
		case "=", "==":
			return Equal, comparisonLevel
		case "!=", "<>":
			return NotEqual, comparisonLevel
		case "<":
			return Less, comparisonLevel
		case "<=":
			return LessEqual, comparisonLevel
		case ">":
			return Greater, comparisonLevel
		case ">=":
			return GreaterEqual, comparisonLevel
		case "+":
			return Plus, sumLevel
		case "-":
			return Minus, sumLevel
		case "||":
			if p.rules().StandardOperators {
				return Concatenate, concatLevel
			}
			return "concat", sumLevel
		case "*":
			return Times, productLevel
		case "/":
			return Divide, productLevel
		case "%":
			return Modulo, productLevel
		case "//":
			return "quotient", productLevel
		case "^":
			return "power", powerLevel
		case "->":
			return "jsonextract", concatLevel
		case "->>":
			return "jsonextractstring", concatLevel
		case "&":
			return "bitwiseand", concatLevel
		case "|":
			return "bitwiseor", concatLevel
		case "<<":
			return "shiftleft", concatLevel
		case ">>":
			return "shiftright", concatLevel
		case "~", "~*", "!~", "!~*":
			return "", comparisonLevel
		}
	}
	switch {
	case p.token.kind != wordToken:
	case p.at("AND"):
		return And, andLevel
	case p.at("OR"):
		return Or, orLevel
	case (p.at("ISNULL") || p.at("NOTNULL")) && p.rules().StandardClauses: // in Pinot they are aliases
		return "", comparisonLevel
	case p.at("IS"), p.at("NOT"), p.at("IN"), p.at("BETWEEN"), p.at("LIKE"), p.at("ILIKE"), p.at("SIMILAR") && p.peek().is("TO"):
		return "", comparisonLevel
	}
	return "", loosest
}

func (p *parser) wholeExpr() *Expr {
	e := p.expr()
	checkDepth(e, 0)
	return e
}

func (p *parser) expr() *Expr { return p.above(loosest) }

// above reads an expression whose operators all bind tighter than floor.
func (p *parser) above(floor precedence) *Expr {
	p.descend()
	defer p.ascend()
	left := p.prefixed()
	for {
		name, level := p.infix()
		switch {
		case level <= floor:
			return left
		case name == "":
			left = p.predicate(left)
		case name == And || name == Or:
			p.next()
			left = p.connect(name, left, p.above(level))
		default:
			pos := p.next().pos
			if level == comparisonLevel && p.atQuantifier() {
				left = p.quantified(left, name, pos)
			} else {
				left = p.call(name, pos, left, p.above(level))
			}
		}
	}
}

func (p *parser) call(name string, pos Pos, args ...*Expr) *Expr {
	e := p.node(Call, pos)
	e.Name, e.Args = name, args
	return e
}

// connect joins two conditions by AND or OR, keeping a chain of either flat.
func (p *parser) connect(name string, left, right *Expr) *Expr {
	if !left.IsCall(name) {
		left = p.call(name, left.Pos, left)
	}
	if right.IsCall(name) {
		left.Args = append(left.Args, right.Args...)
	} else {
		left.Args = append(left.Args, right)
	}
	return left
}

func (p *parser) prefixed() *Expr {
	pos := p.token.pos
	switch {
	case p.take("NOT"):
		return p.call(Not, pos, p.above(notLevel))
	case p.take("+"):
		return p.above(signLevel)
	case !p.take("-"):
		return p.withZones(p.withCasts(p.primary()))
	case p.token.kind == numberToken:
		return p.withCasts(p.number(pos, "-"+p.next().text))
	}
	return p.call(Minus, pos, p.number(pos, "0"), p.above(signLevel))
}

// withCasts reads any ::type and [position] that follow x.
func (p *parser) withCasts(x *Expr) *Expr {
	for {
		switch {
		case p.at("::"):
			x = p.castTo(x, p.next().pos)
		case p.at("["):
			x = p.subscript(x, p.next().pos)
		default:
			return x
		}
	}
}

// subscript reads a position, or a range whose ends may be left out, from after its opening bracket.
func (p *parser) subscript(x *Expr, pos Pos) *Expr {
	end := func(stop, absent string) *Expr {
		if p.at(stop) {
			return p.number(pos, absent)
		}
		return p.expr()
	}
	e := p.call(Element, pos, x, end(":", "1"))
	if p.take(":") {
		e.Name, e.Args = "listslice", append(e.Args, end("]", "-1"))
	}
	p.expect("]")
	return e
}

// withZones reads any AT TIME ZONE that follows x.
func (p *parser) withZones(x *Expr) *Expr {
	for pos := p.token.pos; p.takeTimeZone("AT"); pos = p.token.pos {
		x = p.withCasts(p.call(AtTimeZone, pos, x, p.primary()))
	}
	return x
}

// predicate reads what follows x in x [NOT] IN, BETWEEN or LIKE, and in x IS [NOT] something.
func (p *parser) predicate(x *Expr) *Expr {
	var e *Expr
	pos := p.token.pos
	is, negated := p.take("IS"), p.take("NOT")
	switch {
	case is:
		e = p.is(x, pos)
	case !negated && (p.at("ISNULL") || p.at("NOTNULL")):
		e, negated = p.call(IsNull, pos, x), p.next().is("NOTNULL")
	case p.take("IN"):
		e = p.in(x, pos)
	case p.take("BETWEEN"):
		e = p.between(x, pos)
	case p.at("LIKE"), p.at("ILIKE"):
		e = p.like(FunctionName(p.next().text), x, pos)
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
	if negated {
		return p.call(Not, pos, e)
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

// exprOrQuery reads what stands between parentheses.
func (p *parser) exprOrQuery() *Expr {
	if p.atQuery() {
		return p.subquery()
	}
	e := p.expr()
	if e.Kind == Subquery && (p.atSetOperation() || p.at("LIMIT")) {
		e.Query = p.queryAfter(e.Query)
	}
	return e
}

func (p *parser) subquery() *Expr {
	e := p.node(Subquery, p.token.pos)
	e.Query = p.query()
	return e
}

// enclosed reads an expression, a subquery or a row, from after the opening parenthesis.
func (p *parser) enclosed(pos Pos) *Expr {
	e := p.exprOrQuery()
	if p.take(",") {
		e = p.call(Row, pos, append([]*Expr{e}, list(p, p.expr)...)...)
	}
	p.expect(")")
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
	e := p.call(Any, pos, x, p.text(pos, comparison), of)
	if all {
		return p.call(Not, pos, e)
	}
	return e
}

func (p *parser) primary() *Expr {
	t := p.token
	switch {
	case t.kind == numberToken:
		return p.number(t.pos, p.next().text)
	case t.kind == stringToken:
		return p.text(t.pos, p.next().text)
	case t.kind == bytesToken:
		return p.bytes(p.next())
	case p.atPlaceholder():
		return p.placeholder()
	case p.take("("):
		return p.enclosed(t.pos)
	case p.take("NULL"):
		return p.literal(t.pos, format.Value{Null: true})
	case p.take("TRUE"):
		return p.boolean(t.pos, true)
	case p.take("FALSE"):
		return p.boolean(t.pos, false)
	case p.take("CASE"):
		return p.caseBody(t.pos)
	case p.take("CAST"):
		return p.castBody(t.pos)
	case p.take("["):
		return p.array(t.pos)
	case !p.atName():
		p.expected("an expression")
	}
	p.next()
	switch {
	case t.is("TRY_CAST") && p.at("("):
		e := p.castBody(t.pos)
		e.Name = "trycast"
		return e
	case p.take("("):
		return p.function(t)
	case t.is("ARRAY") && p.take("["):
		return p.array(t.pos)
	}
	if e := p.timeSyntax(t); e != nil {
		return e
	}
	return p.column(t)
}

// array reads a list of elements, from after its opening bracket.
func (p *parser) array(pos Pos) *Expr {
	e := p.call(Array, pos)
	if !p.at("]") {
		e.Args = list(p, p.expr)
	}
	p.expect("]")
	return e
}

// column reads the rest of a name. All before its last dot is the qualifier.
func (p *parser) column(first token) *Expr {
	e := p.node(Column, first.pos)
	e.Name = first.text
	var qualifiers []string
	for e.Kind == Column && p.take(".") {
		qualifiers = append(qualifiers, e.Name)
		if p.take("*") {
			e.Kind, e.Name = Star, ""
		} else {
			e.Name = p.name()
		}
	}
	e.Qualifier = strings.Join(qualifiers, ".")
	return e
}
