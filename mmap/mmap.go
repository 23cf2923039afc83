// Package mmap maps memory safely. A file's mapping lasts until its last reference is released, and a fault in it
// becomes an error. Large arrays get anonymous regions or huge pages.
package mmap

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Mapping is a file mapped for reading. It holds no file descriptor, and outlives the file's removal.
type Mapping struct {
	data []byte
	refs atomic.Int64
}

// Open maps the whole of a file. The caller holds the one reference.
func Open(path string) (*Mapping, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Map(file)
}

// Map is Open for a file that is open already, and may be closed afterwards.
func Map(file *os.File) (*Mapping, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", file.Name())
	}
	m := new(Mapping)
	m.refs.Store(1)
	if info.Size() == 0 { // which mmap refuses
		return m, nil
	}
	if m.data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED); err != nil {
		if errors.Is(err, unix.ENOMEM) {
			err = fmt.Errorf("%w: the process may be at its limit of mappings (vm.max_map_count) or of address space", err)
		}
		return nil, &os.PathError{Op: "mmap", Path: file.Name(), Err: err}
	}
	return m, nil
}

// Bytes returns the file's contents. They may be read, inside Guard, for as long as a reference is held.
func (m *Mapping) Bytes() []byte { return m.data }

// Acquire takes a reference. It returns false if the last one has gone.
func (m *Mapping) Acquire() bool {
	for {
		refs := m.refs.Load()
		if refs <= 0 {
			return false
		}
		if m.refs.CompareAndSwap(refs, refs+1) {
			return true
		}
	}
}

// Release gives a reference back. The last one unmaps the file.
func (m *Mapping) Release() {
	switch refs := m.refs.Add(-1); {
	case refs < 0:
		panic("mmap: mapping released more often than acquired")
	case refs == 0 && m.data != nil:
		if err := unix.Munmap(m.data); err != nil {
			panic(fmt.Sprintf("mmap: unmapping failed: %v", err))
		}
	}
}

// Advice tells the kernel how a mapping will be read.
type Advice int

// The kinds of advice.
const (
	Normal     Advice = unix.MADV_NORMAL
	Sequential Advice = unix.MADV_SEQUENTIAL // read far ahead
	DontNeed   Advice = unix.MADV_DONTNEED   // drop the pages from this process; the next read brings them back
)

// PreferHugePages asks for what is not yet in memory to be read in pieces of 2 MiB, which can be mapped as one page each.
// It is for a file that is about to be read whole.
func (m *Mapping) PreferHugePages() {
	if m.data != nil {
		adviseHuge(m.data)
	}
}

// Advise passes advice on. It affects speed alone, so a refusal is ignored.
func (m *Mapping) Advise(advice Advice) {
	if m.data != nil {
		_ = unix.Madvise(m.data, int(advice))
	}
}
