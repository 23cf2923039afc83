package vfstest

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// untouched is the durable size of a file that was never opened through the FS: all of it counts.
const untouched = -1

// A node is a file or folder, whatever its name. It records only how its durable state differs from
// what is on disk now. Nodes are made on first use.
type node struct {
	parent   *node // nil for the root
	name     string
	removed  bool
	isFolder bool // known only once removed

	children     map[string]*node
	durableNames map[string]*node // what the names changed since the last sync stood for; nil for nothing

	durableSize  int64
	durableBytes []byte // set when the file no longer begins with them
}

func newNode() *node {
	return &node{children: map[string]*node{}, durableNames: map[string]*node{}, durableSize: untouched}
}

func (n *node) path() string {
	if n.parent == nil {
		return string(filepath.Separator)
	}
	return filepath.Join(n.parent.path(), n.name)
}

func (n *node) child(name string) *node {
	if n.children[name] == nil {
		n.children[name] = newNode()
		n.children[name].parent, n.children[name].name = n, name
	}
	return n.children[name]
}

func (f *FS) lookup(path string) *node {
	path, _ = filepath.Abs(path)
	if filepath.Dir(path) == path {
		return f.root
	}
	return f.lookup(filepath.Dir(path)).child(filepath.Base(path))
}

func (f *FS) existing(path string) *node {
	if _, err := os.Lstat(path); err != nil {
		return nil
	}
	return f.lookup(path)
}

// link records that path stood for before and now stands for after. Either may be nil.
func (f *FS) link(path string, before, after *node) {
	folder, name := f.lookup(filepath.Dir(path)), filepath.Base(path)
	if _, changed := folder.durableNames[name]; !changed {
		folder.durableNames[name] = before
	}
	delete(folder.children, name)
	if after != nil {
		folder.children[name], after.parent, after.name = after, folder, name
	}
}

func (n *node) markSynced() {
	if info, err := os.Stat(n.path()); err == nil && !n.removed {
		n.durableSize, n.durableBytes = info.Size(), nil
	}
}

// keepDurableBytes saves a file's durable bytes before something destroys them.
func (n *node) keepDurableBytes() {
	if data, err := n.durableContent(); err == nil {
		n.durableBytes = append([]byte{}, data...)
	}
}

// keepAll saves the durable state of a file or a whole folder before it is removed.
func (n *node) keepAll() {
	n.isFolder = n.folder()
	if n.isFolder {
		n.durableNames = n.durableEntries()
		entries, _ := os.ReadDir(n.path())
		for _, entry := range entries {
			n.child(entry.Name()).keepAll()
		}
	} else {
		n.keepDurableBytes()
	}
	n.removed = true
}

func (n *node) folder() bool {
	if n.removed {
		return n.isFolder
	}
	info, err := os.Stat(n.path())
	return err == nil && info.IsDir()
}

func (n *node) durableEntries() map[string]*node {
	durable := map[string]*node{}
	if !n.removed {
		entries, _ := os.ReadDir(n.path())
		for _, entry := range entries {
			durable[entry.Name()] = n.child(entry.Name())
		}
	}
	maps.Copy(durable, n.durableNames)
	maps.DeleteFunc(durable, func(_ string, n *node) bool { return n == nil })
	return durable
}

func (n *node) durableContent() ([]byte, error) {
	if n.durableBytes != nil || n.removed {
		return n.durableBytes, nil
	}
	if n.durableSize == untouched {
		return readAtRest(n.path())
	}
	data, err := os.ReadFile(n.path())
	return data[:min(int64(len(data)), n.durableSize)], err
}

// readAtRest reads a file that something else may be writing, until two reads agree.
func readAtRest(path string) ([]byte, error) {
	var last []byte
	for {
		data, err := os.ReadFile(path)
		if err != nil || bytes.Equal(data, last) {
			return data, err
		}
		last = data
	}
}

// CrashCopy returns a new folder that holds what dir would hold if the power failed now: no bytes
// written since a file's last Sync, and no change of names since a folder's last SyncDir. Files that
// were not written through the FS, such as bbolt's, are copied as they are.
func (f *FS) CrashCopy(t testing.TB, dir string) string {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	target := t.TempDir()
	if err := f.lookup(dir).copyTo(target); err != nil {
		t.Errorf("crash copy of %s: %v", dir, err)
	}
	return target
}

// KillCopy returns a new folder that holds what dir would hold if only the process died now: synced or not.
func (f *FS) KillCopy(t testing.TB, dir string) string {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	target := t.TempDir()
	if err := os.CopyFS(target, os.DirFS(dir)); err != nil {
		t.Errorf("copy of %s: %v", dir, err)
	}
	return target
}

func (n *node) copyTo(target string) error {
	if !n.folder() {
		data, err := n.durableContent()
		if errors.Is(err, fs.ErrNotExist) {
			return nil // removed behind the FS's back
		}
		return errors.Join(err, os.WriteFile(target, data, 0o666))
	}
	err := os.MkdirAll(target, fs.ModePerm)
	for name, child := range n.durableEntries() {
		err = errors.Join(err, child.copyTo(filepath.Join(target, name)))
	}
	return err
}
