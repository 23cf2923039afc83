package sealed

import (
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index/dictionary"
)

const (
	firstPathColumn = 1 << 30
	maxPaths        = 64 // of one column
)

// pathColumn returns the number of the column for the i-th path of another.
func pathColumn(owner, i int) int { return firstPathColumn + maxPaths*owner + i }

// pathOwner returns the column of the schema that a path's column belongs to, or -1 for any other number.
func (s *Segment) pathOwner(number int) int {
	owner := (number - firstPathColumn) / maxPaths
	if number < firstPathColumn || owner >= len(s.columns) {
		return -1
	}
	return owner
}

// path is a column of JSON documents, with each narrowed to what it has under some keys.
type path struct {
	keys []string
	*column
}

func (c *column) openPaths() {
	section := c.find(container.SectionPaths)
	if section == nil {
		return
	}
	if c.field.Multi || c.field.Type.Kind() != format.KindText {
		section.Fail(0, "only single-value text has paths")
	}
	r := record.Reader{Section: section}
	for i := range r.U32("paths", 1, maxPaths) {
		p := path{column: &column{file: c.file, number: pathColumn(c.number, i), rows: c.rows, field: c.field, nulls: c.nulls}}
		for range r.Count("keys", 4) {
			p.keys = append(p.keys, r.Text("key"))
		}
		p.stats = segment.Stats{Min: format.Value{Null: true}, Max: format.Value{Null: true}, HasNulls: c.stats.HasNulls}
		p.dictionary = dictionary.Open(c.file.Require(p.number, container.SectionDictionary), c.field.Type, c.rows)
		p.openValues(c.rows)
		c.paths = append(c.paths, p)
	}
}

// Narrowed implements segment.Narrower.
func (c *column) Narrowed(keys []string) segment.Column {
	for _, p := range c.paths {
		if slices.Equal(p.keys, keys) {
			return p.column
		}
	}
	return nil
}
