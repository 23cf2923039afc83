package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// These edit JSON as leniently as an object reads it: a lone value counts as a list of one.

func listOf(value any) []any {
	list, isList := value.([]any)
	if isList || value == nil {
		return list
	}
	return []any{value}
}

func textOf(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// objectsAt returns the objects at a path of keys. In it, * stands for each element of a list, and ? for each member
// of an object.
func objectsAt(root map[string]any, path string) (found []map[string]any) {
	values := []any{root}
	for step := range strings.SplitSeq(path, "/") {
		var next []any
		for _, value := range values {
			members, _ := value.(map[string]any)
			switch step {
			case "*":
				next = append(next, listOf(value)...)
			case "?":
				next = slices.AppendSeq(next, maps.Values(members))
			default:
				next = append(next, members[step])
			}
		}
		values = next
	}
	for _, value := range values {
		members, isObject := value.(map[string]any)
		if isObject {
			found = append(found, members)
		}
	}
	return found
}

func setText(members map[string]any, key, text string) {
	delete(members, key)
	if text != "" {
		members[key] = text
	}
}

func setTexts(members map[string]any, key string, texts []string) {
	delete(members, key)
	for _, text := range texts {
		members[key] = append(listOf(members[key]), text)
	}
}

// replaceTexts replaces the text under a key, or each in a list. It removes those for which replace returns "".
func replaceTexts(members map[string]any, key string, replace func(string) string) {
	switch value := members[key].(type) {
	case nil:
	case []any:
		kept := []any{}
		for _, element := range value {
			text := replace(textOf(element))
			if text != "" {
				kept = append(kept, text)
			}
		}
		members[key] = kept
	default:
		setText(members, key, replace(textOf(value)))
	}
}

// replaceKeys renames the members of an object, and removes those for which replace returns "".
func replaceKeys(members map[string]any, replace func(string) string) {
	old := maps.Clone(members)
	clear(members)
	for key, value := range old {
		replaced := replace(key)
		if replaced != "" {
			members[replaced] = value
		}
	}
}

// keepObjects removes from the list under a key the objects that keep refuses. keep may edit them.
func keepObjects(members map[string]any, key string, keep func(map[string]any) bool) {
	if members[key] == nil {
		return
	}
	members[key] = slices.DeleteFunc(listOf(members[key]), func(element any) bool {
		entry, isObject := element.(map[string]any)
		return isObject && !keep(entry)
	})
}
