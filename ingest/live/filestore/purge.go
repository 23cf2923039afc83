package filestore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Purge durably deletes the segment files that are not needed, and all of the table that was ever set aside.
func (f Folder) Purge(needed func(segment, hash string) bool) error {
	entries, err := os.ReadDir(f.Dir)
	for _, entry := range entries {
		segment, version, ok := parseFileName(entry.Name())
		if ok && !needed(segment, version.Hash) {
			err = errors.Join(err, f.Remove(segment, version))
		}
	}
	return errors.Join(err, f.Sync(), f.purgeAside(unknownDir), f.purgeAside(damagedDir))
}

func (f Folder) purgeAside(folder string) error {
	dir := filepath.Join(f.store.dir, folder)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".") // a second folder of a table has the time after its name
		if id == filepath.Base(f.Dir) {
			err = errors.Join(err, f.store.fs.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, f.store.fs.SyncDir(dir))
}
