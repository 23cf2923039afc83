package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// OpenEmbedded returns a store that is kept in the given file, which it creates if need be.
func OpenEmbedded(file string) (Store, error) {
	disk, err := openBolt(file)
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
type boltFile struct{ db *bbolt.DB }

var nodesBucket = []byte("nodes")

func openBolt(file string) (*boltFile, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return nil, err
	}
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{Timeout: 2 * time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, errors.New("another process is using it")
	}
	if err != nil {
		return nil, err
	}
	// bbolt syncs the file, but not the folder entry that leads to it.
	dir, err := os.Open(filepath.Dir(file))
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &boltFile{db}, nil
}

// load relies on the order of keys, in which a parent comes before its children.
func (f *boltFile) load(t *Tree) error {
	return f.db.Update(func(tx *bbolt.Tx) error {
		nodes, err := tx.CreateBucketIfNotExists(nodesBucket)
		if err != nil {
			return err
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
	return f.db.Update(func(tx *bbolt.Tx) (err error) {
		nodes := tx.Bucket(nodesBucket)
		for _, e := range edits {
			if e.after == nil {
				err = nodes.Delete([]byte(e.path))
			} else {
				err = nodes.Put([]byte(e.path), append(binary.LittleEndian.AppendUint32(nil, uint32(e.after.Version)), e.after.Data...))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *boltFile) close() error { return f.db.Close() }

func (e edit) ephemeral() bool {
	return e.before != nil && e.before.owner != nil || e.after != nil && e.after.owner != nil
}
