package report

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/server"
	"github.com/gamaydb/gamay/format"
)

// sampledSegments bounds the segments of a half that are read to describe its columns.
const sampledSegments = 8

// TableMetadata sums up one replica of a table's segments. As in Pinot, the figures of columns are means over
// sealed segments.
func (r Report) TableMetadata(ctx context.Context, name string, columns []string) (any, error) {
	halves, err := r.view.Named(name)
	if err != nil {
		return nil, err
	}
	var bytes, rows, count int64
	figures := columnFigures{sections: map[string]means{}, lengths: means{}, cardinalities: means{}, elements: means{}}
	for _, t := range halves {
		segments := visibleSegments(t)
		for _, s := range segments {
			bytes += cmp.Or(sizeOfSegment(t, s).PerReplica, s.Bytes)
			rows += int64(s.Rows)
			count++
		}
		if err := r.addColumnFigures(ctx, figures, t, segments, columns); err != nil {
			return nil, err
		}
	}
	sections := object{}
	for column, byKind := range figures.sections {
		sections[column] = byKind.values()
	}
	return object{
		"tableName": name, "diskSizeInBytes": bytes, "numSegments": count, "numRows": rows, "columnIndexSizeMap": sections,
		"columnLengthMap": figures.lengths.values(), "columnCardinalityMap": figures.cardinalities.values(),
		"maxNumMultiValuesMap": figures.elements.values(),
	}, nil
}

func visibleSegments(t *meta.Table) []*meta.Segment {
	return slices.DeleteFunc(slices.Collect(t.Segments()), func(s *meta.Segment) bool { return t.Hidden(s.Name) })
}

type columnFigures struct {
	sections                         map[string]means // by column, then by kind of section
	lengths, cardinalities, elements means            // by column
}

// means averages figures by name.
type means map[string]struct{ sum, count int64 }

// add counts a figure, unless it is 0, which stands for none.
func (m means) add(name string, figure int64) {
	if mean := m[name]; figure > 0 {
		mean.sum, mean.count = mean.sum+figure, mean.count+1
		m[name] = mean
	}
}

func (m means) values() map[string]float64 {
	values := map[string]float64{}
	for name, mean := range m {
		values[name] = float64(mean.sum) / float64(mean.count)
	}
	return values
}

func (r Report) addColumnFigures(ctx context.Context, f columnFigures, t *meta.Table, segments []*meta.Segment, columns []string) error {
	var fields []format.Field
	for _, field := range t.Schema.Fields {
		if chosen(columns, field.Name) {
			fields = append(fields, field.Field)
		}
	}
	if len(fields) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	sealed := slices.DeleteFunc(segments, func(s *meta.Segment) bool { return r.holder(t, s) == nil })
	slices.SortFunc(sealed, func(a, b *meta.Segment) int { return cmp.Compare(a.Name, b.Name) })
	for i, n := 0, min(len(sealed), sampledSegments); i < n; i++ {
		s := sealed[i*len(sealed)/n]
		at, request := r.holder(t, s), server.ScanRequest{TableID: t.ID, Segments: []server.SegmentRef{{Name: s.Name, Rows: s.Rows}}}
		sizes, err := r.servers.Sizes(ctx, at, request)
		if err != nil {
			return err
		}
		shapes, err := r.servers.Shapes(ctx, at, server.ShapeRequest{ScanRequest: request, Columns: fields})
		if err != nil {
			return err
		}
		for _, shape := range shapes {
			f.add(shape, sizes[shape.Column])
		}
	}
	return nil
}

func (f columnFigures) add(shape server.Shape, sections map[string]int64) {
	f.lengths.add(shape.Column, int64(shape.Length))
	f.cardinalities.add(shape.Column, int64(shape.Cardinality))
	f.elements.add(shape.Column, int64(shape.Elements))
	if f.sections[shape.Column] == nil {
		f.sections[shape.Column] = means{}
	}
	for kind, bytes := range sections {
		f.sections[shape.Column].add(kind, bytes)
	}
}

// columnSizes holds bytes by column and kind of section.
type columnSizes = map[string]map[string]int64

func chosen(columns []string, column string) bool {
	return slices.Contains(columns, "*") || slices.Contains(columns, column)
}

// holder returns a running server that has a segment's file, or nil.
func (r Report) holder(t *meta.Table, s *meta.Segment) *meta.Instance {
	for _, replica := range t.Replicas(s.Name) {
		if at := r.view.Instance(replica.Server); at != nil && replica.State == meta.Online {
			return at
		}
	}
	return nil
}

// addColumnSizes asks one replica of each segment. The files may differ from the committed ones, after a reload.
func (r Report) addColumnSizes(ctx context.Context, total columnSizes, t *meta.Table, segments []*meta.Segment, columns []string) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	byServer := map[*meta.Instance][]server.SegmentRef{}
	for _, s := range segments {
		if at := r.holder(t, s); at != nil {
			byServer[at] = append(byServer[at], server.SegmentRef{Name: s.Name, Rows: s.Rows})
		}
	}
	for at, refs := range byServer {
		sizes, err := r.servers.Sizes(ctx, at, server.ScanRequest{TableID: t.ID, Segments: refs})
		if err != nil {
			return err
		}
		maps.DeleteFunc(sizes, func(column string, _ map[string]int64) bool { return !chosen(columns, column) })
		server.AddSizes(total, sizes)
	}
	return nil
}
