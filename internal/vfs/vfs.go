// Package vfs is the seam that durable writes go through, so that tests can fail them and see what a
// power cut would leave (package vfstest). Files are always real ones, because segments are mapped
// into memory: read them with package os.
//
// A file's bytes are durable after its Sync. Its name, or the absence of its name, is durable after
// SyncDir of its folder.
package vfs

import (
	"errors"
	"io"
	"os"
)

// FS is the operations that change files and folders.
type FS interface {
	// Create makes an empty file, emptying any that is there.
	Create(path string) (File, error)
	// Append opens a file that exists, to write at its end.
	Append(path string) (File, error)
	// Mkdir makes one folder. MkdirAll is what most callers want.
	Mkdir(path string) error
	// Rename moves a file or folder, replacing any file at newPath.
	Rename(oldPath, newPath string) error
	// Link gives a file a second name.
	Link(oldPath, newPath string) error
	// Remove deletes a file, or a folder and all in it. A path that is absent is no error.
	Remove(path string) error
	// SyncDir makes the folder's list of names durable.
	SyncDir(path string) error
	// Modify runs commit, with which a library writes to the file and syncs it by its own means.
	Modify(path string, commit func() error) error
}

// A File is open for writing. Every write goes to its end, also after Truncate.
type File interface {
	io.WriteCloser
	Truncate(size int64) error
	Sync() error
}

// OS is the operating system's filesystem.
var OS FS = osFS{}

type osFS struct{}

func (osFS) Create(path string) (File, error) { return openFile(path, os.O_CREATE|os.O_TRUNC) }
func (osFS) Append(path string) (File, error) { return openFile(path, 0) }
func (osFS) Mkdir(path string) error          { return os.Mkdir(path, FolderMode) }
func (osFS) Rename(from, to string) error     { return os.Rename(from, to) }
func (osFS) Link(from, to string) error       { return os.Link(from, to) }
func (osFS) Remove(path string) error         { return os.RemoveAll(path) }

func (osFS) Modify(_ string, commit func() error) error { return commit() }

func (osFS) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func openFile(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|flags, FileMode)
	if err != nil {
		return nil, err
	}
	return file, nil
}
