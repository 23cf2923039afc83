package index

import (
	"context"
	"io"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/index"
)

// Writer gathers rows of ordinary Go values in memory, and writes them as a segment file. It serves one goroutine.
// Within a release, the same rows and options give the same bytes.
type Writer index.Writer

// NewWriter returns a writer without rows. A fault in the schema or the options is reported on writing.
func NewWriter(schema *format.Schema, options Options) *Writer {
	return (*Writer)(index.NewWriter(schema, options.internal()))
}

// Append adds a row, with a value for each column of the schema. After an error nothing has changed.
//
//	INT, LONG      any integer type
//	FLOAT, DOUBLE  float32, float64 or any integer type
//	BOOLEAN        bool
//	TIMESTAMP      time.Time, or milliseconds since 1970
//	STRING, JSON   string or []byte
//	BYTES          []byte or string
//	BIG_DECIMAL    a string such as "-12.50"
//
// A multi-value column takes a slice of these. nil, or an empty slice of values, is a null.
func (w *Writer) Append(row ...any) error { return (*index.Writer)(w).Append(row...) }

// Encode writes the rows so far to out, in one pass.
func (w *Writer) Encode(ctx context.Context, out io.Writer) (Summary, error) {
	summary, err := (*index.Writer)(w).Encode(ctx, out)
	return summarize(summary), err
}

// WriteFile writes the rows so far to a file, which appears whole and synced, or not at all.
func (w *Writer) WriteFile(ctx context.Context, path string) (Summary, error) {
	summary, err := (*index.Writer)(w).WriteFile(ctx, path)
	return summarize(summary), err
}
