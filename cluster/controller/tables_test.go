package controller

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

func TestRequestsThatDoNotFitAreRefusedAndChangeNothing(t *testing.T) {
	r := newRig(t)
	r.ok(r.Schemas.Update(r.ctx, metatest.Schema(t, "kept"), false))
	r.addTable(config.Offline, 1)
	r.addServer("b")
	r.ingest("s", daysAgo(1))
	before := r.table(offline)
	add := func(kind config.TableType, settings ...string) error {
		return r.Tables.Add(r.ctx, metatest.Config(t, kind, 1, settings...))
	}
	r.refused(add(config.Offline), refusal.Conflict, "already exists")
	r.refused(add(config.Offline, "tableName=other"), refusal.Invalid, "needs a schema of the same name")
	r.refused(add(config.Realtime, "segmentsConfig/timeColumnName=id"), refusal.Invalid, "timeColumnName")
	r.refused(add(config.Realtime, metatest.Stream+"streamType=push", "segmentsConfig/replication=2"), refusal.Invalid, "cannot have 2 replicas")
	const pinotFactory = metatest.Stream + "stream.kinesis.consumer.factory.class.name=KinesisConsumerFactory"
	r.refused(add(config.Realtime, metatest.Stream+"streamType=kinesis", metatest.Stream+"shardIteratorType=LATEST", pinotFactory),
		refusal.Invalid, "oldest record")
	r.stream.Fail(errors.New("no such topic"))
	r.refused(add(config.Realtime), refusal.Invalid, "no such topic")
	r.refused(r.Tables.Update(r.ctx, metatest.Config(t, config.Realtime, 1)), refusal.NotFound, realtime)
	r.refused(r.Tables.AddWithSchema(r.ctx, metatest.Schema(t), metatest.Config(t, config.Offline, 1)), refusal.Invalid, "already exists")
	r.refused(r.Tables.AddWithSchema(r.ctx, metatest.Schema(t), nil, nil), refusal.Invalid, "neither")
	r.refused(r.Schemas.Add(r.ctx, metatest.Schema(t, "kept", "new"), false, false), refusal.Conflict, "already exists")
	r.refused(r.Schemas.Update(r.ctx, metatest.Schema(t), false), refusal.Invalid, "kept")
	r.refused(r.Schemas.Update(r.ctx, metatest.Schema(t), true), refusal.Invalid, "has segments")
	r.refused(r.Schemas.Delete(r.ctx, "events"), refusal.Conflict, offline)
	r.refused(r.Schemas.Delete(r.ctx, "other"), refusal.NotFound, "other")
	r.refused(second(r.Tables.Delete(r.ctx, realtime, nil)), refusal.NotFound, realtime)
	r.refused(r.Consumption.Pause(r.ctx, offline, ""), refusal.Invalid, "REALTIME")
	r.refused(second(r.Segments.Reload(r.ctx, "events", "none", false)), refusal.NotFound, "no segment none")
	r.refused(r.RunTask(r.ctx, "Nothing"), refusal.NotFound, "RetentionManager")
	if v := r.leader.Cache.View(); len(v.Tables()) != 1 || v.Table(offline).TableRecord != before.TableRecord || v.Schema("events") != before.Schema {
		t.Errorf("the tables are now %v", v.Tables())
	}
}

func TestANewSchemaReachesBothHalvesAndEndsTheConsumingSegments(t *testing.T) {
	r := newRig(t)
	r.ok(r.Tables.AddWithSchema(r.ctx, metatest.Schema(t), metatest.Config(t, config.Offline, 1), metatest.Config(t, config.Realtime, 1)))
	r.ok(r.Schemas.Update(r.ctx, metatest.Schema(t), false))
	r.ok(r.Tables.Update(r.ctx, metatest.Config(t, config.Realtime, 1)))
	r.ok(r.sweep(r.ctx))
	if r.consumingAt(0).Stream.ForceCommit {
		t.Fatal("sending the same schema and config again forced a commit")
	}
	r.ok(r.Schemas.Update(r.ctx, metatest.Schema(t, "new"), false))
	r.ok(r.sweep(r.ctx))
	old := r.consumingAt(0)
	if r.table(offline).Schema.Field("new") == nil || !old.Stream.ForceCommit || r.table(realtime).SpecAt(old.Spec).Schema.Field("new") != nil {
		t.Fatalf("the consuming segment is %+v", old)
	}
	r.commit(0, 5, daysAgo(0), daysAgo(0))
	if next := r.consumingAt(0); next.Stream.ForceCommit || r.table(realtime).SpecAt(next.Spec).Schema.Field("new") == nil {
		t.Errorf("its successor is %+v", next)
	}
}

