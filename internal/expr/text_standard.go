package expr

import (
	"iter"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/dialect"
	"github.com/gamaydb/gamay/internal/simd"
)

// The text functions of standard SQL whose names mean something else in Pinot. They count characters, from 1.

var standardTextBuilders = []Function{{
	Signature: "concat(x, ...)", Returns: "STRING", bind: bindConcatAll,
	Doc:      "All arguments in turn. Nulls are skipped.",
	Examples: []Example{{"concat('a', NULL, '-', 2)", "a-2"}},
}, {
	Signature: "concatenate(a, b)", Returns: "STRING, or a list", bind: bindConcatenate,
	Doc:      "`a || b`, of texts or of lists. It is null if either text is.",
	Examples: []Example{{"'v' || 2", "v2"}, {"'v' || NULL", "null"}},
}, {
	Signature: "concat_ws(separator, x, ...)", Returns: "STRING", bind: bindConcatWithSeparator,
	Doc:      "The arguments that are not null, with a separator between them.",
	Examples: []Example{{"concat_ws('-', 'a', NULL, 2)", "a-2"}},
}, {
	Signature: "lpad(s, length[, pad])", Returns: "STRING", bind: fitting(true),
	Doc:      "Fills s up to a length on the left, by default with spaces, or cuts it to that length.",
	Examples: []Example{{"lpad('7', 4, 'ab')", "aba7"}},
}, {
	Signature: "rpad(s, length[, pad])", Returns: "STRING", bind: fitting(false),
	Doc:      "The same, filling on the right.",
	Examples: []Example{{"rpad('long', 2, '*')", "lo"}},
}}

var standardTextParts = []Function{{
	Signature: "length(s)", Aliases: []string{"char_length", "character_length"}, Returns: "INT",
	bind: func(c *call) *Expr {
		if c.args[0].Multi {
			return bindArrayLength(c)
		}
		return lengths(c.text(0), characters)
	},
	Doc:      "The number of characters, which are Unicode code points, or of an array's elements.",
	Examples: []Example{{"length('Zürich')", "6"}, {"length('🍇')", "1"}},
}, {
	Signature: "substring(s, start[, length])", Returns: "STRING", bind: bindCharacterRange,
	Doc:      "`SUBSTRING(s FROM start FOR length)`. The first character is at 1, and the last at -1.",
	Examples: []Example{{"substring('gamay', 2, 3)", "ama"}, {"substring('gamay', -3)", "may"}},
}, {
	Signature: "substr(s, start[, length])", Returns: "STRING", bind: bindStandardSubstr,
	Doc:      "The same. A constant start of 0 and a constant negative length are refused.",
	Examples: []Example{{"substr('gamay', 1, 3)", "gam"}},
}, {
	Signature: "left(s, length)", Aliases: []string{"leftSubStr"}, Returns: "STRING", bind: cutText(firstCharacters),
	Doc:      "The first characters. A negative length says how many to drop from the end.",
	Examples: []Example{{"left('São', 2)", "Sã"}, {"left('gamay', -2)", "gam"}},
}, {
	Signature: "right(s, length)", Aliases: []string{"rightSubStr"}, Returns: "STRING", bind: cutText(lastCharacters),
	Doc:      "The last characters. A negative length says how many to drop from the start.",
	Examples: []Example{{"right('São', 2)", "ão"}},
}, {
	Signature: "ltrim(s[, characters])", Returns: "STRING", bind: trimCharacters(strings.TrimLeft),
	Doc:      "Without those characters at the start. By default, without spaces.",
	Examples: []Example{{"ltrim('0100', '0')", "100"}},
}, {
	Signature: "rtrim(s[, characters])", Returns: "STRING", bind: trimCharacters(strings.TrimRight),
	Doc:      "The same, at the end.",
	Examples: []Example{{"rtrim('a  ')", "a"}},
}, {
	Signature: "strpos(s, find)", Aliases: []string{"instr"}, Returns: "INT",
	bind:     func(c *call) *Expr { return characterPosition(c.text(0), c.text(1)) },
	Doc:      "Where find first occurs, from 1, or 0.",
	Examples: []Example{{"strpos('a/b/c', '/')", "2"}},
}, {
	Signature: "position(find, s)", Returns: "INT",
	bind:     func(c *call) *Expr { return characterPosition(c.text(1), c.text(0)) },
	Doc:      "`POSITION(find IN s)`: the same.",
	Examples: []Example{{"POSITION('b' IN '🍇bc')", "2"}},
}, {
	Signature: "split(s, separator)", Aliases: []string{"string_to_array", "string_split", "str_split"}, Returns: "STRING array",
	bind:     splitBy(everyPart),
	Doc:      "The parts between separators, empty ones too. An empty separator gives the characters.",
	Examples: []Example{{"split('a//b', '/')", "[a, , b]"}},
}, {
	Signature: "split_part(s, separator, index)", Returns: "STRING", bind: bindStandardSplitPart,
	Doc:      "One such part, from 1. Negatives count back. Empty text if there is none.",
	Examples: []Example{{"split_part('http://host/a', '/', 3)", "host"}, {"split_part('a.b.c', '.', -1)", "c"}},
}}

// refusePinotReading fails a call that makes sense only in Pinot's dialect.
func (c *call) refusePinotReading(reason string) { c.failf("%s; %s", reason, dialect.Switch) }

// isWholeConstant reports whether e is a constant whole number that passes a test.
func isWholeConstant(e *Expr, passes func(int64) bool) bool {
	return isPlainConstant(e) && e.Type.Kind() == format.KindInt && passes(e.value.Int)
}

func isZero(n int64) bool     { return n == 0 }
func isNegative(n int64) bool { return n < 0 }

