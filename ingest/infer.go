package ingest

import (
	"context"
	"io"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/datafile"
	"github.com/gamaydb/gamay/ingest/infer"
	"github.com/gamaydb/gamay/internal/config"
)

// Inference proposes a table for the files that it has read.
type Inference struct {
	Options Options
	// Types overrules the inferred types of the columns that it names.
	Types map[string]format.Type
	// TimeColumn names the time column, or is "none". If it is empty, a fitting one is chosen.
	TimeColumn string
	// Replication is the number of copies of each segment. Zero means one.
	Replication int

	fields infer.Fields
}

// Add reads a file to its end. Its name is for messages, and hints at its format.
func (i *Inference) Add(ctx context.Context, name string, r io.Reader) error {
	options, err := i.Options.forFiles()
	if err != nil {
		return err
	}
	for column, t := range i.Types {
		if t == format.String {
			options.Texts = append(options.Texts, column)
		}
	}
	file, err := datafile.Open(name, r, options)
	if err != nil {
		return err
	}
	defer file.Close()
	return i.fields.Add(ctx, file)
}

// Table returns the schema and the config of an offline table, with types that lose nothing, a time column and indexes.
func (i *Inference) Table(name string) (*config.Schema, *config.Table, error) {
	return i.fields.Table(name, infer.Choices{Types: i.Types, TimeColumn: i.TimeColumn, Replication: i.Replication, Note: i.Options.note})
}

// IsDataFile reports whether a file's name says that it is in a format that can be loaded, compressed or not.
func IsDataFile(name string) bool { return datafile.IsDataName(name) }
