package terms

import (
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/index/postings"
	"github.com/gamaydb/gamay/internal/textmatch"
)

// TextBuilder is a Builder that keeps the rows of stop words apart, since they are no terms of a text index.
type TextBuilder struct {
	Builder
	stopRows [len(textmatch.StopWords)][]uint32
}

// Add gives a word to the current row.
func (b *TextBuilder) Add(word string) {
	if !textmatch.IsStopWord(word) {
		b.Builder.Add(word)
		return
	}
	id, _ := slices.BinarySearch(textmatch.StopWords[:], word)
	rows, row := b.stopRows[id], uint32(len(b.ends))
	if len(rows) == 0 || rows[len(rows)-1] != row {
		b.stopRows[id] = append(rows, row)
	}
}

// StopWordSection returns the section with the rows of each stop word.
func (b *TextBuilder) StopWordSection() []byte {
	var w postings.Writer
	for _, rows := range b.stopRows {
		w.Add(rows)
	}
	return w.Section()
}

// AllWords is a segment.TermIndex of the terms of a text index together with its stop words.
type AllWords struct {
	*Index
	StopWords *postings.Lists
}

// WithStopWords reads the head of the section of stop words that belongs to x.
func (x *Index) WithStopWords(section *container.Section) AllWords {
	return AllWords{x, postings.Open(section, len(textmatch.StopWords), x.rows)}
}

// Rows returns the rows that have a word.
func (x AllWords) Rows(word string) *roaring.Bitmap {
	if id, found := slices.BinarySearch(textmatch.StopWords[:], word); found {
		return roaring.BitmapOf(x.StopWords.AppendRows(nil, uint32(id), 0, x.rows)...)
	}
	return x.Index.Rows(word)
}

// RowsWhere returns the rows that have any word that starts with prefix and passes accept.
func (x AllWords) RowsWhere(prefix string, accept func(word string) bool) *roaring.Bitmap {
	rows := x.Index.RowsWhere(prefix, accept)
	for _, word := range textmatch.StopWords {
		if strings.HasPrefix(word, prefix) && accept(word) {
			rows.Or(x.Rows(word))
		}
	}
	return rows
}
