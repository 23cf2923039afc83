package server

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
)

// commit ends the consuming segment of a table with one partition, and returns its record once it is done.
func (m *model) commit() *meta.Segment {
	m.Helper()
	m.drain()
	name := m.table().Partition(0).Consuming
	m.forceCommit()
	m.until("the segment is stored", func() bool { return m.table().Segment(name).Location != "" })
	return m.table().Segment(name)
}

// survive checks the table after each way of losing what a server knew.
func (m *model) survive(n *node) {
	m.Helper()
	m.drain()
	m.agree()
	n.stop()
	n.start()
	m.expect(n)
	n.wipe()
	m.expect(n)
	m.restoreFromBackup()
	m.agree()
}

func TestIncrementOutlivesTheRetentionOfTheRowThatItAddedTo(t *testing.T) {
	t.Parallel()
	for name, protocol := range commitModes {
		t.Run(name, func(t *testing.T) {
			m := newModel(t, partialUpsert, 1)
			a, _, _ := m.add("a"), m.add("b"), m.add("c")
			m.create(layout{top: partialUpsert, replicas: 3, protocol: protocol, segments: retentionFrom(10 * hour)})
			m.put(1, version{v: 100})
			old := m.commit()
			m.put(1, version{time: 40 * hour, v: 1})
			m.runRetention()
			if m.table().Segment(old.Name) != nil || m.keys[1].v != 101 {
				t.Fatalf("retention left %s, and the model has %v", m.ranges(), m.keys)
			}
			m.survive(a)
		})
	}
}

func TestNothingThatADeletedSegmentHidComesBack(t *testing.T) {
	forEachKind(t, []string{"full", "partial", "dedup"}, func(t *testing.T, kind string) {
		m := newModel(t, kind, 1)
		a := m.add("a")
		m.create(layout{top: kind})
		m.put(1, version{time: 1, v: 1})
		m.put(2, version{time: 1, v: 2})
		m.put(3, version{time: 1, v: 3})
		m.commit()
		m.put(1, version{time: 2, gone: true})
		m.put(2, version{time: 2, v: 20})
		m.put(4, version{time: 2, v: 4})
		newer := m.commit()
		m.put(4, version{time: 1, v: 40}) // which loses, or is a duplicate
		m.deleteSegments(newer)
		m.survive(a)
		m.put(4, version{v: 400})
		m.survive(a)
	})
}

func TestDeletionHidesAtOnceAndWaitsForItsCheckpoint(t *testing.T) {
	t.Parallel()
	m := newModel(t, partialUpsert, 1)
	a := m.add("a")
	m.create(layout{top: partialUpsert, segments: retentionFrom(10 * hour)})
	m.put(1, version{v: 100})
	m.put(2, version{v: 100})
	old := m.commit()
	m.put(1, version{time: 40 * hour, v: 1})
	m.drain()
	a.intercept(func(_ context.Context, _ completion.Request, _ func(completion.Request) completion.Reply) completion.Reply {
		return completion.Reply{Status: completion.Failed}
	})
	go func() { _, _ = m.ctl.Segments.Delete(t.Context(), "t", []string{old.Name}, nil) }()
	m.until("it is hidden", func() bool { return m.table().Hidden(old.Name) })
	delete(m.keys, 2)
	m.expect(a)
	a.wipe() // before the segment that added to it is committed
	m.expect(a)

	a.refuse(completion.CommitCheckpoint)
	m.awaitDone(2)
	m.put(2, version{time: 40 * hour, v: 5})
	m.agree()
	a.wipe() // after the keys have changed, with nothing but the pending deletion on record
	m.expect(a)
	if m.table().Segment(old.Name) == nil {
		t.Fatal("the segment went without a checkpoint")
	}
	a.intercept(nil)
	m.noteDeletions()
	m.survive(a)
}

func TestDeletingTheConsumingSegmentTakesBackWhatItDidToKeys(t *testing.T) {
	t.Parallel()
	m := newModel(t, partialUpsert, 1)
	a := m.add("a")
	m.create(layout{top: partialUpsert})
	m.put(1, version{v: 100})
	m.commit()
	m.put(1, version{v: 1})
	m.deleteSegments(m.segments()[1])
	m.survive(a)
}

func TestRestoredSegmentCompetesForItsKeys(t *testing.T) {
	forEachKind(t, []string{"full", "dedup"}, func(t *testing.T, kind string) {
		m := newModel(t, kind, 1)
		a := m.add("a")
		m.create(layout{top: kind})
		for key := range int64(3) {
			m.put(key, version{time: 5, v: 1})
		}
		first := m.commit()
		m.deleteSegments(first)
		m.put(0, version{time: 4, v: 2})
		m.put(1, version{time: 5, v: 2})
		m.undelete(first.Name)
		m.survive(a)
	})
}

