package sql

import (
	"errors"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// foreignTypes holds the names that other databases have for types, beside those that [ParseType] knows.
var foreignTypes = map[string]format.Type{
	"INT16": format.Int, "INT32": format.Int, "UINT8": format.Int, "UINT16": format.Int, "INT64": format.Long, "UINT32": format.Long,
	"FLOAT32": format.Float, "FLOAT64": format.Double, "UUID": format.String, "JSONB": format.JSON,
	"DATETIME": format.Timestamp, "DATETIME64": format.Timestamp, TimestampTZ: format.Timestamp,
}

// typeCalled takes a name in upper case.
func typeCalled(name string) (format.Type, error) {
	if name == "TIME" {
		return 0, errors.New("there is no type TIME: for the time of day, use strftime(x, '%T') or x - DATE_TRUNC('day', x)")
	}
	if t, known := foreignTypes[name]; known {
		return t, nil
	}
	return ParseType(name)
}

// typeSizes reads what may follow the first word of a type, and returns the numbers in its parentheses.
func (p *parser) typeSizes() (sizes []int) {
	p.take("PRECISION")
	p.take("VARYING")
	if p.take("(") {
		sizes = list(p, p.rowCount)
		p.expect(")")
	}
	return sizes
}

func (p *parser) castBody(pos Pos) *Expr {
	p.expect("(")
	x := p.expr()
	p.expect("AS")
	e := p.castTo(x, pos)
	p.expect(")")
	return e
}

// castTo reads a type, and returns the cast of x to it.
func (p *parser) castTo(x *Expr, pos Pos) *Expr {
	typePos, name := p.token.pos, strings.ToUpper(p.name())
	name, array := strings.CutSuffix(name, "_ARRAY")
	switch {
	case array || p.at("ARRAY") || p.at("[") && p.peek().is("]"):
	case name == "TIMESTAMP" || name == TimestampTZ:
		return p.call(Cast, pos, x, p.text(typePos, p.timestampType(name)))
	case name == IntervalType:
		return p.call(Cast, pos, x, p.text(typePos, name))
	}
	t, err := typeCalled(name)
	if err != nil {
		fail(typePos, "%v", err)
	}
	sizes := p.typeSizes()
	name = t.String()
	if p.takeAll("[", "]") || p.take("ARRAY") || array {
		name += "_ARRAY"
	}
	e := p.call(Cast, pos, x, p.text(typePos, name))
	if t == format.BigDecimal { // the length of a text is ignored
		for _, size := range sizes {
			e.Args = append(e.Args, p.number(typePos, strconv.Itoa(size)))
		}
	}
	return e
}

// typedLiteral reads the text after a word, as in DECIMAL '1.5'. If the word is no type, it is a column.
func (p *parser) typedLiteral(word token) *Expr {
	t, err := typeCalled(strings.ToUpper(word.text))
	if err != nil {
		return p.column(word)
	}
	return p.call(Cast, word.pos, p.primary(), p.text(word.pos, t.String()))
}
