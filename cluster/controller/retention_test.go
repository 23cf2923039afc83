package controller

import (
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/internal/config"
)

func keepFor(days string, more ...string) []string {
	return append(more, "segmentsConfig/retentionTimeUnit=DAYS", "segmentsConfig/retentionTimeValue="+days)
}

func TestRetentionGoesByTheEndTimeAndSparesRefreshTables(t *testing.T) {
	for want, settings := range map[string][]string{
		"edge": keepFor("5"), "edge old": keepFor("5", "segmentsConfig/segmentPushType=REFRESH"),
	} {
		r := offlineRig(t, settings...)
		r.ingest("old", daysAgo(9), daysAgo(5)-1)
		r.ingest("edge", daysAgo(9), daysAgo(5))
		r.ok(r.retention.Run(r.ctx))
		r.expectVisible(offline, want)
	}
}

func TestRetentionDuringACommitKeepsTheNewSegmentsAndThePosition(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1, keepFor("1")...)
	r.commit(0, 10, daysAgo(9), daysAgo(8))
	inFlight := must(startCommit(r.ctx, r.Controller, 0, 20))(t)
	r.pass(3)
	r.expectVisible(realtime, "")
	r.finish(inFlight, daysAgo(8), daysAgo(7))
	r.expectVisible(realtime, "0__1")

	// With the table paused, retention takes the partition's very last segment.
	r.ok(r.Consumption.Pause(r.ctx, "events", ""))
	r.commit(0, 30, daysAgo(7), daysAgo(6))
	r.pass(1)
	r.expectVisible(realtime, "")
	r.ok(r.Consumption.Resume(r.ctx, "events", ResumeOptions{}))
	if next := r.consumingAt(0).Stream; next.Start != "30" || next.Sequence != 3 {
		t.Errorf("the partition goes on with %+v", next)
	}
}

func TestRetentionHaltsWhenTheClockJumpsAndWhatItDeletesCanBeRestored(t *testing.T) {
	r := offlineRig(t, keepFor("30")...)
	r.ingest("s", daysAgo(1))
	r.ingest("deleted", daysAgo(1))
	must(r.Segments.Delete(r.ctx, offline, []string{"deleted"}, nil))(t)
	r.pass(1)

	const year = int64(365 * 24 * time.Hour)
	r.elapsed.Add(year)
	r.ok(r.retention.Run(r.ctx))
	r.ok(r.retention.Run(r.ctx))
	r.expectVisible(offline, "s")
	r.expectFiles(r.table(offline).ID, 2)
	r.expectAlerts(upkeep.RetentionHalted)

	r.elapsed.Add(-year)
	r.ok(r.retention.Run(r.ctx))
	r.expectAlerts()

	r.elapsed.Add(year)
	r.ok(r.RunTask(r.ctx, "RetentionManager"))
	r.expectVisible(offline, "")
	r.elapsed.Add(-year)
	r.ok(r.Segments.Restore(r.ctx, offline, "s", false))
	r.pass(1)
	r.expectVisible(offline, "s")
}

func TestRealtimeRetentionKeepsWhatTheOfflineHalfLacks(t *testing.T) {
	r := offlineRig(t)
	r.addTable(config.Realtime, 1, keepFor("2")...)
	for i, ago := range []float64{9, 8, 7, 6, 5} {
		r.commit(0, 10+i, daysAgo(ago+0.02), daysAgo(ago-0.02))
	}
	r.ok(r.retention.Run(r.ctx))
	r.expectVisible(realtime, "0__0 0__1 0__2 0__3 0__4")
	r.expectAlerts(upkeep.RetentionHeldBack)

	// One day is missing, one is the newest, and a time far ahead must not pass for coverage.
	r.ingest("nine-seven-six", daysAgo(9.02), daysAgo(8.98), daysAgo(7.02), daysAgo(6.98), daysAgo(6.02), daysAgo(5.98), daysAgo(5.95))
	r.ingest("ahead", daysAgo(9), daysAgo(-3650))
	r.ok(r.retention.Run(r.ctx))
	r.expectVisible(realtime, "0__1 0__3 0__4")

	r.ingest("eight-five", daysAgo(8.02), daysAgo(7.98), daysAgo(5.02), daysAgo(4.98))
	r.ok(r.Tables.SetBoundary(r.ctx, "events", meta.Boundary{Pinned: new(daysAgo(4.98))}))
	r.ok(r.retention.Run(r.ctx))
	r.expectVisible(realtime, "")
	r.expectAlerts()
}
