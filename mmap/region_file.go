package mmap

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// NewFileRegion returns n words that lie in a nameless file in dir, so that the kernel can evict them when memory is
// short. The file's blocks are set aside now, since a write to the mapping could not report a full disk.
func NewFileRegion[T Word](dir string, n int) (Region[T], error) {
	file, err := os.CreateTemp(dir, "*.tmp")
	if err != nil {
		return Region[T]{}, err
	}
	defer file.Close()
	size := n * int(unsafe.Sizeof(T(0)))
	if err := errors.Join(os.Remove(file.Name()), preallocate(file, int64(size))); err != nil {
		return Region[T]{}, err
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return Region[T]{}, os.NewSyscallError("mmap", err)
	}
	_ = unix.Madvise(mapping, unix.MADV_RANDOM) // reading ahead would only evict what is needed
	return Region[T]{unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), n), mapping}, nil
}

// preallocate writes zeros, which every filesystem can do.
func preallocate(file *os.File, size int64) (err error) {
	zeros := make([]byte, min(size, 64<<10))
	for ; size > 0 && err == nil; size -= int64(len(zeros)) {
		_, err = file.Write(zeros[:min(size, int64(len(zeros)))])
	}
	return err
}
