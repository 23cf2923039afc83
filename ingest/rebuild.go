package ingest

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/ingest/internal/pipeline"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/segment"
	"github.com/gamaydb/gamay/internal/vector"
)

// Rebuild writes the rows of a segment again, with a table's present columns and indexes. A column that the segment
// lacks is computed by its transform, where the other columns suffice for that, and is otherwise null. Stored values
// never change, no row is dropped, and a segment that knows the order in which its rows arrived keeps it.
func Rebuild(ctx context.Context, w io.Writer, old *index.Segment, schema *config.Schema, table *config.Table) (index.Summary, error) {
	src, columns := old.Source(), table.Columns(schema)
	filler, err := pipeline.NewFiller(schema, table, src.Schema())
	if err != nil {
		return index.Summary{}, err
	}
	order, err := rowsByArrival(old)
	if err != nil {
		return index.Summary{}, err
	}
	rows, batch := newBuffer(columns, table.IndexOptions()), vector.NewBatch(columns)
	damage := src.Guard(func() {
		var stored []storedColumn
		stored, err = storedColumns(src, columns)
		for list := range slices.Chunk(order, segment.BlockRows) {
			if err != nil || ctx.Err() != nil {
				return
			}
			batch.Reset()
			for _, column := range stored {
				column.read(list, batch[column.position])
			}
			filler.Fill(batch, len(list))
			err = rows.Append(batch)
		}
	})
	for _, failure := range []error{damage, err, ctx.Err()} {
		if failure != nil {
			return index.Summary{}, failure
		}
	}
	return index.Build(ctx, w, rows.Source(), table.IndexOptions())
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
