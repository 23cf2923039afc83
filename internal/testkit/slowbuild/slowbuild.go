// Package slowbuild makes a process that imports it slow to finish its segment files. Package apitest links it into
// a second binary, for tests that need to catch a node between the end of a segment and its file.
package slowbuild

import (
	"os"
	"path/filepath"
	"time"

	"github.com/gamaydb/gamay/internal/vfs"
)

func init() {
	delay, err := time.ParseDuration(os.Getenv("SLOWBUILD_DELAY"))
	if err != nil {
		panic(err)
	}
	vfs.OS = slowFS{vfs.OS, delay}
}

type slowFS struct {
	vfs.FS
	delay time.Duration
}

// Rename holds back a segment file in a server's folder. A build keeps its slot until its file has that name.
func (s slowFS) Rename(from, to string) error {
	inServerFolder := filepath.Base(filepath.Dir(filepath.Dir(to))) == "tables"
	if inServerFolder && filepath.Ext(to) == ".gamay" {
		time.Sleep(s.delay)
	}
	return s.FS.Rename(from, to)
}
