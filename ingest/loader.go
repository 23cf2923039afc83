// Package ingest turns CSV, TSV, JSON, Avro and Parquet files into segment files, as gamay segment build does.
// docs/loading.md says how files are read.
package ingest

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/ingest"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Options say how to read files. Whatever is left out is detected.
type Options struct {
	// Format is csv, tsv, json, jsonl, avro or parquet.
	Format string
	// Encoding is a name such as utf-16le or windows-1251.
	Encoding string
	// CSV holds the properties of Pinot's CSV reader, such as delimiter and header.
	CSV map[string]string
	// SegmentRows is the most rows in a segment. Zero means a little over a million.
	SegmentRows int
	// MaxErrors is how many bad rows are left out before the load fails. Below zero, there is no limit.
	MaxErrors int64
	// Rejected, if set, is handed each row that is left out, by one goroutine at a time. An error ends the load.
	Rejected func(RejectedRow) error
	// Note, if set, hears of each guess and oddity that a user should know about.
	Note func(string)
}

// RejectedRow is a record that a load left out.
type RejectedRow struct {
	File   string
	Line   int64 // in Avro and Parquet, the row
	Reason string
	Text   string // as the file has it, or else as JSON
}

// Loader turns files into segments, in bounded memory. It serves one goroutine, and after an error it can only be closed.
type Loader struct {
	loader *ingest.Loader
	dir    string
}

// NewLoader returns a loader that puts its segments in dir, which must exist. schema and tableConfig are JSON, in
// Pinot's shapes: the config's transforms, filter and indexes apply.
func NewLoader(dir string, schema, tableConfig []byte, o Options) (*Loader, error) {
	columns, badSchema := config.ParseSchema(schema)
	table, badTable := config.ParseTable(tableConfig)
	if err := errors.Join(badSchema, badTable); err != nil {
		return nil, err
	}
	if err := table.Validate(columns); err != nil {
		return nil, err
	}
	options := ingest.LoadOptions{
		File:        ingest.FileOptions{Format: o.Format, Encoding: o.Encoding, CSV: o.CSV, Note: o.Note},
		SegmentRows: o.SegmentRows, MaxErrors: o.MaxErrors,
	}
	if o.Rejected != nil {
		options.Rejected = func(row ingest.RejectedRow) error { return o.Rejected(RejectedRow(row)) }
	}
	loader, err := ingest.NewLoader(columns, table, dir, options)
	if err != nil {
		return nil, err
	}
	return &Loader{loader, dir}, nil
}

// Add reads a file, which may be compressed, to its end. Its name is for messages, and hints at its format.
func (l *Loader) Add(ctx context.Context, name string, r io.Reader) error {
	return l.loader.Add(ctx, name, r)
}

// Finish builds the last segment, and returns the paths of all, in the order of their rows. The files are synced.
func (l *Loader) Finish(ctx context.Context) (paths []string, err error) {
	files, err := l.loader.Finish(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		path := filepath.Join(l.dir, file.Name+".gamay")
		if err := syncFile(file.Path); err != nil {
			return paths, err
		}
		if err := vfs.Publish(vfs.OS, file.Path, path); err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Close stops the loader, and removes whatever it wrote apart from the files that [Loader.Finish] returned.
func (l *Loader) Close() error { return l.loader.Close() }
