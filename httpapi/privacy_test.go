package httpapi_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
)

func eachMode(t *testing.T, root string, visit func(path string, mode fs.FileMode) error) {
	t.Helper()
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == root {
			return err
		}
		return visit(path, info.Mode())
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestStoredDataIsPrivateAndAnOpenFolderIsClosed(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	options := cluster.Options{DataDir: filepath.Join(root, "data"), DeepStore: filepath.Join(root, "deep")}
	expectPrivate := func() {
		t.Helper()
		segments := 0
		eachMode(t, root, func(path string, mode fs.FileMode) error {
			segments += strings.Count(path, ".gamay")
			if mode&0o077 != 0 {
				t.Errorf("%s is %v", path, mode)
			}
			return nil
		})
		if segments == 0 {
			t.Error("no segment was stored")
		}
	}
	node := nodetest.Start(t, options, httpapi.Options{})
	node.CreateTable(schema("t", millisColumn), offline("t", "DAILY"), pushed("t"))
	node.Post(ingestJSON, twoRows)
	node.Post("/ingest/t", twoRows)
	node.Stop()
	expectPrivate()

	eachMode(t, root, func(path string, mode fs.FileMode) error { return os.Chmod(path, mode|mode&0o500>>3|mode&0o500>>6) })
	node = nodetest.Start(t, options, httpapi.Options{})
	node.AwaitRows("SELECT COUNT(*) FROM t_REALTIME", "[[2]]")
	node.ExpectRows("SELECT COUNT(*) FROM t_OFFLINE", "[[2]]")
	node.Stop()
	expectPrivate()
}
