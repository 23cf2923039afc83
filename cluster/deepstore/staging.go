package deepstore

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/vfs"
)

// Staging is a local folder for files on their way to or from a deep store.
type Staging struct {
	Dir string
	FS  vfs.FS
}

// NewStaging takes over a folder, and empties it. It keeps the folder itself, which a full disk might not let it make again.
func NewStaging(fsys vfs.FS, dir string) (*Staging, error) {
	if err := vfs.MkdirAll(fsys, dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, fsys.Remove(filepath.Join(dir, entry.Name())))
	}
	return &Staging{dir, fsys}, err
}

// Spool writes a stream to a file, which the caller discards.
func (s *Staging) Spool(r io.Reader) (path string, err error) {
	path = filepath.Join(s.Dir, "upload-"+rand.Text())
	file, err := s.FS.Create(path)
	if err == nil {
		w := vfs.NewPageWriter(file) // The file may be moved into the store, and from there be mapped.
		if _, err = io.Copy(w, r); err == nil {
			err = w.Flush()
		}
		err = errors.Join(err, file.Close())
	}
	if err == nil {
		return path, nil
	}
	s.Discard(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == path { // and not the sender's fault
		err = refusal.Unavailable.Wrap(err)
	}
	return "", err
}

// Discard leaves a file that it cannot remove to the next start.
func (s *Staging) Discard(path string) { _ = s.FS.Remove(path) }

// StoreVerified checks a segment's file against its hash, writes it to a deep store, and returns its key.
func (s *Staging) StoreVerified(ctx context.Context, store Store, tableID, segment, hash string, r io.Reader) (location string, err error) {
	path, err := s.Spool(r)
	if err != nil {
		return "", err
	}
	defer s.Discard(path)
	if err := Verify(path, hash); err != nil {
		return "", refusal.Invalid.Wrap(err)
	}
	location = Key(tableID, segment, hash)
	return location, refusal.Unavailable.Wrap(Upload(ctx, store, location, path))
}
