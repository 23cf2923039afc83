package index

import (
	"context"
	"io"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index/sealed"
)

// Build writes the rows of src to w as a segment file, in one pass. The same rows and options give the same bytes.
func Build(ctx context.Context, w io.Writer, src segment.Source, opts Options) (Summary, error) {
	return build(ctx, w, src.Schema(), sealed.FromSource(src), opts)
}

// BuildBatch is Build for rows that are held in vectors, which it does not change. The two give the same bytes.
func BuildBatch(ctx context.Context, w io.Writer, schema *format.Schema, rows vector.Batch, opts Options) (Summary, error) {
	in, err := sealed.FromBatch(schema, rows)
	if err != nil {
		return Summary{}, err
	}
	return build(ctx, w, schema, in, opts)
}

func build(ctx context.Context, w io.Writer, schema *format.Schema, in sealed.Input, opts Options) (Summary, error) {
	built, err := sealed.Build(ctx, w, in, opts)
	if err != nil {
		return Summary{}, err
	}
	summary := summarize(schema, &built.Meta, built.Size, built.Hash)
	summary.Order = built.Order
	return summary, nil
}
