package sql

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/dialect"
)

// Shape is the text of a query, apart from the literals that its outermost WHERE compares with. Those are what
// changes between the queries of a dashboard.
type Shape struct {
	// Key is the same for texts that differ only in the values of Literals, and not in their types.
	Key      []byte
	Literals []*Expr
}

// blank starts what stands for a literal in a Key.
const blank = 0

// ShapeOf returns the shape of a text, with its Key appended to prefix. It fails for some texts that are no SQL.
func ShapeOf(prefix []byte, text string) (*Shape, bool) {
	if strings.IndexByte(text, blank) >= 0 {
		return nil, false
	}
	shape, err := parse(text, dialect.Standard, func(p *parser) *Shape { return p.shape(prefix) })
	return shape, err == nil
}

var (
	afterWhere = wordSet(`group having qualify window order limit offset option`)
	// beforeOperand are the words after which a literal is an operand, and no setting of a function or a clause.
	beforeOperand = wordSet(`between and like ilike date timestamp`)
)

func (p *parser) shape(key []byte) *Shape {
	p.skipToWhere()
	p.spare = make([]Expr, 1)
	var literals []*Expr
	var previous token
	copied, inList := 0, false
	for ; p.token.kind != endToken && !p.at(";") && !p.token.isAmong(afterWhere); previous = p.next() {
		t := p.token
		if t.kind != numberToken && t.kind != stringToken {
			inList = t.is("(") && previous.is("IN") || inList && t.is(",")
			continue
		}
		if !inList && !previous.isAmong(beforeOperand) && !previous.compares() {
			continue
		}
		literal := p.literalOf(t)
		literals = append(literals, literal)
		key = append(append(key, p.lexer.text[copied:t.offset]...), blank, byte(literal.Value.Type))
		copied = p.lexer.offset
	}
	p.token = token{} // the rest is taken as it is
	return &Shape{Key: append(key, p.lexer.text[copied:]...), Literals: literals}
}

func (p *parser) skipToWhere() {
	for depth := 0; p.token.kind != endToken && (depth > 0 || !p.at("WHERE")); p.next() {
		if p.at("(") {
			depth++
		} else if p.at(")") {
			depth--
		}
	}
}

func (p *parser) literalOf(t token) *Expr {
	if t.kind == numberToken {
		return p.number(t.pos, t.text)
	}
	return p.text(t.pos, t.text)
}

func (t token) isAmong(words map[string]bool) bool {
	return t.kind == wordToken && among(words, t.text)
}

func (t token) compares() bool {
	return t.kind == symbolToken && slices.Contains([]string{"=", "<", ">", "<=", ">=", "<>", "!="}, t.text)
}

// Open returns planned with a Parameter in the place of each of Literals, for Fill. written is the WHERE of the
// shape's text, and planned what a planner has made of it. Open fails if the planner has dropped, added or moved any
// literal, since it may have done so for its value.
func (s *Shape) Open(written, planned *Expr) (*Expr, bool) {
	if !slices.Equal(literalsOf(written), literalsOf(planned)) {
		return nil, false
	}
	found := make([]bool, len(s.Literals))
	open, _ := Rewrite(planned, func(e *Expr) (*Expr, error) {
		i := slices.IndexFunc(s.Literals, func(l *Expr) bool {
			return e.Kind == Literal && l.Pos == e.Pos && l.Value == e.Value && l.Digits == e.Digits
		})
		if i < 0 {
			return nil, nil
		}
		found[i] = true
		return &Expr{Kind: Parameter, ID: int32(i)}, nil
	})
	return open, !slices.Contains(found, false)
}

func literalsOf(e *Expr) (literals []*Expr) {
	Walk(e, func(node *Expr) bool {
		if node.Kind == Literal {
			literals = append(literals, node)
		}
		return true
	})
	return literals
}

// Fill puts the shape's Literals into what Open has given for another text with the same Key.
func (s *Shape) Fill(open *Expr) *Expr {
	filled, _ := Rewrite(open, func(e *Expr) (*Expr, error) {
		if e.Kind != Parameter {
			return nil, nil
		}
		return s.Literals[e.ID], nil
	})
	return filled
}
