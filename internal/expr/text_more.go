package expr

import (
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("More text", Function{
		Signature: "len(x)", Returns: "INT", bind: definedAs("length(a)"),
		Doc:      "The characters of a text, or the elements of an array.",
		Examples: []Example{{"len('Zürich')", "6"}, {"len([1, 2])", "2"}},
	}, Function{
		Signature: "octet_length(s)", Aliases: []string{"strlen"}, Returns: "INT", bind: bindOctetLength,
		Doc:      "The bytes of a text in UTF-8, or of BYTES.",
		Examples: []Example{{"octet_length('Zürich')", "7"}},
	}, Function{
		Signature: "btrim(s[, characters])", Returns: "STRING", bind: bindBtrim,
		Doc:      "Drops spaces, or else the characters, from both ends.",
		Examples: []Example{{"btrim('xxaxx', 'x')", "a"}},
	}, Function{
		Signature: "initcap(s)", Returns: "STRING", bind: bindInitcap,
		Doc:      "Starts each word with a capital, and puts the rest in lower case.",
		Examples: []Example{{"initcap('jean-luc PICARD')", "Jean-Luc Picard"}},
	}, Function{
		Signature: "translate(s, from, to)", Returns: "STRING", bind: bindTranslate,
		Doc:      "Replaces each character of from by the one at its place in to, or by none. Both must be constants.",
		Examples: []Example{{"translate('12345', '143', 'ax')", "a2x5"}},
	}, Function{
		Signature: "overlay(s, with, start[, length])", Returns: "STRING", bind: bindOverlay,
		Doc:      "`OVERLAY(s PLACING with FROM start FOR length)`: replaces so many characters, by default as many as with has.",
		Examples: []Example{{"OVERLAY('gamay' PLACING 'OO' FROM 2)", "gOOay"}, {"overlay('gamay', '-', 2, 3)", "g-y"}},
	}, Function{
		Signature: "printf(format, ...)", Returns: "STRING", bind: bindPrintf,
		Doc:      "Fills a constant format with values, by `%s %d %x %f %e`, which take C's flags, width and precision. `%%` is a percent sign.",
		Examples: []Example{{"printf('%-4s|%03d|%.1f%%', 'ab', 7, 12.345)", "ab  |007|12.3%"}},
	}, Function{
		Signature: "hash(x, ...)", Returns: "LONG", bind: bindHash,
		Doc:      "A hash of the values that is never negative or null. `hash(id) % 100 = 0` takes a sample, and `ORDER BY hash(id)` shuffles.",
		Examples: []Example{{"hash('a') = hash('b')", "false"}},
	}, Function{
		Signature: "typeof(x)", Returns: "STRING", bind: bindTypeOf,
		Doc:      "The name of its type.",
		Examples: []Example{{"typeof([1])", "INT_ARRAY"}},
	}, Function{
		Signature: "to_hex(n)", Returns: "STRING", bind: bindToHex,
		Doc:      "A whole number in hexadecimal, in lower case.",
		Examples: []Example{{"to_hex(255)", "ff"}},
	}, Function{
		Signature: "levenshtein(a, b)", Returns: "INT", bind: bindLevenshtein,
		Doc:      "How many characters have to be inserted, deleted or changed to turn a into b. Each may have 1,000.",
		Examples: []Example{{"levenshtein('kitten', 'sitting')", "3"}},
	})
}

func bindOctetLength(c *call) *Expr {
	x := c.single(0)
	if x.Type != format.Bytes {
		x = c.text(0)
	}
	return perRow(format.Int, func(r *row) int64 { return int64(len(r.text(0))) }, x)
}

func bindBtrim(c *call) *Expr {
	return c.expand("trim(a, b)", c.args[0], c.optional(1, textValue(" ")))
}

func bindOverlay(c *call) *Expr {
	if c.has(3) {
		return c.expand("substring(a, 1, c - 1) || b || substring(a, c + d)", c.args...)
	}
	return c.expand("overlay(a, b, c, length(b))", c.args...)
}

func bindHash(c *call) *Expr {
	return perRow(format.Long, func(r *row) int64 { return int64(xxhash.Sum64String(r.text(0)) >> 1) }, c.apply(RowKey, c.args...))
}

func bindInitcap(c *call) *Expr {
	return perRow(format.String, func(r *row) string {
		out, inWord := r.buffer(), false
		for _, letter := range r.text(0) {
			if inWord {
				out = utf8.AppendRune(out, unicode.ToLower(letter))
			} else {
				out = utf8.AppendRune(out, unicode.ToUpper(letter))
			}
			inWord = unicode.IsLetter(letter) || unicode.IsDigit(letter)
		}
		return r.keep(out)
	}, c.text(0))
}

func bindTranslate(c *call) *Expr {
	const dropped = -1
	to, replacements := []rune(c.option(2, "")), map[rune]rune{}
	for i, letter := range slices.Backward([]rune(c.option(1, ""))) { // the first mention wins
		replacements[letter] = dropped
		if i < len(to) {
			replacements[letter] = to[i]
		}
	}
	return perRow(format.String, func(r *row) string {
		out := r.buffer()
		for _, letter := range r.text(0) {
			if other, ok := replacements[letter]; ok {
				letter = other
			}
			if letter != dropped {
				out = utf8.AppendRune(out, letter)
			}
		}
		return r.keep(out)
	}, c.text(0))
}

func bindToHex(c *call) *Expr {
	return perRow(format.String, func(r *row) string {
		return r.keep(strconv.AppendUint(r.buffer(), uint64(r.int(0)), 16))
	}, c.whole(0))
}

// maxCompared bounds the characters that levenshtein takes, since its work grows with their square.
const maxCompared = 1000

func bindLevenshtein(c *call) *Expr {
	return tryPerRow(format.Int, func(r *row) int64 {
		if max(utf8.RuneCountInString(r.text(0)), utf8.RuneCountInString(r.text(1))) > maxCompared {
			r.failf("a text exceeds the limit of %d characters", maxCompared)
			return 0
		}
		b, distances := []rune(r.text(1)), stateOf[[maxCompared + 1]int64](r)
		for j := range len(b) + 1 {
			distances[j] = int64(j)
		}
		for _, letter := range r.text(0) {
			diagonal := distances[0]
			distances[0]++
			for j, other := range b {
				diagonal, distances[j+1] = distances[j+1], min(distances[j]+1, distances[j+1]+1, diagonal+bit(letter != other))
			}
		}
		return distances[len(b)]
	}, c.text(0), c.text(1)).weighing(maxCompared)
}

func bindTypeOf(c *call) *Expr {
	name := c.args[0].Type.String()
	if c.args[0].Multi {
		name += "_ARRAY"
	}
	return Constant(textValue(name))
}
