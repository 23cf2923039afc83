package vfs_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/vfstest"
	"github.com/gamaydb/gamay/internal/vfs"
)

func TestWriteFileIsAllOrNothingWhicheverStepFails(t *testing.T) {
	for n := 1; ; n++ {
		dir, fsys := t.TempDir(), vfstest.New()
		if err := vfs.WriteFile(vfs.OS, filepath.Join(dir, "f"), []byte("old")); err != nil {
			t.Fatal(err)
		}
		failed := fsys.FailNth(n)
		err := vfs.WriteFile(fsys, filepath.Join(dir, "f"), []byte("the new bytes"))
		if failed() != errors.Is(err, vfstest.ErrInjected) {
			t.Fatalf("step %d failed: %v, but the error is %v", n, failed(), err)
		}
		want := map[bool]string{true: "old", false: "the new bytes"}[failed()]
		if got, _ := os.ReadFile(filepath.Join(fsys.CrashCopy(t, dir), "f")); string(got) != want {
			t.Errorf("step %d: a crash leaves %q, want %q", n, got, want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("step %d leaves %v", n, entries)
		}
		if !failed() {
			return
		}
	}
}

func TestRemoveTempsLeavesFinishedFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	err := errors.Join(vfs.MkdirAll(vfs.OS, dir), vfs.WriteFile(vfs.OS, filepath.Join(dir, "kept"), nil),
		os.WriteFile(filepath.Join(dir, "half"+vfs.TempSuffix), nil, 0o666), vfs.RemoveTemps(vfs.OS, dir))
	if entries, _ := os.ReadDir(dir); err != nil || len(entries) != 1 || entries[0].Name() != "kept" {
		t.Fatalf("got %v, %v", entries, err)
	}
}
