package index

import (
	"context"
	"errors"
	"io"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/segment"
	"github.com/gamaydb/gamay/internal/vector"
)

// Build writes the rows of src to w as a segment file, in one pass. The same rows and options give the same bytes.
func Build(ctx context.Context, w io.Writer, src segment.Source, opts Options) (Summary, error) {
	return Summary{}, errors.ErrUnsupported
}

// BuildBatch is Build for rows that are held in vectors, which it does not change. The two give the same bytes.
func BuildBatch(ctx context.Context, w io.Writer, schema *format.Schema, rows vector.Batch, opts Options) (Summary, error) {
	return Summary{}, errors.ErrUnsupported
}
