package deletion

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/index"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// marker is a value that is to be erased.
const marker = "erase-me-7f3a91"

// traces returns the names of those files that hold the marker, as bytes or in a row.
func traces(t testing.TB, files map[string][]byte) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		found := bytes.Contains(files[name], []byte(marker))
		if file, err := index.FromBytes(name, files[name]); err == nil {
			for cells, err := range file.Rows() {
				if err != nil {
					t.Fatal(err)
				}
				found = found || strings.Contains(fmt.Sprintf("%s", cells), marker)
			}
		}
		if found {
			names = append(names, name)
		}
	}
	return names
}

func readFiles(t testing.TB, dirs ...string) map[string][]byte {
	files := map[string][]byte{}
	for _, dir := range dirs {
		for _, path := range filesIn(t, dir) {
			data, err := os.ReadFile(path)
			if err != nil && !os.IsNotExist(err) {
				t.Fatal(err)
			}
			files[path] = data
		}
	}
	return files
}

// scatterMarker gets the marker into as many places as it can. It leaves the rows 2 and 4 without it.
func scatterMarker(c apitest.Client, k kind) {
	if k.offline {
		uploadAs(c, "trashed", row{8, marker, 1, epoch - 48*hour})
		c.Delete("/segments/t_OFFLINE/trashed")
		uploadAs(c, "named", row{9, marker, 1, epoch - 48*hour})
		uploadAs(c, "named", row{10, marker, 1, epoch - 48*hour}, row{11, marker, 1, epoch - 48*hour})
	}
	k.add(c, row{1, marker, 1, epoch}, row{2, "bo", 1, epoch})
	if k.realtime {
		commit(c)
	}
	later := row{1, marker, 1, epoch + 1}
	if k == upsert || k == partial {
		later.Customer = "renamed" // so that only a replaced version has it
	}
	k.add(c, later, row{3, marker, 1, epoch}, row{4, "cy", 1, epoch})
}

const deleteMarker = "DELETE FROM t WHERE customer IN ('" + marker + "', 'renamed')"

func TestPurgeLeavesNoTrace(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t)
			k.create(n.Client, layout{})
			scatterMarker(n.Client, k)
			folders, _ := filepath.Glob(filepath.Join(n.dir, "*", "tables", "*"))
			for _, left := range []string{
				filepath.Join(folders[0], "unknown.0123.gamay"),
				filepath.Join(n.dir, "deep-store", filepath.Base(folders[0]), "orphan.0123.gamay"),
			} {
				_ = os.MkdirAll(filepath.Dir(left), 0o700)
				if err := os.WriteFile(left, []byte(marker), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			n.restart() // which sets the server's aside
			n.Query(deleteMarker)
			k.add(n.Client, row{5, "di", 1, epoch})
			if len(traces(t, readFiles(t, n.dir))) < 3 {
				t.Fatal("the marker is hardly found before the purge")
			}
			reply := n.Query("OPTIMIZE TABLE t PURGE").Rows()
			if left := traces(t, readFiles(t, n.dir)); len(left) > 0 || !strings.Contains(reply, "backups") {
				t.Errorf("after the reply %s, the marker is in %v", reply, left)
			}
			n.ExpectRows(ids, "[[2],[4],[5]]")
		})
	}
}

func TestPurgeEndsWhileRowsKeepComing(t *testing.T) {
	for _, k := range []kind{realtime, upsert} {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t)
			k.create(n.Client, layout{stream: map[string]string{"streamType": "push", "realtime.segment.flush.threshold.rows": "50"}})
			made := 0
			stop := apitest.Meanwhile(t, func() error {
				made++
				_, err := n.Send("POST", "/ingest/t", lines(row{100 + made%7, "busy", 1, epoch + int64(made)}))
				return err
			})
			scatterMarker(n.Client, k)
			n.Query(deleteMarker)
			reply := n.Query("OPTIMIZE TABLE t PURGE").Rows()
			left := traces(t, readFiles(t, n.dir))
			stop()
			if len(left) > 0 {
				t.Errorf("after the reply %s, the marker is in %v", reply, left)
			}
		})
	}
}

func TestPurgeErasesADroppedColumn(t *testing.T) {
	for _, k := range []kind{offline, realtime, upsert} {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t)
			k.create(n.Client, layout{})
			k.add(n.Client, row{1, marker, 1, epoch})
			n.AwaitRows(ids, "[[1]]")
			n.Query("ALTER TABLE t DROP COLUMN customer")
			n.Query("OPTIMIZE TABLE t PURGE")
			if left := traces(t, readFiles(t, n.dir)); len(left) > 0 {
				t.Errorf("the marker is in %v", left)
			}
			n.ExpectRows(ids, "[[1]]")
		})
	}
}
