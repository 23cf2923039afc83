package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	quotedToken           // "a name" or `a name`
	stringToken
	bytesToken // X'00ff'
	numberToken
	symbolToken
)

type token struct {
	kind   tokenKind
	text   string // without quotes
	offset int    // of its first byte
	pos    Pos
}

// lexer cuts text into tokens on demand. A copy of it can look ahead without disturbing the original.
type lexer struct {
	text   string
	offset int
	pos    Pos // of offset
}

// advance moves past n bytes and returns them.
func (l *lexer) advance(n int) string {
	passed := l.text[l.offset : l.offset+n]
	for i := range len(passed) {
		if passed[i] == '\n' {
			l.pos = Pos{l.pos.Line + 1, 1}
		} else if utf8.RuneStart(passed[i]) {
			l.pos.Column++
		}
	}
	l.offset += n
	return passed
}

func (l *lexer) next() token {
	l.skipBlanks()
	t, rest := token{offset: l.offset, pos: l.pos}, l.text[l.offset:]
	switch {
	case rest == "":
	case rest[0] == '\'':
		t.kind, t.text = stringToken, l.quoted("string")
	case rest[0] == '"' || rest[0] == '`':
		t.kind, t.text = quotedToken, l.quoted("name")
	case rest[0]|0x20 == 'x' && strings.HasPrefix(rest[1:], "'"):
		l.advance(1)
		t.kind, t.text = bytesToken, l.quoted("string")
	case rest[0]|0x20 == 'u' && strings.HasPrefix(rest[1:], "&'"):
		l.advance(2)
		t.kind, t.text = stringToken, unescapeUnicode(l.quoted("string"), t.pos)
	case rest[0]|0x20 == 'e' && strings.HasPrefix(rest[1:], "'"):
		l.advance(1)
		t.kind, t.text = stringToken, unescapeC(l.quoted("string"), t.pos)
	case isDigit(rest[0]) || rest[0] == '.' && len(rest) > 1 && isDigit(rest[1]):
		written := l.advance(numberLength(rest))
		t.kind, t.text = numberToken, strings.ReplaceAll(written, "_", "")
		after := rest[len(written):]
		word := after[:wordLength(after)]
		if word != "" && !among(reservedWords, word) && !strings.EqualFold(word, "group") {
			fail(t.pos, "malformed number: a name that starts with a digit needs double quotes")
		}
	default:
		if n := wordLength(rest); n > 0 {
			t.kind, t.text = wordToken, l.advance(n)
		} else {
			t.kind, t.text = symbolToken, l.advance(symbolLength(rest))
		}
	}
	return t
}

func (l *lexer) skipBlanks() {
	for {
		rest := l.text[l.offset:]
		switch r, size := utf8.DecodeRuneInString(rest); {
		case unicode.IsSpace(r):
			l.advance(size)
		case r == '-' && strings.HasPrefix(rest, "--"):
			line, _, _ := strings.Cut(rest, "\n")
			l.advance(len(line))
		case r == '/' && strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				fail(l.pos, "this comment is never closed")
			}
			l.advance(len(comment) + 4)
		default:
			return
		}
	}
}

// quoted reads up to the quote that matches the next byte. A doubled quote stands for itself.
func (l *lexer) quoted(what string) string {
	rest := l.text[l.offset:]
	quote, doubled := rest[:1], false
	for end := 1; ; end++ {
		n := strings.Index(rest[end:], quote)
		if n < 0 {
			fail(l.pos, "this %s is never closed", what)
		}
		end += n + 1
		if strings.HasPrefix(rest[end:], quote) {
			doubled = true
			continue
		}
		text := l.advance(end)[1 : end-1]
		if doubled {
			text = strings.ReplaceAll(text, quote+quote, quote)
		}
		return text
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func numberLength(s string) int {
	digits := func(from int) int {
		for from < len(s) && isDigit(s[from]) {
			from++
			if from+1 < len(s) && s[from] == '_' && isDigit(s[from+1]) { // as in 1_000
				from++
			}
		}
		return from
	}
	n := digits(0)
	if n < len(s) && s[n] == '.' {
		n = digits(n + 1)
	}
	if n+1 < len(s) && s[n]|0x20 == 'e' {
		exponent := n + 1
		if s[exponent] == '+' || s[exponent] == '-' {
			exponent++
		}
		if end := digits(exponent); end > exponent {
			n = end
		}
	}
	return n
}

func wordLength(s string) int {
	for i, r := range s {
		if r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return i
		}
	}
	return len(s)
}

func symbolLength(s string) int {
	if strings.HasPrefix(s, "!~*") || strings.HasPrefix(s, "->>") {
		return 3
	}
	switch s[:min(2, len(s))] {
	case "<=", ">=", "<>", "!=", "==", "||", "::", "~*", "!~", "//", "<<", ">>", "->", "**", "@>", "<@", "&&", "~~":
		return 2
	}
	_, size := utf8.DecodeRuneInString(s)
	return size
}

// reservedWords cannot be bare names. They are as few as the grammar allows, so that columns called time,
// date, value or user need no quotes.
var reservedWords = wordSet(`and as between case cast cross distinct else except false from full having in inner intersect
	is join like limit natural not null on or select then true union when where with`)

// clauseWords may name columns, but are not taken for an alias that has no AS.
var clauseWords = wordSet(`all asc by desc end escape fetch filter group left nulls offset option order over qualify right set using window`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(words) {
		set[word] = true
	}
	return set
}

// among reports whether word, in any case, is in set.
func among(set map[string]bool, word string) bool {
	var lower [len("intersect")]byte
	if len(word) > len(lower) {
		return false
	}
	for i := range len(word) {
		lower[i] = word[i] | 0x20
	}
	return set[string(lower[:len(word)])]
}
