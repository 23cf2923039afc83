package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/internal/sql"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("Patterns", slices.Concat(standardPatterns, []Function{{
		Signature: "like(s, pattern[, escape])", PinotOnly: true, Returns: "BOOLEAN", bind: bindLike,
		Doc: "`s [NOT] LIKE pattern [ESCAPE e]`, on the whole text and **in any case**. " +
			"`%` is any run of characters, `_` is one, and a backslash escapes either.",
		Examples: []Example{{"'Zürich' LIKE 'z_r%'", "true"}, {`'1000' LIKE '100\%'`, "false"}},
	}, {
		Signature: "regexpLike(s, regexp[, flag])", Aliases: []string{"regexp_matches"}, Returns: "BOOLEAN", bind: bindRegexpLike,
		Doc: "Whether any part of s matches. The flag 'i' ignores case. " +
			"The syntax is RE2: Java's, without lookaround, backreferences and possessive repeats.",
		Examples: []Example{{"regexpLike('Oslo', '^os', 'i')", "true"}},
	}, {
		Signature: "regexpExtract(s, regexp[, group[, default]])", PinotOnly: true, Returns: "STRING", bind: bindRegexpExtract,
		agrees:   func(args []*sql.Expr) bool { return len(args) < 4 },
		Doc:      "The first match, or one of its groups. Without a match, the default or empty text.",
		Examples: []Example{{`regexpExtract('/item/42', 'item/(\d+)', 1)`, "42"}},
	}, {
		Signature: "regexpReplace(s, regexp, with[, start[, occurrence[, flag]]])", PinotOnly: true, Returns: "STRING", bind: bindRegexpReplace,
		Doc:      "Replaces every match after start, or just one, counted from 0. `$1` and `${name}` stand for groups.",
		Examples: []Example{{`regexpReplace('v1 v2', 'v(\d)', '$1x')`, "1x 2x"}, {"regexpReplace('aAa', 'a', '-', 0, 1, 'i')", "a-a"}},
	}})...)
}

