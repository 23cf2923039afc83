package sql

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
)

func (p *parser) literal(pos Pos, v format.Value) *Expr {
	e := p.node(Literal, pos)
	e.Value = v
	return e
}

func (p *parser) text(pos Pos, s string) *Expr {
	return p.literal(pos, format.Value{Type: format.String, Text: s})
}

func (p *parser) bytes(t token) *Expr {
	decoded, err := hex.DecodeString(t.text)
	if err != nil {
		fail(t.pos, "X'...' needs pairs of hexadecimal digits")
	}
	return p.literal(t.pos, format.Value{Type: format.Bytes, Text: string(decoded)})
}

func (p *parser) number(pos Pos, digits string) *Expr {
	e := p.node(Literal, pos)
	e.Digits = digits
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		e.Value = (format.Value{Type: format.Long, Int: n})
		if n == int64(int32(n)) {
			e.Value.Type = format.Int
		}
		return e
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		fail(pos, "the number %.40s is out of range", digits)
	}
	e.Value = format.Value{Type: format.Double, Float: f}
	return e
}

func (p *parser) caseBody(pos Pos) *Expr {
	e := p.call(Case, pos)
	var subject *Expr
	if !p.at("WHEN") {
		subject = p.expr()
	}
	for p.expect("WHEN"); ; {
		e.Args = append(e.Args, p.caseCondition(subject))
		p.expect("THEN")
		e.Args = append(e.Args, p.expr())
		if !p.take("WHEN") {
			break
		}
	}
	if p.take("ELSE") {
		e.Args = append(e.Args, p.expr())
	}
	p.expect("END")
	return e
}

func (p *parser) caseCondition(subject *Expr) *Expr {
	e := p.expr()
	if subject == nil {
		return e
	}
	// Each branch repeats the subject, so nested subjects multiply.
	p.count(checkDepth(subject, 0), e.Pos)
	return p.call(Equal, e.Pos, subject, e)
}

// function reads a call from after its opening parenthesis.
func (p *parser) function(name token) *Expr {
	e := p.call(FunctionName(name.text), name.pos)
	special := specialArguments[e.Name]
	switch {
	case name.is("EXISTS"):
		e.Name, e.Args = Exists, []*Expr{p.subquery()}
	case p.at(")"):
	case special != nil && name.kind == wordToken:
		special(p, e)
	default:
		e.Distinct = p.take("DISTINCT")
		if !e.Distinct {
			p.take("ALL")
		}
		e.Args = list(p, p.argument)
		p.callModifiers(e)
	}
	p.expect(")")
	if name.is("INTERVAL") && len(e.Args) == 1 {
		p.withUnit(e)
	}
	p.callSuffixes(e)
	return e
}

func (p *parser) argument() *Expr {
	if p.at("*") {
		return p.node(Star, p.next().pos)
	}
	return p.exprOrQuery()
}

// specialArguments reads the arguments of the functions for which standard SQL has a syntax of their own.
var specialArguments map[string]func(*parser, *Expr)

func init() {
	specialArguments = map[string]func(*parser, *Expr){
		Extract: (*parser).extractArguments, "trim": (*parser).trimArguments, "substring": (*parser).substringArguments,
		"position": (*parser).positionArguments, "overlay": (*parser).overlayArguments,
		"timestampadd": (*parser).unitArguments, "timestampdiff": (*parser).unitArguments,
	}
}

// keywordAsText reads a bare word such as YEAR as a string.
func (p *parser) keywordAsText() *Expr {
	if p.token.kind != wordToken {
		return p.expr()
	}
	return p.text(p.token.pos, strings.ToUpper(p.next().text))
}

func (p *parser) extractArguments(e *Expr) {
	field := p.keywordAsText()
	if !p.take(",") {
		p.expect("FROM")
	}
	e.Args = []*Expr{field, p.expr()}
}

func (p *parser) unitArguments(e *Expr) {
	unit := p.keywordAsText()
	p.expect(",")
	e.Args = append([]*Expr{unit}, list(p, p.expr)...)
}

// trimArguments reads TRIM([[BOTH | LEADING | TRAILING] [characters] FROM] x) and TRIM(x, characters) as three arguments.
func (p *parser) trimArguments(e *Expr) {
	side, characters := p.text(e.Pos, "BOTH"), p.text(e.Pos, " ")
	if p.at("BOTH") || p.at("LEADING") || p.at("TRAILING") {
		side = p.keywordAsText()
	}
	if !p.at("FROM") {
		e.Args = list(p, p.expr)
	}
	switch {
	case len(e.Args) == 2:
		e.Args = []*Expr{side, e.Args[1], e.Args[0]}
	case len(e.Args) > 2:
	case !p.take("FROM"):
		e.Args = []*Expr{side, characters, e.Args[0]}
	case len(e.Args) == 1:
		e.Args = []*Expr{side, e.Args[0], p.expr()}
	default:
		e.Args = []*Expr{side, characters, p.expr()}
	}
}

func (p *parser) substringArguments(e *Expr) {
	e.Args = list(p, p.expr)
	switch {
	case len(e.Args) > 1:
	case p.take("FOR"):
		e.Args = append(e.Args, p.number(e.Pos, "1"), p.expr())
	default:
		p.argumentsAfter(e, "FROM", "FOR")
	}
}

func (p *parser) overlayArguments(e *Expr) {
	e.Args = list(p, p.expr)
	p.argumentsAfter(e, "PLACING", "FROM", "FOR")
}

// argumentsAfter reads an argument after each word in turn, until one of the words is missing.
func (p *parser) argumentsAfter(e *Expr, words ...string) {
	for _, word := range words {
		if !p.take(word) {
			return
		}
		e.Args = append(e.Args, p.expr())
	}
}

func (p *parser) positionArguments(e *Expr) {
	find := p.above(comparisonLevel)
	if !p.take(",") {
		p.expect("IN")
	}
	e.Args = []*Expr{find, p.expr()}
}
