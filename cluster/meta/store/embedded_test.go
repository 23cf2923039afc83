package store

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/vfstest"
	"github.com/gamaydb/gamay/internal/vfs"
)

func TestAWriteWhoseSyncFailedDoesNotMixWithLaterOnes(t *testing.T) {
	fsys, file, ctx := vfstest.New(), filepath.Join(t.TempDir(), "metadata"), t.Context()
	s, err := OpenEmbedded(fsys, file)
	if err != nil {
		t.Fatal(err)
	}
	before := s.Apply(ctx, Create("/kept", nil))
	fsys.FailNth(2)
	failed := s.Apply(ctx, Delete("/kept", AnyVersion), Create("/failed", nil))
	if after := s.Apply(ctx, Create("/later", nil)); before != nil || failed == nil || after != nil || s.Close() != nil {
		t.Fatal(before, failed, after)
	}
	if s, err = OpenEmbedded(vfs.OS, file); err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if names, _ := s.List(ctx, "/"); !slices.Equal(names, []string{"kept", "later"}) {
		t.Errorf("the file has %v", names)
	}
}
