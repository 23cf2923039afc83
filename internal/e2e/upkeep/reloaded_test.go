package upkeep

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/vfs"
)

// createWithoutLoud gives table t two segments, whose rows did not arrive in the order of their cities.
func (n *node) createWithoutLoud() {
	n.T.Helper()
	n.create("t", layout{})
	n.Upload("t", row(1, "Rome", 1, 0)+row(2, "Oslo", 1, 0))
	n.Upload("t", row(3, "Lima", 1, 0)+row(4, "Bern", 1, 0))
	n.Query("ALTER TABLE t ADD COLUMN loud VARCHAR")
}

// computeLoud sets the transform of the column loud, or removes it, and has segments sorted by city.
func (n *node) computeLoud(expression string) {
	n.T.Helper()
	config := layout{indexes: `"sortedColumn": ["city"],`}
	if expression != "" {
		config.top = fmt.Sprintf(`"ingestionConfig": {"transformConfigs": [{"columnName": "loud", "transformFunction": %q}]},`, expression)
	}
	n.Expect(http.StatusOK, http.MethodPut, "/tables/t", config.config("t"))
}

const (
	louds       = "SELECT id, loud FROM t ORDER BY id"
	filledLouds = `[[1,"ROME"],[2,"OSLO"],[3,"LIMA"],[4,"BERN"]]`
)

func (n *node) fillLoud() {
	n.T.Helper()
	n.createWithoutLoud()
	n.computeLoud("upper(city)")
	n.Post("/segments/t/reload", "")
	n.AwaitRows(louds, filledLouds)
}

func TestARewriteKeepsWhatAReloadHasFilledIn(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*node){
		"the transform is changed": func(n *node) { n.computeLoud("lower(city)") },
		"the transform is removed": func(n *node) { n.computeLoud("") },
		"its input is dropped":     func(n *node) { n.Query("ALTER TABLE t DROP COLUMN city") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.fillLoud()
			change(n)
			n.Query("DELETE FROM t WHERE id = 1")
			n.Query("OPTIMIZE TABLE t PURGE")
			n.expectSizes("t_OFFLINE", "[3]")
			n.ExpectRows(louds, `[[2,"OSLO"],[3,"LIMA"],[4,"BERN"]]`)
		})
	}
}

func TestANewReplicaComputesAColumnFromADroppedOne(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.fillLoud()
	n.Query("ALTER TABLE t DROP COLUMN city")
	n.Stop()
	files := n.reloadedFiles()
	if len(files) < 2 {
		t.Fatalf("the reloaded files are %v", files)
	}
	for _, path := range files {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	startIn(t, n.dir, nil).expectOrFlagged(louds, filledLouds)
}

func TestAMergeMakesUpNoValueForAFieldThatWasNotStored(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.createWithoutLoud()
	n.computeLoud("coalesce(nickname, 'none')")
	n.Query("OPTIMIZE TABLE t")
	n.expectSizes("t_OFFLINE", "[4]")
	n.ExpectRows("SELECT COUNT(*), COUNT(loud) FROM t", "[[4,0]]")
}

// orderedName matches the end of the name of a reloaded file that keeps the order of arrival.
var orderedName = regexp.MustCompile(`-[a-z]+(\d+\.gamay)$`)

func (n *node) reloadedFiles() (paths []string) {
	n.T.Helper()
	_ = filepath.WalkDir(n.dir, func(path string, _ os.DirEntry, _ error) error {
		if orderedName.MatchString(path) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// forgetFills leaves a stopped node's record of a reload as release 1 wrote it, which had nothing stored afterwards.
func forgetFills(t *testing.T, dir string) {
	records, err := store.OpenEmbedded(vfs.OS, filepath.Join(dir, "metadata.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	cache, err := meta.Open(t.Context(), records, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Close()
	_, err = cache.Update(t.Context(), func(v *meta.View, change *meta.Change) error {
		record := *v.Table("t_OFFLINE").TableRecord
		record.AddedAt, record.Reload.Fills = 0, 0
		change.Table(record.ID).Record = &record
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatRelease1FilledInOutlastsTheUpgrade(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.fillLoud()
	n.Stop()
	forgetFills(t, n.dir)
	n = startIn(t, n.dir, nil)
	n.computeLoud("lower(city)")
	n.Stop()
	for _, path := range n.reloadedFiles() { // which then go by the names of release 1
		if err := os.Rename(path, orderedName.ReplaceAllString(path, "-$1")); err != nil {
			t.Fatal(err)
		}
	}
	n = startIn(t, n.dir, nil)
	apitest.Eventually(t, func() error {
		if files := n.reloadedFiles(); len(files) != 2 {
			return fmt.Errorf("the reloaded files are %v", files)
		}
		return nil
	})
	n.AwaitRows("SELECT id FROM t WHERE $rowId = 0 ORDER BY id", "[[1],[3]]")
	n.ExpectRows(louds, filledLouds)
	n.Query("DELETE FROM t WHERE id = 1")
	n.Query("OPTIMIZE TABLE t")
	n.ExpectRows(louds, `[[2,"OSLO"],[3,"LIMA"],[4,"BERN"]]`)
}
