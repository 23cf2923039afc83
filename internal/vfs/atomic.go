package vfs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TempSuffix ends the name of a file that is still being written. Such a file is never loaded.
const TempSuffix = ".tmp"

// WriteFile is WriteAtomic for bytes in memory.
func WriteFile(fsys FS, path string, data []byte) error {
	return WriteAtomic(fsys, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteAtomic durably replaces path with what write produces. After an error or a crash, path holds
// either what it held before or all of the new bytes. Writes are buffered.
func WriteAtomic(fsys FS, path string, write func(io.Writer) error) error {
	temp, err := WriteTemp(fsys, filepath.Dir(path), write)
	if err != nil {
		return err
	}
	if err := Publish(fsys, temp, path); err != nil {
		return errors.Join(err, fsys.Remove(temp))
	}
	return nil
}

// WriteTemp is the first half of WriteAtomic, for a file whose name depends on its bytes. It writes
// and syncs a new file in dir, and returns the path to Publish or Remove.
func WriteTemp(fsys FS, dir string, write func(io.Writer) error) (string, error) {
	temp := filepath.Join(dir, rand.Text()+TempSuffix)
	file, err := fsys.Create(temp)
	if err != nil {
		return "", err
	}
	if err := errors.Join(writeAndSync(file, write), file.Close()); err != nil {
		return "", errors.Join(err, fsys.Remove(temp))
	}
	return temp, nil
}

func writeAndSync(file File, write func(io.Writer) error) error {
	buffered := NewPageWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Sync()
}

// Publish durably gives a synced file its final name.
func Publish(fsys FS, temp, path string) error {
	if err := fsys.Rename(temp, path); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(path))
}

// RemoveTemps deletes what interrupted writes left in dir. Call it before anything writes there.
func RemoveTemps(fsys FS, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), TempSuffix) {
			err = errors.Join(err, fsys.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// MkdirAll durably makes a folder and any parents that are missing.
func MkdirAll(fsys FS, path string) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		// Another goroutine, or an attempt that failed, may have made it without syncing it yet.
		if err := fsys.SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	}
	if parent != path {
		if err := MkdirAll(fsys, parent); err != nil {
			return err
		}
	}
	if err := fsys.Mkdir(path); err != nil {
		if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
			return err
		}
	}
	return fsys.SyncDir(parent)
}
