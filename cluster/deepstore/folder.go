package deepstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/vfs"
)

// folder is a Store on a local or shared filesystem.
type folder struct {
	root string
	fs   vfs.FS
}

// abandonedAfter is the age at which a partial file can no longer be another node's upload in progress.
const abandonedAfter = time.Hour

func openFolder(root string, fsys vfs.FS) (Store, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if err := vfs.MkdirAll(fsys, root); err != nil {
		return nil, fmt.Errorf("deep store: %w", err)
	}
	partial, _ := filepath.Glob(filepath.Join(root, "*", "*"+vfs.TempSuffix))
	for _, path := range partial {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = fsys.Remove(path) // the next start tries again
		}
	}
	return &folder{root, fsys}, nil
}

// makeRoom returns the path of a key, in a folder that exists.
func (f *folder) makeRoom(key string) (string, error) {
	if err := checkKey(key); err != nil {
		return "", err
	}
	path := filepath.Join(f.root, key)
	return path, vfs.MkdirAll(f.fs, filepath.Dir(path))
}

// take syncs the file at from and renames it to a key.
func (f *folder) take(key, from string) error {
	path, err := f.makeRoom(key)
	if err != nil {
		return err
	}
	file, err := f.fs.Append(from)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return vfs.Publish(f.fs, from, path)
}

func (f *folder) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	path, err := f.makeRoom(key)
	if err != nil {
		return err
	}
	return vfs.WriteAtomic(f.fs, path, func(w io.Writer) error {
		n, err := io.Copy(w, r)
		if err == nil && n != size {
			err = fmt.Errorf("%s: got %d bytes, not %d", key, n, size)
		}
		return errors.Join(err, ctx.Err())
	})
}

func (f *folder) Get(_ context.Context, key string) (io.ReadCloser, int64, error) {
	if err := checkKey(key); err != nil {
		return nil, 0, err
	}
	file, err := os.Open(filepath.Join(f.root, key))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", key, ErrNotFound)
	}
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

func (f *folder) Delete(_ context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return f.fs.Remove(filepath.Join(f.root, key))
}

func (f *folder) List(_ context.Context, tableID string) (keys []string, err error) {
	entries, err := os.ReadDir(filepath.Join(f.root, tableID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), extension) {
			keys = append(keys, tableID+"/"+entry.Name())
		}
	}
	return keys, err
}

func (f *folder) URL(key string) string { return "file://" + filepath.Join(f.root, key) }
