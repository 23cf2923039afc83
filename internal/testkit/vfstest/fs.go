// Package vfstest is a vfs.FS for tests. It works on real files, fails the operations that a test
// chooses, and remembers what was synced, so that it can show what a power cut would have left.
package vfstest

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/gamaydb/gamay/internal/vfs"
)

// ErrInjected is the error of an operation that FailNth failed.
var ErrInjected = errors.New("injected failure")

// An Op is an operation that is about to run.
type Op struct {
	Kind string // create, append, write, truncate, sync, mkdir, rename, link, remove or syncdir
	Path string // for a rename or a link, the new path
}

// FS implements vfs.FS. Its syncs do not reach the disk, which keeps tests quick.
type FS struct {
	hook atomic.Pointer[func(Op) error]
	ops  atomic.Int64

	mu   sync.Mutex
	root *node
}

// New returns an FS for which all files that exist are durable.
func New() *FS { return &FS{root: newNode()} }

// Ops returns the number of operations so far.
func (f *FS) Ops() int { return int(f.ops.Load()) }

// Inject calls hook before each operation, in place of any earlier hook; nil removes it. An error fails
// the operation, and a write that fails leaves half its bytes. The hook may block or call CrashCopy.
func (f *FS) Inject(hook func(Op) error) { f.hook.Store(&hook) }

// FailNth fails the nth operation from now, counting from 1, with ErrInjected. It returns a function
// that reports whether that has happened.
func (f *FS) FailNth(n int) (failed func() bool) {
	var seen atomic.Int64
	f.Inject(func(Op) error {
		if seen.Add(1) == int64(n) {
			return ErrInjected
		}
		return nil
	})
	return func() bool { return seen.Load() >= int64(n) }
}

// DiskFull is a hook for Inject that fails whatever needs space, with ENOSPC.
func DiskFull(op Op) error {
	if op.Kind == "create" || op.Kind == "write" || op.Kind == "mkdir" {
		return syscall.ENOSPC
	}
	return nil
}

func (f *FS) admit(op Op) error {
	f.ops.Add(1)
	if hook := f.hook.Load(); hook != nil && *hook != nil {
		if err := (*hook)(op); err != nil {
			return &fs.PathError{Op: op.Kind, Path: op.Path, Err: err}
		}
	}
	return nil
}

func (f *FS) do(kind, path string, run func() error) error {
	if err := f.admit(Op{kind, path}); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return run()
}

// Create implements vfs.FS.
func (f *FS) Create(path string) (created vfs.File, err error) {
	err = f.do("create", path, func() error {
		n := f.existing(path)
		if n != nil {
			n.keepDurableBytes()
		}
		inner, err := vfs.OS.Create(path)
		if err != nil {
			return err
		}
		if n == nil {
			n = newNode()
			n.durableSize = 0
			f.link(path, nil, n)
		}
		created = &file{f, n, path, inner}
		return nil
	})
	return created, err
}

// Append implements vfs.FS.
func (f *FS) Append(path string) (opened vfs.File, err error) {
	err = f.do("append", path, func() error {
		inner, err := vfs.OS.Append(path)
		if err != nil {
			return err
		}
		n := f.lookup(path)
		if n.durableSize == untouched {
			n.markSynced()
		}
		opened = &file{f, n, path, inner}
		return nil
	})
	return opened, err
}

// Mkdir implements vfs.FS.
func (f *FS) Mkdir(path string) error {
	return f.do("mkdir", path, func() error {
		if err := vfs.OS.Mkdir(path); err != nil {
			return err
		}
		f.link(path, nil, newNode())
		return nil
	})
}

// Rename implements vfs.FS.
func (f *FS) Rename(oldPath, newPath string) error {
	return f.do("rename", newPath, func() error {
		moved, replaced := f.existing(oldPath), f.existing(newPath)
		if replaced != nil {
			replaced.keepAll()
		}
		if err := vfs.OS.Rename(oldPath, newPath); err != nil {
			return err
		}
		f.link(oldPath, moved, nil)
		f.link(newPath, replaced, moved)
		return nil
	})
}

// Link implements vfs.FS. The file must have been synced.
func (f *FS) Link(oldPath, newPath string) error {
	return f.do("link", newPath, func() error {
		if err := vfs.OS.Link(oldPath, newPath); err != nil {
			return err
		}
		f.link(newPath, nil, newNode())
		return nil
	})
}

// Modify implements vfs.FS, as a write and then a sync. If only the sync fails, the change has been made all the same.
func (f *FS) Modify(path string, commit func() error) error {
	if err := f.do("write", path, commit); err != nil {
		return err
	}
	return f.admit(Op{"sync", path})
}

// Remove implements vfs.FS.
func (f *FS) Remove(path string) error {
	return f.do("remove", path, func() error {
		if removed := f.existing(path); removed != nil {
			removed.keepAll()
			f.link(path, removed, nil)
		}
		return vfs.OS.Remove(path)
	})
}

// SyncDir implements vfs.FS.
func (f *FS) SyncDir(path string) error {
	return f.do("syncdir", path, func() error {
		if _, err := os.Stat(path); err != nil {
			return err
		}
		clear(f.lookup(path).durableNames)
		return nil
	})
}

type file struct {
	fs    *FS
	node  *node
	path  string
	inner vfs.File
}

func (w *file) Write(data []byte) (int, error) {
	injected := w.fs.admit(Op{"write", w.path})
	if injected != nil {
		data = data[:len(data)/2]
	}
	w.fs.mu.Lock()
	defer w.fs.mu.Unlock()
	n, err := w.inner.Write(data)
	return n, errors.Join(injected, err)
}

func (w *file) Truncate(size int64) error {
	return w.fs.do("truncate", w.path, func() error {
		w.node.keepDurableBytes()
		return w.inner.Truncate(size)
	})
}

func (w *file) Sync() error {
	return w.fs.do("sync", w.path, func() error {
		w.node.markSynced()
		return nil
	})
}

func (w *file) Close() error { return w.inner.Close() }
