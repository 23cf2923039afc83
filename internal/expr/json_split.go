package expr

import (
	"slices"
	"strings"
)

// JSONSplitter finds what is at several paths of keys in one pass over a document.
type JSONSplitter struct {
	root  keyNode
	found []string
}

// keyNode is a node of the tree that the paths form.
type keyNode struct {
	key      string
	path     int // the one that ends here, or -1
	children []*keyNode
	met      bool // in the current object
}

// NewJSONSplitter returns a splitter for distinct paths.
func NewJSONSplitter(paths [][]string) *JSONSplitter {
	s := &JSONSplitter{root: keyNode{path: -1}, found: make([]string, len(paths))}
	for i, keys := range paths {
		node := &s.root
		for _, key := range keys {
			if node.child(key) == nil {
				node.children = append(node.children, &keyNode{key: key, path: -1})
			}
			node = node.child(key)
		}
		node.path = i
	}
	return s
}

func (n *keyNode) child(key string) *keyNode {
	for _, child := range n.children {
		if child.key == key {
			return child
		}
	}
	return nil
}

// Split returns the text at each path, or "" where there is none. It lasts until the next call. For a document that only
// the parser could judge, it returns nil.
func (s *JSONSplitter) Split(document string) []string {
	clear(s.found)
	scanner := jsonScanner{text: document}
	end := s.walk(&scanner, scanner.skipSpace(0), &s.root, 0)
	if end < 0 || scanner.skipSpace(end) != len(document) {
		return nil
	}
	return s.found
}

func (s *JSONSplitter) walk(scanner *jsonScanner, from int, node *keyNode, depth int) (end int) {
	if len(node.children) == 0 || scanner.at(from) != '{' {
		end = scanner.value(from, nil, false, depth)
	} else {
		end = s.walkObject(scanner, from, node, depth+1)
	}
	if node.path >= 0 && end >= 0 {
		s.found[node.path] = scanner.text[from:end]
	}
	return end
}

func (s *JSONSplitter) walkObject(scanner *jsonScanner, from int, node *keyNode, depth int) int {
	for _, child := range node.children {
		child.met = false
	}
	return scanner.members(from, func(key string, from int) int {
		switch child := node.child(key); {
		case scanner.escaped:
			return -1
		case child != nil && !child.met:
			child.met = true
			return s.walk(scanner, from, child, depth)
		}
		return scanner.value(from, nil, false, depth)
	})
}

// NarrowedJSON returns the document that has nothing but a value, which may be "", under some keys.
func NarrowedJSON(keys []string, value string) string {
	if value == "" {
		return "{}"
	}
	return `{"` + strings.Join(keys, `":{"`) + `":` + value + strings.Repeat("}", len(keys))
}

// VisitJSONLeaves calls visit for each value other than an object that lies under at most maxDepth keys of a document.
// The keys last until it returns.
func VisitJSONLeaves(document string, maxDepth int, visit func(keys []string, value string)) {
	scanner := jsonScanner{text: document}
	var walk func(keys []string, from int) int
	walk = func(keys []string, from int) int {
		if scanner.at(from) == '{' && len(keys) < maxDepth {
			return scanner.members(from, func(key string, from int) int {
				if scanner.escaped {
					return -1
				}
				return walk(append(slices.Clip(keys), key), from)
			})
		}
		end := scanner.value(from, nil, false, len(keys))
		if end >= 0 && scanner.at(from) != '{' {
			visit(keys, document[from:end])
		}
		return end
	}
	if from := scanner.skipSpace(0); scanner.at(from) == '{' {
		walk(nil, from)
	}
}
