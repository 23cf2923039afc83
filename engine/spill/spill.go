// Package spill keeps on disk the rows that a query has no memory for.
//
// A file loses its name as soon as it is open, so nothing is left behind however the process ends.
package spill

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"os"
	"sync/atomic"

	"github.com/gamaydb/gamay/engine/codec"
	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Space is the disk that all queries of a node share.
type Space struct {
	// FS stands in for vfs.OS.
	FS vfs.FS
	// Folder is where files are made. If it is empty, that is the system's folder for temporary files.
	Folder string
	// Quota is the bytes that may be on disk at once.
	Quota int64
	used  atomic.Int64
}

// Used returns the bytes that are on disk now.
func (s *Space) Used() int64 { return s.used.Load() }

// Reserve counts disk that a query holds in some other file, if the quota has room for it.
func (s *Space) Reserve(bytes int64) (release func(), ok bool) {
	release = func() { s.used.Add(-bytes) }
	if s.used.Add(bytes) > s.Quota {
		release()
		return nil, false
	}
	return release, true
}

// File holds frames of rows. Several goroutines may write and read it at once.
type File struct {
	space *Space
	file  *os.File
	size  atomic.Int64
	named bool // where an open file cannot be removed
}

// Frame is the place of a batch in its file.
type Frame struct {
	Rows   int
	offset int64
	size   int
}

// Create returns an empty file.
func (s *Space) Create() (*File, error) {
	file, err := os.CreateTemp(s.Folder, ".spill-*")
	if err != nil {
		return nil, diskError(err)
	}
	return &File{space: s, file: file, named: os.Remove(file.Name()) != nil}, nil
}

func diskError(err error) error {
	return fault.New(fault.ResourceLimit, "the query has outgrown its memory, and cannot use the disk: %v", err)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const checksumSize = 4

// Write adds a batch. It encodes it in scratch, which it may grow.
func (f *File) Write(rows vector.Batch, scratch *[]byte) (Frame, error) {
	*scratch = codec.AppendFrame((*scratch)[:0], rows)
	frame, err := f.WriteBytes(scratch)
	frame.Rows = rows.Len()
	return frame, err
}

// WriteBytes adds rows that are already encoded. It appends their checksum to them.
func (f *File) WriteBytes(encoded *[]byte) (Frame, error) {
	data := binary.LittleEndian.AppendUint32(*encoded, crc32.Checksum(*encoded, castagnoli))
	*encoded = data
	frame := Frame{offset: f.size.Add(int64(len(data))) - int64(len(data)), size: len(data)}
	if f.space.used.Add(int64(len(data))) > f.space.Quota {
		return frame, fault.New(fault.ResourceLimit, "the query has outgrown its memory, and running queries hold all of their %d MiB of disk: "+
			"narrow it, or raise --query-memory or --spill-quota", f.space.Quota>>20)
	}
	err := cmp.Or(f.space.FS, vfs.OS).Modify(f.file.Name(), func() error {
		_, err := f.file.WriteAt(data, frame.offset)
		return err
	})
	if err != nil {
		return frame, diskError(err)
	}
	return frame, nil
}

// Read fills vectors, which have their types, with a batch. Their texts borrow scratch.
func (f *File) Read(frame Frame, rows vector.Batch, scratch *[]byte) error {
	data, err := f.ReadBytes(frame, scratch)
	if err != nil {
		return err
	}
	return codec.ReadFrame(data, rows)
}

// ReadBytes returns what WriteBytes was given. It lies in scratch.
func (f *File) ReadBytes(frame Frame, scratch *[]byte) ([]byte, error) {
	*scratch = vector.Sized(*scratch, frame.size)
	if _, err := f.file.ReadAt(*scratch, frame.offset); err != nil {
		return nil, diskError(err)
	}
	data, checksum := (*scratch)[:frame.size-checksumSize], (*scratch)[frame.size-checksumSize:]
	if crc32.Checksum(data, castagnoli) != binary.LittleEndian.Uint32(checksum) {
		return nil, fault.New(fault.Execution, "the disk has changed rows that the query kept in %s", f.file.Name())
	}
	return data, nil
}

// Size returns the bytes that have been written.
func (f *File) Size() int64 { return f.size.Load() }

// Close frees the file's disk space.
func (f *File) Close() {
	_ = f.file.Close() // nothing of it is wanted any more
	if f.named {
		_ = os.Remove(f.file.Name())
	}
	f.space.used.Add(-f.size.Swap(0))
}
