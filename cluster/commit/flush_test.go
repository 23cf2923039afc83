package commit

import (
	"fmt"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

const flushSetting = metatest.Stream + "realtime.segment.flush."

func TestRowThresholds(t *testing.T) {
	for setting, want := range map[string]int{
		"threshold.rows=900": 300, "threshold.rows=2": 1, "threshold.segment.rows=900": 900, "threshold.segment.size=1M": 100_000,
		"threshold.time=1h": 5_000_000 / 3,
	} {
		view := metatest.Edit(metatest.View(t, metatest.Config(t, config.Realtime, 1, flushSetting+setting)), func(c *meta.TableChange) {
			for id, server := range []string{"a", "a", "a", "b", "a"} {
				c.Partitions[id] = &meta.Partition{ID: id, Servers: []string{server}, Ended: id == 4}
			}
		})
		if table := view.TableByID(metatest.TableID); flushRows(table, table.Partition(3), "s") != want {
			t.Errorf("%s gave %d, want %d", setting, flushRows(table, table.Partition(3), "s"), want)
		}
	}
}

func TestTuning(t *testing.T) {
	flush := config.Flush{SegmentBytes: 1_000_000, Time: time.Hour}
	last := meta.Tuning{RowsPerByte: 0.2, Rows: 100_000}
	for name, c := range map[string]struct {
		rows    int
		bytes   int64
		elapsed time.Duration
		forced  bool
		want    int
	}{
		"near the target":       {100_000, 1_000_000, time.Minute, false, 190_000},
		"far too small":         {100_000, 400_000, time.Minute, false, 150_000},
		"far too large":         {100_000, 1_600_000, time.Minute, false, 50_000},
		"ended by time":         {50_000, 400_000, time.Hour, false, 55_000},
		"ended by time, late":   {50_000, 400_000, 2 * time.Hour, false, 27_500},
		"never under the floor": {10, 400, time.Hour, false, 10_000},
		"empty":                 {0, 400, time.Hour, false, 100_000},
		"forced":                {50_000, 400_000, time.Minute, true, 100_000},
	} {
		s := &meta.Segment{File: completion.File{Rows: c.rows, Bytes: c.bytes},
			Stream: &meta.StreamRange{FlushRows: 100_000, Closed: c.elapsed.Milliseconds(), ForceCommit: c.forced}}
		if got := tune(flush, last, s).Rows; got != c.want {
			t.Errorf("%s: got %d rows, want %d", name, got, c.want)
		}
	}
}

func TestTunedSegmentsSettleAtTheWantedSize(t *testing.T) {
	const bytesPerRow, wanted = 20, 64 << 20
	for _, mode := range [][]string{nil, {metatest.Blocking}} {
		s := newScene(t, append(mode, flushSetting+"threshold.segment.size=64M", flushSetting+"threshold.variance.fraction=0.1")...)
		sizes := map[int]bool{}
		for i := range 40 {
			rows, offset := s.table().Segment(s.segment).Stream.FlushRows, fmt.Sprint(20+i)
			s.play(fmt.Sprintf("a consumed %s rowLimit -> COMMIT\na start %[1]s -> COMMIT_CONTINUE", offset))
			s.step(completion.Request{Kind: completion.CommitEnd, TableID: metatest.TableID, Segment: s.segment, Server: "a",
				Position: completion.Position{Offset: offset}, File: &completion.File{Hash: "h", Rows: rows, Bytes: int64(rows) * bytesPerRow}})
			s.play("next")
			if size := rows * bytesPerRow; i >= 30 {
				sizes[size] = true
				if size < wanted*89/100 || size > wanted*111/100 {
					t.Errorf("%v: segment %d has %d bytes", mode, i, size)
				}
			}
		}
		if len(sizes) < 5 {
			t.Errorf("%v: the variance spreads nothing: %v", mode, sizes)
		}
	}
}
