package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartupPages unmaps the binary's read-only pages. Package initialisers touch most of them once,
// among them those of stream and storage clients that a node may never use. The pages stay in the page
// cache, and those in use come back with a minor fault.
func releaseStartupPages() {
	binary, _ := os.Readlink("/proc/self/exe")
	mappings, _ := os.ReadFile("/proc/self/smaps")
	var heading string // the line that began the present mapping
	for line := range strings.Lines(string(mappings)) {
		fields := strings.Fields(line)
		if len(fields) > 0 && !strings.HasSuffix(fields[0], ":") {
			heading = line
		}
		// An anonymous page differs from the file, through a relocation or a breakpoint, and would be lost.
		if !slices.Equal(fields, []string{"Anonymous:", "0", "kB"}) || !strings.HasSuffix(heading, " "+binary+"\n") {
			continue
		}
		var start, end uintptr
		var access string
		if _, err := fmt.Sscanf(heading, "%x-%x %s", &start, &end, &access); err == nil && !strings.Contains(access, "w") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
