package index

import (
	"context"
	"io"
	"io/fs"
	"sync/atomic"
	"unsafe"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/index/sealed"
	"github.com/gamaydb/gamay/mmap"
)

// Segment is an open segment file. It starts with one reference, and is unmapped when the last is released.
// Any number of goroutines may use it while they hold one.
type Segment struct {
	rows    *sealed.Segment
	mapping *mmap.Mapping // nil if the bytes are on the heap
	closed  atomic.Bool
}

// Open maps a segment file. It reads no column. Errors about damage are a *format.DamageError.
func Open(path string) (*Segment, error) {
	mapping, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	rows, err := sealed.Open(path, mapping.Bytes())
	if err != nil {
		mapping.Release()
		return nil, err
	}
	return &Segment{rows: rows, mapping: mapping}, nil
}

// FromBytes reads a segment that is held in memory, which must not change. It needs no references.
func FromBytes(name string, data []byte) (*Segment, error) {
	if uintptr(unsafe.Pointer(unsafe.SliceData(data)))%8 != 0 { // tables are read in place, as words
		words := make([]uint64, len(data)/8+1)
		data = append(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(data))[:0], data...)
	}
	rows, err := sealed.Open(name, data)
	if err != nil {
		return nil, err
	}
	return &Segment{rows: rows}, nil
}

// Acquire takes a reference. It returns false if the last one has gone.
func (s *Segment) Acquire() bool { return s.mapping == nil || s.mapping.Acquire() }

// Release gives a reference back.
func (s *Segment) Release() {
	if s.mapping != nil {
		s.mapping.Release()
	}
}

// Close gives back the first reference, so the file is unmapped once the reads and queries under way have ended.
// Later ones fail with [fs.ErrClosed].
func (s *Segment) Close() error {
	if s.closed.Swap(true) {
		return fs.ErrClosed
	}
	s.Release()
	return nil
}

// AcquireOpen is Acquire, but it also fails after Close.
func (s *Segment) AcquireOpen() bool { return !s.closed.Load() && s.Acquire() }

// Source returns the rows, which may be read for as long as a reference is held.
func (s *Segment) Source() segment.Source { return s.rows }

// Schema returns the columns. It is shared, and must not be changed.
func (s *Segment) Schema() *format.Schema { return s.rows.Schema() }

// Summary describes the file.
func (s *Segment) Summary() Summary {
	return summarize(s.Schema(), &s.rows.Meta, s.rows.Size(), s.rows.Hash())
}

// ArrivalOrder returns, for each row, where it stood before sorting. It is nil if no row moved,
// or if the file was built without KeepArrivalOrder.
func (s *Segment) ArrivalOrder() ([]uint32, error) { return s.rows.ArrivalOrder() }

// StarTreesOf builds, in memory, the file's star-trees over some of its rows. They last as long as a reference does.
func (s *Segment) StarTreesOf(ctx context.Context, rows []uint32, configured []segment.StarTreeOptions) ([]segment.StarTree, error) {
	return s.rows.StarTreesOf(ctx, rows, configured)
}

// SectionInfo describes a section of a file.
type SectionInfo = sealed.SectionInfo

// Inspect checks every byte of the file, and describes its sections.
func (s *Segment) Inspect() ([]SectionInfo, error) {
	if s.mapping != nil {
		s.mapping.Advise(mmap.Sequential)
		defer s.mapping.Advise(mmap.Normal)
	}
	return s.rows.Inspect(nil)
}

// Verify checks every byte of the file. Without it, bytes are checked when they are first read.
func (s *Segment) Verify() error {
	if !s.AcquireOpen() {
		return fs.ErrClosed
	}
	defer s.Release()
	_, err := s.Inspect()
	return err
}

// Warm brings the whole file into memory and makes the checks that first reads would, in short steps that give way
// to queries. It finds any damage that a checksum can, at a fraction of the cost of Verify.
func (s *Segment) Warm(ctx context.Context) error {
	if s.mapping != nil {
		s.mapping.PreferHugePages()
	}
	return s.rows.Warm(ctx)
}

// HexDump writes the bytes of the file, each beside its meaning.
func (s *Segment) HexDump(w io.Writer) error { return s.rows.HexDump(w) }
