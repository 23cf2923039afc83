// Package filestore lays out a server's folder, and is the only code that names, lists or removes its segment files:
//
//	tables/ID/SEGMENT.HASH.gamay        a file as it was built or fetched
//	tables/ID/SEGMENT.HASH-rSPEC.gamay  the same rows, rebuilt by a reload
//	tables/ID/SEGMENT.HASH-SPEC.gamay   the same from release 1, which may have lost their order
//	tables/ID/HASH.deletes              a copy of the file of deleted rows
//	tables/ID/partition-N.keys          a key snapshot
//	tables/ID/partition-N.HASH.dead     a copy of the checkpoint of its dead rows
//	tables/ID/cold/                     the outlines of cold segments, and those of their files that are cached
//	tables/ID/push/                     the push log
//	unknown/, damaged/                  what was set aside, for an operator to look at and delete
package filestore

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gamaydb/gamay/internal/vfs"
)

const (
	tablesDir  = "tables"
	unknownDir = "unknown"
	damagedDir = "damaged"
)

// Store is a server's folder.
type Store struct {
	fs  vfs.FS
	dir string
	log *slog.Logger
}

// Open makes the folder if it is missing.
func Open(fsys vfs.FS, dir string, log *slog.Logger) (*Store, error) {
	s := &Store{fs: fsys, dir: dir, log: log}
	return s, vfs.MkdirAll(fsys, s.tablesDir())
}

func (s *Store) tablesDir() string { return filepath.Join(s.dir, tablesDir) }

// Folder returns the folder of a table, which need not exist yet.
func (s *Store) Folder(tableID string) Folder {
	return Folder{Dir: filepath.Join(s.tablesDir(), tableID), store: s}
}

// Sweep deletes the folders of dropped tables and sets aside those of unknown ones. dropped has each known table's id.
func (s *Store) Sweep(dropped map[string]bool) error {
	entries, err := os.ReadDir(s.tablesDir())
	for _, entry := range entries {
		folder := s.Folder(entry.Name())
		gone, known := dropped[entry.Name()]
		switch {
		case gone:
			err = errors.Join(err, folder.Erase())
		case !known:
			err = errors.Join(err, s.setAside(folder.Dir, unknownDir))
		}
	}
	return err
}

func (s *Store) setAside(path, folder string) error {
	relative, err := filepath.Rel(s.tablesDir(), path)
	if err != nil {
		return err
	}
	aside := filepath.Join(s.dir, folder, relative)
	if _, err := os.Lstat(aside); err == nil {
		aside += time.Now().UTC().Format(".20060102T150405.000000000")
	}
	if err := vfs.MkdirAll(s.fs, filepath.Dir(aside)); err != nil {
		return err
	}
	if err := vfs.Publish(s.fs, path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("setting %s aside: %w", path, err)
	}
	s.log.Warn("set aside", "from", path, "to", aside)
	return nil
}
