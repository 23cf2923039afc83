package sealed

import (
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/internal/dialect"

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
		var words terms.TextBuilder
		err = w.encodeTerms(textIndex, &words, new(textmatch.Scratch).Terms)
		if !words.Empty() {
			w.add(container.SectionStopWords, words.StopWordSection())
		}
	}
	if w.opts.JSON && err == nil {
		err = w.encodeTerms(jsonIndex, new(terms.Builder), new(jsonmatch.Scratch).Terms)
	}
	return err
}

type termBuilder interface {
	Add(term string)
	EndRow()
	Sections() (terms, rows []byte, err error)
}

func (w *columnWriter) encodeTerms(x searchIndex, builder termBuilder, split func(values []string, visit func(term string))) error {
	if !x.suits(w.field) {
		return errors.New(x.needs)
	}
	add := builder.Add
	var values vector.Vector
	for first := 0; first < w.rows; first += segment.BlockRows {
		w.read(first, min(first+segment.BlockRows, w.rows), &values)
		for row := range values.Len() {
			from, to := values.Span(row)
			split(values.Texts[from:to], add)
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
		return c.searchText(query, dialect.Standard)
	case segment.SearchPinotText:
		return c.searchText(query, dialect.Pinot)
	case segment.SearchJSON:
		return c.searchJSON(query, dialect.Standard)
	case segment.SearchPinotJSON:
		return c.searchJSON(query, dialect.Pinot)
	}
	return nil, fmt.Errorf("there is no search of kind %d", kind)
}

func (c *column) searchText(query string, d dialect.Dialect) (*roaring.Bitmap, error) {
	index := c.openTerms(textIndex)
	if index == nil {
		return nil, nil
	}
	parsed, err := textmatch.Parse(query, "", d)
	if err != nil {
		return nil, err
	}
	if !parsed.NeedsStopWords() {
		return parsed.Search(index), nil
	}
	section := c.find(container.SectionStopWords)
	if section == nil { // release 1 did not write it, so the values are scanned
		return nil, nil
	}
	return parsed.Search(index.WithStopWords(section)), nil
}

func (c *column) searchJSON(query string, d dialect.Dialect) (*roaring.Bitmap, error) {
	index := c.openTerms(jsonIndex)
	if index == nil {
		return nil, nil
	}
	parsed, err := jsonmatch.Parse(query, d)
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
			if section := c.find(container.SectionStopWords); section != nil && x == textIndex {
				r.note(c, container.SectionStopWords, index.WithStopWords(section).StopWords.Verify())
			}
		}
	}
}
