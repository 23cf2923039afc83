// Package router finds the route of a request's path, without allocating.
package router

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxParams is the most placeholders that one pattern may hold.
const MaxParams = 2

// Params holds the pieces of a path that filled its pattern's placeholders, in order and still escaped.
type Params [MaxParams][]byte

// Router maps patterns such as /tables/{table}/size to values. A fixed piece wins over a placeholder.
type Router[T any] struct {
	fixed       map[string]*Router[T]
	placeholder *Router[T]
	methods     map[string]*T
}

// Add registers value. It panics on a repeat, since routes are fixed when the program is written.
func (r *Router[T]) Add(method, pattern string, value *T) {
	for piece := range strings.FieldsFuncSeq(pattern, func(c rune) bool { return c == '/' }) {
		r = r.child(piece)
	}
	if r.methods[method] != nil {
		panic(fmt.Sprintf("router: %s %s is registered twice", method, pattern))
	}
	if r.methods == nil {
		r.methods = map[string]*T{}
	}
	r.methods[method] = value
}

func (r *Router[T]) child(piece string) *Router[T] {
	if strings.HasPrefix(piece, "{") {
		if r.placeholder == nil {
			r.placeholder = &Router[T]{}
		}
		return r.placeholder
	}
	if r.fixed == nil {
		r.fixed = map[string]*Router[T]{}
	}
	if r.fixed[piece] == nil {
		r.fixed[piece] = &Router[T]{}
	}
	return r.fixed[piece]
}

// Find returns the value for a request, or nil. It takes the path as sent, so an escaped slash splits nothing.
func (r *Router[T]) Find(method, path []byte, params *Params) (value *T) {
	r.walk(path, params, 0, func(end *Router[T]) bool {
		value = end.methods[string(method)]
		return value != nil
	})
	return value
}

// Methods returns the methods that have a value at path.
func (r *Router[T]) Methods(path []byte) (methods []string) {
	r.walk(path, &Params{}, 0, func(end *Router[T]) bool {
		methods = slices.AppendSeq(methods, maps.Keys(end.methods))
		return false
	})
	slices.Sort(methods)
	return slices.Compact(methods)
}

// walk offers each pattern that fits path to accept, best first, until one is taken.
func (r *Router[T]) walk(path []byte, params *Params, filled int, accept func(end *Router[T]) bool) bool {
	path = bytes.TrimLeft(path, "/")
	if len(path) == 0 {
		return accept(r)
	}
	piece, rest, _ := bytes.Cut(path, []byte{'/'})
	if next := r.fixed[string(piece)]; next != nil && next.walk(rest, params, filled, accept) {
		return true
	}
	if r.placeholder == nil {
		return false
	}
	params[filled] = piece
	return r.placeholder.walk(rest, params, filled+1, accept)
}
