package sql

import "errors"

// located is an error with the place in the text that caused it.
type located struct {
	error
	pos Pos
}

func (l *located) Unwrap() error { return l.error }

// At gives err a place in the text, and leaves its message alone. An error that has a place keeps it, so the
// innermost expression is blamed. err may be nil.
func At(pos Pos, err error) error {
	if err == nil || pos == (Pos{}) || PosOf(err) != (Pos{}) {
		return err
	}
	return &located{err, pos}
}

// PosOf returns the place in the text that caused err, or the zero Pos.
func PosOf(err error) Pos {
	if l, ok := errors.AsType[*located](err); ok {
		return l.pos
	}
	if mistake, ok := errors.AsType[*Error](err); ok {
		return mistake.Pos
	}
	return Pos{}
}

// bareAlias is an alias that was written without AS.
type bareAlias struct {
	token
	next int // the offset of the token after it
}

// wordsAfterAlias are the keywords that may stand where an alias does.
var wordsAfterAlias = []string{
	"FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT", "OFFSET", "UNION", "EXCEPT", "INTERSECT", "JOIN",
}

// takeBareAlias reads an alias that has no AS, and remembers it for blameAlias.
func (p *parser) takeBareAlias() string {
	alias := p.next()
	p.lastAlias = bareAlias{alias, p.token.offset}
	return alias.text
}

// blameAlias fails if the parse is stuck just after an alias that looks like a misspelled keyword. In SELECT a FORM t,
// the mistake is FORM, although it is t that cannot be read.
func (p *parser) blameAlias() {
	alias := p.lastAlias
	if alias.text == "" || alias.kind != wordToken || alias.next != p.token.offset || p.token.kind == endToken {
		return
	}
	if meant, ok := Nearest(alias.text, wordsAfterAlias); ok {
		fail(alias.pos, "%q is no keyword: did you mean %s?", alias.text, meant)
	}
}
