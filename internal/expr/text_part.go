package expr

import (
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("Parts of text", slices.Concat(standardTextParts, []Function{{
		Signature: "length(s)", PinotOnly: true, Aliases: []string{"charLength"}, Returns: "INT", bind: bindLength,
		Doc:      "The number of UTF-16 units, which is what all positions count.",
		Examples: []Example{{"length('Zürich')", "6"}, {"length('🍇')", "2"}},
	}, {
		Signature: "substr(s, begin[, end])", PinotOnly: true, Returns: "STRING", bind: bindSubstr,
		Doc:      "From begin, **counted from 0**, up to but not including end. Negatives count back, but an end of -1 is the end.",
		Examples: []Example{{"substr('gamay', 1, 3)", "am"}, {"substr('gamay', -3, -1)", "may"}},
	}, {
		Signature: "substring(s, begin[, length])", PinotOnly: true, Returns: "STRING", bind: bindSubstring,
		Doc:      "From begin, **counted from 1**.",
		Examples: []Example{{"substring('gamay', 1, 3)", "gam"}, {"SUBSTRING('gamay' FROM 0 FOR 2)", "g"}},
	}, {
		Signature: "left(s, length)", PinotOnly: true, Aliases: []string{"leftSubStr"}, Returns: "STRING",
		bind:     cutText(func(s string, n int64) string { return s[:byteOffset(s, n)] }),
		Doc:      "The first characters.",
		Examples: []Example{{"left('São', 2)", "Sã"}},
	}, {
		Signature: "right(s, length)", PinotOnly: true, Aliases: []string{"rightSubStr"}, Returns: "STRING",
		bind:     cutText(func(s string, n int64) string { return s[byteOffset(s, textLength(s)-max(n, 0)):] }),
		Doc:      "The last characters.",
		Examples: []Example{{"right('São', 2)", "ão"}},
	}, {
		Signature: "trim(side, characters, s)", Returns: "STRING", bind: bindTrim,
		Doc:      "`TRIM([[BOTH | LEADING | TRAILING] [characters] FROM] s)` or `TRIM(s, characters)`. By default, spaces from both ends.",
		Examples: []Example{{"trim(' a ')", "a"}, {"TRIM(LEADING '0' FROM '0100')", "100"}},
	}, {
		Signature: "ltrim(s)", PinotOnly: true, Returns: "STRING", bind: trimBlanks(strings.TrimLeft),
		Doc:      "Without white space at the start.",
		Examples: []Example{{"ltrim('  a')", "a"}},
	}, {
		Signature: "rtrim(s)", PinotOnly: true, Returns: "STRING", bind: trimBlanks(strings.TrimRight),
		Doc:      "Without white space at the end.",
		Examples: []Example{{"rtrim('a  ')", "a"}},
	}, {
		Signature: "strpos(s, find[, nth])", PinotOnly: true, Returns: "INT", bind: bindStrpos,
		Doc:      "Where find occurs for the nth time, **from 0**, or -1.",
		Examples: []Example{{"strpos('a/b/c', '/', 2)", "3"}},
	}, {
		Signature: "position(find, s)", PinotOnly: true, Returns: "INT", bind: bindPosition,
		Doc:      "`POSITION(find IN s)`: where find first occurs, **from 1**, or 0.",
		Examples: []Example{{"POSITION('b' IN 'abc')", "2"}},
	}, {
		Signature: "startsWith(s, prefix)", Aliases: []string{"prefix"}, Returns: "BOOLEAN", bind: testLiteral(strings.HasPrefix, "", "%"),
		Doc:      "Whether s starts so. Case matters.",
		Examples: []Example{{"startsWith('Oslo', 'os')", "false"}},
	}, {
		Signature: "endsWith(s, suffix)", Aliases: []string{"suffix"}, Returns: "BOOLEAN", bind: testLiteral(strings.HasSuffix, "%", ""),
		Doc:      "Whether s ends so.",
		Examples: []Example{{"endsWith('Oslo', 'lo')", "true"}},
	}, {
		Signature: "contains(s, find)", Returns: "BOOLEAN", bind: testLiteral(strings.Contains, "%", "%"),
		Doc:      "Whether find occurs in s.",
		Examples: []Example{{"contains('Oslo', 'sl')", "true"}},
	}, {
		Signature: "split(s, separator)", PinotOnly: true, Aliases: []string{"stringToArray"}, Returns: "STRING array", bind: splitBy(parts),
		Doc:      "The parts between separators. Empty parts are dropped, except at the end.",
		Examples: []Example{{"split('/a//b/', '/')", "[a, b, ]"}},
	}, {
		Signature: "splitPart(s, separator, index)", PinotOnly: true, Returns: "STRING", bind: bindSplitPart,
		Doc:      "One such part, **from 0**; negatives count back. The text `null` if there is none.",
		Examples: []Example{{"splitPart('http://host/a', '/', 1)", "host"}, {"splitPart('a.b.c', '.', -1)", "c"}},
	}, {
		Signature: "codepoint(s)", Aliases: []string{"ascii"}, Returns: "INT", bind: bindCodepoint,
		Doc:      "The code point of the first character, or 0.",
		Examples: []Example{{"codepoint('A')", "65"}},
	}})...)
}

