// Package jsonmatch answers JSON_MATCH: it tests JSON documents against a SQL condition over paths, either one
// by one or through an index of their paths and values.
package jsonmatch

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/valyala/fastjson"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// Query is a parsed condition. It may be used by many goroutines.
type Query struct{ root node }

// Match reports whether a document matches.
func (q *Query) Match(document string, scratch *Scratch) bool {
	scratch.load(document)
	return q.root.match(scratch)
}

// Search returns the rows that match, from an index of the terms that Scratch.Terms gives for a single-value column.
func (q *Query) Search(index segment.TermIndex) *roaring.Bitmap {
	rows, exact := q.root.candidates(index)
	if exact {
		return rows
	}
	var scratch Scratch
	return index.Confirm(rows, func(values []string) bool { return q.Match(values[0], &scratch) })
}

type node interface {
	match(s *Scratch) bool
	// candidates returns the rows that may match, and whether they all do.
	candidates(index segment.TermIndex) (rows *roaring.Bitmap, exact bool)
}

// place is a path, and how to follow it: from the value in a slot of Scratch.bound, past the steps that led there.
type place struct {
	path       path
	slot, skip int
}

func (p *place) any(s *Scratch, test func(*fastjson.Value) bool) bool {
	return p.path[p.skip:].any(s.bound[p.slot], test)
}

// condition holds if the text of any scalar at its place passes.
type condition struct {
	place
	passes func(text string) bool
	only   []string // all the texts that pass, if they are known
}

func (c *condition) match(s *Scratch) bool {
	return c.any(s, func(v *fastjson.Value) bool {
		if !isScalar(v) {
			return false
		}
		s.text = appendScalar(s.text[:0], v)
		return c.passes(vector.UnsafeText(s.text))
	})
}

func (c *condition) candidates(index segment.TermIndex) (*roaring.Bitmap, bool) {
	rows, prefix := roaring.New(), c.path.term()
	if len(prefix) > maxTermPath {
		rows.AddRange(0, uint64(index.Len()))
		return rows, false
	}
	prefix += string(rune(valueMark))
	for _, text := range c.only {
		rows.Or(index.Rows(prefix + text))
	}
	if c.only == nil {
		rows = index.RowsWhere(prefix, func(term string) bool { return c.passes(term[len(prefix):]) })
	}
	return rows, !slices.ContainsFunc(c.path, func(s step) bool { return s.keys == "" && s != intoEach })
}

// sameElement holds if body does for some one element at its place. An array without elements is tried once, with none.
type sameElement struct {
	place
	body node
}

func (e *sameElement) match(s *Scratch) bool {
	slot, tried := len(s.bound), false
	try := func(element *fastjson.Value) bool {
		s.bound, tried = append(s.bound[:slot], element), true
		found := e.body.match(s)
		s.bound = s.bound[:slot]
		return found
	}
	return e.any(s, try) || !tried && try(nil)
}

func (e *sameElement) candidates(index segment.TermIndex) (*roaring.Bitmap, bool) {
	rows, _ := e.body.candidates(index)
	return rows, false
}

// junction is AND or OR.
type junction struct {
	all   bool
	parts []node
}

func (j *junction) match(s *Scratch) bool {
	for _, part := range j.parts {
		if part.match(s) != j.all {
			return !j.all
		}
	}
	return j.all
}

func (j *junction) candidates(index segment.TermIndex) (*roaring.Bitmap, bool) {
	rows, exact := j.parts[0].candidates(index)
	for _, part := range j.parts[1:] {
		more, alsoExact := part.candidates(index)
		exact = exact && alsoExact
		if j.all {
			rows.And(more)
		} else {
			rows.Or(more)
		}
	}
	return rows, exact
}

// negation holds if its operand fails for the whole document, whichever elements are bound outside it.
type negation struct{ operand node }

func (n *negation) match(s *Scratch) bool { return !n.operand.match(s) }

func (n *negation) candidates(index segment.TermIndex) (*roaring.Bitmap, bool) {
	rows := (&Query{n.operand}).Search(index)
	rows.Flip(0, uint64(index.Len()))
	return rows, true
}
