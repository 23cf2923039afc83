package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest/insert"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
)

// streamLoad takes the rows of files to a realtime table through its stream, so that they meet its keys.
// All are checked, and kept in a file, before the first is sent.
type streamLoad struct {
	lines  *insert.Lines
	checks *pipeline.Checks
	file   *os.File
	size   int64 // of the file
	text   []byte

	// replay reads lines as the table will, if its transforms or filter could then make other rows of them.
	replay   *pipeline.Stream
	replayed vector.Batch
}

func newStreamLoad(schema *config.Schema, table *config.Table, dir string) (l *streamLoad, err error) {
	var names []string
	for _, field := range schema.Fields {
		names = append(names, field.Name)
	}
	l = &streamLoad{checks: pipeline.NewChecks(schema, table), replayed: vector.NewBatch(table.Columns(schema))}
	if l.lines, err = insert.NewLines(schema, table, names); err != nil {
		return nil, err
	}
	transforms, err := table.Transforms(schema)
	if err == nil && (len(transforms) > 0 || table.Ingestion.Filter != nil) {
		l.replay, err = pipeline.NewStream(schema, table, 0)
	}
	if err == nil {
		l.file, err = os.CreateTemp(dir, "rows-")
	}
	return l, err
}

func (l *streamLoad) add(batch vector.Batch) (err error) {
	if err := l.checks.Apply(batch, 0); err != nil {
		return err
	}
	if l.text, err = l.lines.Append(l.text[:0], batch); err != nil {
		return err
	}
	if l.replay != nil && !l.survives(batch) {
		return errors.New("the table's filter or transforms need fields that are not among its columns, " +
			"and would change these rows: send the records to its stream as they are")
	}
	l.size += int64(len(l.text))
	_, err = l.file.Write(l.text)
	return err
}

// survives reports whether the table keeps each line of a batch, and computes nothing in place of its nulls.
func (l *streamLoad) survives(batch vector.Batch) bool {
	l.replayed.Reset()
	for line := range bytes.Lines(l.text) {
		if l.replay.Append(context.Background(), l.replayed, &stream.Message{Value: line}) != nil {
			return false
		}
	}
	return l.replayed.Len() == batch.Len() && slices.EqualFunc(batch, l.replayed, func(a, b *vector.Vector) bool {
		for row := range a.Len() {
			if a.IsNull(row) != b.IsNull(row) {
				return false
			}
		}
		return true
	})
}

func (l *streamLoad) whole() *io.SectionReader { return io.NewSectionReader(l.file, 0, l.size) }

// eachPiece visits the lines, a few megabytes at a time.
func (l *streamLoad) eachPiece(visit func(piece []byte) error) error {
	const pieceBytes = 2 << 20
	for lines := bufio.NewReader(l.whole()); ; {
		piece, err := io.ReadAll(io.LimitReader(lines, pieceBytes))
		if err != nil || len(piece) == 0 {
			return err
		}
		rest, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err := visit(append(piece, rest...)); err != nil {
			return err
		}
	}
}
