package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// grammar has the alternatives of each rule, each as many times as its weight. queries/shop.grammar describes the notation.
type grammar map[string][]string

func parseGrammar(text string) grammar {
	rules, name := grammar{}, ""
	for line := range strings.SplitSeq(text, "\n") {
		alternative, indented := strings.CutPrefix(line, "\t")
		if !indented {
			name = line
			continue
		}
		prefix, rest, _ := strings.Cut(alternative, "* ")
		weight, err := strconv.Atoi(prefix)
		if err != nil {
			weight, rest = 1, alternative
		}
		rules[name] = append(rules[name], slices.Repeat([]string{rest}, weight)...)
	}
	return rules
}

// expand replaces what a template has in braces. drawn holds the numbered draws of the alternative that it belongs to.
func (g grammar) expand(r *rand.Rand, template string, drawn map[string]string) string {
	before, after, found := strings.Cut(template, "{")
	if !found {
		return strings.ReplaceAll(template, "¦", "|")
	}
	parts, rest := splitBraces(after)
	return g.expand(r, before, drawn) + g.draw(r, parts, drawn) + g.expand(r, rest, drawn)
}

func (g grammar) draw(r *rand.Rand, parts []string, drawn map[string]string) string {
	if len(parts) > 1 {
		return g.expand(r, parts[r.IntN(len(parts))], drawn)
	}
	var low, high int
	if _, err := fmt.Sscanf(parts[0], "%d..%d", &low, &high); err == nil {
		return strconv.Itoa(low + r.IntN(high-low+1))
	}
	name, _, numbered := strings.Cut(parts[0], "#")
	if !numbered || drawn[parts[0]] == "" {
		drawn[parts[0]] = g.expand(r, g[name][r.IntN(len(g[name]))], map[string]string{})
	}
	return drawn[parts[0]]
}

// splitBraces takes what follows an opening brace. It returns the parts up to the closing one, and the rest.
func splitBraces(text string) (parts []string, rest string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '}':
			return append(parts, text[start:i]), text[i+1:]
		case c == '|' && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	panic("the grammar lacks a closing brace after " + text)
}
