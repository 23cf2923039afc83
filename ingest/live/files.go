package live

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/vfs"
)

// A server's folder holds:
//
//	tables/ID/SEGMENT.HASH.gamay        a file as it was built or fetched
//	tables/ID/SEGMENT.HASH-SPEC.gamay   the same rows, rebuilt by a reload
//	tables/ID/partition-N.keys          a key snapshot
//	tables/ID/push/                     the push log
//	unknown/, damaged/                  what was set aside, for an operator to look at and delete
const (
	extension  = ".gamay"
	pushDir    = "push"
	unknownDir = "unknown"
	damagedDir = "damaged"
)

// localFile names one of a segment's files.
type localFile struct {
	hash string // of the file that it is, or was rebuilt from
	spec int    // the one it was rebuilt with, plus one; or 0
}

func (h *Host) tablesDir() string { return filepath.Join(h.options.Dir, "tables") }

func (r *replica) path(f localFile) string { return r.table.path(r.name, f) }

func (t *Table) path(segment string, f localFile) string {
	version := f.hash
	if f.spec > 0 {
		version += "-" + strconv.Itoa(f.spec-1)
	}
	return filepath.Join(t.dir, segment+"."+version+extension)
}

func parseFileName(name string) (segment string, f localFile, ok bool) {
	name, ok = strings.CutSuffix(name, extension)
	dot := strings.LastIndexByte(name, '.')
	if !ok || dot < 0 {
		return "", f, false
	}
	hash, spec, reloaded := strings.Cut(name[dot+1:], "-")
	f.hash = hash
	if reloaded {
		number, err := strconv.Atoi(spec)
		f.spec, ok = number+1, err == nil
	}
	return name[:dot], f, ok
}

// takeStock returns the files in the table's folder that the segments can use, the most reloaded last. It removes
// partial files. Those that the metadata does not account for may be the last copy of something, and are set aside.
func (t *Table) takeStock(segments []Segment) (map[string][]localFile, error) {
	fsys := t.host.options.FS
	if err := vfs.MkdirAll(fsys, t.dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(t.dir)
	records := make(map[string]*Segment, len(segments))
	for i := range segments {
		records[segments[i].Name] = &segments[i]
	}
	found := make(map[string][]localFile, len(entries))
	for _, entry := range entries {
		name, file, ok := parseFileName(entry.Name())
		switch s := records[name]; {
		case strings.HasSuffix(entry.Name(), vfs.TempSuffix):
			err = errors.Join(err, fsys.Remove(filepath.Join(t.dir, entry.Name())))
		case !ok:
		case s != nil && s.Closed && (!s.Done || s.Hash == file.hash) && (s.Assigned || s.Stored):
			found[name] = append(found[name], file)
			slices.SortFunc(found[name], func(a, b localFile) int { return cmp.Compare(a.spec, b.spec) })
		default:
			err = errors.Join(err, t.host.setAside(filepath.Join(t.dir, entry.Name()), unknownDir))
		}
	}
	return found, err
}

// Sweep deletes the folders of dropped tables and sets aside those of unknown ones. dropped has each known table's id.
func (h *Host) Sweep(dropped map[string]bool) error {
	entries, err := os.ReadDir(h.tablesDir())
	for _, entry := range entries {
		dir := filepath.Join(h.tablesDir(), entry.Name())
		if gone, known := dropped[entry.Name()]; gone {
			err = errors.Join(err, h.Erase(entry.Name()))
		} else if !known {
			err = errors.Join(err, h.setAside(dir, unknownDir))
		}
	}
	return err
}

// Erase deletes the folder of a table that is not open. If a power cut brought it back, it would be set aside for good.
func (h *Host) Erase(tableID string) error {
	return errors.Join(h.options.FS.Remove(filepath.Join(h.tablesDir(), tableID)), h.options.FS.SyncDir(h.tablesDir()))
}

func (h *Host) setAside(path, folder string) error {
	relative, err := filepath.Rel(h.tablesDir(), path)
	if err != nil {
		return err
	}
	aside := filepath.Join(h.options.Dir, folder, relative)
	if _, err := os.Lstat(aside); err == nil {
		aside += time.Now().UTC().Format(".20060102T150405.000000000")
	}
	if err := vfs.MkdirAll(h.options.FS, filepath.Dir(aside)); err != nil {
		return err
	}
	if err := vfs.Publish(h.options.FS, path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("setting %s aside: %w", path, err)
	}
	h.options.Logger.Warn("set aside", "from", path, "to", aside)
	return nil
}

// OpenFile opens the server's copy of a committed file. The error is fs.ErrNotExist if it has none.
func (t *Table) OpenFile(segment, hash string) (*os.File, error) {
	t.mu.RLock()
	r := t.replicas[segment]
	held := r != nil && r.content != nil && r.content.file != nil && r.content.hash == hash
	t.mu.RUnlock()
	if !held {
		return nil, fs.ErrNotExist
	}
	return os.Open(t.path(segment, localFile{hash: hash}))
}
