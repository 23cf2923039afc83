package expr

import (
	"encoding/json"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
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
	}, Function{
		Signature: "json_exists(json, key)", Returns: "BOOLEAN", bind: definedAs("CASE WHEN a IS NOT NULL THEN a -> b IS NOT NULL END"),
		Doc:      "Whether anything is there, even JSON's null.",
		Examples: []Example{{`json_exists('{"a": null}', 'a')`, "true"}},
	}, Function{
		Signature: "json_array_length(json[, key])", Aliases: []string{"jsonb_array_length"}, Returns: "INT", bind: bindJSONArrayLength,
		Doc:      "The number of elements of the document, or of what is at a key. 0 if that is no array.",
		Examples: []Example{{`json_array_length('{"a": [1, 2]}', '$.a')`, "2"}},
	}, Function{
		Signature: "json_keys(json[, key])", Returns: "STRING array", bind: bindJSONKeys,
		Doc:      "The keys of such an object, in their order.",
		Examples: []Example{{`json_keys('{"b": 1, "a": 2}')`, "[b, a]"}},
	}, Function{
		Signature: "json_valid(s)", Returns: "BOOLEAN", bind: bindJSONValid,
		Doc:      "Whether a text is JSON.",
		Examples: []Example{{`json_valid('{"a": }')`, "false"}},
	})
}

// memberPath reads the second argument: a position, a path or a key.
func (c *call) memberPath() *jsonPath {
	switch key := c.option(1, ""); {
	case !c.has(1):
		return &jsonPath{}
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

// onePath is memberPath for a function that reads one value.
func (c *call) onePath() *jsonPath {
	path := c.memberPath()
	if path != nil && path.several {
		c.failf("the path must lead to one value")
	}
	return path
}

// readOne returns what a path leads to. If nothing, it makes the row null and returns nil.
func (r *row) readOne(path *jsonPath) *fastjson.Value {
	found := r.readJSON(path).found
	if len(found) == 0 {
		r.setNull()
		return nil
	}
	return found[0]
}

func bindJSONArrayLength(c *call) *Expr {
	path := c.onePath()
	return perRow(format.Int, func(r *row) int64 { return int64(len(r.readOne(path).GetArray())) }, c.text(0))
}

func bindJSONKeys(c *call) *Expr {
	path := c.onePath()
	return arrayPerRow(format.String, func(r *row) {
		r.readOne(path).GetObject().Visit(func(key []byte, _ *fastjson.Value) {
			r.add(textValue(r.keep(append(r.buffer(), key...))))
		})
	}, c.text(0))
}

func bindJSONValid(c *call) *Expr {
	return perRow(format.Boolean, func(r *row) int64 { return bit(json.Valid(vector.UnsafeBytes(r.text(0)))) }, c.text(0))
}
