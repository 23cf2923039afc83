package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate takes disk blocks for the start of a file, and changes neither its bytes nor its size.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
}