func bindLike(c *call) *Expr {
	escape := []rune(c.option(2, `\`))
	if len(escape) != 1 {
		c.failf("ESCAPE takes one character")
		return c.args[0]
	}
	return c.like(escape[0], true)
}

func (c *call) like(escape rune, anyCase bool) *Expr {
	if pattern := c.text(1); isPlainConstant(pattern) {
		return compileLike(pattern.value.Text, escape, anyCase).call(c.convert(c.args[0], format.String))
	}
	type latest struct {
		text     string
		compiled *likePattern
	}
	return perRow(format.Boolean, func(r *row) int64 {
		pattern := stateOf[latest](r)
		if pattern.compiled == nil || pattern.text != r.text(1) {
			*pattern = latest{strings.Clone(r.text(1)), compileLike(r.text(1), escape, anyCase)}
		}
		return bit(pattern.compiled.matches(r.text(0), r.frame.owner))
	}, c.text(0), c.text(1)).weighing(quickPiece)
}

// regexp compiles argument i with the flag in another.
func (c *call) regexp(i int, flag string) *pattern {
	source := c.option(i, "")
	switch strings.ToLower(flag) {
	case "i":
		source = "(?i)" + source
	case "c", "":
	default:
		c.failf("the flag must be 'i' or 'c', not %.20q", flag)
	}
	return c.compileRegexp(source)
}

func (c *call) compileRegexp(source string) *pattern {
	re, err := compilePattern(source)
	if err != nil {
		c.failf("%w (the syntax is RE2, which has no lookaround, backreferences or possessive repeats)", err)
		re, _ = compilePattern("")
	}
	return re
}

func bindRegexpLike(c *call) *Expr {
	re := c.regexp(1, c.option(2, ""))
	return anyMatches(c.convert(c.args[0], format.String), false, paced(matchHolders(re.required, re.matches), re.matchesLong)).weighing(re.states)
}

// count returns argument i, a constant whole number, or absent if it is left out.
func (c *call) count(i, absent int) int {
	if !c.has(i) {
		return absent
	}
	return int(c.fixed(i, format.Int).Int)
}

func bindRegexpExtract(c *call) *Expr {
	return c.extractGroup(c.regexp(1, ""), c.optional(3, textValue("")))
}

// extractGroup returns a call for the group that the third argument numbers.
func (c *call) extractGroup(re *pattern, otherwise *Expr) *Expr {
	group := c.count(2, 0)
	if group < 0 {
		c.failf("the group cannot be negative")
	}
	return perRow(format.String, func(r *row) string {
		if match := re.find(r.text(0), r.frame.owner); 2*group < len(match) && match[2*group] >= 0 {
			return r.text(0)[match[2*group]:match[2*group+1]]
		}
		return r.text(1)
	}, c.text(0), otherwise).weighing(re.states)
}

// repeatedSearches allows for a search after each match that reads the rest of the text again.
const repeatedSearches = 128

func bindRegexpReplace(c *call) *Expr {
	re, start, only := c.regexp(1, c.option(5, "")), c.count(3, 0), c.count(4, -1)
	pieces := parsed(c, 2, "", func(with string) ([]replacementPiece, error) { return parseReplacement(with, re.Regexp) })
	return c.replaceMatches(re, pieces, start, only)
}

// replaceMatches returns a call that replaces the matches after start: all, if only is negative.
func (c *call) replaceMatches(re *pattern, pieces []replacementPiece, start, only int) *Expr {
	return tryPerRow(format.String, func(r *row) string {
		whole := r.text(0)
		head := whole[:byteOffset(whole, int64(start))]
		text, out, copied := whole[len(head):], append(r.buffer(), head...), 0
		for n, match := range re.all(text, r.frame.owner) {
			if only >= 0 && n != only {
				continue
			}
			out, copied = append(out, text[copied:match[0]]...), match[1]
			out = r.appendReplacement(out, pieces, text, match)
			if r.err != nil {
				return ""
			}
		}
		return r.keep(append(out, text[copied:]...))
	}, c.text(0)).weighing(re.states * repeatedSearches)
}

// appendReplacement fails the row if the first operand grows too much.
func (r *row) appendReplacement(out []byte, pieces []replacementPiece, text string, match []int) []byte {
	for _, piece := range pieces {
		out = piece.appendTo(out, text, match)
		if !r.fits(r.text(0), int64(len(out))) {
			break
		}
	}
	return out
}

// replacementPiece is a group of the match, or literal text if group is negative.
type replacementPiece struct {
	group   int
	literal string
}

func (p replacementPiece) appendTo(dst []byte, text string, match []int) []byte {
	if p.group < 0 || match[2*p.group] < 0 {
		return append(dst, p.literal...)
	}
	return append(dst, text[match[2*p.group]:match[2*p.group+1]]...)
}

var replacementToken = regexp.MustCompile(`(?s)\\.|\$\{\w+\}|\$\d+|[^\\$]+|.`)

// parseReplacement reads a replacement as Java does, where $1x is group 1 and an x.
func parseReplacement(with string, re *regexp.Regexp) (pieces []replacementPiece, err error) {
	for _, token := range replacementToken.FindAllString(with, -1) {
		piece := replacementPiece{group: -1}
		switch {
		case strings.HasPrefix(token, "${"):
			piece.group = re.SubexpIndex(token[2 : len(token)-1])
		case token[0] == '$':
			for end := len(token); end > 1 && piece.group < 0; end-- { // the most digits that name a group
				if group, err := strconv.Atoi(token[1:end]); err == nil && group <= re.NumSubexp() {
					piece.group, piece.literal = group, token[end:]
				}
			}
		default:
			pieces = append(pieces, replacementPiece{-1, strings.TrimPrefix(token, `\`)})
			continue
		}
		if piece.group < 0 {
			return nil, fmt.Errorf(`%.20s names no group of the expression: write \$ for a dollar sign`, token)
		}
		pieces = append(pieces, replacementPiece{group: piece.group}, replacementPiece{-1, piece.literal})
	}
	return pieces, nil
}
