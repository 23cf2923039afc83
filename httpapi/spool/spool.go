// Package spool holds a body or a reply while a client sends or reads it: in memory if the budget has room, and
// otherwise in a temporary file. A slow client therefore never keeps memory from other work.
package spool

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/mmap"
)

// Space is what the buffers of one server share.
type Space struct {
	Budget *budget.Pool
	// Dir is the folder for temporary files, and MaxDisk the bytes that they may hold together.
	Dir     string
	MaxDisk int64

	onDisk atomic.Int64
}

// OnDisk returns the bytes that temporary files hold now.
func (s *Space) OnDisk() int64 { return s.onDisk.Load() }

// Memory comes in powers of two, of which the smaller ones are used again.
const minBits, maxPooledBits = 15, 22

var pools [maxPooledBits + 1]sync.Pool

// Buffer is written, then read, then closed. After a write has failed, all that follows fails in the same way.
type Buffer struct {
	space   *Space
	size    int64
	memory  *[]byte
	file    *os.File
	mapping *mmap.Mapping
	read    int64
	err     error
}

// NewBuffer returns an empty buffer that expects about so many bytes.
func (s *Space) NewBuffer(expected int64) *Buffer {
	b := &Buffer{space: s}
	b.err = b.grow(max(expected, 1<<minBits))
	return b
}

// Len returns the bytes that have been written.
func (b *Buffer) Len() int64 { return b.size }

// Err returns the first error of any write.
func (b *Buffer) Err() error { return b.err }

func (b *Buffer) Write(p []byte) (int, error) {
	end := b.size + int64(len(p))
	if b.err == nil && b.file == nil && end > int64(cap(*b.memory)) {
		b.err = b.grow(end)
	}
	switch {
	case b.err != nil:
	case b.file != nil:
		b.err = b.writeFile(p)
	default:
		*b.memory, b.size = append(*b.memory, p...), end
	}
	if b.err != nil {
		return 0, b.err
	}
	return len(p), nil
}

// grow moves what has been written to a place with room for size bytes.
func (b *Buffer) grow(size int64) error {
	var written []byte
	if b.memory != nil {
		written = *b.memory
		defer b.space.free(b.memory)
	}
	b.memory = b.space.allocate(size)
	if b.memory != nil {
		*b.memory = append(*b.memory, written...)
		return nil
	}
	file, err := os.CreateTemp(b.space.Dir, "spool-")
	if err != nil {
		return noRoom(err)
	}
	b.file, b.size = file, 0
	if err := os.Remove(file.Name()); err != nil { // so that not even a crash leaves it behind
		return noRoom(err)
	}
	return b.writeFile(written)
}

func (s *Space) allocate(size int64) *[]byte {
	power := bits.Len64(uint64(size - 1))
	if !s.Budget.TryAdd(budget.Buffers, 1<<power) {
		return nil
	}
	if power <= maxPooledBits {
		memory, reused := pools[power].Get().(*[]byte)
		if reused {
			return memory
		}
	}
	return new(make([]byte, 0, 1<<power))
}

func (s *Space) free(memory *[]byte) {
	s.Budget.Add(budget.Buffers, -int64(cap(*memory)))
	power := bits.Len(uint(cap(*memory) - 1))
	if power <= maxPooledBits {
		*memory = (*memory)[:0]
		pools[power].Put(memory)
	}
}

func (b *Buffer) writeFile(p []byte) error {
	b.size += int64(len(p))
	if b.space.onDisk.Add(int64(len(p))) > b.space.MaxDisk {
		return noRoom(fmt.Errorf("they already take %s of disk", humanize.IBytes(uint64(b.space.MaxDisk))))
	}
	if _, err := b.file.Write(p); err != nil {
		return noRoom(err)
	}
	return nil
}

func noRoom(cause error) error {
	return refusal.Overloaded.Errorf("there is no room for more bodies and replies, so try again: %w", cause)
}

// Bytes returns all that was written. It may be a mapping: it must not be changed, nor used after Close.
func (b *Buffer) Bytes() ([]byte, error) {
	if b.err == nil && b.file != nil && b.mapping == nil {
		b.mapping, b.err = mmap.Map(b.file)
	}
	switch {
	case b.err != nil:
		return nil, b.err
	case b.file != nil:
		return b.mapping.Bytes(), nil
	}
	return *b.memory, nil
}

func (b *Buffer) Read(p []byte) (n int, err error) {
	switch {
	case b.err != nil:
		return 0, b.err
	case b.read == b.size:
		return 0, io.EOF
	case b.file != nil:
		n, err = b.file.ReadAt(p[:min(int64(len(p)), b.size-b.read)], b.read)
	default:
		n = copy(p, (*b.memory)[b.read:])
	}
	b.read += int64(n)
	return n, err
}

// Rewind lets Read start again.
func (b *Buffer) Rewind() { b.read = 0 }

// WriteTo spares a buffer in memory the copying in small pieces.
func (b *Buffer) WriteTo(w io.Writer) (int64, error) {
	if b.memory == nil {
		return io.Copy(w, struct{ io.Reader }{b})
	}
	n, err := w.Write((*b.memory)[b.read:])
	b.read += int64(n)
	return int64(n), err
}

var errClosed = errors.New("the buffer is closed")

// Close gives back the memory or the file. It does nothing to a buffer that is nil or closed.
func (b *Buffer) Close() error {
	if b == nil {
		return nil
	}
	if b.memory != nil {
		b.space.free(b.memory)
	}
	if b.mapping != nil {
		b.mapping.Release()
	}
	if b.file != nil {
		b.space.onDisk.Add(-b.size)
		b.file.Close()
	}
	*b = Buffer{err: errClosed}
	return nil
}
