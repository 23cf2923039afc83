package deepstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gamaydb/gamay/internal/vfs"
)

// LocalPath returns where a store keeps a key's file, if the store is a folder. A lone server links to that file,
// so that a segment takes its room on disk once.
func LocalPath(s Store, key string) (string, bool) {
	f, ok := s.(*folder)
	if !ok || checkKey(key) != nil {
		return "", false
	}
	return filepath.Join(f.root, key), true
}

// LocalTables returns the ids of the tables that a store has files of, if it is a folder.
func LocalTables(s Store) (ids []string, err error) {
	f, ok := s.(*folder)
	if !ok {
		return nil, nil
	}
	entries, err := os.ReadDir(f.root)
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// Scrub deletes the partial files that a crash has left of a table in a folder, and makes earlier deletions durable.
// A write that is under way fails, and is tried again by whoever began it.
func Scrub(s Store, tableID string) error {
	path, ok := LocalPath(s, Key(tableID, "", ""))
	if !ok {
		return nil
	}
	fsys, dir := s.(*folder).fs, filepath.Dir(path)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), vfs.TempSuffix) {
			err = errors.Join(err, fsys.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, SyncDeletions(s, tableID))
}

// SyncDeletions keeps a power cut from bringing back the files of a table that have been deleted from a folder.
func SyncDeletions(s Store, tableID string) error {
	path, ok := LocalPath(s, Key(tableID, "", ""))
	if !ok {
		return nil
	}
	err := s.(*folder).fs.SyncDir(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
