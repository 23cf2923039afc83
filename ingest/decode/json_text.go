package decode

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format/vector"
)

// maxDepth limits how deep values may nest, and with that the stack.
const maxDepth = 500

// words are JSON's, and those that Python and Java write for floats that JSON lacks.
var words = []struct {
	text  string
	value Value
}{
	{"null", Value{}}, {"true", Value{Kind: Bool, Int: 1}}, {"false", Value{Kind: Bool}},
	{"NaN", FloatValue(Float64, math.NaN())},
	{"Infinity", FloatValue(Float64, math.Inf(1))}, {"-Infinity", FloatValue(Float64, math.Inf(-1))},
}

const standardWords = 3

// at returns s[i], or 0 past the end.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// SkipSpace returns the position of the first byte from i on that is not white space.
func SkipSpace(s string, i int) int {
	for uint(i) < uint(len(s)) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\n' || s[i] == '\r' || s[i] == '\t') {
		i++
	}
	return i
}

// plainEnd returns the position of the first quote, backslash, control or non-ASCII byte from i on.
func plainEnd(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		w := word(s, i)
		if marks := equal(w, '"') | equal(w, '\\') | below(w, ' ') | w&highs; marks != 0 {
			return i + firstMarked(marks)
		}
	}
	for i < len(s) && s[i] != '"' && s[i] != '\\' && s[i] >= ' ' && s[i] < utf8.RuneSelf {
		i++
	}
	return i
}

// skipString checks the string that opens at s[i] and returns its end.
func skipString(s string, i int) (int, error) {
	for i++; ; {
		i = plainEnd(s, i)
		switch c := at(s, i); {
		case c == '"':
			return i + 1, nil
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRuneInString(s[i:])
			if size == 1 {
				return i, unexpected(s, i, "text in UTF-8")
			}
			i += size
		case c != '\\':
			return i, unexpected(s, i, "a closing quote")
		case strings.IndexByte(escapeLetters, at(s, i+1)) >= 0:
			i += 2
		case hexEscape(s[i:]) >= 0:
			i += 6
		default:
			return i, unexpected(s, i+1, "an escape")
		}
	}
}

const escapeLetters, escapeValues = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// hexEscape returns the code of the \u escape that s starts with, or -1.
func hexEscape(s string) rune {
	if len(s) >= 6 && s[:2] == `\u` {
		if code, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
			return rune(code)
		}
	}
	return -1
}

// unescape returns the text that the inside of a valid string stands for.
func unescape(s string, arena *vector.Arena) string {
	i := strings.IndexByte(s, '\\')
	if i < 0 {
		return s
	}
	text := arena.Alloc(len(s))[:0]
	for ; i >= 0; i = strings.IndexByte(s, '\\') {
		text, s = append(text, s[:i]...), s[i:]
		r := hexEscape(s)
		if r < 0 {
			text, s = append(text, escapeValues[strings.IndexByte(escapeLetters, s[1])]), s[2:]
			continue
		}
		s = s[6:]
		if pair := utf16.DecodeRune(r, hexEscape(s)); pair != utf8.RuneError {
			r, s = pair, s[6:]
		}
		text = utf8.AppendRune(text, r)
	}
	return vector.UnsafeText(append(text, s...))
}

func digitsEnd(s string, i int) int {
	for uint(i) < uint(len(s)) && isDigit(s[i]) {
		i++
	}
	return i
}

// wholeNumber reads the commonest kind of number in one go: a positive whole one of up to 15 digits, well before the
// end of s. For any other, end is start.
func wholeNumber(s string, start int) (n int64, end int) {
	if start+16 > len(s) || s[start] == '0' {
		return 0, start
	}
	n, digits := leadingDigits(word(s, start))
	if digits == 8 {
		low, more := leadingDigits(word(s, start+8))
		n, digits = n*powersOfTen[more]+low, digits+more
	}
	end = start + digits
	if digits == 16 || s[end] == '.' || s[end]|0x20 == 'e' {
		return 0, start
	}
	return n, end
}

