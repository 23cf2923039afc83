// Package terms stores the terms found in a column's values, sorted, with the rows of each: the text and JSON indexes.
package terms

import (
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index/dictionary"
	"github.com/gamaydb/gamay/index/postings"
)

// Builder collects terms row by row. Its zero value is ready to use.
type Builder struct {
	terms   vector.Vector
	numbers map[string]uint32
	lastRow []int    // of each term, plus one
	ids     []uint32 // the distinct terms of each row in turn
	ends    []uint32
}

// Add gives a term to the current row.
func (b *Builder) Add(term string) {
	id, known := b.numbers[term]
	if !known {
		if b.numbers == nil {
			b.terms.Type, b.numbers = format.String, map[string]uint32{}
		}
		id = uint32(len(b.lastRow))
		b.terms.Append(format.Value{Text: term})
		b.numbers[b.terms.Texts[id]], b.lastRow = id, append(b.lastRow, 0)
	}
	if b.lastRow[id] <= len(b.ends) {
		b.lastRow[id], b.ids = len(b.ends)+1, append(b.ids, id)
	}
}

// EndRow moves on to the next row.
func (b *Builder) EndRow() { b.ends = append(b.ends, uint32(len(b.ids))) }

// Empty reports whether no row has a term.
func (b *Builder) Empty() bool { return len(b.ids) == 0 }

// Sections returns the section of terms and that of their rows, or nil if there are no terms.
func (b *Builder) Sections() (terms, rows []byte, err error) {
	switch {
	case b.Empty():
		return nil, nil, nil
	case len(b.ids) > sequence.MaxLen:
		return nil, nil, fmt.Errorf("an index holds at most %d terms of rows", sequence.MaxLen)
	}
	sorted := dictionary.Sort(&b.terms, b.ids)
	terms, err = dictionary.Encode(sorted)
	return terms, postings.Encode(b.ids, b.ends, sorted.Len()), err
}

// Index is a segment.TermIndex over two sections and the column they describe.
type Index struct {
	Terms  *dictionary.Dictionary
	Lists  *postings.Lists
	column segment.Column
	rows   int
}

// Open reads the heads of the sections that index a column of so many rows.
func Open(terms, lists *container.Section, column segment.Column, rows int) *Index {
	d := dictionary.Open(terms, format.String, sequence.MaxLen)
	return &Index{Terms: d, Lists: postings.Open(lists, d.Len(), rows), column: column, rows: rows}
}

// Len returns the number of rows in the column.
func (x *Index) Len() int { return x.rows }

func (x *Index) find(term string) (id uint32, found bool) {
	return x.Terms.Find(format.Value{Type: format.String, Text: term})
}

// Rows returns the rows that have term.
func (x *Index) Rows(term string) *roaring.Bitmap {
	if id, found := x.find(term); found {
		return roaring.BitmapOf(x.Lists.AppendRows(make([]uint32, 0, x.Lists.Count(id)), id, 0, x.rows)...)
	}
	return roaring.New()
}

// RowsWhere returns the rows that have any term that starts with prefix and passes accept.
func (x *Index) RowsWhere(prefix string, accept func(term string) bool) *roaring.Bitmap {
	const termsPerRead = 128
	var (
		terms     vector.Vector
		ids, rows []uint32
		// Plain bits, since inserting the rows of thousands of terms into a roaring bitmap would keep shifting its arrays.
		found = make([]uint64, (x.rows+63)/64)
	)
	for next, _ := x.find(prefix); int(next) < x.Terms.Len(); {
		for ids = ids[:0]; len(ids) < termsPerRead && int(next) < x.Terms.Len(); next++ {
			ids = append(ids, next)
		}
		x.Terms.Read(ids, &terms)
		for i, term := range terms.Texts {
			if !strings.HasPrefix(term, prefix) {
				return roaring.FromDense(found, false)
			}
			if accept(term) {
				rows = x.Lists.AppendRows(rows[:0], ids[i], 0, x.rows)
				for _, row := range rows {
					found[row/64] |= 1 << (row % 64)
				}
			}
		}
	}
	return roaring.FromDense(found, false)
}

// Confirm returns the candidates whose values pass match.
func (x *Index) Confirm(candidates *roaring.Bitmap, match func(values []string) bool) *roaring.Bitmap {
	confirmed, batches, buffer := roaring.New(), candidates.ManyIterator(), make([]uint32, segment.BlockRows)
	var values vector.Vector
	for n := batches.NextMany(buffer); n > 0; n = batches.NextMany(buffer) {
		x.column.Read(segment.Listed(buffer[:n]), &values)
		for i, row := range buffer[:n] {
			if from, to := values.Span(i); match(values.Texts[from:to]) {
				confirmed.Add(row)
			}
		}
	}
	return confirmed
}
