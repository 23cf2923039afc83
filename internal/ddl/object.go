package ddl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// object is a JSON object: a schema, a table config, or a part of either.
type object = map[string]any

func parseObject(text string) (o object, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil {
		return nil, fmt.Errorf("it is not a JSON object: %w", err)
	}
	if o == nil || decoder.More() {
		return nil, errors.New("it is not one JSON object")
	}
	return o, nil
}

func encode(value any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return bytes.TrimSpace(text.Bytes())
}

// objectOf returns a copy of a value's JSON form.
func objectOf(value any) object {
	o, _ := parseObject(string(encode(value)))
	return o
}

// find returns the object at a path, or nil.
func find(o object, path ...string) object {
	for _, key := range path {
		o, _ = o[key].(object)
	}
	return o
}

// open returns the object at a path, which it adds if need be.
func open(o object, path ...string) object {
	for _, key := range path {
		if find(o, key) == nil {
			o[key] = object{}
		}
		o = find(o, key)
	}
	return o
}

// merge applies a JSON merge patch: objects merge, null removes, and anything else replaces.
func merge(o, patch object) {
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(o, key)
		case object:
			merge(open(o, key), value)
		default:
			o[key] = value
		}
	}
}

func listAt(o object, key string) []any {
	list, _ := o[key].([]any)
	return list
}

// take removes a member, and returns it as text.
func take(o object, key string) string {
	value := o[key]
	delete(o, key)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// prune removes the objects along a path that are empty, from its end.
func prune(o object, path ...string) {
	inner := find(o, path[0])
	if len(path) > 1 && inner != nil {
		prune(inner, path[1:]...)
	}
	if len(inner) == 0 {
		delete(o, path[0])
	}
}
