// Package sealed writes the sections of a segment file, and reads them in place as a segment.Source.
package sealed

import (
	"fmt"
	"sync/atomic"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/sequence"
)

// Segment is an open file. Columns and star-trees are opened when they are first asked for.
type Segment struct {
	Meta    Meta
	file    container.File
	schema  *schema
	columns []atomic.Pointer[column]
	trees   atomic.Pointer[[]segment.StarTree]
}

// Open reads the directory, the schema and the segment section of data, which is aligned to 8 bytes.
func Open(name string, data []byte) (*Segment, error) {
	return open(container.File{Name: name, Data: data})
}

func open(file container.File) (*Segment, error) {
	s := &Segment{file: file}
	err := s.Guard(func() {
		s.file.Open()
		s.schema = readSchema(s.file.Require(0, container.SectionSchema), s.file.Find(0, container.SectionIdentities))
		s.Meta = readMeta(s.file.Require(0, container.SectionSegment), s.schema.Fields)
	})
	if err != nil {
		return nil, err
	}
	s.columns, s.file.ColumnName = make([]atomic.Pointer[column], len(s.schema.Fields)), s.columnName
	return s, nil
}

func (s *Segment) columnName(number int) string {
	if number < len(s.schema.Fields) {
		return fmt.Sprintf("%q", s.schema.Fields[number].Name)
	}
	if owner := s.pathOwner(number); owner >= 0 {
		return "a path of " + s.columnName(owner)
	}
	return fmt.Sprintf("star-tree column %d", number)
}

// Size returns the bytes in the file.
func (s *Segment) Size() int64 { return int64(len(s.file.Data)) }

// Hash returns the hash of the file's content.
func (s *Segment) Hash() uint64 { return s.file.Hash() }

// Len implements segment.Source.
func (s *Segment) Len() int { return s.Meta.Rows }

// Schema implements segment.Source. Other segments may share the result.
func (s *Segment) Schema() *format.Schema { return &s.schema.Schema }

// Guard implements segment.Source.
func (s *Segment) Guard(read func()) error { return s.file.Guard(read) }

// Column implements segment.Source.
func (s *Segment) Column(name string) segment.Column {
	number, found := s.schema.positions[name]
	if !found {
		return nil
	}
	return s.column(number)
}

func (s *Segment) column(number int) *column {
	if s.columns[number].Load() == nil {
		s.columns[number].CompareAndSwap(nil, s.openColumn(number))
	}
	return s.columns[number].Load()
}

// StarTrees implements segment.Source.
func (s *Segment) StarTrees() []segment.StarTree {
	if s.Meta.StarTrees == 0 {
		return nil
	}
	if s.trees.Load() == nil {
		var trees []segment.StarTree
		for number := range s.Meta.StarTrees {
			trees = append(trees, s.openStarTree(number))
		}
		s.trees.CompareAndSwap(nil, &trees)
	}
	return *s.trees.Load()
}

// arrival returns where each row stood before sorting, or nil.
func (s *Segment) arrival() *sequence.Numbers {
	section := s.file.Find(0, container.SectionArrival)
	if section == nil {
		return nil
	}
	return sequence.OpenNumbers(section, s.Len(), sequence.Below(s.Len()))
}

// ArrivalOrder returns where each row stood before sorting, or nil if the file does not say.
func (s *Segment) ArrivalOrder() (order []uint32, err error) {
	err = s.Guard(func() {
		if arrival := s.arrival(); arrival != nil {
			order = readIDs(s.Len(), arrival.IDs)
		}
	})
	return order, err
}

// readIDs reads all n ids of a column or a sequence.
func readIDs(n int, read func(segment.Rows, []uint32)) []uint32 {
	ids := make([]uint32, segment.Blocks(n)*segment.BlockRows)
	for block := range segment.Blocks(n) {
		read(segment.WholeBlock(block, n), ids[block*segment.BlockRows:])
	}
	return ids[:n]
}
