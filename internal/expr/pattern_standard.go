package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// The functions of patterns whose names mean something else in Pinot.
var standardPatterns = []Function{{
	Signature: "like(s, pattern[, escape])", Returns: "BOOLEAN", bind: standardLike(false),
	Doc: "`s [NOT] LIKE pattern [ESCAPE e]`, on the whole text. Case matters. `%` is any run of characters and `_` is one. " +
		"Without ESCAPE, a backslash is the escape if the pattern has one before `%`, `_` or another backslash. `ESCAPE ''` sets none.",
	Examples: []Example{{"'Zürich' LIKE 'Z_r%'", "true"}, {"'Zürich' LIKE 'z%'", "false"}, {"'100%' LIKE '100!%' ESCAPE '!'", "true"}},
}, {
	Signature: "ilike(s, pattern[, escape])", Returns: "BOOLEAN", bind: standardLike(true),
	Doc:      "`s [NOT] ILIKE pattern [ESCAPE e]`: the same, in any case.",
	Examples: []Example{{"'ZÜRICH' ILIKE 'zü%'", "true"}},
}, {
	Signature: "regexp_extract(s, regexp[, group[, flags]])", Returns: "STRING", bind: bindStandardRegexpExtract,
	Doc:      "The first match, or one of its groups. Without a match, empty text. The flags are those of regexp_replace.",
	Examples: []Example{{`regexp_extract('/item/42', 'ITEM/(\d+)', 1, 'i')`, "42"}},
}, {
	Signature: "regexp_replace(s, regexp, with[, flags])", Returns: "STRING", bind: bindStandardRegexpReplace,
	Doc: "Replaces the first match. `\\1` stands for a group, and `\\0` for the match. " +
		"The flag `g` replaces every match, `i` ignores case, and `s` lets a dot match a newline.",
	Examples: []Example{{`regexp_replace('v1 v2', 'v(\d)', '\1x')`, "1x v2"}, {"regexp_replace('aAb', 'a', '-', 'gi')", "--b"}},
}}

var backslashEscape = regexp.MustCompile(`\\[%_\\]`)

func standardLike(anyCase bool) func(*call) *Expr {
	return func(c *call) *Expr {
		escape, pattern := append([]rune(c.option(2, "")), noEscape), c.args[1].value.Text
		if !c.has(2) && backslashEscape.MatchString(pattern) {
			escape[0] = '\\'
		}
		switch {
		case len(escape) > 2:
			c.failf("ESCAPE takes one character, or none")
		case escape[0] != noEscape && strings.Count(pattern[len(strings.TrimRight(pattern, string(escape[0]))):], string(escape[0]))%2 == 1:
			c.failf("the pattern ends with its escape character")
		}
		return c.like(escape[0], anyCase)
	}
}

// flaggedRegexp compiles the second argument with the flags in the fourth, which may be any of allowed.
func (c *call) flaggedRegexp(allowed string) (re *pattern, flags string) {
	if c.has(3) && !isText(c.args[3].Type) || strings.Trim(c.option(3, ""), allowed) != "" {
		c.refusePinotReading("the fourth argument holds flags, of " + allowed)
	}
	flags = c.option(3, "")
	source := c.option(1, "")
	if strings.LastIndex(flags, "i") > strings.LastIndex(flags, "c") {
		source = "(?i)" + source
	}
	if strings.Contains(flags, "s") {
		source = "(?s)" + source
	}
	return c.compileRegexp(source), flags
}

func bindStandardRegexpExtract(c *call) *Expr {
	re, _ := c.flaggedRegexp("cis")
	return c.extractGroup(re, Constant(textValue("")))
}

var dollarGroup = regexp.MustCompile(`\$(\{\w+\}|[1-9])`)

func bindStandardRegexpReplace(c *call) *Expr {
	re, flags := c.flaggedRegexp("cgis")
	if with := c.option(2, ""); re.NumSubexp() > 0 && dollarGroup.MatchString(with) && !strings.Contains(with, `\`) {
		c.refusePinotReading(`a group is written \1, not $1`)
	}
	pieces := parsed(c, 2, "", func(with string) ([]replacementPiece, error) { return parseBackslashReplacement(with, re.NumSubexp()) })
	if strings.Contains(flags, "g") {
		return c.replaceMatches(re, pieces, 0, -1)
	}
	return tryPerRow(format.String, func(r *row) string {
		text := r.text(0)
		match := re.find(text, r.frame.owner)
		if match == nil {
			return text
		}
		out := r.appendReplacement(append(r.buffer(), text[:match[0]]...), pieces, text, match)
		return r.keep(append(out, text[match[1]:]...))
	}, c.text(0)).weighing(re.states)
}

func parseBackslashReplacement(with string, groups int) (pieces []replacementPiece, err error) {
	for {
		literal, rest, found := strings.Cut(with, `\`)
		pieces = append(pieces, replacementPiece{-1, literal})
		switch {
		case !found:
			return pieces, nil
		case strings.HasPrefix(rest, `\`):
			pieces = append(pieces, replacementPiece{-1, `\`})
		case rest != "" && int(rest[0]-'0') <= min(groups, 9):
			pieces = append(pieces, replacementPiece{group: int(rest[0] - '0')})
		default:
			return nil, fmt.Errorf(`\%.1s names no group of the expression: write \\ for a backslash`, rest)
		}
		with = rest[1:]
	}
}
