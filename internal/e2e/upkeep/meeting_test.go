package upkeep

import (
	"net/http"
	"strings"
	"testing"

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

func TestARevertBringsNoDeletedRowBack(t *testing.T) {
	t.Parallel()
	for condition, reverted := range map[string]bool{"id = 1": false, "id = 3": true} {
		n := start(t)
		n.create("t", layout{})
		n.uploadAs("t", "old", row(1, "Oslo", 1, 0)+row(2, "Oslo", 1, 0))
		n.uploadAs("t", "other", row(3, "Oslo", 1, day))
		started := n.Post("/segments/t/startReplaceSegments?type=OFFLINE", `{"segmentsFrom": ["old"], "segmentsTo": ["new"]}`)
		query := "?type=OFFLINE&segmentLineageEntryId=" + apitest.Decode[struct{ SegmentLineageEntryID string }](t, started).SegmentLineageEntryID
		n.uploadAs("t", "new", row(1, "Rome", 1, 0)+row(2, "Rome", 1, 0))
		n.Post("/segments/t/endReplaceSegments"+query, "")
		n.Query("DELETE FROM t WHERE " + condition)
		if reverted {
			n.Post("/segments/t/revertReplaceSegments"+query, "")
			n.ExpectRows("SELECT id, city FROM t ORDER BY id", `[[1,"Oslo"],[2,"Oslo"]]`)
			continue
		}
		refusal := n.Expect(http.StatusConflict, http.MethodPost, "/segments/t/revertReplaceSegments"+query, "")
		if !strings.Contains(refusal, "deleted rows") {
			t.Errorf("the refusal is %s", refusal)
		}
		n.ExpectRows("SELECT id, city FROM t ORDER BY id", `[[2,"Rome"],[3,"Oslo"]]`)
	}
}
