// Package deepstore keeps the lasting copy of every segment file, in a folder or in S3.
// A key holds the hash of its content, so a file is never replaced by different bytes.
package deepstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/vfs"
)

// ErrNotFound says that the store has no file under a key.
var ErrNotFound = errors.New("not in the deep store")

// Store is a flat set of files. A key is a table's id, a slash and a file name.
type Store interface {
	// Put durably stores size bytes. After an error the key holds all of them or what it held before.
	Put(ctx context.Context, key string, r io.Reader, size int64) error
	// Get opens a file and returns its size.
	Get(ctx context.Context, key string) (io.ReadCloser, int64, error)
	// Delete removes a file. One that is absent is no error.
	Delete(ctx context.Context, key string) error
	// List returns the keys of a table's files, sorted.
	List(ctx context.Context, tableID string) ([]string, error)
	// URL says where a key lies, for people to read.
	URL(key string) string
}

// Open returns the store at a location: a folder, or s3://bucket/prefix. It makes no connection.
func Open(location string, fsys vfs.FS) (Store, error) {
	if strings.HasPrefix(location, "s3://") {
		return openS3(location, s3Stall)
	}
	if scheme, _, ok := strings.Cut(location, "://"); ok && scheme != "file" {
		return nil, fmt.Errorf("deep store %s: use a folder or s3://bucket/prefix", location)
	}
	return openFolder(strings.TrimPrefix(location, "file://"), fsys)
}

const extension = ".gamay"

// Key returns the key of a segment's file.
func Key(tableID, segment, hash string) string {
	return tableID + "/" + segment + "." + hash + extension
}

func checkKey(key string) error {
	if !fs.ValidPath(key) || strings.Count(key, "/") != 1 {
		return fmt.Errorf("%q is not a deep-store key", key)
	}
	return nil
}

// Upload stores the file at path.
func Upload(ctx context.Context, s Store, key, path string) error {
	return WithFile(path, func(r io.Reader, size int64) error { return s.Put(ctx, key, r, size) })
}

// Move is Upload for a file that the caller only has to remove afterwards, if it is still there.
// Within one filesystem it copies nothing.
func Move(ctx context.Context, s Store, key, path string) error {
	if f, ok := s.(*folder); ok {
		if err := f.take(key, path); !errors.Is(err, syscall.EXDEV) {
			return err
		}
	}
	return Upload(ctx, s, key, path)
}

// WithFile calls use with the content and the size of the file at path.
func WithFile(path string, use func(r io.Reader, size int64) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info.Size())
}

// Verify checks every byte of the segment file at path, and that it is the one with the given hash.
func Verify(path, hash string) error {
	segment, err := index.Open(path)
	if err != nil {
		return err
	}
	defer segment.Release()
	if found := segment.Summary().Hash; found != hash {
		return fmt.Errorf("segment file %s has hash %s, not %s", path, found, hash)
	}
	return segment.Verify()
}

// Getter opens files by key. A Store is one.
type Getter interface {
	Get(ctx context.Context, key string) (io.ReadCloser, int64, error)
}

// ReadFile returns a file that is known to have so many bytes, and is small enough for memory.
func ReadFile(ctx context.Context, from Getter, key string, bytes int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, TransferTimeout(bytes))
	defer cancel()
	r, _, err := from.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, bytes))
}

// TransferTimeout bounds one attempt to move a file, so that a frozen peer or store is given up for the next.
func TransferTimeout(bytes int64) time.Duration {
	const slowestRate = 1 << 20 // bytes a second
	return 10*time.Second + time.Duration(bytes/slowestRate)*time.Second
}
