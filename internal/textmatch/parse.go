package textmatch

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/internal/dialect"
)

// Limits on a query.
const (
	maxDepth = 100
	maxTerms = 1024
	maxSlop  = 1000
)

// Parse reads a query. Options are empty, or pairs such as "defaultOperator=AND" between commas.
func Parse(query, options string, d dialect.Dialect) (*Query, error) {
	p := &parser{query: query, rest: query, standard: d.StandardNames}
	if err := p.setOptions(options); err != nil {
		return nil, err
	}
	root := p.group(0)
	if p.rest != "" {
		p.failf("this ) closes nothing")
	}
	if root == nil {
		root = boolean{}
	}
	return &Query{root, p.standard}, p.err
}

// parser remembers its first error, and then sees the end of the text.
type parser struct {
	query, rest string
	standard    bool // stop words count, and operators have their usual precedence
	requireAll  bool // clauses are joined by AND unless OR is written
	terms       int
	err         error
}

func (p *parser) setOptions(options string) error {
	for option := range strings.SplitSeq(options, ",") {
		switch strings.ToLower(strings.Join(strings.Fields(option), "")) {
		case "", "parser=classic", "allowleadingwildcard=true", "defaultoperator=or":
		case "defaultoperator=and":
			p.requireAll = true
		default:
			return fmt.Errorf("option %q is not supported: use defaultOperator=AND or OR", strings.TrimSpace(option))
		}
	}
	return nil
}

func (p *parser) failf(message string, args ...any) {
	if p.err == nil {
		at := utf8.RuneCountInString(p.query[:len(p.query)-len(p.rest)]) + 1
		p.err = fmt.Errorf("at character %d of the text query: %s", at, fmt.Sprintf(message, args...))
	}
	p.rest = ""
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

// take consumes symbol if it comes next.
func (p *parser) take(symbol string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, symbol)
	return found
}

// operator consumes the next token if it is one of these spellings.
func (p *parser) operator(spellings ...string) bool {
	p.skipSpace()
	for _, spelling := range spellings {
		if strings.HasPrefix(p.rest, spelling) && (len(spelling) == 1 || bareLength(p.rest) == len(spelling)) {
			return p.take(spelling)
		}
	}
	return false
}

type occurrence uint8

const (
	optional occurrence = iota
	required
	prohibited
)

type clause struct {
	node
	occurs occurrence
}

// bareOccurrence returns how a clause counts that no operator says anything of.
func (p *parser) bareOccurrence() occurrence {
	if p.requireAll {
		return required
	}
	return optional
}

// group reads up to a closing parenthesis. It returns nil if there were no words that count.
func (p *parser) group(depth int) node {
	if p.standard {
		return p.alternatives(depth)
	}
	return p.clauses(depth)
}

// clauses is group for Pinot's dialect. As in Lucene there is no precedence: AND makes the clauses on both its
// sides required.
func (p *parser) clauses(depth int) node {
	var clauses []clause
	for first := true; first || p.more(); first = false {
		and := !first && p.operator("AND", "&&")
		or := !first && !and && p.operator("OR", "||")
		if n := len(clauses); n > 0 && clauses[n-1].occurs != prohibited {
			if and {
				clauses[n-1].occurs = required
			} else if or && p.requireAll {
				clauses[n-1].occurs = optional
			}
		}
		occurs := optional
		if p.operator("NOT", "-", "!") {
			occurs = prohibited
		} else if p.operator("+") || and || p.requireAll && !or {
			occurs = required
		}
		if n := p.clause(depth); n != nil {
			clauses = append(clauses, clause{n, occurs})
		}
	}
	return combine(clauses)
}

func (p *parser) more() bool {
	p.skipSpace()
	return p.rest != "" && p.rest[0] != ')'
}

func combine(clauses []clause) node {
	if len(clauses) == 0 {
		return nil
	}
	if len(clauses) == 1 && clauses[0].occurs != prohibited {
		return clauses[0].node
	}
	var byOccurrence [3][]node
	for _, c := range clauses {
		byOccurrence[c.occurs] = append(byOccurrence[c.occurs], c.node)
	}
	return boolean{required: byOccurrence[required], optional: byOccurrence[optional], prohibited: byOccurrence[prohibited]}
}

func (p *parser) clause(depth int) (n node) {
	p.skipSpace()
	p.countTerms(1)
	switch {
	case depth > maxDepth:
		p.failf("parentheses nest deeper than the limit of %d", maxDepth)
	case p.take("("):
		n = p.group(depth + 1)
		if !p.take(")") {
			p.failf("expected )")
		}
	case p.take(`"`):
		n = p.phrase(unescape(p.until('"')))
	case p.take("/"):
		n = p.regexp("(?i)" + strings.ReplaceAll(p.until('/'), `\/`, "/"))
	case strings.HasPrefix(p.rest, "["), strings.HasPrefix(p.rest, "{"):
		n = p.termRange()
	default:
		n = p.bareTerm()
	}
	if p.take("^") && p.number(-1) < 0 { // a boost, which only a ranking would need
		p.failf("expected a number after ^")
	}
	return n
}

func (p *parser) countTerms(n int) {
	p.terms += n
	if p.terms > maxTerms {
		p.failf("there are more terms than the limit of %d", maxTerms)
	}
}

// until consumes the text up to a closing delimiter that is not escaped, and the delimiter.
func (p *parser) until(delimiter byte) string {
	for i := 0; i < len(p.rest); i++ {
		if p.rest[i] == '\\' {
			i++
		} else if text := p.rest[:i]; p.rest[i] == delimiter {
			p.rest = p.rest[i+1:]
			return text
		}
	}
	p.failf("the closing %c is missing", delimiter)
	return ""
}

func (p *parser) number(absent float64) float64 {
	digits := p.rest[:len(p.rest)-len(strings.TrimLeft(p.rest, "0123456789."))]
	if digits == "" {
		return absent
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		p.failf("%s is not a number", digits)
	}
	p.take(digits)
	return n
}

// bareLength returns the length of the unquoted term that text starts with.
func bareLength(text string) int {
	escaped := false
	for at, r := range text {
		if !escaped && (unicode.IsSpace(r) || strings.ContainsRune(`()[]{}:^"~/!`, r)) {
			return at
		}
		escaped = r == '\\' && !escaped
	}
	return len(text)
}

func unescape(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
