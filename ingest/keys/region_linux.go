package keys

import "golang.org/x/sys/unix"

// preferHugePages spares random access most of its page faults and TLB misses.
func preferHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }
