package writes

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/cluster"
	"github.com/gamaydb/gamay/httpapi"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/nodetest"
	"github.com/gamaydb/gamay/internal/testkit/vfstest"
	"github.com/gamaydb/gamay/internal/vfs"
)

type node struct {
	nodetest.Node
	dir string
}

func start(t testing.TB) node { return startIn(t, t.TempDir(), nil) }

func startIn(t testing.TB, dir string, fsys vfs.FS) node {
	return node{nodetest.Start(t, cluster.Options{DataDir: dir, FS: fsys}, httpapi.Options{}), dir}
}

// smallSegments are the settings of a push table whose segments would end in the middle of each statement.
const smallSegments = `stream = 'push', 'realtime.segment.flush.threshold.rows' = 1000`

// addNumbers creates the table numbers, whose column i counts from 0 up to, but not including, rows.
func (n node) addNumbers(rows int) {
	var lines strings.Builder
	for i := range rows {
		fmt.Fprintf(&lines, `{"i": %d}`+"\n", i)
	}
	n.Query("CREATE TABLE numbers (i INT)")
	n.Upload("numbers", lines.String())
}

const noTable = "no table"

// answer returns the rows of a query, or noTable, or nothing if the answer is flagged.
func (n node) answer(sql string) (string, error) {
	answer, err := n.Ask(sql)
	switch {
	case len(answer.Exceptions) == 0:
		return answer.Rows(), err
	case answer.Exceptions[0].ErrorCode == 190:
		return noTable, err
	}
	return "", err
}

// watch runs a query until stop is called. Each answer must be flagged, or one of those allowed.
func (n node) watch(sql string, allowed ...string) (stop func()) {
	return apitest.Meanwhile(n.T, func() error {
		got, err := n.answer(sql)
		if err == nil && got != "" && !slices.Contains(allowed, got) {
			err = fmt.Errorf("%s gives %s, want one of %v", sql, got, allowed)
		}
		return err
	})
}

// settled returns the first answer that is not flagged, which must be one of those allowed.
func (n node) settled(sql string, allowed ...string) (got string) {
	n.T.Helper()
	apitest.Eventually(n.T, func() (err error) {
		if got, err = n.answer(sql); got == "" {
			return cmp.Or(err, fmt.Errorf("%s is flagged", sql))
		}
		return err
	})
	if !slices.Contains(allowed, got) {
		n.T.Fatalf("%s gives %s, want one of %v", sql, got, allowed)
	}
	return got
}

func (n node) expectError(sql, want string) {
	n.T.Helper()
	answer, err := n.Ask(sql)
	if got := fmt.Sprint(answer.Exceptions, err); !strings.Contains(got, want) {
		n.T.Errorf("%s gives %s, want an error with %q", sql, got, want)
	}
}

// crashes prepares a node, does some work on it, and visits a node that has started from each folder which a power
// cut or a kill would have left meanwhile.
func crashes(t *testing.T, prepare, work, visit func(node)) {
	stride, err := strconv.Atoi(cmp.Or(os.Getenv("GAMAY_FAULT_STRIDE"), "11"))
	if err != nil || stride < 1 {
		t.Fatal("GAMAY_FAULT_STRIDE is not a positive number")
	}
	fsys := vfstest.New()
	n := startIn(t, t.TempDir(), fsys)
	prepare(n)
	var mu sync.Mutex
	var wrecks []string
	seen := 0
	fsys.Inject(func(vfstest.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if seen%stride == 0 {
			wrecks = append(wrecks, fsys.CrashCopy(t, n.dir), fsys.KillCopy(t, n.dir))
		}
		seen++
		return nil
	})
	work(n)
	n.Stop()
	mu.Lock()
	defer mu.Unlock()
	if len(wrecks) == 0 {
		t.Fatal("the work did not touch the disk")
	}
	var visits errgroup.Group
	visits.SetLimit(8) // they mostly wait
	for i, dir := range wrecks {
		visits.Go(func() error {
			t.Run(strconv.Itoa(i), func(t *testing.T) { visit(startIn(t, dir, nil)) })
			return nil
		})
	}
	_ = visits.Wait()
}

// removeFiles deletes the files of a stopped node that a function picks by their paths, and returns their number.
func removeFiles(t *testing.T, dir string, picks func(path string) bool) (removed int) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !picks(path) {
			return err
		}
		removed++
		return os.Remove(path)
	})
	if err != nil {
		t.Fatal(err)
	}
	return removed
}
