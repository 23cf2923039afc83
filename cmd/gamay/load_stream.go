package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/ingest"
	"github.com/gamaydb/gamay/ingest/insert"
	"github.com/gamaydb/gamay/ingest/pipeline"
	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/ddl"
)

// streamLoad takes the rows of files to a realtime table through its stream, so that they meet its keys.
// All are checked, and kept in a file, before the first is sent.
type streamLoad struct {
	lines  *insert.Lines
	checks *pipeline.Checks
	file   *os.File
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

// eachPiece visits the lines, a few megabytes at a time.
func (l *streamLoad) eachPiece(visit func(piece []byte) error) error {
	const pieceBytes = 2 << 20
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(l.file); ; {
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

// sendRows pushes the rows in order, after it has deleted those of the range that they replace.
func (c *loadCommand) sendRows(ctx context.Context, server tableServer, rows *streamLoad, within *ingest.TimeRange) error {
	if within != nil {
		if err := server.deleteStreamed(ctx, c.table.TimeColumn, within); err != nil {
			return fmt.Errorf("nothing was loaded, since the rows of the range cannot be deleted: %w", err)
		}
	}
	var sent int64
	var pending bool
	total := c.loader.Stats().Rows
	err := rows.eachPiece(func(piece []byte) error {
		c.status.showf("Sending row %d of %d", sent+1, total)
		reply, err := server.push(ctx, piece)
		sent, pending = sent+reply.Rows, reply.Pending
		return err
	})
	switch {
	case err != nil && within != nil:
		return fmt.Errorf("the range was emptied, and only %d of %d rows are confirmed: run the load again: %w", sent, total, err)
	case err != nil:
		return fmt.Errorf("only the first %d of %d rows are confirmed: %w", sent, total, err)
	case pending:
		c.status.note("the rows are in the table's stream, and show once the table has read them")
	}
	return nil
}

type pushReply struct {
	Rows    int64
	Pending bool
}

// push repeats a request for as long as a server may take to restart, or to trim its log. Its key keeps it from counting twice.
func (s tableServer) push(ctx context.Context, lines []byte) (reply pushReply, err error) {
	const timeout, pause = time.Minute, 250 * time.Millisecond
	path := "/ingest/" + url.PathEscape(s.table) + "?await=true&idempotencyKey=" + rand.Text()
	for deadline := time.Now().Add(timeout); ; {
		err = s.call(ctx, http.MethodPost, path, "application/x-ndjson", bytes.NewReader(lines), &reply)
		refused, answered := errors.AsType[*apiError](err)
		final := answered && refused.Status != http.StatusTooManyRequests && refused.Status != http.StatusServiceUnavailable
		if err == nil || final || time.Now().After(deadline) {
			return reply, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return reply, err
		}
	}
}

// deleteStreamed deletes the rows of a range from the table's realtime half.
func (s tableServer) deleteStreamed(ctx context.Context, timeColumn string, within *ingest.TimeRange) error {
	instant := func(ms int64) string { return time.UnixMilli(ms).UTC().Format("'2006-01-02 15:04:05.000'") }
	text := fmt.Sprintf("DELETE FROM %s WHERE %s >= TIMESTAMP %s AND %[2]s < TIMESTAMP %[4]s",
		ddl.Name(config.JoinName(s.table, config.Realtime)), ddl.Name(timeColumn), instant(within.From), instant(within.To))
	_, err := s.shortAnswer(ctx, "SET dialect = 'standard'; "+text)
	return err
}

// finishReplacing deletes the streamed rows that a new offline segment replaces. It hides only those between its own.
func (c *loadCommand) finishReplacing(ctx context.Context, server tableServer, within *ingest.TimeRange) error {
	err := server.deleteStreamed(ctx, c.table.TimeColumn, within)
	if refused, ok := errors.AsType[*apiError](err); ok && refused.Status == http.StatusForbidden {
		c.status.note("only an admin can delete the streamed rows of the range, so those at times that the files lack still count")
		return nil
	}
	if err != nil {
		return fmt.Errorf("the files are loaded, but streamed rows of the range may still count: run the load again: %w", err)
	}
	return nil
}
