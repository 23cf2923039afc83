package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
)

// Arguments gives the value of a placeholder, by its name or by its position from 1. A value is nil, a bool, a string,
// a [json.Number], or a []any of those. It becomes a literal in the tree, and is never read as SQL.
type Arguments func(placeholder string) (value any, given bool)

// ParseWith is ParseIn for a text with placeholders. parameters is a JSON array for ? and $1, a JSON object for :name,
// or empty.
func ParseWith(text, parameters string, d dialect.Dialect) (*Statement, error) {
	if parameters == "" {
		return ParseIn(text, d)
	}
	return parseWith(text, parameters, d, func(p *parser) *Statement {
		s := p.statement()
		s.DependsOnDialect = p.dependsOnDialect
		return s
	})
}

func parseWith[T any](text, parameters string, d dialect.Dialect, rule func(*parser) *T) (*T, error) {
	if parameters == "" {
		return parse(text, d, rule)
	}
	values, positional, err := decodeParameters(parameters)
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	return parse(text, d, func(p *parser) *T {
		p.arguments = func(placeholder string) (any, bool) {
			value, given := values[placeholder]
			used[placeholder] = true
			return value, given
		}
		s := rule(p)
		if positional && len(used) < len(values) && p.token.kind == endToken {
			fail(p.token.pos, "%d parameters are given, but the statement uses %d", len(values), len(used))
		}
		return s
	})
}

// ParseExprWith is ParseExpr for a text with placeholders.
func ParseExprWith(text string, arguments Arguments) (*Expr, error) {
	return parse(text, dialect.Standard, func(p *parser) *Expr {
		p.arguments = arguments
		return p.wholeExpr()
	})
}

func decodeParameters(text string) (values map[string]any, positional bool, err error) {
	if len(text) > MaxLength {
		return nil, false, fmt.Errorf("the parameters have %d bytes, over the limit on SQL length of %d", len(text), MaxLength)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return nil, false, fmt.Errorf("the parameters are not JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, false, errors.New("the parameters must be one JSON value")
	}
	switch decoded := decoded.(type) {
	case nil:
		return nil, false, nil
	case map[string]any:
		return decoded, false, nil
	case []any:
		values = make(map[string]any, len(decoded))
		for i, value := range decoded {
			values[strconv.Itoa(i+1)] = value
		}
		return values, true, nil
	}
	return nil, false, errors.New("the parameters must be a JSON array for ? and $1, or a JSON object for :name")
}

// placeholders is what a parser keeps about them.
type placeholders struct {
	arguments Arguments // nil if there are none
	marks     int       // how many ? have been read
	numbered  bool      // a $1 has been read
	textBytes int       // of all the values so far
}

// atPlaceholder takes $1 for a name where there are no arguments.
func (p *parser) atPlaceholder() bool {
	t := p.token
	if t.kind == symbolToken {
		return t.text == "?" || t.text == ":"
	}
	return p.arguments != nil && t.kind == wordToken && len(t.text) > 1 && t.text[0] == '$' && strings.Trim(t.text[1:], "0123456789") == ""
}

// boundValue reads a placeholder, and returns its value and what to call it in an error.
func (p *parser) boundValue() (value any, called string) {
	t := p.next()
	var key string
	switch t.text {
	case "?":
		p.marks++
		key = strconv.Itoa(p.marks)
		called = "? number " + key
	case ":":
		if p.token.kind != wordToken && p.token.kind != quotedToken {
			p.expected("the name of a parameter")
		}
		key = p.next().text
		called = ":" + key
	default:
		key, called, p.numbered = t.text[1:], t.text, true
	}
	if p.numbered && p.marks > 0 {
		fail(t.pos, "placeholders are written either as ? or as $1, not both ways")
	}
	given := false
	if p.arguments != nil {
		value, given = p.arguments(key)
	}
	if !given {
		fail(t.pos, "no value is given for %.80s", called)
	}
	return value, called
}

// placeholder reads one as an expression.
func (p *parser) placeholder() *Expr {
	pos := p.token.pos
	value, called := p.boundValue()
	elements, isList := value.([]any)
	if !isList {
		return p.scalar(pos, value, called)
	}
	e := p.call(Array, pos)
	for _, element := range elements {
		e.Args = append(e.Args, p.scalar(pos, element, called))
	}
	return e
}

func (p *parser) scalar(pos Pos, value any, called string) *Expr {
	switch value := value.(type) {
	case nil:
		return p.literal(pos, format.Value{Null: true})
	case bool:
		return p.boolean(pos, value)
	case json.Number:
		return p.number(pos, p.counted(pos, string(value)))
	case string:
		return p.text(pos, p.counted(pos, value))
	}
	fail(pos, "the value of %.80s must be a text, a number, true, false, null or a list of those", called)
	return nil
}

func (p *parser) boolean(pos Pos, truth bool) *Expr {
	value := format.Value{Type: format.Boolean}
	if truth {
		value.Int = 1
	}
	return p.literal(pos, value)
}

// counted keeps a value that is used many times from making a statement longer than its text could be.
func (p *parser) counted(pos Pos, text string) string {
	p.textBytes += len(text)
	if p.textBytes > MaxLength {
		fail(pos, "the values of the placeholders exceed the limit on SQL length of %d", MaxLength)
	}
	return text
}

// members reads an entry of an IN list. A placeholder for a list gives all of its elements.
func (p *parser) members(list []*Expr) []*Expr {
	bound := p.atPlaceholder()
	member := p.exprOrQuery()
	if bound && member.IsCall(Array) {
		return append(list, member.Args...)
	}
	return append(list, member)
}

// boundRowCount reads a placeholder in LIMIT or OFFSET.
func (p *parser) boundRowCount() int {
	pos := p.token.pos
	value, called := p.boundValue()
	digits, _ := value.(json.Number)
	n, err := strconv.ParseUint(string(digits), 10, 31)
	if err != nil {
		fail(pos, "the value of %.80s must be a number of rows from 0 to %d", called, math.MaxInt32)
	}
	return int(n)
}
