package upkeep

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

func TestMovedRowsOutweighAHalfPushedFile(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{}, layout{flushRows: 100, tasks: `"RealtimeToOfflineSegmentsTask": {"mergeType": "concat"}`})
	n.commit("t", row(1, "stream", 1, 0)+row(2, "stream", 1, minute)+row(3, "stream", 1, 2*minute))
	n.Query("OPTIMIZE TABLE t")
	n.expectSizes("t_OFFLINE", "[3]")
	n.Upload("t", row(1, "file", 1, 0)+row(3, "file", 1, 2*minute))
	n.ExpectRows("SELECT id, city FROM t ORDER BY id", `[[1,"stream"],[2,"stream"],[3,"stream"]]`)

	n.Upload("t", row(2, "file", 1, minute)+row(4, "file", 1, minute))
	n.ExpectRows("SELECT city, COUNT(*) FROM t GROUP BY city", `[["file",4]]`)
}

// replace puts a segment "new" in the place of "old", and returns the path that reverts this.
func (n *node) replace(lines string) (revert string) {
	started := n.Post("/segments/t/startReplaceSegments?type=OFFLINE", `{"segmentsFrom": ["old"], "segmentsTo": ["new"]}`)
	query := "?type=OFFLINE&segmentLineageEntryId=" + apitest.Decode[struct{ SegmentLineageEntryID string }](n.T, started).SegmentLineageEntryID
	n.uploadAs("t", "new", lines)
	n.Post("/segments/t/endReplaceSegments"+query, "")
	return "/segments/t/revertReplaceSegments" + query
}

func TestNothingThatADeleteHasMissedComesBackUnasked(t *testing.T) {
	t.Parallel()
	const restoreOld = "/segments/t/old/restore?type=OFFLINE"
	old, corrected := row(1, "Oslo", 1, 0)+row(2, "Oslo", 1, 0), row(2, "Rome", 1, 0)
	// Each hides the row with id 1, and returns the path that brings it back.
	for name, hide := range map[string]func(*node) string{
		"deleted": func(n *node) string {
			n.Delete("/segments/t_OFFLINE/old")
			return restoreOld
		},
		"replaced": func(n *node) string { return n.replace(corrected) },
		"deleted from an upsert table": func(n *node) string {
			n.Delete("/tables/t")
			n.create("t", layout{top: upsert, flushRows: 100})
			n.commit("t", old)
			segment := n.segments("t_REALTIME")[0].Name
			n.Delete("/segments/t_REALTIME/" + segment)
			return "/segments/t/" + segment + "/restore?type=REALTIME"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.create("t", layout{})
			n.uploadAs("t", "old", old)
			bringBack := hide(n)
			n.ExpectRows("DELETE FROM t WHERE id = 1", "[[0]]")
			n.Stop()
			n = startIn(t, n.dir, nil)
			refusal := n.Expect(http.StatusConflict, http.MethodPost, bringBack, "")
			if !strings.Contains(refusal, "a DELETE has run since") {
				t.Errorf("the refusal is %s", refusal)
			}
			n.AwaitRows("SELECT COUNT(*) FROM t WHERE id = 1", "[[0]]")
			n.Post(bringBack+"&ignoreDeletes=true", "")
			n.AwaitRows("SELECT COUNT(*) FROM t WHERE id = 1", "[[1]]")
		})
	}
}

func TestAReplacedSegmentTakesAMissedDeleteIntoTheTrash(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{})
	n.uploadAs("t", "old", row(1, "Oslo", 1, 0))
	n.replace(row(1, "Rome", 1, 0))
	n.ExpectRows("DELETE FROM t WHERE id = 1", "[[1]]")
	n.Delete("/segments/t_OFFLINE/old")
	n.Expect(http.StatusConflict, http.MethodPost, "/segments/t_OFFLINE/old/restore", "")
}

func TestAnEarlierDeleteHindersNoRevertOrRestore(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{})
	n.uploadAs("t", "old", row(1, "Oslo", 1, 0)+row(2, "Oslo", 1, 0))
	n.Query("DELETE FROM t WHERE id = 1")
	n.Post(n.replace(row(3, "Rome", 1, 0)), "")
	n.Delete("/segments/t_OFFLINE/old")
	n.Post("/segments/t_OFFLINE/old/restore", "")
	n.ExpectRows("SELECT id FROM t", "[[2]]")
}

func TestTheLoadsOfReleaseOneMergeAndCannotBeDoubled(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.create("t", layout{})
	var names []string
	for id := range 3 {
		names = append(names, fmt.Sprintf("t_1_2_%d_%d", time.Now().UnixMilli(), id))
		n.uploadAs("t", names[id], row(id, "Oslo", 1, 0))
	}
	file := n.Get("/segments/t/" + names[1])
	backup := n.Post("/backup", "")
	n = start(t)
	n.Post("/restore", withoutNaming(backup))

	n.Query("OPTIMIZE TABLE t")
	n.expectSizes("t_OFFLINE", "[3]")
	n.Expect(http.StatusConflict, http.MethodPost, "/v2/segments?tableName=t&segmentName="+names[1], file)
	n.Post("/v2/segments?tableName=t&segmentName=another", file)
	n.ExpectRows("SELECT COUNT(*) FROM t", "[[4]]")
}

// withoutNaming makes the records in a backup as release 1 wrote them. It keeps the length, which the archive states.
func withoutNaming(backup string) string {
	return regexp.MustCompile(`,\s*"naming":\s*"user"`).ReplaceAllStringFunc(backup, func(member string) string {
		return strings.Repeat(" ", len(member))
	})
}
