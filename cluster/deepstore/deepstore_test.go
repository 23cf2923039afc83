package deepstore

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/vfstest"
	"github.com/gamaydb/gamay/internal/vfs"
)

func open(t *testing.T, location string, fsys vfs.FS) Store {
	t.Helper()
	s, err := Open(location, fsys)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func put(t *testing.T, s Store, key string, data []byte) error {
	return s.Put(t.Context(), key, bytes.NewReader(data), int64(len(data)))
}

func get(t *testing.T, s Store, key string) ([]byte, error) {
	r, size, err := s.Get(t.Context(), key)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if int64(len(data)) != size {
		t.Errorf("%s has %d bytes, but its size is %d", key, len(data), size)
	}
	return data, err
}

// testContract stores a file of the given size among small ones.
func testContract(t *testing.T, s Store, size int) {
	large := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	files := map[string][]byte{Key("t", "b+é=@", "2"): large, Key("t", "a", "1"): []byte("small"), Key("t2", "a", "1"): nil}
	for key, data := range files {
		if err := errors.Join(put(t, s, key, data), put(t, s, key, data)); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.Put(t.Context(), Key("t", "a", "1"), strings.NewReader("cut"), 5); err == nil {
		t.Error("a short upload succeeded")
	}
	for key, want := range files {
		if got, err := get(t, s, key); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s came back with %d bytes (%v), want %d", key, len(got), err, len(want))
		}
	}
	for table, want := range map[string][]string{"t": {"t/a.1.gamay", "t/b+é=@.2.gamay"}, "none": nil} {
		if got, err := s.List(t.Context(), table); err != nil || !slices.Equal(got, want) {
			t.Errorf("table %s has %q (%v), want %q", table, got, err, want)
		}
	}
	for key := range files {
		if err := errors.Join(s.Delete(t.Context(), key), s.Delete(t.Context(), key)); err != nil {
			t.Error(err)
		}
		if _, err := get(t, s, key); !errors.Is(err, ErrNotFound) {
			t.Errorf("reading a deleted file gave %v", err)
		}
	}
	for _, key := range []string{"../a", "t/../../a", "/t/a", "a", ""} {
		if _, err := get(t, s, key); err == nil || put(t, s, key, nil) == nil || s.Delete(t.Context(), key) == nil {
			t.Errorf("the key %q was accepted", key)
		}
	}
}

func TestFolderKeepsTheContract(t *testing.T) {
	testContract(t, open(t, t.TempDir()+"/deep", vfs.OS), 1<<20)
}

func TestAFolderHoldsAllOfAFileOrNoneAfterAnyFailureAndAPowerCut(t *testing.T) {
	key, data := Key("t", "a", "1"), bytes.Repeat([]byte("rows"), 100_000)
	for name, store := range map[string]func(context.Context, Store, string, string) error{"Upload": Upload, "Move": Move} {
		for n, failed := 1, true; failed; n++ {
			dir, fsys := t.TempDir(), vfstest.New()
			s, unsynced := open(t, dir+"/deep", fsys), dir+"/file"
			file, err := fsys.Create(unsynced)
			if err != nil {
				t.Fatal(err)
			}
			_, err = file.Write(data)
			if err := errors.Join(err, file.Close()); err != nil {
				t.Fatal(err)
			}
			hasFailed := fsys.FailNth(n)
			errStore := store(t.Context(), s, key, unsynced)
			failed = hasFailed()
			got, err := get(t, open(t, fsys.CrashCopy(t, dir)+"/deep", vfs.OS), key)
			if !bytes.Equal(got, data) && (errStore == nil || !failed || !errors.Is(err, ErrNotFound)) {
				t.Fatalf("failing operation %d: %s gave %v, and the file has %d bytes (%v)", n, name, errStore, len(got), err)
			}
		}
	}
}

// apart is a filesystem whose folders are each on a device of their own.
type apart struct{ vfs.FS }

func (a apart) Rename(from, to string) error {
	if filepath.Dir(from) != filepath.Dir(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: syscall.EXDEV}
	}
	return a.FS.Rename(from, to)
}

func TestMoveCopiesOnlyBetweenFilesystems(t *testing.T) {
	for fsys, copies := range map[vfs.FS]bool{vfs.OS: false, apart{vfs.OS}: true} {
		s, key, path := open(t, t.TempDir(), fsys), Key("t", "a", "1"), t.TempDir()+"/file"
		if err := errors.Join(os.WriteFile(path, []byte("rows"), 0o600), Move(t.Context(), s, key, path)); err != nil {
			t.Fatal(err)
		}
		_, missing := os.Stat(path)
		if got, err := get(t, s, key); string(got) != "rows" || copies != (missing == nil) {
			t.Errorf("with %T the store has %q (%v), and the file gives %v", fsys, got, err, missing)
		}
	}
}

func TestALocationThatCannotBeUsedIsRefused(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "127.0.0.1:9")
	for location, want := range map[string]string{"hdfs://x/y": "use a folder or s3://", "s3://": "names no bucket", "s3://b": "not an http"} {
		if _, err := Open(location, vfs.OS); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", location, err, want)
		}
	}
}
