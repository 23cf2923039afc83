package expr

import (
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("Matches", Function{
		Signature: "similarTo(s, pattern[, escape])", Returns: "BOOLEAN", bind: bindSimilarTo,
		Doc:      "`s [NOT] SIMILAR TO pattern`, as in PostgreSQL: LIKE, with `|`, `*`, `+`, `?`, `{n}`, `()` and `[]`. A dot is a dot.",
		Examples: []Example{{"'abc' SIMILAR TO '%(b|d)_'", "true"}, {"'abc' SIMILAR TO 'a'", "false"}},
	}, Function{
		Signature: "regexp_full_match(s, regexp)", Returns: "BOOLEAN", bind: definedAs("regexpLike(a, '^(?:' || b || ')$')"),
		Doc:      "Whether the whole text matches. `s ~ regexp` looks for a match anywhere, `~*` in any case, and `!~` and `!~*` for none.",
		Examples: []Example{{"regexp_full_match('abc', 'b')", "false"}, {"'abc' ~* 'B'", "true"}},
	}, Function{
		Signature: "regexpLikeVar(s, regexp)", Returns: "BOOLEAN", bind: bindRegexpLikeVar,
		Doc:      "regexpLike, for an expression of up to 1,000 bytes that may differ from row to row.",
		Examples: []Example{{"regexpLikeVar('abc', 'b+')", "true"}},
	}, Function{
		Signature: "regexp_substr(s, regexp)", Returns: "STRING", bind: definedAs("CASE WHEN a ~ b THEN regexp_extract(a, b) END"),
		Doc:      "The first match, or null.",
		Examples: []Example{{"regexp_substr('ab', '[0-9]')", "null"}},
	}, Function{
		Signature: "regexp_extract_all(s, regexp[, group])", Returns: "array", bind: bindRegexpExtractAll,
		Doc:      "Every match, or one group of each.",
		Examples: []Example{{"regexp_extract_all('a1 b22', '[0-9]+')", "[1, 22]"}},
	}, Function{
		Signature: "regexp_count(s, regexp)", Returns: "INT", bind: definedAs("len(regexp_extract_all(a, b))"),
		Doc:      "The number of matches.",
		Examples: []Example{{"regexp_count('banana', 'an')", "2"}},
	}, Function{
		Signature: "regexp_split_to_array(s, regexp)", Aliases: []string{"string_split_regex"}, Returns: "array", bind: bindRegexpSplit,
		Doc:      "The parts between the matches.",
		Examples: []Example{{"regexp_split_to_array('a, b;c', '[,;] *')", "[a, b, c]"}},
	})
}

func bindSimilarTo(c *call) *Expr {
	escape := append([]rune(c.option(2, `\`)), noEscape)
	if len(escape) > 2 {
		c.failf("ESCAPE takes one character, or none")
	}
	var source strings.Builder
	escaped, inClass := false, false
	for _, letter := range c.option(1, "") {
		text := string(letter)
		switch {
		case escaped && strings.ContainsRune("dDsSwW", letter):
			text = `\` + text
		case !escaped && letter == escape[0]:
			escaped = true
			continue
		case escaped || letter == '\\' || !inClass && strings.ContainsRune(".^$", letter):
			text = regexp.QuoteMeta(text)
		case inClass || letter == '[':
			inClass = letter != ']'
		case letter == '%':
			text = ".*"
		case letter == '_':
			text = "."
		}
		source.WriteString(text)
		escaped = false
	}
	if escaped {
		c.failf("the pattern ends with its escape character")
	}
	return c.apply("regexplike", c.args[0], Constant(textValue("(?s)^(?:"+source.String()+")$")))
}

func bindRegexpExtractAll(c *call) *Expr {
	re, group := c.compileRegexp(c.option(1, "")), c.count(2, 0)
	if group < 0 || group > re.NumSubexp() {
		c.failf("the expression has no group %d", group)
	}
	return arrayPerRow(format.String, func(r *row) {
		for _, match := range re.all(r.text(0), r.frame.owner) {
			if from, to := match[2*group], match[2*group+1]; from >= 0 {
				r.add(textValue(r.text(0)[from:to]))
			} else {
				r.add(null(format.String))
			}
		}
	}, c.text(0)).weighing(re.states * repeatedSearches)
}

func bindRegexpSplit(c *call) *Expr {
	re := c.compileRegexp(c.option(1, ""))
	return arrayPerRow(format.String, func(r *row) {
		text, from := r.text(0), 0
		for _, match := range re.all(text, r.frame.owner) {
			if match[1] > 0 && match[0] < len(text) { // an empty match at either end splits nothing off
				r.add(textValue(text[from:match[0]]))
				from = match[1]
			}
		}
		r.add(textValue(text[from:]))
	}, c.text(0)).weighing(re.states * repeatedSearches)
}

// maxVaryingRegexp bounds what may have to be compiled for each row.
const maxVaryingRegexp = 1000

func bindRegexpLikeVar(c *call) *Expr {
	return tryPerRow(format.Boolean, func(r *row) int64 {
		latest, source := stateOf[*pattern](r), r.text(1)
		if len(source) > maxVaryingRegexp {
			r.failf("the expression exceeds the limit of %d bytes", maxVaryingRegexp)
			return 0
		}
		if *latest == nil || (*latest).String() != source {
			if *latest, r.err = compilePattern(strings.Clone(source)); r.err != nil {
				return 0
			}
		}
		r.slow = true // the effort cannot be known beforehand
		return bit((*latest).first(r.text(0), r.frame.owner) != nil)
	}, c.text(0), c.text(1))
}
