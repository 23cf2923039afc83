// Package reload keeps a running process in step with files that its operator replaces.
package reload

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

// Interval is the time between two looks at the files. Reading them, unlike a subscription to events, also sees a
// replaced symbolic link, which is how Kubernetes changes a secret.
const Interval = 500 * time.Millisecond

// Files are some that are applied together, such as a certificate and its key.
type Files struct {
	what  string
	paths []string
	apply func(contents [][]byte) error
	log   *slog.Logger

	mu          sync.Mutex
	tried, seen [][]byte // by the latest attempt, and by the latest look
	unreadable  bool
}

// Open reads files and applies them. Where apply fails it must change nothing.
func Open(what string, log *slog.Logger, apply func(contents [][]byte) error, paths ...string) (*Files, error) {
	f := &Files{what: what, paths: paths, apply: apply, log: log}
	contents, err := f.read()
	if err != nil {
		return nil, err
	}
	f.tried, f.seen = contents, contents
	return f, apply(contents)
}

func (f *Files) read() (contents [][]byte, err error) {
	contents = make([][]byte, len(f.paths))
	for i, path := range f.paths {
		if contents[i], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// Reload applies the files as they are now. A failure is also logged.
func (f *Files) Reload() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	contents, err := f.read()
	if err != nil {
		return f.report(err)
	}
	return f.try(contents)
}

func (f *Files) try(contents [][]byte) error {
	f.tried, f.seen = contents, contents
	return f.report(f.apply(contents))
}

func (f *Files) report(err error) error {
	if err != nil {
		f.log.Error("cannot reload the "+f.what+", so what was read before stays in force", "files", f.paths, "error", err)
	} else {
		f.log.Info("reloaded the "+f.what, "files", f.paths)
	}
	return err
}

// Watch applies changes until ctx ends.
func (f *Files) Watch(ctx context.Context) {
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f.look()
		case <-ctx.Done():
			return
		}
	}
}

// look applies a change once it has seen it twice. Half of a file that is being written may be valid, and mean something else.
func (f *Files) look() {
	f.mu.Lock()
	defer f.mu.Unlock()
	contents, err := f.read()
	if err != nil && !f.unreadable {
		_ = f.report(err) // it has been logged
	}
	settled := slices.EqualFunc(contents, f.seen, bytes.Equal)
	f.seen, f.unreadable = contents, err != nil
	if err == nil && settled && !slices.EqualFunc(contents, f.tried, bytes.Equal) {
		_ = f.try(contents) // it has been logged
	}
}
