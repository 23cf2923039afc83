package sealed

import (
	"slices"
	"sync"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/format/vector"
)

// multiScratch is the working memory of one read of a multi-value column.
type multiScratch struct {
	rows, starts, ends [segment.BlockRows]uint32
	elements, nulls    []uint32
}

var multiScratches = sync.Pool{New: func() any { return new(multiScratch) }}

func (c *column) readMulti(rows segment.Rows, dst *vector.Vector) {
	s := multiScratches.Get().(*multiScratch)
	defer multiScratches.Put(s)
	c.listElements(rows, s)
	s.nulls = s.nulls[:0]
	if c.nullElements != nil {
		s.nulls = vector.Sized(s.nulls, len(s.elements))
		c.nullElements.IDs(segment.Listed(s.elements), s.nulls)
	}
	if c.dictionary != nil {
		c.numbers.IDs(segment.Listed(s.elements), s.elements)
		c.dictionary.Read(s.elements, dst)
	} else {
		c.readElements(s.elements, dst)
	}
	dst.Multi, dst.Ends = true, append(dst.Ends, s.ends[:rows.N]...)
	if slices.Contains(s.nulls, 1) {
		for _, null := range s.nulls {
			dst.NullElements = append(dst.NullElements, null != 0)
		}
	}
}

// listElements fills s.elements with the positions of the rows' elements, and s.ends with where each row ends in it.
func (c *column) listElements(rows segment.Rows, s *multiScratch) {
	list := sequence.List(rows, &s.rows)
	c.ends.IDs(rows, s.ends[:])
	for i, row := range list {
		switch {
		case row == 0:
			s.starts[i] = 0
		case i > 0 && list[i-1] == row-1:
			s.starts[i] = s.ends[i-1]
		default:
			s.starts[i] = uint32(c.ends.Code(int(row) - 1))
		}
	}
	s.elements = vector.Sized(s.elements, 1)[:0] // never nil, which would not be a list
	for i, row := range list {
		if s.starts[i] > s.ends[i] {
			c.find(container.SectionEnds).Fail(0, "row %d ends before it starts", row)
		}
		for element := s.starts[i]; element < s.ends[i]; element++ {
			s.elements = append(s.elements, element)
		}
		s.ends[i] = uint32(len(s.elements))
	}
}
