package ingest

import (
	"context"
	"fmt"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/internal/refusal"
)

// Divert has the loader hand its rows to sink, in order, and build no segments. A batch lasts until sink returns.
func (l *Loader) Divert(sink func(vector.Batch) error) { l.divert = sink }

// TypedRows is rows that have the types of some columns of a table.
type TypedRows interface {
	// Columns names the column of each vector.
	Columns() []string
	// Each visits the batches in order. Each lasts until visit returns.
	Each(visit func(vector.Batch) error) error
}

// AddRows is Add for rows that need no decoding. The table's transforms and filter apply to them too.
func (l *Loader) AddRows(ctx context.Context, source TypedRows) error {
	defer context.AfterFunc(ctx, l.cancel)()
	rows, err := pipeline.NewRows(l.schema, l.table, pipeline.Source{Typed: true})
	if err != nil {
		return err
	}
	var positions []int
	for _, name := range source.Columns() {
		positions = append(positions, l.columns.Index(name))
	}
	stored, read := vector.NewBatch(l.columns), 0
	return source.Each(func(batch vector.Batch) error {
		stored.Reset()
		for row := range batch.Len() {
			read++
			rows.Record.Reset()
			for i, v := range batch {
				rows.Set(positions[i], v, row)
			}
			if err := rows.Append(stored, l.now); err != nil {
				return refusal.Invalid.Wrap(fmt.Errorf("row %d, %w", read, err))
			}
		}
		l.stats.Rows += int64(stored.Len())
		l.counts.Add(rows.TakeCounts())
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return l.append(stored)
	})
}
