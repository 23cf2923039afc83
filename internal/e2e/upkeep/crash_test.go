package upkeep

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/vfstest"
)

func setting(t *testing.T, name, absent string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), absent))
	if err != nil || n < 1 {
		t.Fatalf("%s is not a positive number", name)
	}
	return n
}

// crashTables each need another kind of rewrite. No rewrite changes the answer to sums.
var crashTables = []struct {
	name   string
	halves []layout
	// sizes is that of the first half, and files counts those of all, once the table is in shape.
	sizes string
	files int
}{
	{"merged_OFFLINE", []layout{{}}, "[1 5]", 3},
	{"streamed_REALTIME", []layout{{flushRows: 100}}, "[5]", 2},
	{"upserted_REALTIME", []layout{{flushRows: 100, top: upsert}}, "[3]", 3},
	{"rolled_OFFLINE", []layout{{tasks: `"MergeRollupTask": {"1d.mergeType": "rollup", "1d.roundBucketTimePeriod": "1d"}`}}, "[3]", 2},
	{"moved_OFFLINE", []layout{{}, {flushRows: 100, tasks: `"RealtimeToOfflineSegmentsTask": {"mergeType": "concat"}`}}, "[5]", 2},
}

const sums = "SELECT id, SUM(n) FROM %s GROUP BY id ORDER BY id"

func TestACrashAtAnyStepOfAnAlterOrARewriteChangesNoAnswer(t *testing.T) {
	t.Parallel()
	stride := setting(t, "GAMAY_FAULT_STRIDE", "23")
	for _, table := range crashTables {
		t.Run(table.name, func(t *testing.T) {
			t.Parallel()
			name, _ := config.SplitName(table.name)
			fsys := vfstest.New()
			n := startIn(t, t.TempDir(), fsys)
			// The tasks are held back until the rows are in.
			n.create(name, withoutTasks(table.halves)...)
			for i := range 3 {
				lines := row(i, "Oslo", 1<<i, int64(i)) + row(i+1, "Oslo", 8<<i, int64(i))
				if table.halves[len(table.halves)-1].flushRows > 0 {
					n.commit(name, lines)
				} else {
					n.Upload(name, lines)
				}
			}
			if name == "merged" {
				n.uploadAs(name, "named", row(3, "Oslo", 64, -day)+row(9, "Oslo", 128, -day))
			}
			n.Query("DELETE FROM " + name + " WHERE id = 3")
			want := n.Query(fmt.Sprintf(sums, name)).Rows()

			wrecks := collectWrecks(t, fsys, n.dir, stride, func() { n.optimize(name, table.halves) })
			for _, dir := range append(wrecks, fsys.CrashCopy(t, n.dir)) {
				after := startIn(t, dir, nil)
				after.expectOrFlagged(fmt.Sprintf(sums, name), want)
				after.optimize(name, table.halves)
				after.ExpectRows(fmt.Sprintf(sums, name), want)
				after.expectSizes(table.name, table.sizes)
				if files := after.storedFiles(); len(files) > table.files {
					t.Errorf("the deep store has %v", files)
				}
				after.Stop()
			}
		})
	}
}

func withoutTasks(halves []layout) (plain []layout) {
	for _, half := range halves {
		half.tasks = ""
		plain = append(plain, half)
	}
	return plain
}

func (n *node) optimize(table string, halves []layout) {
	n.T.Helper()
	for _, half := range halves {
		if half.tasks != "" {
			n.Expect(http.StatusOK, http.MethodPut, "/tables/"+table, half.config(table))
		}
	}
	n.Query("ALTER TABLE " + table + " ALTER COLUMN id TYPE LONG, DROP COLUMN IF EXISTS city")
	n.awaitPresentSchema(table)
	n.Query("OPTIMIZE TABLE " + table)
}

// awaitPresentSchema waits until the segments that were consuming before an ALTER have been committed.
func (n *node) awaitPresentSchema(table string) {
	apitest.Eventually(n.T, func() error {
		t := n.table(table + "_REALTIME")
		if t == nil {
			return nil
		}
		for s := range t.Unsettled() {
			if s.Status != meta.InProgress || s.Spec != t.CurrentSpec {
				return fmt.Errorf("segment %s is not committed yet", s.Name)
			}
		}
		return nil
	})
}

// expectOrFlagged requires the first answer without exceptions to be right.
func (n *node) expectOrFlagged(sql, want string) {
	n.T.Helper()
	apitest.Eventually(n.T, func() error {
		answer, err := n.Ask(sql)
		if err != nil || len(answer.Exceptions) > 0 {
			return fmt.Errorf("%s gives %v: %w", sql, answer.Exceptions, err)
		}
		if answer.Rows() != want {
			n.T.Fatalf("%s gives %s, want %s", sql, answer.Rows(), want)
		}
		return nil
	})
}

// collectWrecks returns copies of a folder as power cuts and kills would leave it during some work.
func collectWrecks(t *testing.T, fsys *vfstest.FS, dir string, stride int, work func()) (wrecks []string) {
	var mu sync.Mutex
	seen := 0
	fsys.Inject(func(vfstest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		seen++
		if seen%stride == 0 {
			wrecks = append(wrecks, fsys.CrashCopy(t, dir), fsys.KillCopy(t, dir))
		}
		return nil
	})
	work()
	fsys.Inject(nil)
	mu.Lock()
	defer mu.Unlock()
	t.Logf("%d wrecks from %d operations", len(wrecks), seen)
	return wrecks
}
