// Package index writes and reads segment files. FORMAT.md specifies their bytes, and package engine runs SQL on them.
package index

import (
	"io/fs"
	"iter"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/internal/index"
)

// Segment is an open segment file. Any number of goroutines may use it.
//
// Errors about its bytes are a [*format.DamageError], which wraps [format.ErrTooNew] if a later release wrote them.
type Segment index.Segment

// Open maps a segment file into memory. It reads no column, so it takes the same time for any size.
func Open(path string) (*Segment, error) {
	s, err := index.Open(path)
	return (*Segment)(s), err
}

// FromBytes reads a segment from data, which must not change afterwards. The name is for errors.
func FromBytes(name string, data []byte) (*Segment, error) {
	s, err := index.FromBytes(name, data)
	return (*Segment)(s), err
}

// Close unmaps the file, once the reads and queries under way have ended. Later ones fail with [fs.ErrClosed].
func (s *Segment) Close() error { return (*index.Segment)(s).Close() }

// Schema returns the columns. It is shared, and must not be changed.
func (s *Segment) Schema() *format.Schema { return (*index.Segment)(s).Schema() }

// Summary describes a segment file.
type Summary struct {
	Rows  int
	Bytes int64
	// Hash identifies the file's content, in 16 hexadecimal digits.
	Hash string
	// MinTime and MaxTime are the extremes of [Options.TimeColumn], as stored. They are Null without one, or without rows.
	MinTime, MaxTime format.Value
	// Partitions lists, for each column with a [Partitioning], the partitions that its rows fall in, ascending.
	Partitions map[string][]int
}

func summarize(s index.Summary) Summary {
	return Summary{Rows: s.Rows, Bytes: s.Bytes, Hash: s.Hash, MinTime: s.MinTime, MaxTime: s.MaxTime, Partitions: s.Partitions}
}

// Summary describes the file.
func (s *Segment) Summary() Summary { return summarize((*index.Segment)(s).Summary()) }

// Rows yields each row in turn, with the named columns or else with all. It ends after the first error.
//
// The values are the caller's to keep: int64, float64, bool, time.Time in UTC, string (also for a BIG_DECIMAL)
// or []byte; []any in a multi-value column; nil for a null.
func (s *Segment) Rows(columns ...string) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		file := (*index.Segment)(s)
		if !file.AcquireOpen() {
			yield(nil, fs.ErrClosed)
			return
		}
		defer file.Release()
		file.Rows(columns...)(yield)
	}
}

// Verify checks every byte of the file. Without it, bytes are checked when they are first read.
func (s *Segment) Verify() error {
	file := (*index.Segment)(s)
	if !file.AcquireOpen() {
		return fs.ErrClosed
	}
	defer file.Release()
	return file.Verify()
}
