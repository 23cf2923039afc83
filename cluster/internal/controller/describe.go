package controller

import (
	"fmt"

	"github.com/gamaydb/gamay/cluster/internal/deepstore"
	"github.com/gamaydb/gamay/cluster/internal/meta"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/completion"
	"github.com/gamaydb/gamay/internal/timefmt"
)

func (c *Controller) newUploaded(t *meta.Table, name string, file completion.File) *meta.Segment {
	file.Location = deepstore.Key(t.ID, name, file.Hash)
	return &meta.Segment{Name: name, Status: meta.Uploaded, Created: c.opts.Now().UnixMilli(), File: file}
}

// describeBuilt returns the record of a file that was built with spec.
func describeBuilt(spec *meta.Spec, summary index.Summary) completion.File {
	file := completion.File{Hash: summary.Hash, Bytes: summary.Bytes, Rows: summary.Rows}
	file.Times = timeRange(spec, summary.MinTime, summary.MaxTime)
	for column, seen := range summary.Partitions {
		if file.Partitions == nil {
			file.Partitions = map[string]completion.Partitions{}
		}
		by := spec.Config.IndexOptions().Columns[column].Partition
		file.Partitions[column] = completion.Partitions{Function: by.Function, Count: by.Count, Seen: seen}
	}
	return file
}

// describeForeign checks a file that was built elsewhere, perhaps with another config, and returns its record.
// Its partitions are left out, as they may come from another function; servers still prune by them.
func describeForeign(spec *meta.Spec, path string) (file completion.File, err error) {
	segment, err := index.Open(path)
	if err != nil {
		return file, err
	}
	defer segment.Release()
	if err := segment.Verify(); err != nil {
		return file, err
	}
	source, summary := segment.Source(), segment.Summary()
	if err := checkColumns(source.Schema(), spec.Config.Columns(spec.Schema)); err != nil {
		return file, err
	}
	file = completion.File{Hash: summary.Hash, Bytes: summary.Bytes, Rows: summary.Rows}
	err = source.Guard(func() {
		if column := source.Column(spec.Config.TimeColumn); column != nil && file.Rows > 0 {
			file.Times = timeRange(spec, column.Stats().Min, column.Stats().Max)
		}
	})
	return file, err
}

// checkColumns refuses a file whose columns would be misread. Those that it lacks read as their defaults.
func checkColumns(have, want *format.Schema) error {
	shared := 0
	for _, field := range have.Fields {
		i := want.Index(field.Name)
		if i < 0 {
			continue
		}
		shared++
		switch wanted := want.Fields[i]; {
		case field.Name != wanted.Name:
			return fmt.Errorf("its column %s is spelled %s in the schema", field.Name, wanted.Name)
		case field.Type != wanted.Type:
			return fmt.Errorf("its column %s is %s, but the schema says %s", field.Name, field.Type, wanted.Type)
		case field.Multi != wanted.Multi:
			return fmt.Errorf("it and the schema differ on whether column %s has several values", field.Name)
		}
	}
	if shared == 0 {
		return fmt.Errorf("it has none of the columns of the schema")
	}
	return nil
}

// timeRange converts the extremes of the time column. It returns nil if they are not times.
func timeRange(spec *meta.Spec, least, greatest format.Value) *completion.TimeRange {
	field := spec.Schema.Field(spec.Config.TimeColumn)
	if field == nil || least.Null || greatest.Null {
		return nil
	}
	layout, err := timefmt.ParseFormat(field.TimeFormat)
	if err != nil {
		return nil
	}
	var millis [2]int64
	for i, value := range []format.Value{least, greatest} {
		if value.Type.Kind() == format.KindInt {
			millis[i], err = layout.ToMillis(value.Int)
		} else {
			millis[i], err = layout.Parse(value.Text)
		}
		if err != nil {
			return nil
		}
	}
	return &completion.TimeRange{Min: millis[0], Max: millis[1]}
}