func TestLostCheckpointComesFromAPeerAndIsUploadedAgain(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a, b := m.add("a"), m.add("b")
	m.create(layout{top: fullUpsert, replicas: 2})
	m.put(1, version{})
	m.put(2, version{})
	m.commit()
	m.put(1, version{gone: true})
	m.deleteSegments(m.commit())
	b.restart()
	location := m.table().Partition(0).Keys.Checkpoint.Location
	m.ok(m.deep.Delete(background, location))
	b.stop()
	a.wipe()
	m.eventually(func() error {
		_, err := a.readKeys(routeOf(m.table()))
		if err == nil {
			t.Fatal("the server answers without the dead rows")
		}
		if strings.Contains(err.Error(), "checkpoint of dead rows cannot be read") {
			return nil
		}
		return err
	})
	b.start()
	m.expect(a)
	m.ok(m.ctl.RunTask(background, "SegmentStatusChecker"))
	m.eventually(func() error {
		_, err := os.Stat(filepath.Join(m.dir, "deep", location))
		return err
	})
	m.until("that is on record", func() bool { return !m.table().Partition(0).Keys.Checkpoint.Missing })
}

func TestSegmentThatNoServerCanLoadIsDeletedWithoutWaiting(t *testing.T) {
	t.Parallel()
	m := newModel(t, dedup, 1)
	a := m.add("a")
	m.create(layout{top: dedup})
	m.put(1, version{})
	lost := m.commit()
	m.put(2, version{})
	m.commit()
	m.ok(m.deep.Delete(background, lost.Location))
	a.wipe()
	a.awaitProblem("download")
	m.until("the controller knows", func() bool { return m.table().Replica(lost.Name, "a").Problem != "" })
	must(m.ctl.Segments.Delete(background, "t", []string{lost.Name}, nil))(t)
	m.noteDeletions()
	m.put(1, version{v: 1})
	m.agree()
	if losses := m.table().Partition(0).Losses; len(losses) != 1 || !strings.Contains(losses[0].Cause, lost.Name) {
		t.Errorf("the losses are %+v", losses)
	}
}

func TestReplayEndsThoughItsLastMessagesAreDuplicates(t *testing.T) {
	t.Parallel()
	m := newModel(t, dedup, 1)
	a := m.add("a")
	m.create(layout{top: dedup, protocol: pauseless})
	m.put(1, version{})
	m.put(1, version{})
	m.drain()
	a.failBuilds()
	m.forceCommit()
	a.awaitProblem("no space left")
	a.stop()
	a.fs.Inject(nil)
	a.visible.Store(1)
	a.start()
	m.until("it has the one row again", func() bool { return a.metric("dedupPrimaryKeysCount") == 1 })
	a.visible.Store(math.MaxUint64)
	m.put(2, version{})
	m.awaitDone(1)
	m.agree()
}

func TestTimeThatHasBecomePlausibleChangesNoRows(t *testing.T) {
	t.Parallel()
	const config = `"upsertConfig": {"deleteRecordColumn": "gone", "metadataTTL": 3600000},`
	m := newModel(t, fullUpsert, 1)
	a := m.add("a")
	m.create(layout{top: config})
	now := time.Now().UnixMilli() - epoch
	ahead := time.Now().Add(24*time.Hour + time.Second)
	m.put(9, version{time: ahead.UnixMilli() - epoch})
	m.put(1, version{time: now})
	m.put(1, version{time: now, gone: true})
	m.put(2, version{time: now})
	m.drain()
	m.until("the row is less than a day ahead", func() bool { return time.Until(ahead) < 24*time.Hour })
	m.commit()
	m.put(2, version{time: now, v: 1})
	m.survive(a)
}

func TestNewTTLBringsBackNoReplacedRow(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a := m.add("a")
	m.create(layout{top: fullUpsert})
	m.put(1, version{})
	m.put(2, version{time: 100})
	m.commit()
	m.put(1, version{time: 100, v: 1})
	m.drain()
	m.update(layout{top: `"upsertConfig": {"deleteRecordColumn": "gone", "metadataTTL": 10},`})
	m.survive(a)
}

func TestOldSegmentEndsBeforeItStallsATTL(t *testing.T) {
	t.Parallel()
	m := newModel(t, dedup, 1)
	a := m.add("a")
	m.skew.Store(int64(-72 * time.Hour))
	m.create(layout{top: `"dedupConfig": {"metadataTTL": 1000},`})
	m.skew.Store(0)
	a.restart()
	now := time.Now().UnixMilli() - epoch
	m.put(1, version{time: now - 5000})
	m.put(2, version{time: now})
	m.put(1, version{time: now})
	a.awaitIDs([]int{1, 1, 2})
}

func TestNoRowIsStoredUnderANewPartitioning(t *testing.T) {
	forEachKind(t, []string{"full", "dedup"}, func(t *testing.T, kind string) {
		m := newModel(t, kind, 3)
		a := m.add("a")
		m.create(layout{top: kind})
		for key := range int64(120) {
			m.put(key, version{})
		}
		m.moveKeys(1)
		m.until("the server or the controller has noticed", func() bool {
			return strings.Contains(a.problem(), "gained partition 3") || m.table().Pause != nil
		})
		m.expect(a)
		m.discoverPartitions()
		m.expect(a)
	})
}

