package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestMakePrivateLeavesWhatIsNotOurs(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	err := errors.Join(os.MkdirAll(at("data/ours/table"), 0o755), os.Symlink(at("outside"), at("data/ours/link")))
	for _, name := range []string{"data/ours/table/rows", "data/notes", "outside"} {
		err = errors.Join(err, os.WriteFile(at(name), nil, 0o644), os.Chmod(at(name), 0o644))
	}
	for _, name := range []string{"data", "data/ours", "data/ours/table"} {
		err = errors.Join(err, os.Chmod(at(name), 0o755))
	}
	expect := func(modes map[string]fs.FileMode) {
		t.Helper()
		if err := errors.Join(err, MakePrivate(at("data"), func(entry fs.DirEntry) bool { return entry.Name() == "ours" })); err != nil {
			t.Fatal(err)
		}
		for name, want := range modes {
			if info, err := os.Stat(at(name)); err != nil || info.Mode().Perm() != want {
				t.Errorf("%s is %v, want %v: %v", name, info.Mode(), want, err)
			}
		}
	}
	expect(map[string]fs.FileMode{
		"data": 0o755, "data/notes": 0o644, "outside": 0o644, "data/ours": 0o700, "data/ours/table": 0o700, "data/ours/table/rows": 0o600,
	})
	err = os.Remove(at("data/notes"))
	expect(map[string]fs.FileMode{"data": 0o700})
}
