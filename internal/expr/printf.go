package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/format"
)

// printfCode matches a % and what follows it. The group is set for the codes that mean the same in C and in Go.
var printfCode = regexp.MustCompile(`%(?:%|[-+ 0]{0,4}\d{0,3}(?:\.\d{1,2})?([sdxXfe]))?`)

func bindPrintf(c *call) *Expr {
	layout := c.option(0, "")
	var verbs strings.Builder
	for _, code := range printfCode.FindAllStringSubmatch(layout, -1) {
		if code[0] == "%" {
			c.failf("the format has a %% that starts none of %%s, %%d, %%x, %%f, %%e and %%%%")
		}
		verbs.WriteString(code[1])
	}
	if verbs.Len() != len(c.args)-1 {
		c.failf("the format takes %d values, but is given %d", verbs.Len(), len(c.args)-1)
		return c.args[0]
	}
	values := make([]*Expr, verbs.Len())
	for i, verb := range verbs.String() {
		switch verb {
		case 's':
			values[i] = c.text(i + 1)
		case 'd', 'x', 'X':
			values[i] = c.whole(i + 1)
		default:
			values[i] = c.double(i + 1)
		}
	}
	return perRow(format.String, func(r *row) string {
		plain := make([]any, len(values))
		for i, value := range values {
			switch value.Type.Kind() {
			case format.KindInt:
				plain[i] = r.int(i)
			case format.KindFloat:
				plain[i] = r.float(i)
			default:
				plain[i] = r.text(i)
			}
		}
		return r.keep(fmt.Appendf(r.buffer(), layout, plain...))
	}, values...)
}
