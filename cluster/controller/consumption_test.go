package controller

import (
	"errors"
	"slices"
	"testing"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/httpapi/report"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
	"github.com/gamaydb/gamay/internal/testkit/streamtest"
)

const startAt = metatest.Stream + "stream.kafka.consumer.prop.auto.offset.reset="

func (r *rig) expectStarts(want ...string) {
	r.Helper()
	var got []string
	for _, s := range consuming(r.table(realtime)) {
		got = append(got, s.Stream.Start)
	}
	if !slices.Equal(got, want) {
		r.Fatalf("the consuming segments start at %v, want %v", got, want)
	}
}

func TestATableStartsWhereItsConfigSaysAndANewPartitionAtItsBeginning(t *testing.T) {
	r := newRig(t)
	r.stream.Produce(0, "{}", "{}", "{}")
	r.addTable(config.Realtime, 1, startAt+"largest")
	r.expectStarts("3", "0")
	r.stream.Produce(r.stream.AddPartition(), "{}")

	r.stream.Fail(errors.New("no route"))
	r.ok(r.sweep(r.ctx))
	r.expectAlerts(streamUnreachable)
	r.stream.Fail(nil)
	r.ok(r.sweep(r.ctx))
	r.expectAlerts()
	r.expectStarts("3", "0", "0")
}

func TestAnUpsertTableStopsAndSaysWhyWhenItsStreamGrows(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1, metatest.Upsert, metatest.Strict)
	r.stream.AddPartition()
	r.ok(r.sweep(r.ctx))
	r.expectAlerts(pausedAutomatically)
	r.expectStarts("0", "0")
	r.ok(r.Consumption.Pause(r.ctx, "events", "by hand"))
	r.refused(r.Consumption.Resume(r.ctx, "events", ResumeOptions{}), refusal.Conflict, "from 2 partitions to 3")
	r.ok(r.Consumption.Resume(r.ctx, "events", ResumeOptions{KeysUnmoved: true}))
	r.ok(r.sweep(r.ctx))
	r.expectAlerts()
	r.expectStarts("0", "0", "0")
}

func TestAPauseDuringACommitAndARebalanceSealsOnceAndOutlivesItsLeader(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1)
	inFlight := must(startCommit(r.ctx, r.Controller, 0, 10))(t)
	r.addServer("b")
	must(r.Servers.Rebalance(r.ctx, realtime, false))(t)
	must(r.Consumption.ForceCommit(r.ctx, "events", nil, nil))(t)
	r.ok(r.Consumption.Pause(r.ctx, "events", "for a while"))

	r.failOver()
	r.finish(inFlight, daysAgo(0), daysAgo(0))
	r.await("the moves end", func(v *meta.View) bool { return onTheMove(v, v.Table(realtime)) == 0 })
	r.commit(0, 20, daysAgo(0), daysAgo(0))
	r.commit(1, 7, daysAgo(0), daysAgo(0))
	r.ok(r.sweep(r.ctx))
	r.expectStarts()
	r.expectVisible(realtime, "0__0 0__1 1__0")

	r.ok(r.Consumption.Resume(r.ctx, "events", ResumeOptions{From: "lastConsumed"}))
	r.expectStarts("20", "7")
	if a, b := r.consumingAt(0), r.consumingAt(1); a.Stream.ForceCommit || slices.Equal(a.Servers, b.Servers) {
		t.Errorf("the partitions go on with %+v and %+v", a, b)
	}
}

func TestResumingElsewhereWaitsForTheCommitsAndRecordsWhatItSkips(t *testing.T) {
	r := newRig(t)
	r.stream.Produce(0, slices.Repeat([]string{"{}"}, 9)...)
	r.addTable(config.Realtime, 1)
	r.refused(r.Consumption.Resume(r.ctx, "events", ResumeOptions{From: "middle"}), refusal.Invalid, "consumeFrom")
	done := make(chan error)
	go func() { done <- r.Consumption.Resume(r.ctx, "events", ResumeOptions{From: "largest"}) }()
	r.await("it pauses", func(v *meta.View) bool { return v.Table(realtime).Pause != nil })
	r.commit(0, 4, daysAgo(0), daysAgo(0))
	r.commit(1, 0, daysAgo(0), daysAgo(0))
	r.ok(<-done)
	r.expectStarts("9", "0")
	if losses := r.table(realtime).Partition(0).Losses; len(losses) != 1 || losses[0].From != "4" || losses[0].To != "9" {
		t.Errorf("the losses are %+v", losses)
	}
	r.expectAlerts()
}

func TestAForcedCommitTakesOnlyWhatIsAskedFor(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1)
	r.refused(second(r.Consumption.ForceCommit(r.ctx, "events", []int{0}, []string{"x"})), refusal.Invalid, "not both")
	r.refused(second(r.Consumption.ForceCommit(r.ctx, "events", []int{7}, nil)), refusal.Invalid, "partition 7")
	r.refused(second(r.Consumption.ForceCommit(r.ctx, "events", nil, []string{"x"})), refusal.Invalid, "segment x")
	id := must(r.Consumption.ForceCommit(r.ctx, "events", []int{1}, nil))(t)
	job := r.table(realtime).Jobs()[0]
	if r.consumingAt(0).Stream.ForceCommit || !r.consumingAt(1).Stream.ForceCommit || job.ID != id || job.Segments[0] != r.consumingAt(1).Name {
		t.Errorf("the job is %+v", job)
	}
}

func TestDeletingAConsumingSegmentHasItsMessagesReadAgain(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1)
	r.commit(0, 10, daysAgo(0), daysAgo(0))
	must(r.Segments.Delete(r.ctx, realtime, nil, nil))(t)
	r.expectVisible(realtime, "")
	r.expectStarts("10", "0")
}

func TestARealtimeTablePausesWhileItIsOverItsQuota(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1, "quota/storage=1500K")
	for partition := range 2 {
		r.expectAlerts()
		r.commit(partition, 10, daysAgo(0), daysAgo(0))
		r.ok(upkeep.EnforceQuotas(r.ctx, r.leader))
	}
	r.expectAlerts(pausedAutomatically)
	status := must(report.New(r.leader.Cache.View(), nil, nil).PauseStatus(realtime))(t)
	if reason := status.(map[string]any)["reasonCode"]; reason != "STORAGE_QUOTA_EXCEEDED" {
		t.Errorf("the reason is given as %v", reason)
	}
	r.ok(r.Tables.Update(r.ctx, metatest.Config(t, config.Realtime, 1)))
	r.ok(upkeep.EnforceQuotas(r.ctx, r.leader))
	r.expectAlerts()

	r.ok(r.Consumption.Pause(r.ctx, "events", "by hand"))
	r.ok(upkeep.EnforceQuotas(r.ctx, r.leader))
	if r.table(realtime).Pause == nil {
		t.Error("an operator's pause was lifted")
	}
}

func TestAPartitionThatARecreatedStreamLacksRestsUntilItIsBack(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1)
	r.ok(r.Consumption.Pause(r.ctx, "events", ""))
	r.commit(0, 10, daysAgo(0), daysAgo(0))
	r.commit(1, 10, daysAgo(0), daysAgo(0))
	r.stream = streamtest.New(1)
	r.failOver()
	r.ok(r.Consumption.Resume(r.ctx, "events", ResumeOptions{From: "smallest"}))
	r.expectStarts("0")
	r.stream.AddPartition()
	r.ok(r.sweep(r.ctx))
	r.expectStarts("0", "0")
	r.expectVisible(realtime, "0__0 1__0")
}
