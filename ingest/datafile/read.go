package datafile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/gamaydb/gamay/ingest/decode"
	"github.com/gamaydb/gamay/internal/pool"
)

// Worker takes the records of one chunk after another. Several work on a file at once.
type Worker interface {
	// Record returns where records are to be put.
	Record() *decode.Record
	// Take is called for each record. An error rejects it.
	Take() error
	// Commit ends a chunk. Workers commit one at a time, in the order of the file. An error ends the reading.
	Commit(rejects []*Reject) error
}

// ColumnWorker is a worker that can take a chunk of a file that stores its fields apart as it is.
type ColumnWorker interface {
	Worker
	// TakeColumns is offered all n records of a chunk, by slot. They last until Commit returns. If it declines, they
	// are handed to Take one by one.
	TakeColumns(fields []decode.Column, n int) (taken bool)
}

// Reject is a record that could not be read or was not taken.
type Reject struct {
	File     string
	Unit     string // "line" or "row"
	Position int64  // counted from 1
	Text     string // the record as the file has it, or else as JSON
	Err      error
}

func (r *Reject) Error() string {
	return fmt.Sprintf("%s, %s %d: %v", r.File, r.Unit, r.Position, r.Err)
}
func (r *Reject) Unwrap() error { return r.Err }

// reading is the state that the readers of Read share.
type reading struct {
	*File
	newWorker func() (Worker, error)
	readers   []chunkReader

	cutting sync.Mutex
	ended   bool
	// previous delivers whether the latest chunk, and so every one before it, was committed.
	previous chan bool
}

type chunkReader struct {
	worker  Worker
	scanner scanner
	chunk   chunk
	folders []folderField
}

// Read hands every record to a worker, and stops at the fault that comes first in the file.
func (f *File) Read(ctx context.Context, newWorker func() (Worker, error)) error {
	r := &reading{File: f, newWorker: newWorker, readers: make([]chunkReader, pool.Default.Cores()), previous: make(chan bool, 1)}
	r.previous <- true
	return pool.Default.Spread(ctx, pool.Background, len(r.readers), func(chunkReader int) (bool, error) { return r.step(&r.readers[chunkReader]) })
}

func (r *reading) step(l *chunkReader) (more bool, err error) {
	mine := make(chan bool, 1)
	defer func() { mine <- more }()
	previous, err := r.cut(l, mine)
	var rejects []*Reject
	if err == nil {
		rejects, err = r.decode(l)
	} else if !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s: %w", r.name, err)
	}
	if !awaitTurn(previous) || errors.Is(err, io.EOF) {
		return false, nil
	}
	if err == nil || rejects != nil {
		if failure := l.worker.Commit(rejects); failure != nil {
			return false, failure
		}
	}
	return err == nil, err
}

// awaitTurn lends the core while it waits, or the readers would keep every core from the build that holds them up.
func awaitTurn(previous chan bool) (committed bool) {
	pool.Default.Idle(func() { committed = <-previous })
	return committed
}

// cut gives a chunkReader the next chunk, and its place in the queue to commit.
func (r *reading) cut(l *chunkReader, mine chan bool) (previous chan bool, err error) {
	r.cutting.Lock()
	defer r.cutting.Unlock()
	previous, r.previous = r.previous, mine
	if r.ended {
		return previous, io.EOF
	}
	if l.worker == nil {
		if l.worker, err = r.newWorker(); err == nil {
			l.folders = folderFields(r.name, l.worker.Record())
			l.scanner, err = r.source.newScanner(l.worker.Record())
		}
	}
	if err == nil {
		err = r.source.next(&l.chunk)
	}
	r.ended = err != nil
	return previous, err
}

// offerColumns reports whether the worker took the chunk as columns. A fault is left for decode to place.
func (l *chunkReader) offerColumns() bool {
	worker, takesColumns := l.worker.(ColumnWorker)
	scanner, hasColumns := l.scanner.(*parquetScanner)
	if !takesColumns || !hasColumns {
		return false
	}
	scanner.reset(&l.chunk)
	fields, err := scanner.columns()
	if err != nil {
		return false
	}
	for _, folder := range slices.Backward(l.folders) {
		fields[folder.slot].Otherwise = folder.value
	}
	return worker.TakeColumns(fields, l.chunk.rows)
}

func (r *reading) decode(l *chunkReader) (rejects []*Reject, _ error) {
	if l.offerColumns() {
		return nil, nil
	}
	record := l.worker.Record()
	l.scanner.reset(&l.chunk)
	for {
		record.Reset()
		err := l.scanner.scan()
		if errors.Is(err, io.EOF) {
			return rejects, nil
		}
		if err == nil {
			fillFromFolders(record, l.folders)
			if err = l.worker.Take(); err == nil {
				continue
			}
		}
		position, text := l.scanner.place()
		if text == "" {
			text = asJSON(record)
		}
		reject := &Reject{File: r.name, Unit: r.unit, Position: position, Text: strings.Clone(text), Err: err}
		if errors.As(err, new(fatalError)) {
			return rejects, reject
		}
		rejects = append(rejects, reject)
	}
}

func asJSON(record *decode.Record) string {
	object := []byte{'{'}
	for slot, v := range record.Values {
		if v.Kind != decode.Null {
			object = v.AppendJSON(decode.AppendKey(object, record.Names[slot]))
		}
	}
	return string(append(object, '}'))
}
