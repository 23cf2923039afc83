package vfs

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is only a hint. It waits for nothing, and so leaves any failure for the sync to report.
func startWriteback(w io.Writer) {
	if file, ok := w.(*os.File); ok {
		_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	}
}
