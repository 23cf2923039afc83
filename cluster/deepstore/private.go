package deepstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/vfs"
)

// MakePrivate closes the tables in a deep store to other users, if location names a folder that exists.
func MakePrivate(location string) error {
	root := strings.TrimPrefix(location, "file://")
	if _, err := os.Stat(root); err != nil {
		return nil //nolint:nilerr // it is no folder, or Open will make it or say what is wrong
	}
	return vfs.MakePrivate(root, func(table fs.DirEntry) bool {
		files, err := os.ReadDir(filepath.Join(root, table.Name()))
		isSegment := func(file fs.DirEntry) bool { return strings.HasSuffix(file.Name(), extension) }
		return err == nil && (len(files) == 0 || slices.ContainsFunc(files, isSegment))
	})
}