func characters(s string) int64 {
	if simd.IsASCII(s) {
		return int64(len(s))
	}
	return int64(utf8.RuneCountInString(s))
}

// characterOffset returns where in s a number of characters end.
func characterOffset(s string, n int64) int {
	if end := max(0, min(n, int64(len(s)))); simd.IsASCII(s[:end]) {
		return int(end)
	}
	for at := range s {
		if n <= 0 {
			return at
		}
		n--
	}
	return len(s)
}

func (c *call) allText() []*Expr {
	texts := make([]*Expr, len(c.args))
	for i := range texts {
		texts[i] = c.text(i)
	}
	return texts
}

// isNull reports whether an operand of a call that deals with nulls itself is null in this row.
func (r *row) isNull(operand int) bool {
	return r.args[operand].IsNull(r.at) && (r.frame.expr.keepsNulls || r.frame.expr.operands[operand].isNull())
}

// joined returns the operands from first on that are not null, with a separator between them.
func (r *row) joined(first int, separator string) string {
	out, gap := r.buffer(), ""
	for i := first; i < len(r.args) && len(out) <= r.frame.owner.room; i++ {
		if !r.isNull(i) {
			out, gap = append(append(out, gap...), r.text(i)...), separator
		}
	}
	return r.keep(out)
}

func bindConcatAll(c *call) *Expr {
	return withOwnNulls(perRow(format.String, func(r *row) string { return r.joined(0, "") }, c.allText()...))
}

func bindConcatWithSeparator(c *call) *Expr {
	return withOwnNulls(perRow(format.String, func(r *row) string {
		if r.isNull(0) {
			r.setNull()
			return ""
		}
		return r.joined(1, r.text(0))
	}, c.allText()...))
}

// fitting binds a function that pads or cuts a text to a length.
func fitting(left bool) func(*call) *Expr {
	return func(c *call) *Expr {
		return tryPerRow(format.String, func(r *row) string {
			s, length, pad, out := r.text(0), r.int(1), r.text(2), r.buffer()
			if length <= characters(s) || pad == "" || !r.fits(s, length) {
				return s[:characterOffset(s, length)]
			}
			if !left {
				out = append(out, s...)
			}
			for missing, step := length-characters(s), characters(pad); missing > 0; missing -= step {
				out = append(out, pad[:characterOffset(pad, missing)]...)
			}
			if left {
				out = append(out, s...)
			}
			r.fits(s, int64(len(out)))
			return r.keep(out)
		}, c.text(0), c.long(1), c.optional(2, textValue(" ")))
	}
}

func bindStandardSubstr(c *call) *Expr {
	if isWholeConstant(c.args[1], isZero) {
		c.refusePinotReading("positions count from 1, and the third argument is a length")
	}
	if c.has(2) && isWholeConstant(c.args[2], isNegative) {
		c.refusePinotReading("the third argument is a length, which cannot be negative")
	}
	return bindCharacterRange(c)
}

func bindCharacterRange(c *call) *Expr {
	const beyond = 1 << 40 // any text is shorter
	return perRow(format.String, func(r *row) string {
		s, from := r.text(0), max(-beyond, min(r.int(1), beyond))
		if from < 0 {
			from += characters(s)
		} else {
			from--
		}
		to := from + max(-4*beyond, min(r.int(2), 4*beyond))
		from, to = max(min(from, to), 0), max(from, to)
		s = s[characterOffset(s, from):]
		if to-from >= int64(len(s)) {
			return s
		}
		return s[:characterOffset(s, to-from)]
	}, c.text(0), c.long(1), c.optional(2, longValue(math.MaxInt64)))
}

func firstCharacters(s string, n int64) string {
	if n < 0 {
		n += characters(s)
	}
	return s[:characterOffset(s, n)]
}

func lastCharacters(s string, n int64) string {
	if n < 0 {
		return s[characterOffset(s, -max(n, -math.MaxInt64)):]
	}
	return s[characterOffset(s, characters(s)-n):]
}

func trimCharacters(trim func(s, characters string) string) func(*call) *Expr {
	return func(c *call) *Expr {
		return perRow(format.String, func(r *row) string { return trim(r.text(0), r.text(1)) }, c.text(0), c.optional(1, textValue(" ")))
	}
}

func characterPosition(s, find *Expr) *Expr {
	if literal := shortLiteral(find); literal != nil {
		return literal.positions(s)
	}
	return perRow(format.Int, func(r *row) int64 {
		before, _, found := strings.Cut(r.text(0), r.text(1))
		if !found {
			return 0
		}
		return characters(before) + 1
	}, s, find)
}

func everyPart(s, separator string) iter.Seq[string] {
	if s == "" {
		separator = " " // so that there is one empty part
	}
	return strings.SplitSeq(s, separator)
}

func bindStandardSplitPart(c *call) *Expr {
	if isWholeConstant(c.args[2], isZero) {
		c.refusePinotReading("parts count from 1")
	}
	return perRow(format.String, func(r *row) string {
		s, separator, index := r.text(0), r.text(1), r.int(2)
		if len(separator) == 1 && index > 0 {
			return nthPart(s, separator[0], index)
		}
		if index < 0 {
			for range strings.SplitSeq(s, separator) {
				index++
			}
			index++
		}
		for part := range strings.SplitSeq(s, separator) {
			if index == 1 {
				return part
			}
			index--
		}
		return ""
	}, c.text(0), c.text(1), c.long(2))
}

// nthPart is split_part for a separator of one byte and an index from 1.
func nthPart(s string, separator byte, index int64) string {
	for ; ; index-- {
		end := strings.IndexByte(s, separator)
		switch {
		case index == 1 && end < 0:
			return s
		case index == 1:
			return s[:end]
		case end < 0:
			return ""
		}
		s = s[end+1:]
	}
}
