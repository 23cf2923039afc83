package expr

import (
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/sql"
)

// pathFunctions depend on nothing in a document but what is at the path that is their second argument.
var pathFunctions = []string{
	"jsonextractscalar", "jsonpath", "jsonpathstring", "jsonpathlong", "jsonpathdouble", "jsonpatharray",
	"jsonpatharraydefaultempty", "jsonpathexists",
}

// The functions of the operators -> and ->>.
const (
	memberAsJSON = "jsonextract"
	memberAsText = "jsonextractstring"
)

// JSONKeys returns the column of a call that reads only what is under some keys of its documents, and those keys.
// For any other call it returns nil.
func JSONKeys(call *sql.Expr) (column *sql.Expr, keys []string) {
	isMember := call.Name == memberAsJSON || call.Name == memberAsText
	if call.Kind != sql.Call || len(call.Args) < 2 || !isMember && !slices.Contains(pathFunctions, call.Name) {
		return nil, nil
	}
	keys = keysOf(call.Args[1], isMember)
	switch document := call.Args[0]; {
	case keys == nil:
	case document.Kind == sql.Column:
		return document, keys
	case isMember && document.Name == memberAsJSON: // a -> 'b' ->> 'c' is null wherever b or c is missing
		if column, outer := JSONKeys(document); column != nil {
			return column, append(outer, keys...)
		}
	}
	return nil, nil
}

// keysOf returns nil unless the path is a constant that has nothing but keys.
func keysOf(path *sql.Expr, mayBeKey bool) (keys []string) {
	if path.Kind != sql.Literal || path.Value.Type != format.String || path.Value.Null {
		return nil
	}
	if mayBeKey && !strings.HasPrefix(path.Value.Text, "$") {
		return []string{path.Value.Text}
	}
	compiled, err := compileJSONPath(path.Value.Text)
	if err != nil {
		return nil // binding reports it
	}
	for _, step := range compiled.steps {
		if step.kind != member {
			return nil
		}
		keys = append(keys, step.key)
	}
	return keys
}
