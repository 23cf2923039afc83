package expr

import (
	"strings"

	"github.com/gamaydb/gamay/format"
)

func init() {
	register("JSON members", Function{
		Signature: "json_extract(json, key)", Returns: "JSON", bind: jsonMember(format.JSON),
		Doc:      "`json -> key`: what is at a key, at a position from 0, or at a path that starts with `$`. Null if nothing is.",
		Examples: []Example{{`'{"a": ["x"]}' -> 'a' -> 0`, `"x"`}},
	}, Function{
		Signature: "json_extract_string(json, key)", Returns: "STRING", bind: jsonMember(format.String),
		Doc:      "`json ->> key`: the same as text, without the quotes of a string.",
		Examples: []Example{{`'{"a": ["x"]}' ->> '$.a[0]'`, "x"}, {`'{"a": null}' ->> 'a'`, "null"}},
	})
}

// memberPath reads the second argument: a position, a path or a key.
func (c *call) memberPath() *jsonPath {
	switch key := c.option(1, ""); {
	case !isText(c.args[1].Type):
		return &jsonPath{steps: []jsonStep{{kind: element, from: c.count(1, 0)}}}
	case strings.HasPrefix(key, "$"):
		return c.jsonPath()
	default:
		return &jsonPath{steps: []jsonStep{{kind: member, key: key}}}
	}
}

func jsonMember(t format.Type) func(*call) *Expr {
	return func(c *call) *Expr {
		path := c.memberPath()
		return perRow(t, func(r *row) string {
			j := r.readJSON(path)
			switch {
			case len(j.found) == 0 || t == format.String && j.missing():
				r.setNull()
				return ""
			case t == format.JSON && !path.several:
				return r.keep(j.found[0].MarshalTo(r.buffer()))
			}
			v, _ := r.jsonResult(j, path, t) // anything can be text
			return v.Text
		}, c.text(0))
	}
}
