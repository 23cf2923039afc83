package upkeep

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

const everything = "SELECT id, city, n, ts FROM t ORDER BY id, ts, n LIMIT 100000"

func TestSmallSegmentsMergeByThemselves(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{tasks: never, indexes: `"sortedColumn": ["city"],`})
	n.create("young", layout{})
	for i := range 12 {
		n.Upload("t", row(i, "Oslo", i, int64(i)*day)+fmt.Sprintf(`{"id": %d, "ts": %d}`, 100+i, epoch))
		n.Upload("young", row(i, "Oslo", i, 0))
	}
	stop := n.unchanging(everything)
	n.Expect(http.StatusOK, http.MethodPut, "/tables/t", layout{tasks: atOnce, indexes: `"sortedColumn": ["city"],`}.config("t"))
	n.awaitSizes("t_OFFLINE", "[24]")
	n.Query("OPTIMIZE TABLE t") // which leaves nothing to clear away
	stop()

	task := n.tasks()[0]
	if len(n.tasks()) != 1 || task.Table != "t_OFFLINE" || task.Type != "merge" || task.State != upkeep.TaskCompleted ||
		task.Progress != 1 || task.InputSegments != 12 || task.OutputRows != 24 {
		t.Errorf("the tasks are %+v", n.tasks())
	}
	if metrics := n.Get("/metrics"); !strings.Contains(metrics, `gamay_rewriteTasks{state="COMPLETED",type="merge"} 1`) {
		t.Error("the metrics lack the merge")
	}
	if files := n.storedFiles(); len(files) != 1+12 || len(n.segments("young_OFFLINE")) != 12 {
		t.Errorf("the deep store has %v", files)
	}
}

func TestRealtimeSegmentsMergeWhileRowsArrive(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{flushRows: 2, tasks: atOnce})
	// Rows arrive in the order of their ids, so every whole answer has those from 0 up to some number, each once.
	stop := apitest.Meanwhile(t, func() error {
		answer, err := n.Ask("SELECT COUNT(*) = COUNT(DISTINCT id) AND COUNT(*) = COALESCE(MAX(id) + 1, 0) FROM t")
		if err == nil && (answer.Rows() != "[[true]]" || len(answer.Exceptions) > 0) {
			err = fmt.Errorf("the rows have a gap or a double: %s %v", answer.Rows(), answer.Exceptions)
		}
		return err
	})
	for id := range 40 {
		n.Post("/ingest/t", row(id, "Oslo", 1, int64(id)))
		if id%7 == 6 {
			n.Query("OPTIMIZE TABLE t")
		}
	}
	n.commit("t", row(40, "Oslo", 1, 40))
	n.Query("OPTIMIZE TABLE t")
	stop()
	n.expectSizes("t_REALTIME", "[41]")
	n.Stop()
	n = startIn(t, n.dir, nil)
	n.Post("/ingest/t", row(41, "Oslo", 1, 41))
	n.AwaitRows("SELECT COUNT(*), COUNT(DISTINCT id) FROM t", "[[42,42]]")
}

func TestUpdatedKeysLeaveOneRowEach(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{top: upsert, flushRows: 2000, tasks: atOnce})
	var lines strings.Builder
	for i := range 6000 {
		lines.WriteString(row(i%100, "Oslo", i, int64(i)))
	}
	n.Post("/ingest/t", lines.String())
	n.AwaitRows("SELECT COUNT(*), MIN(n) FROM t", "[[100,5900]]")
	stop := n.unchanging(everything)
	n.AwaitRows("SET skipUpsert = true; SELECT COUNT(*) FROM t", "[[100]]")
	n.Query("OPTIMIZE TABLE t")
	stop()
	if files := n.storedFiles(); len(files) != 2 {
		t.Errorf("the deep store has %v, want a segment and a checkpoint", files)
	}
	n.Post("/ingest/t", row(1, "late", 0, 0)+row(2, "Rome", 0, 7000))
	n.AwaitRows("SELECT id, city FROM t WHERE id IN (1, 2) ORDER BY id", `[[1,"Oslo"],[2,"Rome"]]`)
}

func TestANamedSegmentCanStillBeReplaced(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{})
	n.uploadAs("t", "monday", row(1, "Oslo", 1, 0)+row(2, "Oslo", 1, 0)+row(3, "Oslo", 1, 0))
	n.Upload("t", row(4, "Rome", 1, day))
	n.Upload("t", row(5, "Rome", 1, day))
	n.Query("DELETE FROM t WHERE id = 2")
	stop := n.unchanging(everything)
	n.Query("OPTIMIZE TABLE t")
	stop()
	n.expectSizes("t_OFFLINE", "[2 2]")
	n.uploadAs("t", "monday", row(6, "Oslo", 1, 0))
	n.ExpectRows("SELECT id FROM t ORDER BY id", "[[4],[5],[6]]")
}

