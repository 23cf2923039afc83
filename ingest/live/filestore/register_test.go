package filestore

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/gamaydb/gamay/internal/vfs"
)

func TestRegisterKeepsItsLastWholeLineInASmallFile(t *testing.T) {
	folder, path := Folder{store: &Store{fs: vfs.OS}}, filepath.Join(t.TempDir(), "register")
	r := folder.Register(path)
	defer r.Close()
	if r.Get() != "" {
		t.Errorf("a new register holds %q", r.Get())
	}
	for i := range 20_000 {
		if err := r.Set(strconv.Itoa(i)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := r.file.Write([]byte("200")); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if line := folder.Register(path).Get(); line != "19999" || len(data) > maxRegisterBytes {
		t.Errorf("it holds %q in %d bytes", line, len(data))
	}
}
