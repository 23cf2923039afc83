package upkeep

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

// history is a table, and a map that says what it must hold: the sum of n for each id.
type history struct {
	*node
	kind   string
	random *rand.Rand
	sums   map[int]int
	clock  int64
}

var kinds = map[string][]layout{
	"offline":  {{indexes: `"sortedColumn": ["city"],`}},
	"realtime": {{flushRows: 7}},
	"upsert":   {{flushRows: 7, top: upsert, indexes: `"sortedColumn": ["city"],`}},
	"dedup":    {{flushRows: 7, top: `"dedupConfig": {},`}},
	"rollup":   {{tasks: `"MergeRollupTask": {"1d.mergeType": "rollup", "1d.roundBucketTimePeriod": "1d"}`}},
	"folded":   {{flushRows: 7, indexes: `"aggregateMetrics": true,`}},
	"moved":    {{}, {flushRows: 7, tasks: `"RealtimeToOfflineSegmentsTask": {"mergeType": "rollup", "roundBucketTimePeriod": "1d"}`}},
}

// alterations change no sum, and can come in any order.
var alterations = []string{
	"DROP COLUMN IF EXISTS remark, ADD COLUMN IF NOT EXISTS note INT DEFAULT 1, ADD INDEX (city)",
	"DROP COLUMN IF EXISTS remark, ADD COLUMN IF NOT EXISTS note INT, RENAME COLUMN note TO remark",
	"DROP COLUMN IF EXISTS remark, DROP INDEX IF EXISTS (city) USING INVERTED",
	"ALTER COLUMN id TYPE LONG",
}

// Each step races a rewrite, which must neither undo it nor show in any answer.
func TestTablesAgreeWithAMapThroughRandomHistories(t *testing.T) {
	t.Parallel()
	for kind, halves := range kinds {
		for seed := range uint64(setting(t, "GAMAY_SEEDS", "1")) {
			t.Run(fmt.Sprint(kind, " ", seed), func(t *testing.T) {
				t.Parallel()
				h := &history{node: start(t), kind: kind, random: rand.New(rand.NewPCG(seed, uint64(len(kind)))), sums: map[int]int{}}
				h.create("t", halves...)
				for range 8 {
					h.step(halves[len(halves)-1].flushRows > 0)
				}
			})
		}
	}
}

func (h *history) step(streamed bool) {
	h.add(streamed)
	h.AwaitRows(fmt.Sprintf(sums, "t"), h.want())
	var rewriting sync.WaitGroup
	rewriting.Go(func() {
		if answer, err := h.Ask("OPTIMIZE TABLE t"); err != nil || len(answer.Exceptions) > 0 {
			h.T.Errorf("OPTIMIZE gives %v, %v", answer.Exceptions, err)
		}
	})
	// Queries come first, so that the deletion meets the rewrite at any of its steps.
	for range h.random.IntN(8) {
		h.ExpectRows(fmt.Sprintf(sums, "t"), h.want())
	}
	if h.random.IntN(3) > 0 {
		digit := h.random.IntN(10)
		h.Query(fmt.Sprintf("DELETE FROM t WHERE id %% 10 = %d", digit))
		maps.DeleteFunc(h.sums, func(id, _ int) bool { return id%10 == digit })
	}
	if h.random.IntN(2) == 0 {
		h.Query("ALTER TABLE t " + alterations[h.random.IntN(len(alterations))])
	}
	stop := h.unchanging(fmt.Sprintf(sums, "t"))
	rewriting.Wait()
	stop()
	if h.random.IntN(5) == 0 {
		h.Stop()
		h.node = startIn(h.T, h.dir, nil)
	}
	h.expectOrFlagged(fmt.Sprintf(sums, "t"), h.want())
}

func (h *history) add(streamed bool) {
	var lines strings.Builder
	for range 1 + h.random.IntN(15) {
		id, n := h.random.IntN(30), 1+h.random.IntN(1000)
		h.clock += hour
		lines.WriteString(row(id, fmt.Sprint(h.random.IntN(3)), n, h.clock))
		_, known := h.sums[id]
		switch {
		case h.kind == "upsert":
			h.sums[id] = n
		case h.kind != "dedup" || !known:
			h.sums[id] += n
		}
	}
	if streamed {
		h.Post("/ingest/t", lines.String())
	} else {
		h.Upload("t", lines.String())
	}
	if h.kind == "dedup" { // a duplicate shows in no answer, but would count if its key were deleted before it is read
		h.Post("/backup", "")
	}
}

func (h *history) want() string {
	var rows []string
	for _, id := range slices.Sorted(maps.Keys(h.sums)) {
		rows = append(rows, fmt.Sprintf("[%d,%d]", id, h.sums[id]))
	}
	return "[" + strings.Join(rows, ",") + "]"
}