func TestMergesKeepPartitionsApart(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{indexes: `"segmentPartitionConfig": {"columnPartitionMap": {"id": {"functionName": "Modulo", "numPartitions": 3}}},`})
	for id := range 9 {
		n.Upload("t", row(id, "Oslo", 1, 0))
	}
	n.Query("OPTIMIZE TABLE t")
	n.expectSizes("t_OFFLINE", "[3 3 3]")
	if answer := n.ExpectRows("SELECT id FROM t WHERE id = 4", "[[4]]"); answer.NumSegmentsPrunedByBroker != 2 {
		t.Errorf("the broker pruned %d segments, want 2", answer.NumSegmentsPrunedByBroker)
	}
}

func TestDeletingSegmentsOfAMergedTable(t *testing.T) {
	t.Parallel()
	for _, half := range []layout{{}, {flushRows: 100}} {
		n := start(t)
		n.create("t", half)
		name := "t_OFFLINE"
		for id := range 4 {
			if half.flushRows > 0 {
				n.commit("t", row(id, "Oslo", 1, int64(id)*day))
				name = "t_REALTIME"
			} else {
				n.Upload("t", row(id, "Oslo", 1, int64(id)*day))
			}
		}
		first := n.segments(name)[0].Name
		n.Query("OPTIMIZE TABLE t")
		n.expectSizes(name, "[4]")
		if refusal := n.Expect(http.StatusNotFound, http.MethodDelete, "/segments/t/"+first, ""); !strings.Contains(refusal, "merged") {
			t.Errorf("the refusal is %s", refusal)
		}
		n.Expect(http.StatusNotFound, http.MethodPost, "/segments/t/"+first+"/restore", "")
		n.Delete(fmt.Sprintf("/segments/%s/choose?startTimestamp=%d&endTimestamp=%d", name, epoch+day, epoch+2*day))
		n.ExpectRows("SELECT id FROM t ORDER BY id", "[[0],[2],[3]]")
	}
}

func TestRetentionReachesIntoAMergedSegment(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{})
	now := time.Now().UnixMilli() - epoch
	for id, age := range []int64{40, 35, 2, 1} {
		n.Upload("t", row(id, "Oslo", 1, now-age*day))
	}
	n.Query("OPTIMIZE TABLE t")
	n.expectSizes("t_OFFLINE", "[4]")
	n.Expect(http.StatusOK, http.MethodPut, "/tables/t", layout{segments: `"retentionTimeUnit": "DAYS", "retentionTimeValue": "30",`}.config("t"))
	n.awaitSizes("t_OFFLINE", "[2 2]")
	n.Get("/periodictask/run?taskname=RetentionManager")
	n.ExpectRows("SELECT id FROM t ORDER BY id", "[[2],[3]]")
}

func TestAnOfflineHalfKeepsItsTimes(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{}, layout{flushRows: 100})
	n.Upload("t", row(1, "file", 1, 0)+row(2, "file", 1, 10*minute))
	n.Upload("t", row(3, "file", 1, 30*minute)+row(4, "gone", 1, 40*minute))
	n.Upload("t", row(5, "file", 1, 5*day))
	n.uploadAs("t", "emptied", row(6, "gone", 1, 2*day))
	n.commit("t", row(7, "between two files", 1, 20*minute)+row(8, "replaced", 1, 40*minute)+row(9, "replaced", 1, 2*day))
	n.Query("DELETE FROM t WHERE city = 'gone'")
	n.AwaitRows("SELECT id FROM t ORDER BY id", "[[1],[2],[3],[5],[7]]")
	stop := n.unchanging(everything)
	n.Query("OPTIMIZE TABLE t")
	stop()
	n.expectSizes("t_OFFLINE", "[4 0]")
}

func TestAFailedMergeSaysWhyAndChangesNothing(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{})
	n.Upload("t", row(1, "Oslo", 1, 0))
	n.Upload("t", row(2, "Oslo", 1, 1))
	damaged := n.segments("t_OFFLINE")[0]
	path := filepath.Join(n.dir, "deep-store", damaged.Location)
	if err := os.Remove(path); err != nil { // the server's copy is a link to it
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("not a segment"), 0o600); err != nil {
		t.Fatal(err)
	}
	answer, err := n.Ask("OPTIMIZE TABLE t")
	if err != nil || len(answer.Exceptions) != 1 || !strings.Contains(answer.Exceptions[0].Message, damaged.Name) {
		t.Errorf("OPTIMIZE gives %v, %v", answer.Exceptions, err)
	}
	if task := n.tasks()[0]; task.State != upkeep.TaskFailed || !strings.Contains(task.Error, damaged.Name) {
		t.Errorf("the task is %+v", task)
	}
	n.ExpectRows("SELECT id FROM t ORDER BY id", "[[1],[2]]")
}

func TestASegmentOfFewBusyKeysEndsEarly(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{top: upsert, flushRows: 5_000_000, tasks: atOnce})
	var lines strings.Builder
	for i := range 10_000 {
		lines.WriteString(row(i%100, "", 0, 0))
	}
	for range 11 {
		n.Post("/ingest/t", lines.String())
	}
	n.AwaitBody("/tasks", `"COMPLETED"`)
	n.AwaitRows("SET skipUpsert = true; SELECT COUNT(*) BETWEEN 100 AND 10000 FROM t", "[[true]]")
	n.ExpectRows("SELECT COUNT(*) FROM t", "[[100]]")
}
