package filestore

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const deletesExtension = ".deletes"

// DeletesPath returns where the file of deleted rows with a given hash lies.
func (f Folder) DeletesPath(hash string) string { return filepath.Join(f.Dir, hash+deletesExtension) }

// OpenDeletes opens that file, for a hash that comes from another node.
func (f Folder) OpenDeletes(hash string) (*os.File, error) {
	return os.OpenInRoot(f.Dir, hash+deletesExtension)
}

// PruneDeletes removes the files of deleted rows, other than those with the given hashes.
func (f Folder) PruneDeletes(keep ...string) error {
	entries, err := os.ReadDir(f.Dir)
	for _, entry := range entries {
		hash, isDeletes := strings.CutSuffix(entry.Name(), deletesExtension)
		if isDeletes && !slices.Contains(keep, hash) {
			err = errors.Join(err, f.store.fs.Remove(f.DeletesPath(hash)))
		}
	}
	return err
}
