package sealed

import (
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index/terms"
	"github.com/gamaydb/gamay/internal/jsonmatch"
	"github.com/gamaydb/gamay/internal/textmatch"
)

// searchIndex is one of the two kinds of index of terms.
type searchIndex struct {
	terms, postings container.SectionKind
	multi           bool   // whether a multi-value column may have it
	needs           string // says so, for errors
}

var (
	textIndex = searchIndex{container.SectionTextTerms, container.SectionTextPostings, true, "a text index needs STRING or JSON"}
	jsonIndex = searchIndex{container.SectionJSONTerms, container.SectionJSONPostings, false, "a JSON index needs single-value STRING or JSON"}
)

func (x searchIndex) suits(field *format.Field) bool {
	return (field.Type == format.String || field.Type == format.JSON) && (x.multi || !field.Multi)
}

// encodeSearch writes the sections of the text and JSON indexes.
func (w *columnWriter) encodeSearch() (err error) {
	if w.opts.Text {
		err = w.encodeTerms(textIndex, new(textmatch.Scratch).Terms)
	}
	if w.opts.JSON && err == nil {
		err = w.encodeTerms(jsonIndex, new(jsonmatch.Scratch).Terms)
	}
	return err
}

func (w *columnWriter) encodeTerms(x searchIndex, split func(values []string, visit func(term string))) error {
	if !x.suits(w.field) {
		return errors.New(x.needs)
	}
	var builder terms.Builder
	var values vector.Vector
	for first := 0; first < w.rows; first += segment.BlockRows {
		w.read(first, min(first+segment.BlockRows, w.rows), &values)
		for row := range values.Len() {
			from, to := values.Span(row)
			split(values.Texts[from:to], builder.Add)
			builder.EndRow()
		}
	}
	sorted, lists, err := builder.Sections()
	if sorted != nil {
		w.add(x.terms, sorted)
		w.add(x.postings, lists)
	}
	return err
}

// openTerms returns nil if the column has no such index.
func (c *column) openTerms(x searchIndex) *terms.Index {
	section := c.find(x.terms)
	if section == nil {
		return nil
	}
	if !x.suits(c.field) {
		section.Fail(0, "%s", x.needs)
	}
	return terms.Open(section, c.file.Require(c.number, x.postings), c, c.rows)
}

// Search implements segment.Column.
func (c *column) Search(kind segment.SearchKind, query string) (*roaring.Bitmap, error) {
	switch kind {
	case segment.SearchText:
		return search(c.openTerms(textIndex), query, func(query string) (*textmatch.Query, error) { return textmatch.Parse(query, "") })
	case segment.SearchJSON:
		return search(c.openTerms(jsonIndex), query, jsonmatch.Parse)
	}
	return nil, fmt.Errorf("there is no search of kind %d", kind)
}

type searcher interface {
	Search(segment.TermIndex) *roaring.Bitmap
}

func search[Q searcher](index *terms.Index, query string, parse func(string) (Q, error)) (*roaring.Bitmap, error) {
	if index == nil {
		return nil, nil
	}
	parsed, err := parse(query)
	if err != nil {
		return nil, err
	}
	return parsed.Search(index), nil
}

// verifySearch checks the sections of the text and JSON indexes.
func (c *column) verifySearch(r report) {
	for _, x := range []searchIndex{textIndex, jsonIndex} {
		if index := c.openTerms(x); index != nil {
			r.note(c, x.terms, index.Terms.Verify())
			r.note(c, x.postings, index.Lists.Verify())
		}
	}
}
