package mmap

import "golang.org/x/sys/unix"

// adviseHuge is only a hint, so a refusal does no harm. The memory must start on a page.
func adviseHuge(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
