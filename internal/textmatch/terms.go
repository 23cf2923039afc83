package textmatch

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The parser's rules for the clauses that are not groups. Each returns nil for text that has no words.

func (p *parser) bareTerm() node {
	raw := p.rest[:bareLength(p.rest)]
	if raw == "" || slices.Contains([]string{"AND", "OR", "NOT", "&&", "||"}, raw) {
		p.failf("expected a term")
		return nil
	}
	p.take(raw)
	expression, literal := wildcardExpression(strings.ToLower(raw))
	switch {
	case strings.HasPrefix(p.rest, ":"):
		p.failf(`fields are not supported: write \: for a colon, or put the text in double quotes`)
		return nil
	case !literal:
		return p.regexp(expression)
	case p.take("~"):
		return fuzzy(strings.ToLower(unescape(raw)), p.number(maxEdits))
	}
	// A term such as "time-out" is several words, joined as clauses are.
	var clauses []clause
	for _, w := range p.words(unescape(raw)) {
		clauses = append(clauses, clause{term(w.term), p.bareOccurrence()})
	}
	return combine(clauses)
}

func (p *parser) words(text string) []word {
	words := new(Scratch).split([]string{text}, p.standard)
	p.countTerms(max(len(words)-1, 0))
	return words
}

func (p *parser) phrase(text string) node {
	words, slop := p.words(text), 0.0
	if p.take("~") {
		slop = p.number(0)
	}
	switch {
	case slop > maxSlop:
		p.failf("the distance exceeds the limit of %d", maxSlop)
	case len(words) == 1:
		return term(words[0].term)
	case len(words) > 1 && words[len(words)-1].position >= maxPhraseSpan-maxSlop:
		p.failf("the phrase is too long")
	case len(words) > 1:
		return phrase{words, int(slop), p.standard}
	}
	return nil
}

// wildcardExpression translates * and ? to a regular expression, and reports if there were none.
func wildcardExpression(raw string) (expression string, literal bool) {
	var b strings.Builder
	literal, escaped := true, false
	for _, r := range raw {
		switch {
		case !escaped && r == '*':
			b.WriteString(".*")
			literal = false
		case !escaped && r == '?':
			b.WriteString(".")
			literal = false
		case escaped || r != '\\':
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = r == '\\' && !escaped
	}
	return b.String(), literal
}

// regexp matches whole terms.
func (p *parser) regexp(expression string) node {
	re, err := regexp.Compile(expression)
	if err != nil {
		p.failf("%v", err)
		return nil
	}
	re.Longest()
	prefix, _ := re.LiteralPrefix()
	if expression == regexp.QuoteMeta(prefix)+".*" {
		return pattern{prefix, func(string) bool { return true }}
	}
	return pattern{prefix, func(term string) bool { return len(re.FindString(term)) == len(term) }}
}

// termRange reads [from TO to], where a brace leaves its end out and * leaves it open.
func (p *parser) termRange() node {
	end := strings.IndexAny(p.rest, "]}")
	parts := strings.Fields(p.rest[1:max(end, 1)])
	if len(parts) != 3 || parts[1] != "TO" {
		p.failf(`expected a range such as [a TO c]; write \[ for a bracket`)
		return nil
	}
	from, to := strings.ToLower(unescape(parts[0])), strings.ToLower(unescape(parts[2]))
	withFrom, withTo := p.rest[0] == '[', p.rest[end] == ']'
	p.rest = p.rest[end+1:]
	return pattern{accept: func(term string) bool {
		return (from == "*" || term > from || withFrom && term == from) && (to == "*" || term < to || withTo && term == to)
	}}
}

const maxEdits = 2

// fuzzy matches the terms within some edits of text. A fraction is instead the share of text that must stay.
func fuzzy(text string, distance float64) node {
	wanted := []rune(text)
	if distance > 0 && distance < 1 {
		distance = (1 - distance) * float64(len(wanted))
	}
	edits := int(min(distance, maxEdits))
	return pattern{accept: func(term string) bool {
		length := utf8.RuneCountInString(term)
		return max(length-len(wanted), len(wanted)-length) <= edits && withinEdits([]rune(term), wanted, edits)
	}}
}

// withinEdits reports whether so many insertions, deletions, replacements and swaps of neighbours turn a into b.
func withinEdits(a, b []rune, edits int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 || edits == 0 {
		return len(a)+len(b) <= edits
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b, edits-1) || withinEdits(a, b[1:], edits-1) || withinEdits(a[1:], b[1:], edits-1) ||
		swapped && withinEdits(a[2:], b[2:], edits-1)
}
