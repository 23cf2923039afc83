package server

import (
	"cmp"
	"context"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/live"
)

// ShapeRequest names some columns of some sealed segments.
type ShapeRequest struct {
	ScanRequest
	Columns []format.Field
}

// Shape describes one column of one segment. A figure that does not apply is 0.
type Shape struct {
	Column      string
	Cardinality int // of its dictionary
	Length      int // bytes of its longest value
	Elements    int // in its longest row, if it is multi-value
}

// Shapes measures each column in each segment that has it. Files do not record lengths, so it reads texts and lists.
func (s *Server) Shapes(ctx context.Context, request ShapeRequest) (shapes []Shape, _ error) {
	request.Deletes = live.KeepDeleted
	snapshot, err := s.Snapshot(ctx, request.ScanRequest, true)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	for _, source := range snapshot.Segments {
		for _, field := range request.Columns {
			damage := source.Guard(func() {
				column := segment.ColumnOf(source.Source, &field)
				if column != nil {
					shapes = append(shapes, measure(field.Name, column, source.Len()))
				}
			})
			if err := cmp.Or(damage, ctx.Err()); err != nil {
				return nil, err
			}
		}
	}
	return shapes, nil
}

var numberBytes = map[format.Type]int{
	format.Int: 4, format.Float: 4, format.Boolean: 4, format.Long: 8, format.Double: 8, format.Timestamp: 8,
	format.Date: 4, format.TimestampMicros: 8,
}

func measure(name string, column segment.Column, rows int) Shape {
	field := column.Field()
	shape := Shape{Column: name, Length: numberBytes[field.Type]}
	if dictionary := column.Dictionary(); dictionary != nil {
		shape.Cardinality = dictionary.Len()
	}
	if !field.Multi && field.Type.Kind() != format.KindText {
		return shape
	}
	var values vector.Vector
	for block := range segment.Blocks(rows) {
		column.Read(segment.WholeBlock(block, rows), &values)
		for _, text := range values.Texts {
			shape.Length = max(shape.Length, len(text))
		}
		for row := range values.Ends {
			from, to := values.Span(row)
			shape.Elements = max(shape.Elements, to-from)
		}
	}
	return shape
}
