// Package insert takes the rows of a query to a table: it keeps them until the query has ended, gives them the types of
// the table's columns, and writes them as the messages of a stream.
package insert

import (
	"context"
	"sync"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/engine/output"
	"github.com/gamaydb/gamay/engine/spill"
	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/vector"
)

// NoReader is the part of an [engine.Output] whose rows nobody reads before the query has ended.
type NoReader struct{}

// Committed implements [engine.Output].
func (NoReader) Committed() bool { return false }

// Unread implements [engine.Output].
func (NoReader) Unread() int64 { return 0 }

// AwaitReader implements [engine.Output].
func (NoReader) AwaitReader(context.Context, int64) error { return nil }

// Spool is an [engine.Output] that keeps an answer on disk. So nothing is stored of a query that fails, the query is free
// to run again, and its workers never wait for a table.
type Spool struct {
	NoReader
	Disk *spill.Space
	// Check, if set, may refuse the columns before any row is computed.
	Check func(output.Table) error

	// Table describes the rows, once the query has begun.
	Table output.Table

	mu      sync.Mutex
	file    *spill.File
	frames  []spill.Frame
	scratch []byte
}

// Begin implements [engine.Output].
func (s *Spool) Begin(head engine.Head) (err error) {
	s.Close()
	s.Table = head.Table
	if s.Check != nil {
		if err := s.Check(head.Table); err != nil {
			return fault.FromRefusal(err)
		}
	}
	s.file, err = s.Disk.Create()
	return err
}

// frameRows bounds what is in memory while a frame is converted.
const frameRows = 4096

// Write implements [engine.Output].
func (s *Spool) Write(rows vector.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for from := 0; from < rows.Len(); from += frameRows {
		frame, err := s.file.Write(rows.Slice(from, min(from+frameRows, rows.Len())), &s.scratch)
		if err != nil {
			return err
		}
		s.frames = append(s.frames, frame)
	}
	return nil
}

// Size returns the bytes on disk.
func (s *Spool) Size() int64 { return s.file.Size() }

// Each visits the batches in order. Each lasts until visit returns.
func (s *Spool) Each(visit func(vector.Batch) error) error {
	batch := vector.NewBatch(&format.Schema{Fields: s.Table.Columns})
	for _, frame := range s.frames {
		if err := s.file.Read(frame, batch, &s.scratch); err != nil {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the disk.
func (s *Spool) Close() {
	if s.file != nil {
		s.file.Close()
	}
	s.file, s.frames = nil, nil
}
