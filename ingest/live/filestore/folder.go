package filestore

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/internal/vfs"
)

const (
	extension   = ".gamay"
	orderedMark = "r"
)

// Version tells the files of one segment apart.
type Version struct {
	Hash string // of the file that it is, or was rebuilt from
	Spec int    // the one it was rebuilt with, plus one; or 0
	// Unordered marks a file from a reload that may have moved the rows without keeping their order of arrival.
	Unordered bool
}

// Folder holds the files of one table.
type Folder struct {
	Dir   string
	store *Store
}

// Path returns where a segment's file lies.
func (f Folder) Path(segment string, v Version) string {
	version := v.Hash
	switch {
	case v.Unordered:
		version += "-" + strconv.Itoa(v.Spec-1)
	case v.Spec > 0:
		version += "-" + orderedMark + strconv.Itoa(v.Spec-1)
	}
	return filepath.Join(f.Dir, segment+"."+version+extension)
}

// RejectsPath returns the file that lists the latest messages that gave no row.
func (f Folder) RejectsPath() string { return filepath.Join(f.Dir, "rejected.json") }

// PushLogDir returns the folder of the table's push log.
func (f Folder) PushLogDir() string { return filepath.Join(f.Dir, "push") }

// ReadMarkPath returns the file that says how far a partition has been read.
func (f Folder) ReadMarkPath(partition int) string {
	return filepath.Join(f.Dir, fmt.Sprintf("partition-%d.read", partition))
}

// KeySnapshotPath returns where a partition's key snapshot lies.
func (f Folder) KeySnapshotPath(partition int) string {
	return filepath.Join(f.Dir, fmt.Sprintf("partition-%d.keys", partition))
}

const checkpointExtension = ".dead"

// CheckpointPath returns where a partition's checkpoint with a given hash lies.
func (f Folder) CheckpointPath(partition int, hash string) string {
	return filepath.Join(f.Dir, fmt.Sprintf("partition-%d.%s%s", partition, hash, checkpointExtension))
}

// PruneCheckpoints deletes those of a partition's checkpoints that keep rejects.
func (f Folder) PruneCheckpoints(partition int, keep func(hash string) bool) error {
	entries, err := os.ReadDir(f.Dir)
	for _, entry := range entries {
		rest, ofPartition := strings.CutPrefix(entry.Name(), fmt.Sprintf("partition-%d.", partition))
		hash, isCheckpoint := strings.CutSuffix(rest, checkpointExtension)
		if ofPartition && isCheckpoint && !keep(hash) {
			err = errors.Join(err, f.store.fs.Remove(f.CheckpointPath(partition, hash)))
		}
	}
	return err
}

func parseFileName(name string) (segment string, v Version, ok bool) {
	name, ok = strings.CutSuffix(name, extension)
	dot := strings.LastIndexByte(name, '.')
	if !ok || dot < 0 {
		return "", v, false
	}
	hash, spec, reloaded := strings.Cut(name[dot+1:], "-")
	v.Hash = hash
	if reloaded {
		spec, ordered := strings.CutPrefix(spec, orderedMark)
		number, err := strconv.Atoi(spec)
		v.Spec, v.Unordered, ok = number+1, !ordered, err == nil
	}
	return name[:dot], v, ok
}

// Recover makes the folder if it is missing, and returns the files that usable accepts, by segment and with the most
// reloaded last. It removes partial files. Other segment files may be the last copy of something, and are set aside.
func (f Folder) Recover(usable func(segment string, v Version) bool) (map[string][]Version, error) {
	fsys := f.store.fs
	if err := vfs.MkdirAll(fsys, f.Dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(f.Dir)
	found := make(map[string][]Version, len(entries))
	for _, entry := range entries {
		path := filepath.Join(f.Dir, entry.Name())
		segment, version, ok := parseFileName(entry.Name())
		switch {
		case strings.HasSuffix(path, vfs.TempSuffix):
			err = errors.Join(err, fsys.Remove(path))
		case !ok:
		case usable(segment, version):
			found[segment] = append(found[segment], version)
			slices.SortFunc(found[segment], func(a, b Version) int { return cmp.Compare(a.Spec, b.Spec) })
		default:
			err = errors.Join(err, f.store.setAside(path, unknownDir))
		}
	}
	return found, err
}

// Remove deletes a segment's file. A power cut may bring it back until Sync.
func (f Folder) Remove(segment string, v Version) error { return f.store.fs.Remove(f.Path(segment, v)) }

// Sync makes removals durable.
func (f Folder) Sync() error { return f.store.fs.SyncDir(f.Dir) }

// Quarantine moves a damaged file out of the folder.
func (f Folder) Quarantine(segment string, v Version) error {
	return f.store.setAside(f.Path(segment, v), damagedDir)
}

// Erase durably deletes the folder. If a power cut brought it back, it would be set aside for good.
func (f Folder) Erase() error {
	return errors.Join(f.store.fs.Remove(f.Dir), f.store.fs.SyncDir(f.store.tablesDir()))
}
