package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// keying says which of a key's rows a table shows.
type keying int

const (
	appendOnly keying = iota
	upsert
	dedup
)

// Each key comes twice and never again, so a key map stays flat only if it forgets the keys of deleted segments.
// Both rows of a key lie in one batch: with dedup, nothing depends on whether the first has expired meanwhile.
const keysPerBatch = batchRows / 2

func keyOf(id int) int { return id/batchRows*keysPerBatch + id%keysPerBatch }

// shown returns the count, sum and greatest of the ids from floor on, once a partition has read those below end.
func (k keying) shown(floor, end int) (summary [3]int) {
	for id := floor; id < end; id++ {
		first := id%batchRows < keysPerBatch
		if k == appendOnly || k == dedup && first || k == upsert && (!first || id+keysPerBatch >= end) {
			summary = [3]int{summary[0] + 1, summary[1] + id, id}
		}
	}
	return summary
}

// awaitAcknowledged waits until queries show all that was sent. Each answer on the way must be right too, for what
// its partitions had read by then, and that must include every batch before the last.
func (t *table) awaitAcknowledged() {
	end := len(t.sent) * batchRows
	apitest.Eventually(t.T, func() error {
		young := slices.IndexFunc(t.sent, func(at time.Time) bool { return time.Since(at) < t.retention*3/4 })
		if young < 0 {
			return nil
		}
		floor, count := young*batchRows, "COUNT(*)"
		if t.widened {
			count = "CAST(SUM(added) AS LONG)"
		}
		sql := fmt.Sprintf("SELECT part, %s, CAST(SUM(id) AS LONG), CAST(MAX(id) AS LONG) FROM %s WHERE id >= %d GROUP BY part",
			count, t.name, floor)
		rows := apitest.Decode[[][4]int](t.T, t.Query("SET maxStalenessMs = 600000; "+sql).Rows()) // a busy machine falls behind
		if time.Since(t.sent[young]) >= t.retention {
			return fmt.Errorf("%s took so long that its rows may have expired", sql)
		}
		t.done.add("answers checked", 1)
		got := make([][3]int, t.partitions())
		for _, row := range rows {
			got[row[0]] = [3]int(row[1:])
		}
		var behind error
		for partition, summary := range got {
			read := min(max(summary[2]+min(summary[0], 1), end-batchRows), end)
			if t.source == upload { // which is acknowledged only once it can be queried
				read = end
			}
			if want := t.keys.shown(floor, read); summary != want {
				t.T.Fatalf("%s gives %v for partition %d, want %v", sql, summary, partition, want)
			}
			if summary != t.keys.shown(floor, end) {
				behind = fmt.Errorf("partition %d of %s has read %d of %d rows", partition, t.name, read, end)
			}
		}
		return behind
	})
}