func TestADroppedTableKeepsItsFilesForTheGracePeriodAndItsNamesakeStartsEmpty(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Offline, 1, "segmentsConfig/deletedSegmentsRetentionPeriod=2d")
	r.ingest("s", daysAgo(1))
	first := r.table(offline).ID
	if dropped := must(r.Tables.Delete(r.ctx, "events", nil))(t); !slices.Equal(dropped, []string{offline}) {
		t.Errorf("dropped %v", dropped)
	}
	r.addTable(config.Offline, 1)
	r.expectVisible(offline, "")
	r.ingest("s", daysAgo(1))
	r.pass(1)
	r.expectFiles(first, 1)
	r.pass(1)
	r.expectFiles(first, 0)

	next := r.table(offline).ID
	r.expectFiles(next, 1)
	must(r.Tables.Delete(r.ctx, offline, new(time.Duration(0))))(t)
	r.expectFiles(next, 0)
	if left := must(r.connect().List(r.ctx, "/tables"))(t); len(left) > 0 {
		t.Errorf("the store still has %v", left)
	}
}

func TestReloadsAreNumberedAndOnlyTheLatestJobsAreKept(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Offline, 1)
	r.ingest("x", daysAgo(1))
	r.ingest("y", daysAgo(1))
	for range jobsKept + 5 {
		r.elapsed.Add(int64(time.Second))
		must(r.Segments.Reload(r.ctx, "events", "", false))(t)
	}
	ids := must(r.Segments.Reload(r.ctx, "events", "y", true))(t)
	table := r.table(offline)
	x, y := table.ReloadOf(table.Segment("x")), table.ReloadOf(table.Segment("y"))
	if x.Number != jobsKept+5 || x.Download || y.Number != jobsKept+6 || !y.Download || len(table.Jobs()) != jobsKept {
		t.Errorf("x has %+v and y %+v, with %d jobs", x, y, len(table.Jobs()))
	}
	for _, job := range table.Jobs() {
		if job.Reload <= 6 || (job.ID == ids[offline]) != slices.Equal(job.Segments, []string{"y"}) {
			t.Errorf("there is a job %+v", job)
		}
	}
}

func TestMetricsDescribeEachTable(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 2)
	req := must(startCommit(r.ctx, r.Controller, 0, 5))(t)
	req.File.Location = ""
	r.ok(send(r.ctx, r.Controller, req, completion.CommitEnd, completion.CommitSuccess))
	stuck := must(startCommit(r.ctx, r.Controller, 1, 5))(t)
	r.await("all are served", func(v *meta.View) bool { return len(v.Table(realtime).Replicas(r.consumingAt(1).Name)) > 0 })
	r.a.mu.Lock() // or it would report the segment as sound again, once the leader asks for a replay
	defer r.a.mu.Unlock()
	r.a.presence.Report(stuck.TableID, map[string]meta.Replica{stuck.Segment: {State: meta.Failed, Problem: "disk full"}})
	r.await("the problem shows", func(v *meta.View) bool { return v.Table(realtime).Replica(stuck.Segment, "a").Problem != "" })

	var text strings.Builder
	r.ok(r.metrics.WriteText(&text))
	for name, want := range map[string]string{
		"segmentCount": "4", "committingSegmentCount": "1", "segmentMissingDeepStoreLink": "1", "pauselessSegmentsInErrorCount": "1",
		"pauselessSegmentsInUnrecoverableErrorCount": "0", "segmentsUnavailable": "1", "segmentsUnderReplicated": "4",
		"missingConsumingSegmentTotalCount": "0", "numRowsThreshold": "2.5e+06",
	} {
		if line := "gamay_" + name + `{table="events_REALTIME"} ` + want + "\n"; !strings.Contains(text.String(), line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
}
