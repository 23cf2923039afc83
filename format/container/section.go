package container

import (
	"fmt"
	"sync/atomic"
)

// Section is a stretch of a file whose checksums are checked, chunk by chunk, on first touch.
type Section struct {
	SectionID
	file    *File
	offset  int
	data    []byte // its capacity reaches the end of the file
	checked []atomic.Uint64
}

func newSection(f *File, e entry) *Section {
	checked := make([]atomic.Uint64, (chunks(int(e.size))+63)/64)
	return &Section{SectionID: e.SectionID, file: f, offset: int(e.offset), data: f.Data[e.offset:][:e.size], checked: checked}
}

// Len returns the size of the section, without its checksums.
func (s *Section) Len() int { return len(s.data) }

func (s *Section) end() int { return s.offset + len(s.data) + 4*chunks(len(s.data)) }

// Name says which section this is, for people.
func (s *Section) Name() string {
	switch {
	case s.Kind.OfColumn() && s.file.ColumnName != nil:
		return fmt.Sprintf("%v of %s", s.Kind, s.file.ColumnName(s.Owner))
	case s.Kind.OfColumn():
		return fmt.Sprintf("%v of column %d", s.Kind, s.Owner)
	case s.Kind == SectionStarTree:
		return fmt.Sprintf("%v %d", s.Kind, s.Owner)
	default:
		return s.Kind.String()
	}
}

// Bytes returns size bytes from position at, having checked that they exist and match their checksums.
func (s *Section) Bytes(at, size int) []byte {
	if at < 0 || size < 0 || size > len(s.data)-at {
		s.Fail(min(max(at, 0), len(s.data)), "%d bytes at position %d lie outside the section's %d", size, at, len(s.data))
	}
	for chunk := uint(at) / chunkSize; chunk*chunkSize < uint(at+size); chunk++ {
		if s.checked[chunk/64].Load()>>(chunk%64)&1 == 0 {
			s.check(int(chunk))
		}
	}
	return s.data[at : at+size]
}

func (s *Section) check(chunk int) {
	from := chunk * chunkSize
	to := min(from+chunkSize, len(s.data))
	if checksum(s.data[from:to]) != le.Uint32(s.file.Data[s.offset+len(s.data)+4*chunk:]) {
		s.Fail(from, "checksum mismatch in the %d bytes from here", to-from)
	}
	s.checked[chunk/64].Or(1 << (chunk % 64))
}

// Unchecked returns the whole section, for a reader that remembers which parts it has passed through Bytes.
func (s *Section) Unchecked() []byte { return s.data }

// Fail unwinds to Guard with an error about position at.
func (s *Section) Fail(at int, format string, args ...any) {
	s.file.fail(s.Name(), s.offset+at, format, args...)
}

// Explained reports whether the file has a listener for Explain.
func (s *Section) Explained() bool { return s.file.Explain != nil }

// Explain says what some bytes mean, if the file has a listener.
func (s *Section) Explain(at, size int, format string, args ...any) {
	if s.Explained() && size > 0 {
		s.file.Explain(s.offset+at, size, fmt.Sprintf(format, args...))
	}
}
