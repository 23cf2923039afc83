package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/pool"
)

// Copy hands the listed rows of src to emit, a batch at a time, with the table's present columns. Each batch is one
// step of background work.
func Copy(
	ctx context.Context, src segment.Source, rows []uint32, schema *config.Schema, table *config.Table, emit func(vector.Batch) error,
) error {
	filler, err := pipeline.NewFiller(schema, table, src.Schema())
	if err != nil {
		return err
	}
	columns := table.Columns(schema)
	width := len(columns.Fields)
	columns.Fields = append(columns.Fields, filler.Dropped()...)
	var stored []storedColumn
	damage := src.Guard(func() { stored, err = storedColumns(src, columns) })
	if err = cmp.Or(damage, err); err != nil {
		return err
	}
	batch := vector.NewBatch(columns)
	copyBatch := func(list []uint32) error {
		batch.Reset()
		for _, column := range stored {
			column.read(list, src.Len(), batch[column.position])
		}
		filler.Fill(batch, len(list))
		return emit(batch[:width])
	}
	for list := range slices.Chunk(rows, segment.BlockRows) {
		err := pool.Default.Run(ctx, pool.Background, 1, func(int) (err error) {
			damage := src.Guard(func() { err = copyBatch(list) })
			return cmp.Or(damage, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storedColumn is a column of the table that a segment has.
type storedColumn struct {
	segment.Column
	position int            // in the table's columns
	nulls    []segment.Mask // by block, or nil if there are none
}

func storedColumns(src segment.Source, columns *format.Schema) (stored []storedColumn, _ error) {
	for position, field := range columns.Fields {
		c := storedColumn{Column: segment.ColumnOf(src, &field), position: position}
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

func (c *storedColumn) read(rows []uint32, total int, dst *vector.Vector) {
	c.Read(chosen(rows, total), dst)
	if c.nulls == nil {
		return
	}
	for i, row := range rows {
		if c.nulls[row/segment.BlockRows].Has(row) {
			dst.SetNull(i)
		}
	}
}

// chosen returns a whole block if the rows are one, since that is unpacked at once and not row by row.
func chosen(rows []uint32, total int) segment.Rows {
	whole := segment.WholeBlock(int(rows[0])/segment.BlockRows, total)
	if rows[0]%segment.BlockRows == 0 && len(rows) == whole.N && rows[len(rows)-1] == rows[0]+uint32(whole.N-1) && slices.IsSorted(rows) {
		return whole
	}
	return segment.Listed(rows)
}
