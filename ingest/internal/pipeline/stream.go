// Package pipeline turns the records of streams and files into rows.
package pipeline

import (
	"context"
	"errors"

	"github.com/gamaydb/gamay/ingest/stream"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/vector"
)

// Stream turns the messages of one partition into rows. It serves one goroutine.
type Stream struct{}

// Counts says what became of records, other than a row or a rejection.
type Counts struct {
	Filtered int64 // rows that the table's filter dropped
	Trimmed  int64 // values cut or replaced because of maxLength
	Nulled   int64 // values stored as null under continueOnError
}

// ErrUnavailable marks a fault that lies outside the message, and may pass. The message must be offered again.
var ErrUnavailable = errors.New("the decoder must wait")

// NewStream returns the pipeline for a partition of a realtime table.
func NewStream(schema *config.Schema, table *config.Table, partition int) (*Stream, error) {
	return &Stream{}, nil
}

// Append adds the rows of a message to dst, which has the table's columns: usually one, none if it is filtered out
// or a tombstone, several if it is unnested. They do not alias the message. After an error dst is as it was. Unless the error is
// ErrUnavailable, it is the reason why every replica rejects this message.
func (s *Stream) Append(ctx context.Context, dst vector.Batch, m *stream.Message) error {
	return ErrUnavailable
}

// TakeCounts returns the counts since it was last called.
func (s *Stream) TakeCounts() Counts { return Counts{} }