func TestMessageThatOverflowsAnIncrementIsRejected(t *testing.T) {
	t.Parallel()
	m := newModel(t, partialUpsert, 1)
	a := m.add("a")
	m.create(layout{top: partialUpsert})
	m.put(1, version{v: math.MaxInt64 - 1})
	m.stream.Produce(0, "not JSON", version{time: 9, v: 2}.message(1))
	m.produced[0] += 2
	m.put(1, version{time: 1, v: 1})
	m.drain()
	m.expect(a)
	rejected := a.Rejected(m.table().ID)
	if len(rejected) != 2 || rejected[1].Offset != "2" || !strings.Contains(rejected[1].Reason, "overflows LONG") {
		t.Errorf("rejected %+v", rejected)
	}
}

func TestKeyedTableTakesNoOfflineHalf(t *testing.T) {
	forEachKind(t, []string{"full", "dedup"}, func(t *testing.T, kind string) {
		r := newRig(t, 1)
		r.add("a")
		schema, realtime := r.parse(layout{top: kind})
		_, offline := r.parse(layout{offline: true})
		refusals := []error{r.ctl.Tables.AddWithSchema(background, schema, offline, realtime)}
		r.create(layout{offline: true})
		refusals = append(refusals, r.ctl.Tables.Add(background, realtime))
		must(r.ctl.Tables.Delete(background, "t", nil))(t)
		r.ok(r.ctl.Tables.Add(background, realtime))
		for _, err := range append(refusals, r.ctl.Tables.Add(background, offline)) {
			if err == nil || !strings.Contains(err.Error(), "offline half") {
				t.Errorf("got %v", err)
			}
		}
	})
}

// Release 1 deleted a segment at one stroke, and only a server's snapshot knew which rows it had replaced.
func TestSnapshotOfReleaseOneBecomesTheFirstCheckpoint(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a, b := m.add("a"), m.add("b")
	m.create(layout{top: fullUpsert, replicas: 2})
	m.put(1, version{})
	m.put(2, version{})
	kept := m.commit()
	m.put(1, version{gone: true})
	deleted := m.commit()
	a.stop()
	b.stop()
	must(m.cache.Update(background, func(_ *meta.View, change *meta.Change) error {
		change.Table(m.table().ID).Delete(deleted, time.Now().Add(time.Hour))
		return nil
	}))(t)
	describe := func(s *meta.Segment, newest ...uint32) map[string]any {
		return map[string]any{"Sequence": s.Stream.Sequence, "Hash": s.Hash, "Newest": must(roaring.BitmapOf(newest...).ToBytes())(t)}
	}
	data := append([]byte("gamaykey\x01"), must(json.Marshal(map[string]any{
		"Watermark": math.Float64bits(math.Inf(-1)), "Keys": 2, "Segments": []any{describe(kept, 1), describe(deleted, 0)},
	}))(t)...)
	path := filepath.Join(a.dir(), "tables", m.table().ID, "partition-0.keys")
	m.ok(os.WriteFile(path, binary.LittleEndian.AppendUint64(data, xxhash.Sum64(data)), 0o600))
	m.ok(os.RemoveAll(b.dir()))
	m.noteDeletions()
	b.start()
	a.start()
	m.expect(a)
	m.agree()
	m.survive(a)
}

func TestDeletingMoreSegmentsThanOneChangeHolds(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a := m.add("a")
	m.create(layout{top: fullUpsert, rows: 2})
	many := m.table().BatchSize() + 2
	for i := range int64(2*many + 2) {
		m.put(min(i, 1), version{time: i})
	}
	m.awaitDone(many + 1)
	m.deleteSegments(m.segments()[1 : many+1]...)
	a.wipe()
	m.expect(a)
}

func TestCheckpointIsCommittedOnlyForTheFilesAndVersionsOnRecord(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	m.add("a")
	m.create(layout{top: fullUpsert})
	m.put(1, version{})
	segment := m.commit()
	offer := func(version int, hash, input string) completion.Status {
		return must(m.ctl.Commits.Complete(background, completion.Request{
			Kind: completion.CommitCheckpoint, TableID: m.table().ID, Inputs: completion.Inputs(map[int]string{0: input}),
			Checkpoint: &completion.Checkpoint{Version: version, Before: 1, Hash: hash, Location: "somewhere"},
		}))(t).Status
	}
	got := []completion.Status{offer(0, "a", "other"), offer(1, "b", segment.Hash), offer(0, "c", segment.Hash), offer(0, "d", segment.Hash)}
	want := []completion.Status{completion.Hold, completion.Failed, completion.CommitSuccess, completion.Discard}
	if committed := m.table().Partition(0).Keys.Checkpoint.Hash; !slices.Equal(got, want) || committed != "c" {
		t.Errorf("the answers are %v, want %v; %q is committed", got, want, committed)
	}
}
