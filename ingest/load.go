package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/config"
)

// LoadOptions says how to read files and name their segments. The zero value detects everything.
type LoadOptions struct{}

// ParseBatchConfig reads the batchConfigMapStr of /ingestFromFile.
func ParseBatchConfig(text string) (LoadOptions, error) { return LoadOptions{}, nil }

// SegmentFile is a segment that a Loader has built.
type SegmentFile struct {
	Name, Path string
	Summary    index.Summary
}

// Loader turns files into segments.
type Loader struct{}

// NewLoader returns a loader that works in a folder of its own inside dir.
func NewLoader(schema *config.Schema, table *config.Table, dir string, opts LoadOptions) (*Loader, error) {
	return nil, errors.ErrUnsupported
}

// Add reads a file to its end.
func (l *Loader) Add(ctx context.Context, name string, r io.Reader) error {
	return errors.ErrUnsupported
}

// Finish builds the last segment and returns them all. The files last until Close, unless they are moved.
func (l *Loader) Finish(ctx context.Context) ([]SegmentFile, error) {
	return nil, errors.ErrUnsupported
}

// Close removes the loader's folder.
func (l *Loader) Close() error { return nil }
