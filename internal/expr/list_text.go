package expr

import (
	"errors"
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/format"
)

var (
	// listElement matches an element, bare or in either kind of quotes, and the comma after it.
	listElement = regexp.MustCompile(`(?s)^\s*("(?:[^"\\]|\\.)*"|'[^'\\]*'|[^\s,"'\\{}\[\]][^,"\\{}\[\]]*)\s*(,|$)`)
	escapedChar = regexp.MustCompile(`(?s)\\(.)`)

	errNotList = errors.New("only a list, or a constant such as '{1, 2}' or '[1, 2]', can be cast to a list: for other text use split or jsonPathArray")
)

// listOfText reads a constant as a list of texts.
func (c *call) listOfText(x *Expr) *Expr {
	if x.isNull() {
		list := constantArray(format.String, nil)
		list.value.Null = true
		return list
	}
	if !isPlainConstant(x) || !isText(x.Type) {
		c.check(errNotList)
		return x
	}
	elements, err := parseList(x.value.Text)
	c.check(err)
	return constantArray(format.String, elements)
}

// parseList reads PostgreSQL's {a, "b c", NULL} and DuckDB's [a, 'b c', NULL].
func parseList(text string) (elements []format.Value, err error) {
	text = strings.TrimSpace(text)
	if len(text) < 2 {
		return nil, errNotList
	}
	brackets, rest := text[:1]+text[len(text)-1:], text[1:len(text)-1]
	if brackets != "{}" && brackets != "[]" {
		return nil, errNotList
	}
	for more := strings.TrimSpace(rest) != ""; more; {
		match := listElement.FindStringSubmatch(rest)
		if match == nil {
			return nil, errNotList
		}
		rest, more = rest[len(match[0]):], match[2] == ","
		switch element := strings.TrimSpace(match[1]); {
		case element[0] == '"' || element[0] == '\'' && brackets == "[]":
			elements = append(elements, textValue(escapedChar.ReplaceAllString(element[1:len(element)-1], "$1")))
		case strings.EqualFold(element, "null"):
			elements = append(elements, null(format.String))
		default:
			elements = append(elements, textValue(element))
		}
	}
	return elements, nil
}
