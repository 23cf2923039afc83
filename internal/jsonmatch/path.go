package jsonmatch

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/gamaydb/gamay/format/vector"
)

// A path leads from one JSON value to any number of others.
type path []step

// step goes through objects by keys, such as ".user.name", or else into an array.
type step struct {
	keys  string
	index int // of an element, or anyElement
}

const anyElement = -1

var intoEach = step{index: anyElement}

// parsePath reads $.a.b[0].c[*]['d e']. The leading "$." may be left out.
func parsePath(text string) (p path, err error) {
	rest, rooted := strings.CutPrefix(text, "$")
	if !rooted && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	for rest != "" {
		var next step
		next, rest = cutStep(rest)
		if next.index < anyElement || strings.ContainsAny(next.keys, reserved) {
			return nil, fmt.Errorf("%q is not a path such as $.items[*].name", text)
		}
		if last := len(p) - 1; next.keys != "" && last >= 0 && p[last].keys != "" {
			p[last].keys += next.keys
		} else {
			p = append(p, next)
		}
	}
	return p, nil
}

// cutStep returns an index below anyElement if text does not start with a step.
func cutStep(text string) (s step, rest string) {
	if text[0] == '.' {
		keys, _, _ := strings.Cut(text, "[")
		return step{keys: keys}, text[len(keys):]
	}
	if quoted, ok := strings.CutPrefix(text, "['"); ok {
		if key, rest, closed := strings.Cut(quoted, "']"); closed {
			return step{keys: "." + key}, rest
		}
	}
	inside, rest, closed := strings.Cut(text[1:], "]")
	index, err := strconv.ParseUint(inside, 10, 31)
	switch {
	case text[0] == '[' && closed && inside == "*":
		return intoEach, rest
	case text[0] == '[' && closed && err == nil:
		return step{index: int(index)}, rest
	}
	return step{index: anyElement - 1}, ""
}

// term returns the path as the index spells it, which tells no element from another.
func (p path) term() string {
	var b strings.Builder
	for _, s := range p {
		b.WriteString(s.keys)
		if s.keys == "" {
			b.WriteByte(elementMark)
		}
	}
	return b.String()
}

// any reports whether test passes for some value that p leads to from v, which may be nil.
func (p path) any(v *fastjson.Value, test func(*fastjson.Value) bool) bool {
	switch {
	case v == nil:
		return false
	case len(p) == 0:
		return test(v)
	case p[0].keys != "":
		return p[1:].anyAfter(p[0].keys, v, test)
	}
	elements := v.GetArray()
	if p[0] != intoEach {
		return p[0].index < len(elements) && p[1:].any(elements[p[0].index], test)
	}
	for _, element := range elements {
		if p[1:].any(element, test) {
			return true
		}
	}
	return false
}

// anyAfter is any after going by keys. A key may itself hold dots, so ".a.b" also leads into {"a.b": 1}.
func (p path) anyAfter(keys string, v *fastjson.Value, test func(*fastjson.Value) bool) (found bool) {
	if keys == "" {
		return p.any(v, test)
	}
	v.GetObject().Visit(func(key []byte, member *fastjson.Value) {
		if rest, ok := strings.CutPrefix(keys[1:], vector.UnsafeText(key)); ok && !found && (rest == "" || rest[0] == '.') {
			found = p.anyAfter(rest, member, test)
		}
	})
	return found
}
