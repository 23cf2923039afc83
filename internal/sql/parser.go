package sql

import (
	"fmt"
	"strings"

	"github.com/gamaydb/gamay/internal/dialect"
)

// Limits on what is parsed, set well above real use.
const (
	MaxLength = 4 << 20 // bytes of text
	MaxDepth  = 500     // levels of expressions and queries inside each other
	MaxInList = 100_000 // members of one IN list
	MaxTerms  = 500_000 // nodes in all the expressions of a statement
)

// Error is a mistake in the text.
type Error struct {
	Pos
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// fail abandons the parse. It unwinds to parse, which returns the error.
func fail(pos Pos, message string, args ...any) { panic(&Error{pos, fmt.Sprintf(message, args...)}) }

// Parse reads one query of the standard dialect, with any SET statements before or after it. Its error is an *Error.
func Parse(text string) (*Statement, error) { return ParseIn(text, dialect.Standard) }

// ParseIn is Parse for any dialect.
func ParseIn(text string, d dialect.Dialect) (*Statement, error) {
	return parse(text, d, func(p *parser) *Statement {
		s := p.statement()
		s.DependsOnDialect = p.dependsOnDialect
		return s
	})
}

// ParseExpr reads one expression of the standard dialect. Its error is an *Error.
func ParseExpr(text string) (*Expr, error) { return ParseExprIn(text, dialect.Standard) }

// ParseExprIn is ParseExpr for any dialect.
func ParseExprIn(text string, d dialect.Dialect) (*Expr, error) {
	return parse(text, d, (*parser).wholeExpr)
}

func parse[T any](text string, d dialect.Dialect, rule func(*parser) *T) (tree *T, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Error:
			tree, err = nil, cause
		default:
			panic(cause)
		}
	}()
	p := &parser{lexer: lexer{text: text, pos: Pos{1, 1}}, dialect: d}
	if len(text) > MaxLength {
		fail(p.lexer.pos, "the text has %d bytes, over the limit on SQL length of %d", len(text), MaxLength)
	}
	p.next()
	tree = rule(p)
	if p.token.kind != endToken {
		p.expected("the end")
	}
	return tree, nil
}

type parser struct {
	lexer lexer
	token token // the next one, not yet consumed
	depth int
	terms int
	spare []Expr // nodes are allocated a few at a time

	lastAlias bareAlias

	dialect          dialect.Dialect
	dependsOnDialect bool
	placeholders
}

// rules returns the dialect, for syntax that the dialects read differently.
func (p *parser) rules() dialect.Dialect {
	p.dependsOnDialect = true
	return p.dialect
}

// next consumes a token and returns it.
func (p *parser) next() token {
	t := p.token
	p.token = p.lexer.next()
	return t
}

// peek returns the token after the next.
func (p *parser) peek() token {
	ahead := p.lexer
	return ahead.next()
}

// is reports whether t is a keyword, in any case, or a symbol.
func (t token) is(text string) bool {
	return len(t.text) == len(text) && (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

func (p *parser) at(text string) bool { return p.token.is(text) }

func (p *parser) take(text string) bool {
	found := p.at(text)
	if found {
		p.next()
	}
	return found
}

// takeAll consumes several words if the first two follow. Only then are they keywords, and not a name.
func (p *parser) takeAll(words ...string) bool {
	if !p.at(words[0]) || !p.peek().is(words[1]) {
		return false
	}
	for _, word := range words {
		p.expect(word)
	}
	return true
}

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.expected(text)
	}
}

func (p *parser) expected(what string) {
	p.blameAlias()
	found := "the end"
	if p.token.kind != endToken {
		found = fmt.Sprintf("%.40q", p.lexer.text[p.token.offset:p.lexer.offset])
	}
	for foreign, advice := range foreignSyntax {
		if p.at(foreign) {
			found += ": " + advice
		}
	}
	fail(p.token.pos, "expected %s but found %s", what, found)
}

const onlyQueries = "only a query can stand here; other statements are posted to a server, one at a time"

// foreignSyntax holds advice on what other dialects have.
var foreignSyntax = map[string]string{
	"SHOW": onlyQueries, "DESCRIBE": onlyQueries,
	"CREATE": onlyQueries, "ALTER": onlyQueries, "DROP": onlyQueries, "INSERT": onlyQueries, "UPDATE": onlyQueries, "DELETE": onlyQueries,
}

// list reads items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := append(make([]T, 0, 4), item())
	for p.take(",") {
		items = append(items, item())
	}
	return items
}

func (p *parser) atName() bool {
	return p.token.kind == quotedToken || p.token.kind == wordToken && !among(reservedWords, p.token.text)
}

func (p *parser) name() string {
	if !p.atName() {
		p.expected("a name")
	}
	return p.next().text
}

func (p *parser) descend() {
	p.depth++
	if p.depth > maxRecursion {
		tooDeep(p.token.pos)
	}
}

// maxRecursion leaves room for the parentheses that String puts around each level of a tree.
const maxRecursion = 4 * MaxDepth

func (p *parser) ascend() { p.depth-- }

func tooDeep(pos Pos) {
	fail(pos, "this is nested deeper than the limit on nesting of %d levels", MaxDepth)
}

func (p *parser) node(kind ExprKind, pos Pos) *Expr {
	if len(p.spare) == 0 {
		p.spare = make([]Expr, min(max(8, p.terms), 256))
	}
	e := &p.spare[0]
	e.Kind, e.Pos, p.spare = kind, pos, p.spare[1:]
	p.count(1, pos)
	return e
}

func (p *parser) count(terms int, pos Pos) {
	p.terms += terms
	if p.terms > MaxTerms {
		fail(pos, "the statement exceeds the limit on terms of %d", MaxTerms)
	}
}
