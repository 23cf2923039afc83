// Package textmatch answers TEXT_MATCH: it splits text into terms, and tests them against a query in Lucene's
// classic syntax, either value by value or through an index.
package textmatch

import (
	"slices"
	"sort"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/segment"
)

// Query is a parsed query. It may be used by many goroutines.
type Query struct {
	root          node
	withStopWords bool
}

// Match reports whether a row with these values matches.
func (q *Query) Match(values []string, scratch *Scratch) bool {
	return q.root.match(scratch.split(values, q.withStopWords))
}

// NeedsStopWords reports whether an index without stop words could give other rows than match.
func (q *Query) NeedsStopWords() bool { return q.withStopWords && seeksStopWord(q.root) }

func seeksStopWord(n node) bool {
	switch n := n.(type) {
	case boolean:
		return slices.ContainsFunc(slices.Concat(n.required, n.optional, n.prohibited), seeksStopWord)
	case phrase:
		return slices.ContainsFunc(n.words, func(w word) bool { return IsStopWord(w.term) })
	}
	return slices.ContainsFunc(StopWords[:], func(stop string) bool { return n.match([]word{{term: stop}}) })
}

// Search returns the rows that match, from an index of the words that Scratch.Terms gives. The index must have stop
// words if NeedsStopWords says so, and none for a query of Pinot's dialect.
func (q *Query) Search(index segment.TermIndex) *roaring.Bitmap { return q.root.search(index) }

type node interface {
	match(words []word) bool
	search(index segment.TermIndex) *roaring.Bitmap
}

// term matches a row that has exactly this term.
type term string

func (t term) match(words []word) bool {
	return slices.ContainsFunc(words, func(w word) bool { return w.term == string(t) })
}

func (t term) search(index segment.TermIndex) *roaring.Bitmap { return index.Rows(string(t)) }

// pattern matches a row with any term that starts with prefix and passes accept.
type pattern struct {
	prefix string
	accept func(term string) bool
}

func (p pattern) match(words []word) bool {
	return slices.ContainsFunc(words, func(w word) bool { return strings.HasPrefix(w.term, p.prefix) && p.accept(w.term) })
}

func (p pattern) search(index segment.TermIndex) *roaring.Bitmap {
	return index.RowsWhere(p.prefix, p.accept)
}

// maxPhraseSpan bounds the positions of a phrase plus its slop.
const maxPhraseSpan = 1 << 20

// phrase matches a row in which all its words stand equally far from their own positions, give or take slop.
type phrase struct {
	words         []word
	slop          int
	withStopWords bool
}

func (p phrase) match(words []word) bool {
	for _, w := range words {
		for _, wanted := range p.words {
			if w.term == wanted.term && p.fits(words, w.position-wanted.position) {
				return true
			}
			if p.slop == 0 { // then the first word fixes the place
				break
			}
		}
	}
	return false
}

// fits reports whether each word of the phrase finds one of its own, between shift and shift+slop past its position.
func (p phrase) fits(words []word, shift int) bool {
	taken := make([]int, 0, 16)
	for _, wanted := range p.words {
		from := wanted.position + shift
		i := sort.Search(len(words), func(i int) bool { return words[i].position >= from })
		for ; ; i++ {
			if i == len(words) || words[i].position > from+p.slop {
				return false
			}
			if words[i].term == wanted.term && !slices.Contains(taken, i) {
				break
			}
		}
		taken = append(taken, i)
	}
	return true
}

func (p phrase) search(index segment.TermIndex) *roaring.Bitmap {
	candidates := index.Rows(p.words[0].term)
	for _, w := range p.words[1:] {
		candidates.And(index.Rows(w.term))
	}
	var scratch Scratch
	return index.Confirm(candidates, func(values []string) bool { return p.match(scratch.split(values, p.withStopWords)) })
}

// boolean matches a row that matches all of required and none of prohibited. Only if nothing is required must it
// also match one of optional. With only prohibited clauses, it matches every row that they do not.
type boolean struct{ required, optional, prohibited []node }

func (b boolean) match(words []word) bool {
	matches := func(n node) bool { return n.match(words) }
	switch {
	case slices.ContainsFunc(b.prohibited, matches):
		return false
	case len(b.required) > 0:
		return !slices.ContainsFunc(b.required, func(n node) bool { return !n.match(words) })
	case len(b.optional) > 0:
		return slices.ContainsFunc(b.optional, matches)
	}
	return len(b.prohibited) > 0
}

func (b boolean) search(index segment.TermIndex) *roaring.Bitmap {
	rows := roaring.New()
	switch {
	case len(b.required) > 0:
		rows = b.required[0].search(index)
		for _, n := range b.required[1:] {
			rows.And(n.search(index))
		}
	case len(b.optional) > 0:
		for _, n := range b.optional {
			rows.Or(n.search(index))
		}
	case len(b.prohibited) > 0:
		rows.AddRange(0, uint64(index.Len()))
	}
	for _, n := range b.prohibited {
		rows.AndNot(n.search(index))
	}
	return rows
}