func bindLength(c *call) *Expr {
	return lengths(c.text(0), textLength)
}

// between returns the units of s from begin up to end.
func between(s string, begin, end int64) string {
	from := byteOffset(s, begin)
	return s[from:max(from, byteOffset(s, end))]
}

func bindSubstr(c *call) *Expr {
	return perRow(format.String, func(r *row) string {
		s, begin, end := r.text(0), r.int(1), r.int(2)
		if begin < 0 {
			begin += textLength(s)
		}
		if end < 0 && end != -1 {
			end += textLength(s)
		}
		if r.int(2) == -1 {
			return s[byteOffset(s, begin):]
		}
		return between(s, begin, end)
	}, c.text(0), c.long(1), c.optional(2, longValue(-1)))
}

func bindSubstring(c *call) *Expr {
	clamp := func(n int64) int64 { return max(math.MinInt32, min(n, 2*math.MaxUint32)) }
	return perRow(format.String, func(r *row) string {
		begin := clamp(r.int(1)) - 1
		return between(r.text(0), begin, begin+clamp(r.int(2)))
	}, c.text(0), c.long(1), c.optional(2, longValue(math.MaxInt64)))
}

func cutText(cut func(s string, n int64) string) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.String, func(r *row) string { return cut(r.text(0), r.int(1)) }, c.text(0), c.long(1))
	}
}

var trimmers = map[string]func(s, characters string) string{
	"BOTH": strings.Trim, "LEADING": strings.TrimLeft, "TRAILING": strings.TrimRight,
}

func bindTrim(c *call) *Expr {
	trim := trimmers[c.keyword(0, "")]
	if trim == nil {
		c.failf("the side must be BOTH, LEADING or TRAILING")
	}
	return perRow(format.String, func(r *row) string { return trim(r.text(0), r.text(1)) }, c.text(2), c.text(1))
}

func trimBlanks(trim func(s, characters string) string) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.String, func(r *row) string { return trim(r.text(0), " \t\n\v\f\r") }, c.text(0))
	}
}

// indexOf returns the number of units before the nth occurrence of find, or -1. Occurrences may overlap.
func (r *row) indexOf(s, find string, nth int64) int64 {
	for at := 0; nth > 0 && !r.failed(); at++ {
		n := strings.Index(s[at:], find)
		if n < 0 {
			break
		}
		at, nth = at+n, nth-1
		if nth == 0 || find == "" {
			return textLength(s[:at])
		}
	}
	return -1
}

func bindStrpos(c *call) *Expr {
	return perRow(format.Int, func(r *row) int64 { return r.indexOf(r.text(0), r.text(1), r.int(2)) },
		c.text(0), c.text(1), c.optional(2, longValue(1)))
}

func bindPosition(c *call) *Expr {
	return perRow(format.Int, func(r *row) int64 { return r.indexOf(r.text(0), r.text(1), 1) + 1 }, c.text(1), c.text(0))
}

func testTexts(test func(a, b string) bool) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.Boolean, func(r *row) int64 { return bit(test(r.text(0), r.text(1))) }, c.text(0), c.text(1))
	}
}

// parts yields what split returns. An empty separator stands for a space.
func parts(s, separator string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if separator == "" {
			separator = " "
		}
		for more := s != ""; more; {
			var part string
			part, s, more = strings.Cut(s, separator)
			if (part != "" || !more) && !yield(part) {
				return
			}
		}
	}
}

func splitBy(parts func(s, separator string) iter.Seq[string]) func(*call) *Expr {
	return func(c *call) *Expr {
		return arrayPerRow(format.String, func(r *row) {
			for part := range parts(r.text(0), r.text(1)) {
				r.add(textValue(part))
			}
		}, c.text(0), c.text(1))
	}
}

func bindSplitPart(c *call) *Expr {
	return perRow(format.String, func(r *row) string {
		index := r.int(2)
		if index < 0 {
			for range parts(r.text(0), r.text(1)) {
				index++
			}
		}
		for part := range parts(r.text(0), r.text(1)) {
			if index == 0 {
				return part
			}
			index--
		}
		return "null"
	}, c.text(0), c.text(1), c.long(2))
}

func bindCodepoint(c *call) *Expr {
	return perRow(format.Int, func(r *row) int64 {
		first, size := utf8.DecodeRuneInString(r.text(0))
		return int64(first) * bit(size > 0)
	}, c.text(0))
}
