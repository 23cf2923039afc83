package vfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// What Gamay stores is for its own user alone.
const (
	FolderMode fs.FileMode = 0o700
	FileMode   fs.FileMode = 0o600

	othersMode fs.FileMode = 0o077
)

// MakePrivate takes all rights from other users to those entries of dir that owned accepts, and to all within them.
// It does so to dir too, unless that holds something else, as a home folder or a shared one would.
// It goes on past what it cannot change.
func MakePrivate(dir string, owned func(entry fs.DirEntry) bool) error {
	entries, err := os.ReadDir(dir)
	shared := err != nil
	for _, entry := range entries {
		if owned(entry) {
			err = errors.Join(err, tighten(filepath.Join(dir, entry.Name())))
		} else if entry.Name() != "lost+found" {
			shared = true
		}
	}
	if shared {
		return err
	}
	info, statErr := os.Stat(dir)
	if statErr == nil && info.Mode()&othersMode != 0 && info.Mode()&fs.ModeSticky == 0 {
		statErr = os.Chmod(dir, info.Mode()&^othersMode)
	}
	return errors.Join(err, statErr)
}

// tighten follows path if it is a link, say to another disk, but no link within it. A folder comes after its
// contents, so one that is private need not be searched again.
func tighten(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) { // another node has just removed it
		return nil
	}
	if err != nil || info.Mode()&othersMode == 0 {
		return err
	}
	if info.IsDir() {
		var entries []fs.DirEntry
		entries, err = os.ReadDir(path)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				err = cmp.Or(tighten(filepath.Join(path, entry.Name())), err)
			}
		}
	}
	return cmp.Or(os.Chmod(path, info.Mode()&^othersMode), err)
}
