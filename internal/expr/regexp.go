package expr

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
)

// pattern is a regular expression whose searches of long texts stop when the evaluator's context ends. Their result
// is then meaningless, so whoever calls them looks at the context afterwards.
type pattern struct {
	*regexp.Regexp
	states int // about the most steps that a byte can take
	// resumed skips a character, and has the next match as its first group. So ^ and \b see what came before.
	resumed func() (*regexp.Regexp, error)
}

func compilePattern(source string) (*pattern, error) {
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	parse := func() *syntax.Regexp {
		tree, _ := syntax.Parse(source, syntax.Perl) // as Compile has just done
		return tree
	}
	p := &pattern{Regexp: re, states: len(source) + 2}
	if strings.Contains(source, "{") { // a counted repeat is spelled out
		if program, err := syntax.Compile(parse().Simplify()); err == nil {
			p.states = len(program.Inst)
		}
	}
	p.resumed = sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(`\A(?s:..*?)(` + parse().String() + `)`) })
	return p, nil
}

// watchedText ends early once the evaluator's context has.
type watchedText struct {
	strings.Reader
	owner          *Evaluator
	states, effort int
}

func (p *pattern) watch(text string, ev *Evaluator) *watchedText {
	return &watchedText{Reader: *strings.NewReader(text), owner: ev, states: p.states}
}

func (w *watchedText) ReadRune() (rune, int, error) {
	w.effort += w.states
	if w.effort > checkEffort {
		if w.owner.ended() != nil {
			return 0, 0, io.EOF
		}
		w.effort = 0
	}
	return w.Reader.ReadRune()
}

// lacks reports whether text is without the literal start of every match. A reader has no such shortcut.
func (p *pattern) lacks(text string) bool {
	prefix, _ := p.LiteralPrefix()
	return !strings.Contains(text, prefix)
}

func (p *pattern) matchesLong(text string, ev *Evaluator) bool {
	return !p.lacks(text) && p.MatchReader(p.watch(text, ev))
}

// first returns the bounds of the first match and of its groups, or nil.
func (p *pattern) first(text string, ev *Evaluator) []int {
	switch {
	case len(text)*p.states <= checkEffort:
		return p.FindStringSubmatchIndex(text)
	case p.lacks(text):
		return nil
	}
	return p.FindReaderSubmatchIndex(p.watch(text, ev))
}

// all returns what FindAllSubmatchIndex does. Each search may read all the rest of the text.
func (p *pattern) all(text string, ev *Evaluator) (matches [][]int) {
	if limit := 4 * checkEffort / (len(text)*p.states + 1); limit > 4 {
		matches = p.FindAllSubmatchIndex(vector.UnsafeBytes(text), limit)
		if len(matches) < limit {
			return matches
		}
	}
	resumed, err := p.resumed()
	if err != nil { // it was within a few states of the largest that there can be
		return p.FindAllSubmatchIndex(vector.UnsafeBytes(text), -1)
	}
	matches, lastEnd := nil, -1
	for at, match := 0, p.first(text, ev); match != nil && ev.ended() == nil; {
		if match[1] > at || match[0] != lastEnd { // an empty match cannot touch the one before it
			matches = append(matches, match)
		}
		lastEnd = match[1]
		if lastEnd > at {
			at = lastEnd
		} else if _, size := utf8.DecodeRuneInString(text[at:]); size > 0 {
			at += size
		} else {
			break
		}
		match = p.next(resumed, text, at, ev)
	}
	return matches
}

// next is first for the matches that start at or after a position, which is not 0.
func (p *pattern) next(resumed *regexp.Regexp, text string, at int, ev *Evaluator) []int {
	_, size := utf8.DecodeLastRuneInString(text[:at])
	match := resumed.FindReaderSubmatchIndex(p.watch(text[at-size:], ev))
	if match == nil {
		return nil
	}
	for i, bound := range match {
		if bound >= 0 {
			match[i] += at - size
		}
	}
	return match[2:]
}
