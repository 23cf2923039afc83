package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/config"
)

// Rebuild writes the rows of a segment again, with a table's present columns and indexes. A column that the segment
// lacks is computed by its transform, where the other columns suffice for that, and is otherwise null. Stored values
// never change, no row is dropped, and each row keeps its number in the order of arrival, by which DELETE names it.
func Rebuild(ctx context.Context, w io.Writer, old *index.Segment, schema *config.Schema, table *config.Table) (index.Summary, error) {
	order, err := rowsByArrival(old)
	if err != nil {
		return index.Summary{}, err
	}
	rows := newBuffer(table.Columns(schema), table.IndexOptions())
	if err := copyRows(ctx, old.Source(), order, schema, table, rows.Append); err != nil {
		return index.Summary{}, err
	}
	options := table.IndexOptions()
	options.KeepArrivalOrder = true
	return index.Build(ctx, w, rows.Source(), options)
}

// KeepOutside carries over those rows of a segment whose time lies outside Options.Within, so that the load can
// take the segment's place. The rows before and after the range get segments of their own.
func (l *Loader) KeepOutside(ctx context.Context, old *index.Segment) error {
	defer context.AfterFunc(ctx, l.cancel)()
	before, after, err := rowsAround(old.Source(), l.schema.Field(l.table.TimeColumn), l.options.Within)
	for _, rows := range [][]uint32{before, after} {
		if err == nil {
			err = l.build()
		}
		if err == nil {
			err = copyRows(ctx, old.Source(), rows, l.schema, l.table, l.append)
		}
	}
	return cmp.Or(err, l.build())
}

func rowsAround(src segment.Source, field *config.Field, within *TimeRange) (before, after []uint32, err error) {
	damage := src.Guard(func() {
		column := src.Column(field.Name)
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

func rowsByArrival(s *index.Segment) ([]uint32, error) {
	arrivals, err := s.ArrivalOrder()
	rows := make([]uint32, s.Source().Len())
	for row := range rows {
		rows[row] = uint32(row)
	}
	for row, arrival := range arrivals {
		rows[arrival] = uint32(row)
	}
	return rows, err
}

// copyRows hands the listed rows of src to emit, a batch at a time, with the table's present columns.
func copyRows(
	ctx context.Context, src segment.Source, rows []uint32, schema *config.Schema, table *config.Table, emit func(vector.Batch) error,
) error {
	filler, err := pipeline.NewFiller(schema, table, src.Schema())
	if err != nil {
		return err
	}
	columns := table.Columns(schema)
	batch := vector.NewBatch(columns)
	damage := src.Guard(func() {
		var stored []storedColumn
		stored, err = storedColumns(src, columns)
		for list := range slices.Chunk(rows, segment.BlockRows) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return
			}
			batch.Reset()
			for _, column := range stored {
				column.read(list, batch[column.position])
			}
			filler.Fill(batch, len(list))
			err = emit(batch)
		}
	})
	return cmp.Or(damage, err)
}

// storedColumn is a column of the table that a segment has.
type storedColumn struct {
	segment.Column
	position int            // in the table's columns
	nulls    []segment.Mask // by block, or nil if there are none
}

func storedColumns(src segment.Source, columns *format.Schema) (stored []storedColumn, _ error) {
	for position, field := range columns.Fields {
		c := storedColumn{Column: src.Column(field.Name), position: position}
		if c.Column == nil {
			continue
		}
		if old := c.Field(); old.Type != field.Type || old.Multi != field.Multi {
			return nil, fmt.Errorf("column %s is stored as %s, which is not its type in the schema", field.Name, old.Type)
		}
		if c.Stats().HasNulls {
			c.nulls = make([]segment.Mask, segment.Blocks(src.Len()))
			for block := range c.nulls {
				c.Nulls(block, &c.nulls[block])
			}
		}
		stored = append(stored, c)
	}
	return stored, nil
}

func (c *storedColumn) read(rows []uint32, dst *vector.Vector) {
	c.Read(segment.Listed(rows), dst)
	for i, row := range rows {
		if c.nulls != nil && c.nulls[row/segment.BlockRows].Has(row) {
			dst.SetNull(i)
		}
	}
}
