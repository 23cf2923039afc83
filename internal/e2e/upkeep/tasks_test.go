package upkeep

import (
	"fmt"
	"testing"
	"time"
)

func TestMergeRollupTask(t *testing.T) {
	t.Parallel()
	for mergeType, want := range map[string]struct{ sizes, rows string }{
		"concat": {"[5 1]", `[["Oslo",1,0],["Oslo",1,0],["Oslo",2,0],["Oslo",4,1],["Oslo",16,24],["Rome",8,0]]`},
		"dedup":  {"[4 1]", `[["Oslo",1,0],["Oslo",2,0],["Oslo",4,1],["Oslo",16,24],["Rome",8,0]]`},
		"rollup": {"[3 1]", `[["Oslo",4,0],["Oslo",4,1],["Oslo",16,24],["Rome",8,0]]`},
	} {
		t.Run(mergeType, func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.create("t", layout{tasks: fmt.Sprintf(`"MergeRollupTask": {"1d.mergeType": %q, "1d.bucketTimePeriod": "1d",
				"1d.bufferTimePeriod": "1d", "1d.roundBucketTimePeriod": "1h"}`, mergeType)})
			n.Upload("t", row(0, "Oslo", 1, minute)+row(0, "Oslo", 4, hour+minute)+row(0, "Oslo", 16, day+minute))
			n.Upload("t", row(0, "Oslo", 2, 2*minute)+row(0, "Rome", 8, 3*minute))
			n.Query("OPTIMIZE TABLE t")
			n.Upload("t", row(0, "Oslo", 1, 5*minute)) // late, and left to the background
			n.awaitSizes("t_OFFLINE", want.sizes)
			n.ExpectRows(fmt.Sprintf("SELECT city, n, CAST((ts - %d) / %d AS INT) FROM t WHERE ts %% %[2]d = 0 ORDER BY city, ts, n", epoch, hour), want.rows)
		})
	}
}

func TestLevelsFollowEachOtherAndSpareRecentRows(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{tasks: `"MergeRollupTask": {"n.aggregationType": "max",
		"month.mergeType": "rollup", "month.bucketTimePeriod": "30d", "month.bufferTimePeriod": "30d", "month.roundBucketTimePeriod": "30d",
		"day.mergeType": "concat", "day.bucketTimePeriod": "1d", "day.bufferTimePeriod": "1d"}`})
	now := time.Now().UnixMilli() - epoch
	n.Upload("t", row(0, "Oslo", 5, hour)+row(0, "Oslo", 7, 3*day))
	n.uploadAs("t", "named", row(0, "Oslo", 1, 60*day+hour)+row(0, "Oslo", 2, 61*day))
	n.Upload("t", row(0, "Oslo", 3, now-5*day)+row(0, "Oslo", 3, now-5*day))
	n.Upload("t", row(0, "Oslo", 4, now)+row(0, "Oslo", 4, now))
	n.awaitSizes("t_OFFLINE", "[1 1 2 2]")
	n.AwaitRows(fmt.Sprintf("SELECT n, ts - %d FROM t ORDER BY ts LIMIT 2", epoch), fmt.Sprintf("[[7,0],[2,%d]]", 60*day))
	if segments := n.segments("t_OFFLINE"); segments[1].Name != "named" || segments[3].Rewritten != nil {
		t.Errorf("the segments are %+v and %+v", segments[1], segments[3])
	}
}

func TestRealtimeToOfflineSegmentsTask(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{}, layout{flushRows: 100, tasks: `"RealtimeToOfflineSegmentsTask": {"bucketTimePeriod": "1d", "bufferTimePeriod": "2d",
		"mergeType": "rollup", "roundBucketTimePeriod": "1h"}`})
	const total = "SELECT SUM(n) FROM t"
	n.Post("/ingest/t", row(0, "Oslo", 1, minute)+row(0, "Oslo", 2, 2*minute)+row(0, "Oslo", 4, day))
	n.AwaitRows(total, "[[7]]")
	stop := n.unchanging(total)
	n.Post("/tables/t/forceCommit", "")
	n.awaitSizes("t_OFFLINE", "[1 1]")
	stop()
	n.expectSizes("t_REALTIME", "[]")

	// A late row counts while it is consumed, although the offline half has others of its time.
	n.Post("/ingest/t", row(0, "Oslo", 8, 0))
	n.AwaitRows(total, "[[15]]")
	n.commit("t", row(0, "Oslo", 16, time.Now().UnixMilli()-epoch))
	n.Query("OPTIMIZE TABLE t")
	n.ExpectRows(total, "[[31]]")
	n.expectSizes("t_REALTIME", "[2]")

	// A file still corrects the stream, wherever its rows lie by now.
	n.Upload("t", row(0, "Oslo", 100, day))
	n.Upload("t", row(0, "Oslo", 1000, 9*day))
	n.ExpectRows(total, "[[1127]]")
}

func TestUpsertTasksSetTheThresholds(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{top: upsert, flushRows: 100, tasks: never + `, "UpsertCompactionTask": {"bufferTimePeriod": "0d",
		"invalidRecordsThresholdPercent": "50", "invalidRecordsThresholdCount": "2"}`})
	n.commit("t", row(1, "old", 0, 0)+row(2, "old", 0, 1)+row(3, "kept", 0, 2))
	n.commit("t", row(4, "old", 0, 3)+row(5, "kept", 0, 4)+row(6, "kept", 0, 5))
	n.commit("t", row(1, "new", 0, 6)+row(2, "new", 0, 7)+row(4, "new", 0, 8))
	n.AwaitRows("SET skipUpsert = true; SELECT id FROM t WHERE city = 'old'", "[[4]]")
	n.ExpectRows("SELECT COUNT(*) FROM t", "[[6]]")
}

func TestATableThatAggregatesFoldsItsSegments(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{flushRows: 100, indexes: `"aggregateMetrics": true,`})
	n.commit("t", row(0, "Oslo", 1, 0)+row(0, "Oslo", 2, 0)+row(0, "Rome", 4, 0))
	n.awaitSizes("t_REALTIME", "[2]")
	n.commit("t", row(0, "Oslo", 8, 0))
	n.Query("OPTIMIZE TABLE t")
	n.ExpectRows("SELECT city, n FROM t ORDER BY city", `[["Oslo",11],["Rome",4]]`)
}
