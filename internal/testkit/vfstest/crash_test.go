package vfstest

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/gamaydb/gamay/internal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCrashCopyKeepsOnlyWhatWasSynced(t *testing.T) {
	dir, fsys := t.TempDir(), New()
	at := func(name string) string { return filepath.Join(dir, name) }
	type files = map[string]string
	after := func(step string, err error, want files) {
		t.Helper()
		must(t, err)
		got, copied := files{}, os.DirFS(fsys.CrashCopy(t, dir))
		must(t, fs.WalkDir(copied, ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				data, _ := fs.ReadFile(copied, path)
				got[path] = string(data)
			}
			return err
		}))
		if !maps.Equal(got, want) {
			t.Fatalf("after %s a crash leaves %v, want %v", step, got, want)
		}
	}
	write := func(file vfs.File, text string) error {
		_, err := file.Write([]byte(text))
		return err
	}

	file, err := fsys.Create(at("a"))
	after("create", err, files{})
	defer file.Close()
	after("write", write(file, "one"), files{})
	after("sync of the folder", fsys.SyncDir(dir), files{"a": ""})
	after("sync", file.Sync(), files{"a": "one"})
	after("append", write(file, "two"), files{"a": "one"})
	after("truncate", file.Truncate(1), files{"a": "one"})
	after("write and sync", errors.Join(write(file, "k"), file.Sync()), files{"a": "ok"})
	after("a write outside the FS", os.WriteFile(at("b"), []byte("db"), 0o666), files{"a": "ok", "b": "db"})
	after("rename over a file", fsys.Rename(at("a"), at("b")), files{"a": "ok", "b": "db"})
	after("sync of the folder", fsys.SyncDir(dir), files{"b": "ok"})
	after("remove", fsys.Remove(at("b")), files{"b": "ok"})
	after("sync of the folder", fsys.SyncDir(dir), files{})
	after("a file in an unsynced folder", errors.Join(fsys.Mkdir(at("d")), vfs.WriteFile(fsys, at("d/x"), []byte("x"))), files{})
	after("MkdirAll", vfs.MkdirAll(fsys, at("d")), files{"d/x": "x"})
	after("rename of a folder", fsys.Rename(at("d"), at("e")), files{"d/x": "x"})
	after("sync of the folder", fsys.SyncDir(dir), files{"e/x": "x"})
	after("removal of a folder", fsys.Remove(at("e")), files{"e/x": "x"})
	after("sync of the folder", fsys.SyncDir(dir), files{})
}

func TestDiskFullRefusesWritesAndAllowsRemoval(t *testing.T) {
	path, fsys := filepath.Join(t.TempDir(), "a"), New()
	must(t, vfs.WriteFile(fsys, path, []byte("a")))
	fsys.Inject(DiskFull)
	if err := vfs.WriteFile(fsys, path, []byte("b")); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v, want ENOSPC", err)
	}
	must(t, fsys.Remove(path))
}
