package index

import (
	"errors"

	"github.com/gamaydb/gamay/internal/segment"
)

// Segment is an open segment file. It starts with one reference, and is unmapped when the last is released.
type Segment struct{}

// Open maps a segment file. It reads no column. Errors about damage are a *format.DamageError.
func Open(path string) (*Segment, error) { return nil, errors.ErrUnsupported }

// FromBytes reads a segment that is held in memory.
func FromBytes(name string, data []byte) (*Segment, error) { return nil, errors.ErrUnsupported }

// Acquire takes a reference. It returns false if the last one has gone.
func (s *Segment) Acquire() bool { return false }

// Release gives a reference back.
func (s *Segment) Release() {}

// Source returns the rows, which may be read for as long as a reference is held.
func (s *Segment) Source() segment.Source { return nil }

// Verify checks every byte of the file.
func (s *Segment) Verify() error { return errors.ErrUnsupported }

// Summary describes the file.
func (s *Segment) Summary() Summary { return Summary{} }

// ArrivalOrder returns, for each row, where it stood before sorting. It is nil if no row moved,
// or if the file was built without KeepArrivalOrder.
func (s *Segment) ArrivalOrder() ([]uint32, error) { return nil, errors.ErrUnsupported }
