package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/gamaydb/gamay/internal/vfs"
)

// OpenEmbedded returns a store that is kept in the given file, which it creates if need be.
func OpenEmbedded(fsys vfs.FS, file string) (Store, error) {
	disk, err := openBolt(fsys, file)
	if err != nil {
		return nil, fmt.Errorf("metadata file %s: %w", file, err)
	}
	tree := NewTree()
	if err := disk.load(tree); err != nil {
		return nil, errors.Join(fmt.Errorf("metadata file %s: %w", file, err), disk.close())
	}
	tree.disk = disk
	return &embedded{tree.Connect()}, nil
}

// embedded is the session that owns the file.
type embedded struct{ *Session }

func (e *embedded) Close() error { return errors.Join(e.Session.Close(), e.tree.disk.close()) }

// boltFile keeps a tree's lasting nodes. A key is a path; its value is a 4-byte version and then the data.
type boltFile struct {
	fs       vfs.FS
	db       *bbolt.DB
	file     *os.File
	reserved int64
	// doubted holds what the nodes of failed saves should be, by path, with nil for absent. A save whose last sync
	// fails is in the file all the same, so the next one writes these too.
	doubted map[string]*Node
}

var nodesBucket = []byte("nodes")

func openBolt(fsys vfs.FS, file string) (*boltFile, error) {
	_, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = createBolt(fsys, file)
	} else if err == nil {
		err = fsys.SyncDir(filepath.Dir(file)) // in case the start that made it got no further
	}
	if err != nil {
		return nil, err
	}
	f := &boltFile{fs: fsys, doubted: map[string]*Node{}}
	open := func(name string, flags int, mode fs.FileMode) (_ *os.File, err error) {
		f.file, err = os.OpenFile(name, flags, mode)
		return f.file, err
	}
	f.db, err = bbolt.Open(file, 0o600, &bbolt.Options{Timeout: 2 * time.Second, OpenFile: open})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("another process is using it")
	}
	return f, err
}

// createBolt works under another name, since bbolt never again opens a file whose first pages were cut short.
func createBolt(fsys vfs.FS, file string) error {
	temp := file + vfs.TempSuffix
	if err := errors.Join(vfs.MkdirAll(fsys, filepath.Dir(file)), fsys.Remove(temp)); err != nil {
		return err
	}
	err := fsys.Modify(temp, func() error {
		db, err := bbolt.Open(temp, 0o600, nil)
		if err != nil {
			return err
		}
		return db.Close()
	})
	if err != nil {
		return err
	}
	return vfs.Publish(fsys, temp, file)
}

// load relies on the order of keys, in which a parent comes before its children. It writes nothing, so that a node
// starts on a full disk.
func (f *boltFile) load(t *Tree) error {
	return f.db.View(func(tx *bbolt.Tx) error {
		nodes := tx.Bucket(nodesBucket)
		if nodes == nil {
			return nil
		}
		return nodes.ForEach(func(key, value []byte) error {
			if len(value) < 4 || t.nodes[path.Dir(string(key))] == nil {
				return fmt.Errorf("node %q is damaged", key)
			}
			t.put(string(key), &treeNode{Node: Node{bytes.Clone(value[4:]), int32(binary.LittleEndian.Uint32(value))}})
			return nil
		})
	})
}

func (f *boltFile) save(edits []edit) error {
	edits = slices.DeleteFunc(slices.Clone(edits), edit.ephemeral)
	if len(edits) == 0 {
		return nil
	}
	nodes := maps.Clone(f.doubted)
	for _, e := range edits {
		nodes[e.path] = e.after.content()
	}
	err := f.fs.Modify(f.db.Path(), func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			f.reserve(tx.Size())
			return putNodes(tx, nodes)
		})
	})
	if err == nil {
		clear(f.doubted)
		return nil
	}
	for _, e := range slices.Backward(edits) {
		f.doubted[e.path] = e.before.content()
	}
	return err
}

// reserve keeps room for the file to grow, since making room on a full disk takes a change of the metadata.
func (f *boltFile) reserve(used int64) {
	const headroom = 1 << 20
	if used+headroom/2 > f.reserved && allocate(f.file, used+headroom) == nil {
		f.reserved = used + headroom
	}
}

func putNodes(tx *bbolt.Tx, nodes map[string]*Node) error {
	bucket, err := tx.CreateBucketIfNotExists(nodesBucket)
	for _, path := range slices.Sorted(maps.Keys(nodes)) {
		switch node := nodes[path]; {
		case err != nil:
		case node == nil:
			err = bucket.Delete([]byte(path))
		default:
			err = bucket.Put([]byte(path), append(binary.LittleEndian.AppendUint32(nil, uint32(node.Version)), node.Data...))
		}
	}
	return err
}

func (n *treeNode) content() *Node {
	if n == nil {
		return nil
	}
	return &n.Node
}

func (f *boltFile) close() error { return f.db.Close() }

func (e edit) ephemeral() bool {
	return e.before != nil && e.before.owner != nil || e.after != nil && e.after.owner != nil
}
