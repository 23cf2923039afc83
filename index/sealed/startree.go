package sealed

import (
	"math"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/index/startree"
)

// starTree is a segment.StarTree.
type starTree struct {
	startree.Nodes
	records    int
	dimensions []string
	columns    []*column // the dimensions, then the partials
	partials   map[string][]segment.Column
}

func (s *Segment) openStarTree(number int) *starTree {
	r := record.Reader{Section: s.file.Require(number, container.SectionStarTree)}
	t := &starTree{records: r.U32("records", 1, sequence.MaxLen), partials: map[string][]segment.Column{}}
	first := r.U32("first column", len(s.columns), math.MaxInt32)
	add := func(c *column) *column {
		c.file, c.number, c.rows = &s.file, first+len(t.columns), t.records
		c.openValues(t.records)
		t.columns = append(t.columns, c)
		return c
	}
	var sizes []int
	for range r.U32("dimensions", 1, len(s.columns)) {
		of := s.column(r.U32("column", 0, len(s.columns)-1))
		if of.dictionary == nil || of.field.Multi {
			r.Section.Fail(r.At-4, "%q cannot be a dimension", of.field.Name)
		}
		add(&column{field: of.field, dictionary: of.dictionary, stats: segment.Stats{Min: of.stats.Min, Max: of.stats.Max}})
		t.dimensions, sizes = append(t.dimensions, of.field.Name), append(sizes, of.dictionary.Len())
	}
	unknown := segment.Stats{Min: format.Value{Null: true}, Max: format.Value{Null: true}}
	for range r.Count("aggregates", 8) {
		key := r.Text("key")
		for range r.Count("partials", 1) {
			field := &format.Field{Name: key, Type: r.Type(), Role: format.Metric}
			t.partials[key] = append(t.partials[key], add(&column{field: field, stats: unknown}))
		}
	}
	t.Nodes = startree.ReadNodes(&r, t.records, sizes)
	return t
}

func (t *starTree) Len() int                             { return t.records }
func (t *starTree) Dimensions() []string                 { return t.dimensions }
func (t *starTree) Partials(key string) []segment.Column { return t.partials[key] }

func (t *starTree) Column(dimension string) segment.Column {
	if i := slices.Index(t.dimensions, dimension); i >= 0 {
		return t.columns[i]
	}
	return nil
}
