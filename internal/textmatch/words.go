package textmatch

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
)

// Text indexes store these words, so the rules below are part of the file format.

// maxWordRunes is the length at which a word is cut in two.
const maxWordRunes = 255

// word is a term and its position in the text. Stop words take up positions too.
type word struct {
	term     string
	position int
}

// Scratch is the memory that matching needs. Its zero value is ready to use, by one goroutine at a time.
type Scratch struct {
	words   []word
	lowered []byte
}

// Terms calls visit with each word of values, repeats and stop words included. A word is only valid during the call.
func (s *Scratch) Terms(values []string, visit func(term string)) {
	for _, w := range s.split(values, true) {
		visit(w.term)
	}
}

// split returns the words of values, which last until the next call.
func (s *Scratch) split(values []string, withStopWords bool) []word {
	s.words, s.lowered = s.words[:0], s.lowered[:0]
	position := 0
	for _, text := range values {
		for text != "" {
			var raw string
			raw, text = nextWord(text)
			if strings.TrimLeft(raw, "_") == "" {
				continue
			}
			if term := s.lower(raw); withStopWords || !IsStopWord(term) {
				s.words = append(s.words, word{term, position})
			}
			position++
		}
		position += maxPhraseSpan // so that no phrase runs from one value into the next
	}
	return s.words
}

func (s *Scratch) lower(raw string) string {
	if !slices.ContainsFunc(vector.UnsafeBytes(raw), func(b byte) bool { return b >= utf8.RuneSelf || 'A' <= b && b <= 'Z' }) {
		return raw
	}
	from := len(s.lowered)
	for _, r := range raw {
		s.lowered = utf8.AppendRune(s.lowered, unicode.ToLower(r))
	}
	return vector.UnsafeText(s.lowered[from:])
}

type class uint8

const (
	separator class = iota
	letter
	digit
	underscore
	katakana
	ideograph // a word by itself
	mark      // part of the character before it
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = lookUpClass(rune(r))
	}
	return classes
}()

func classOf(r rune) class {
	if r < utf8.RuneSelf {
		return asciiClasses[r]
	}
	return lookUpClass(r)
}

func lookUpClass(r rune) class {
	switch {
	case r == '_':
		return underscore
	case unicode.In(r, unicode.Han, unicode.Hiragana):
		return ideograph
	case unicode.Is(unicode.Katakana, r) || r == 'ー':
		return katakana
	case unicode.IsLetter(r):
		return letter
	case unicode.IsDigit(r):
		return digit
	case unicode.IsMark(r):
		return mark
	}
	return separator
}

// continues reports whether a character of class next stays in the word of one of class c.
func (c class) continues(next class) bool {
	return c != ideograph && next != ideograph && next != separator && (c == katakana) == (next == katakana)
}

// joinedBy reports whether punctuation between two characters of class c belongs to the word, as in "don't",
// "example.com" and "1,000.5".
func (c class) joinedBy(r rune) bool {
	return c == letter && strings.ContainsRune(".'’:·", r) || c == digit && strings.ContainsRune(".'’,;", r)
}

// nextWord returns the first word of text, if any, and what follows it. It follows the main rules of Unicode's
// word boundaries (UAX #29), as Lucene's standard analyzer does.
func nextWord(text string) (raw, rest string) {
	start, last, runes := 0, separator, 0
	for at, r := range text {
		switch c := classOf(r); {
		case runes == maxWordRunes:
			return text[start:at], text[at:]
		case last == separator && (c == separator || c == mark):
			continue
		case last == separator:
			start, last = at, c
		case c == mark:
		case last.continues(c):
			last = c
		case r != ' ' && last.joinedBy(r) && startsWith(text[at+utf8.RuneLen(r):], last):
		default:
			return text[start:at], text[at:]
		}
		runes++
	}
	if last == separator {
		return "", ""
	}
	return text[start:], ""
}

func startsWith(text string, c class) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return classOf(r) == c
}

// StopWords are the words that Pinot's dialect leaves out, in ascending order.
var StopWords = [...]string{
	"a", "an", "and", "are", "as", "at", "be", "but", "by", "for", "if", "in", "into", "is", "it", "no", "not", "of",
	"on", "or", "such", "than", "that", "the", "their", "then", "there", "these", "they", "this", "those", "to", "was",
	"will", "with",
}

var stopWordsByInitial = func() (words [256][]string) {
	for _, w := range StopWords {
		words[w[0]] = append(words[w[0]], w)
	}
	return words
}()

// IsStopWord reports whether a word in lower case is among StopWords.
func IsStopWord(word string) bool {
	return word != "" && len(word) <= len("these") && slices.Contains(stopWordsByInitial[word[0]], word)
}
