// Package rewrite makes new segment files from the rows of old ones. Merges, compaction, rollups, reloads and the
// replacement of a range of time all copy their rows here, column to column, under the table's current schema.
//
// [Split] decides which rows go into which file, and [Piece.Write] writes one. The same inputs give the same bytes.
package rewrite

import (
	"context"
	"io"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/rollup"
)

// Input is a segment whose rows are rewritten.
type Input struct {
	File *index.Segment
	// Dropped holds the rows to leave out, numbered by order of arrival. It may be nil.
	Dropped *roaring.Bitmap
}

// Options describe the files that a rewrite makes. The fields after Table may be left zero.
type Options struct {
	Schema *config.Schema
	Table  *config.Table

	// No file has rows from both sides of a time in Cuts, which ascend, or from two buckets of the length Bucket.
	Cuts   []int64
	Bucket time.Duration
	// KeepPartitions keeps apart the inputs that lie in different partitions.
	KeepPartitions bool
	// MaxRows is the most rows that go into one file.
	MaxRows int

	// Round moves each row's time back to a multiple of this length.
	Round time.Duration
	// Aggregates, unless it is nil, makes one row of those that agree in every column that it does not name.
	Aggregates map[string]rollup.Function

	// Progress is told of each batch of rows that has been read.
	Progress func(rows int)
}

// Write writes the piece as a segment file. Its rows arrive in the order of the inputs, and keep their order within each.
func (p *Piece) Write(ctx context.Context, w io.Writer) (index.Summary, error) {
	o := p.options
	columns, indexes := o.Table.Columns(o.Schema), o.Table.IndexOptions()
	if o.Aggregates == nil {
		rows := NewBuffer(columns, indexes)
		if err := p.read(ctx, columns, rows.Append); err != nil {
			return index.Summary{}, err
		}
		return index.Build(ctx, w, rows.Source(), indexes)
	}
	groups, err := rollup.NewTable(columns, o.Aggregates)
	if err != nil {
		return index.Summary{}, err
	}
	err = p.read(ctx, columns, func(batch vector.Batch) error {
		groups.Add(batch)
		return nil
	})
	if err != nil {
		return index.Summary{}, err
	}
	return index.BuildBatch(ctx, w, columns, groups.Rows(), indexes)
}

// read hands the piece's rows to emit, with their times rounded.
func (p *Piece) read(ctx context.Context, columns *format.Schema, emit func(vector.Batch) error) error {
	o := p.options
	rounder := newRounder(o, columns)
	for _, part := range p.parts {
		err := Copy(ctx, part.file.Source(), part.rows, o.Schema, o.Table, func(batch vector.Batch) error {
			if o.Progress != nil {
				o.Progress(batch.Len())
			}
			return emit(rounder.round(batch))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Rebuild writes the rows of a segment again, with a table's present columns and indexes. A column that the segment
// lacks is computed by its transform, where the other columns suffice for that, and is otherwise null. Stored values
// never change, no row is dropped, and each row keeps its number in the order of arrival, by which DELETE names it.
func Rebuild(ctx context.Context, w io.Writer, old *index.Segment, schema *config.Schema, table *config.Table) (index.Summary, error) {
	order, err := Input{File: old}.rows()
	if err != nil {
		return index.Summary{}, err
	}
	return rebuild(ctx, w, old, order, schema, table)
}

// rebuild is Rebuild for rows that arrived in the order of the listed places.
func rebuild(
	ctx context.Context, w io.Writer, old *index.Segment, order []uint32, schema *config.Schema, table *config.Table,
) (index.Summary, error) {
	indexes := table.IndexOptions()
	indexes.KeepArrivalOrder = true
	rows := NewBuffer(table.Columns(schema), indexes)
	if err := Copy(ctx, old.Source(), order, schema, table, rows.Append); err != nil {
		return index.Summary{}, err
	}
	return index.Build(ctx, w, rows.Source(), indexes)
}

// NewBuffer returns a mutable segment that is only there to be built, and so needs no index for queries.
func NewBuffer(columns *format.Schema, options index.Options) *index.Mutable {
	encodings := index.Options{Columns: map[string]index.ColumnOptions{}}
	for name, column := range options.Columns {
		encodings.Columns[name] = index.ColumnOptions{Raw: column.Raw}
	}
	return index.NewMutable(columns, encodings)
}
