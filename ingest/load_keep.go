package ingest

import (
	"cmp"
	"context"
	"errors"

	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/rewrite"
	"github.com/gamaydb/gamay/internal/config"
)

// KeepOutside carries over those rows of a segment whose time lies outside Options.Within, so that the load can
// take the segment's place. The rows before and after the range get segments of their own.
func (l *Loader) KeepOutside(ctx context.Context, name string, old *index.Segment) error {
	defer context.AfterFunc(ctx, l.cancel)()
	before, after, err := rowsAround(old.Source(), l.schema.Field(l.table.TimeColumn), l.options.Within)
	err = cmp.Or(err, l.build())
	first := len(l.files)
	for _, rows := range [][]uint32{before, after} {
		if err == nil {
			err = rewrite.Copy(ctx, old.Source(), rows, l.schema, l.table, l.append)
		}
		err = cmp.Or(err, l.build())
	}
	for _, file := range l.files[first:] {
		file.RestOf = name
	}
	return err
}

func rowsAround(src segment.Source, field *config.Field, within *TimeRange) (before, after []uint32, err error) {
	damage := src.Guard(func() {
		column := segment.ColumnOf(src, &field.Field)
		if column == nil {
			err = errors.New("the segment is older than the table's time column")
			return
		}
		var times vector.Vector
		for block := range segment.Blocks(src.Len()) {
			column.Read(segment.WholeBlock(block, src.Len()), &times)
			for i := range times.Len() {
				// A value that is no time lies in no range.
				if ms, err := field.Millis(times.Value(i)); err != nil || ms < within.From {
					before = append(before, uint32(block*segment.BlockRows+i))
				} else if ms >= within.To {
					after = append(after, uint32(block*segment.BlockRows+i))
				}
			}
		}
	})
	return before, after, cmp.Or(damage, err)
}
