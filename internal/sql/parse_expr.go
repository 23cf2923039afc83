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
		case "^", "**":
			return "power", powerLevel
		case "->":
			return "jsonextract", concatLevel
		case "->>":
			return "jsonextractstring", concatLevel
		case "@>":
			return "listhasall", concatLevel
		case "<@":
			return "listwithin", concatLevel
		case "&&":
			return "listhasany", concatLevel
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
	case p.take("~"):
		return p.call("bitwisexor", pos, p.above(signLevel), p.number(pos, "-1"))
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
	case t.is("ROW") && p.take("("):
		return p.enclosed(t.pos)
	case t.is("ARRAY") && p.at("(") && p.peek().is("SELECT"):
		fail(t.pos, "ARRAY(SELECT x ...) is not supported: write (SELECT array_agg(x) ...)")
	case p.take("("):
		return p.function(t)
	case t.is("ARRAY") && p.take("["):
		return p.array(t.pos)
	}
	if e := p.timeSyntax(t); e != nil {
		return e
	}
	if t.kind == wordToken && p.token.kind == stringToken {
		return p.typedLiteral(t)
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
