package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gamaydb/gamay/internal/vfs"
)

// What a data folder holds.
const (
	lockFile        = "LOCK"
	identityFile    = "node.json"
	metadataFile    = "metadata.db" // without ZooKeeper
	deepStoreFolder = "deep-store"  // unless another is given
	serverFolder    = "server"
	tempFolder      = "gamay-tmp" // emptied at each start, so its name must be nobody else's
)

// folder is a data folder that this process has locked.
type folder struct {
	fs   vfs.FS
	root string
	lock *os.File
	kept *identity // nil in a new folder
}

func openFolder(fsys vfs.FS, root string) (*folder, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		err = vfs.MkdirAll(fsys, root)
	}
	if err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	// The lock is the kernel's, so it goes with the process however that ends.
	f := &folder{fs: fsys, root: root}
	if f.lock, err = os.OpenFile(f.path(lockFile), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	err = unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("data folder %s is in use by another Gamay process", root)
	}
	if err == nil {
		err = f.readIdentity()
	}
	if err == nil {
		err = vfs.MkdirAll(fsys, f.path(tempFolder))
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// makePrivate closes to other users what an earlier release left open to them.
func (f *folder) makePrivate() error {
	own := []string{lockFile, identityFile, metadataFile, deepStoreFolder, serverFolder, tempFolder}
	return vfs.MakePrivate(f.root, func(entry fs.DirEntry) bool { return slices.Contains(own, entry.Name()) })
}

func (f *folder) path(name string) string { return filepath.Join(f.root, name) }

func (f *folder) close() error { return f.lock.Close() }

// identityVersion stands for the layout of the whole folder, so it is checked before anything else is opened.
const identityVersion = 1

type identity struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	Cluster string `json:"cluster"`
}

func (f *folder) readIdentity() error {
	path := f.path(identityFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	f.kept = new(identity)
	if err == nil {
		err = json.Unmarshal(text, f.kept)
	}
	switch {
	case f.kept.Version > identityVersion:
		return fmt.Errorf("%s has version %d, and this release reads up to %d: upgrade Gamay", path, f.kept.Version, identityVersion)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// claim returns the node's id: the one kept in the folder or, the first time, id. It refuses a folder that belongs
// to another cluster, whose metadata would make every file here look unwanted.
func (f *folder) claim(id, cluster string) (string, error) {
	switch {
	case f.kept == nil:
		return id, vfs.WriteAtomic(f.fs, f.path(identityFile), func(w io.Writer) error {
			return json.NewEncoder(w).Encode(identity{identityVersion, id, cluster})
		})
	case f.kept.Cluster != cluster:
		return "", fmt.Errorf("data folder %s belongs to cluster %s, but the metadata is that of cluster %s, or is new: "+
			"check --zookeeper, restore the metadata, or use an empty folder", f.root, f.kept.Cluster, cluster)
	}
	return f.kept.Node, nil
}
