package chaos

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const offlineConfig = `{"tableName": "events", "tableType": "OFFLINE", "segmentsConfig": {"timeColumnName": "ts"}}`

// backUpUnderLoad returns a backup of a node that is being pushed to, and how many rows it had acknowledged before.
func backUpUnderLoad(t *testing.T, node *apitest.Process) (backup string, acknowledged int) {
	const batch = 50
	var pushed atomic.Int64
	var done atomic.Bool
	var pushing sync.WaitGroup
	pushing.Go(func() {
		for ; !done.Load() && pushed.Load() < 200_000; pushed.Add(batch) {
			if err := push(node.Client, int(pushed.Load()), batch); err != nil {
				t.Error(err)
				return
			}
		}
	})
	defer pushing.Wait()
	defer done.Store(true)
	apitest.Eventually(t, func() error {
		acknowledged = int(pushed.Load())
		if acknowledged < 2500 {
			return fmt.Errorf("only %d rows are pushed", acknowledged)
		}
		return nil
	})
	return node.Post("/backup", ""), acknowledged
}

func TestARestoreHoldsOnceEveryRowAcknowledgedBeforeTheBackupBegan(t *testing.T) {
	old, fresh := apitest.Serve(t), apitest.Serve(t)
	old.CreateTable(schema, offlineConfig, realtimeConfig(1, map[string]string{"streamType": "push", "realtime.segment.flush.threshold.rows": "1000"}))
	old.Upload("events", strings.Join(rows(7, 0, 30), "\n"))
	backup, acknowledged := backUpUnderLoad(t, old)

	// A restore that fails leaves nothing behind, wherever the fault lies.
	flipped := []byte(backup)
	flipped[strings.LastIndex(backup, "segments/")+600] ^= 1
	for content, want := range map[string]string{
		"some text": "not a Gamay backup", backup[:len(backup)*3/4]: "segment ", string(flipped): "segment events__0__",
		strings.Replace(backup, `{"version":2,`, `{"version":9,`, 1): "has version 9",
	} {
		if reply := fresh.Expect(400, "POST", "/restore", content); !strings.Contains(reply, want) {
			t.Errorf("got %s, want %q", reply, want)
		}
	}
	fresh.Expect(404, "POST", "/restore?tableName=other", backup)
	if tables, files := fresh.Get("/tables"), filesUnder(t, fresh.Dir); strings.Contains(tables, "events") || len(files) > 0 {
		t.Fatalf("failed restores left %s and %v", tables, files)
	}

	old.Expect(409, "POST", "/restore", backup)
	old.Delete("/tables/events")
	for _, node := range []*apitest.Process{fresh, old} {
		node.Post("/restore", backup)
		node.ExpectRows("SELECT COUNT(*) FROM events_OFFLINE", "[[30]]")
		got := takeCensus(node.Client)
		if got.flagged != nil || got.wrong != nil || got.counts[0] < acknowledged {
			t.Fatalf("restored %+v, of %d acknowledged", got, acknowledged)
		}
		// The table takes new rows, and keeps both kinds.
		if err := push(node.Client, got.counts[0], 1500); err != nil {
			t.Fatal(err)
		}
		node.Kill()
		node.Start()
		node.AwaitRows("SELECT COUNT(*), DISTINCTCOUNT(seq) FROM events_REALTIME", fmt.Sprintf("[[%d,%[1]d]]", got.counts[0]+1500))
	}
}

// filesUnder returns the paths of the segment files in a folder, by name.
func filesUnder(t testing.TB, dir string) map[string]string {
	paths := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".gamay") {
			paths[filepath.Base(path)] = path
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}
