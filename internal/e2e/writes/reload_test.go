package writes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const (
	louds       = "SELECT id, loud FROM t ORDER BY id"
	filledLouds = `[[1,"ROME"],[2,"OSLO"]]`
)

func (n node) computeLoud(expression string) {
	n.Query(fmt.Sprintf(`ALTER TABLE t SET (config = '{"ingestionConfig": {"transformConfigs":
		[{"columnName": "loud", "transformFunction": %q}]}}')`, expression))
}

func (n node) fillLoud(definition string) {
	n.Query("CREATE TABLE t " + definition)
	n.Query("INSERT INTO t VALUES (1, 'Rome'), (2, 'Oslo')")
	n.Query("ALTER TABLE t ADD COLUMN loud TEXT")
	n.computeLoud("upper(city)")
	n.Post("/segments/t/reload", "")
	n.AwaitRows(louds, filledLouds)
}

// wiped starts the node again without any copy of a segment but that in the deep store.
func (n node) wiped(t *testing.T) node {
	n.Stop()
	if removeFiles(t, n.dir, func(path string) bool {
		return strings.HasSuffix(path, ".gamay") && !strings.Contains(path, "deep-store")
	}) == 0 {
		t.Fatal("the server had no files")
	}
	return startIn(t, n.dir, nil)
}

func TestWhatAReloadFillsInIsKept(t *testing.T) {
	t.Parallel()
	for kind, definition := range map[string]string{
		"offline": "(id INT, city TEXT) WITH (",
		"pushed":  "(id INT, city TEXT) WITH (stream = 'push', ",
		"keyed":   "(id INT PRIMARY KEY, city TEXT) WITH (",
	} {
		unmerged := func(settle string) string {
			return definition + `config = '{"task": {"taskTypeConfigsMap": {"AutoMergeTask": {"enabled": false, "bufferTimePeriod": "` + settle + `"}}}}')`
		}
		t.Run(kind+" when the transform changes", func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.fillLoud(unmerged("1h"))
			n.computeLoud("lower(city)")
			n.wiped(t).settled(louds, filledLouds)
		})
		t.Run(kind+" in a backup", func(t *testing.T) {
			t.Parallel()
			n, restored := start(t), start(t)
			n.fillLoud(unmerged("1h"))
			restored.Post("/restore", n.Post("/backup", ""))
			restored.settled(louds, filledLouds)
		})
		t.Run(kind+" without a command", func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.fillLoud(unmerged("0s"))
			apitest.Eventually(t, func() error {
				if upkeep.AwaitsFill(n.Node.Node.Parts().View().Tables()[0]) {
					return fmt.Errorf("the values are not stored: %s", n.Get("/tasks"))
				}
				return nil
			})
			n.wiped(t).settled(louds, filledLouds)
		})
	}
}