// numberEnd returns the end of the longest number that starts at s[start], which is start if there is none.
func numberEnd(s string, start int) int {
	i := start
	if at(s, i) == '-' {
		i++
	}
	switch c := at(s, i); {
	case c == '0':
		i++
	case isDigit(c):
		i = digitsEnd(s, i+1)
	default:
		return start
	}
	if at(s, i) == '.' && isDigit(at(s, i+1)) {
		i = digitsEnd(s, i+2)
	}
	if at(s, i)|0x20 == 'e' {
		exponent := i + 1
		if c := at(s, exponent); c == '+' || c == '-' {
			exponent++
		}
		if isDigit(at(s, exponent)) {
			i = digitsEnd(s, exponent)
		}
	}
	return i
}

// skipValue checks the value at s[i] and returns its end.
func skipValue(s string, i, depth int) (int, error) {
	switch at(s, i) {
	case '"':
		return skipString(s, i)
	case '{', '[':
		return skipMembers(s, i, depth+1)
	}
	if end := numberEnd(s, i); end > i {
		return end, nil
	}
	for _, word := range words[:standardWords] {
		if strings.HasPrefix(s[i:], word.text) {
			return i + len(word.text), nil
		}
	}
	return i, unexpected(s, i, "a value")
}

func skipMembers(s string, i, depth int) (end int, err error) {
	if depth > maxDepth {
		return i, &SyntaxError{i, "values are nested more than " + strconv.Itoa(maxDepth) + " deep"}
	}
	closing := s[i] + 2 // in ASCII, for both kinds of bracket
	i = SkipSpace(s, i+1)
	if at(s, i) == closing {
		return i + 1, nil
	}
	for {
		if closing == '}' {
			if i, err = skipKey(s, i); err != nil {
				return i, err
			}
		}
		if i, err = skipValue(s, i, depth); err != nil {
			return i, err
		}
		switch i = SkipSpace(s, i); at(s, i) {
		case ',':
			i = SkipSpace(s, i+1)
		case closing:
			return i + 1, nil
		default:
			return i, unexpected(s, i, "a comma or a closing bracket")
		}
	}
}

func skipKey(s string, i int) (end int, err error) {
	if at(s, i) != '"' {
		return i, unexpected(s, i, "a key in double quotes")
	}
	if i, err = skipString(s, i); err != nil {
		return i, err
	}
	i = SkipSpace(s, i)
	if at(s, i) != ':' {
		return i, unexpected(s, i, "a colon")
	}
	return SkipSpace(s, i+1), nil
}

// FindRecords looks in the object that s starts with for the first member that is an array of objects. It returns the
// member's key and where the array starts, or -1. s may end before the array does.
func FindRecords(s string) (key string, start int) {
	for i, opening := SkipSpace(s, 0), byte('{'); at(s, i) == opening; opening = ',' {
		keyStart := SkipSpace(s, i+1)
		start, err := skipKey(s, keyStart)
		if err != nil {
			break
		}
		if at(s, start) == '[' && at(s, SkipSpace(s, start+1)) == '{' {
			keyEnd, _ := skipString(s, keyStart)
			return unescape(s[keyStart+1:keyEnd-1], new(vector.Arena)), start
		}
		if i, err = skipValue(s, start, 0); err != nil {
			break
		}
		i = SkipSpace(s, i)
	}
	return "", -1
}

// IsJSON reports whether s is one JSON value.
func IsJSON(s string) bool {
	end, err := skipValue(s, SkipSpace(s, 0), 0)
	return err == nil && SkipSpace(s, end) == len(s)
}

// IsNumber reports whether s is a number in JSON's notation.
func IsNumber(s string) bool { return s != "" && numberEnd(s, 0) == len(s) }

// AppendCompact appends valid JSON without its white space.
func AppendCompact(dst []byte, s string) []byte {
	for i := SkipSpace(s, 0); i < len(s); {
		end := i + 1
		if s[i] == '"' {
			end, _ = skipString(s, i)
		}
		dst, i = append(dst, s[i:end]...), SkipSpace(s, end)
	}
	return dst
}
