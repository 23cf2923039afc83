package diskfaults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/vfstest"
)

// outage is how long a fault lasts that nobody is told of. It outlasts the retries of a write to the metadata.
const outage = 4 * time.Second

// A fault is what is wrong with a trial's disk. The zero value is a sound disk.
type fault struct {
	cause error

	mu    sync.Mutex
	mend  func() // nil unless the fault is in force
	timer *time.Timer
}

func (f *fault) explains(message string) bool {
	return f.cause != nil && strings.Contains(message, f.cause.Error())
}

func (f *fault) begin(mend func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.mend, f.timer = mend, time.AfterFunc(outage, f.end)
}

func (f *fault) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.mend != nil {
		f.timer.Stop()
		f.mend()
		f.mend = nil
	}
}

// simulate has hook decide every operation from the nth on, until the fault ends. It returns whether that came.
func (f *fault) simulate(fsys *vfstest.FS, n int, hook func(vfstest.Op) error) (began func() bool) {
	var mu sync.Mutex
	seen := 0
	fsys.Inject(func(op vfstest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		seen++
		if seen < n {
			return nil
		} else if seen == n {
			f.begin(func() { fsys.Inject(nil) })
		}
		return hook(op)
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		return seen >= n
	}
}

// fill takes all but a few pages of the filesystem that holds dir, until the fault ends.
func (f *fault) fill(t *testing.T, dir string, pagesLeft int) {
	const maxPages = 1 << 14
	ballast, err := os.Create(filepath.Join(dir, "ballast"))
	if err != nil {
		t.Fatal(err)
	}
	defer ballast.Close()
	f.begin(func() { _ = os.Remove(ballast.Name()) }) // if it stays, the trial fails
	page, pages := make([]byte, os.Getpagesize()), 0
	for ; err == nil && pages < maxPages; pages++ {
		_, err = ballast.Write(page)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("%s is not full after %d pages: %v", dir, pages, err)
	}
	if err := ballast.Truncate(int64(max(0, pages-1-pagesLeft) * len(page))); err != nil {
		t.Fatal(err)
	}
}
