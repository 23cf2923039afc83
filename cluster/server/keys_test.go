package server

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/ingest/completion"
)

const (
	fullUpsert    = `"upsertConfig": {"mode": "FULL", "deleteRecordColumn": "gone"},`
	partialUpsert = `"upsertConfig": {"mode": "PARTIAL", "deleteRecordColumn": "gone", "partialUpsertStrategies": {"v": "INCREMENT"}},`
	dedup         = `"dedupConfig": {"dedupEnabled": true},`
	sortedByNote  = `"sortedColumn": ["note"],`
)

var keyedTables = map[string]string{"full": fullUpsert, "partial": partialUpsert, "dedup": dedup}

func (n *node) readKeys(request ScanRequest) (shown map[int64]version, err error) {
	shown = map[int64]version{}
	scanErr := n.scan(request, []string{"id", "ts", "v", "note", "gone"}, func(row []format.Value) {
		if _, twice := shown[row[0].Int]; twice {
			n.rig.Fatalf("%s shows key %d twice", n.id, row[0].Int)
		}
		shown[row[0].Int] = version{row[1].Int - epoch, row[2].Int, strings.Clone(row[3].Text), row[4].Int != 0}
	})
	return shown, scanErr
}

func forEachKind(t *testing.T, kinds []string, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, name := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, keyedTables[name])
		})
	}
}

func TestThousandKeysAreAlwaysAThousandThroughHundredsOfSeals(t *testing.T) {
	forEachKind(t, []string{"full", "partial"}, func(t *testing.T, kind string) {
		const keys, seals, rows = 1000, 200, 100
		m := newModel(t, kind, 2)
		a := m.add("a")
		m.create(layout{top: kind, rows: rows, indexes: sortedByNote})
		for key := range int64(keys) {
			m.put(key, version{v: 1})
		}
		m.agree()
		random, route := rand.New(rand.NewPCG(1, 1)), routeOf(m.table())
		for step := int64(1); m.table().NumSegments() < seals; step++ {
			for i := 0; i < 20 && step <= seals*rows/20; i++ {
				m.put(random.Int64N(keys), version{time: step, v: 1, note: fmt.Sprint(random.IntN(9))})
			}
			if step%50 == 0 { // the broker lags
				route = routeOf(m.table())
			}
			if n := must(a.count(route))(t); n != keys {
				t.Fatalf("counted %d keys at step %d", n, step)
			}
			time.Sleep(100 * time.Microsecond)
		}
		m.agree()
	})
}

func TestTiesGoToTheLaterOffsetWhateverTheSortOrder(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a, b := m.add("a"), m.add("b")
	m.create(layout{top: fullUpsert, replicas: 2, rows: 4, indexes: sortedByNote})
	for i, note := range []string{"z", "y", "x", "w", "c", "d", "a", "b"} {
		m.put(int64(i/4*(i%2)), version{note: note})
	}
	m.awaitDone(2)
	m.agree()
	a.restart()
	b.stop()
	m.ok(os.RemoveAll(b.dir()))
	b.start()
	m.agree()
}

func TestReplicaThatOvershotTakesItsEffectsOnKeysBack(t *testing.T) {
	forEachKind(t, []string{"full", "partial", "dedup"}, func(t *testing.T, kind string) {
		m := newModel(t, kind, 1)
		winner, ahead := m.add("a"), m.add("b")
		winner.visible.Store(10)
		ahead.neverWin()
		m.create(layout{top: kind, replicas: 2, protocol: pauseless})
		for i := range int64(30) {
			m.put(i%17, version{time: i, v: i})
		}
		winner.awaitIDs(sequence(0, 10))
		ahead.awaitIDs(sequence(0, 17))
		m.until("it has read the later versions too", func() bool {
			return ahead.metric("realtimeRowsConsumed")+ahead.metric("realtimeDedupDropped") == 30
		})
		m.forceCommit()
		m.awaitDone(1)
		m.wantRanges("0-10:10")
		winner.visible.Store(30)
		m.agree()

		ahead.intercept(nil)
		m.forceCommit()
		m.awaitDone(2)
		if n := ahead.metric("realtimeRowsConsumed"); kind != dedup && n != 50 {
			t.Errorf("the replica stored %v rows, want the 30 it overshot with and the 20 it read again", n)
		}
	})
}

func TestReplicaThatLacksASegmentServesNoneOfThePartitionAndConsumesNothing(t *testing.T) {
	t.Parallel()
	m := newModel(t, partialUpsert, 1)
	a, _ := m.add("a"), m.add("b")
	m.create(layout{top: partialUpsert, replicas: 2, rows: 10})
	for i := range int64(25) {
		m.put(i%7, version{time: i, v: 1})
	}
	m.awaitDone(2)
	a.stop()
	m.ok(os.Remove(a.files()[0]))
	a.failBuilds() // and downloads
	a.start()
	a.awaitProblem("no space left")
	later := ScanRequest{TableID: m.table().ID, Tails: []Tail{{From: 1}}}
	if n, err := a.count(later); n != 0 || !errors.Is(err, errIncomplete) || a.metric("realtimeRowsConsumed") != 0 {
		t.Fatalf("without its first segment, the replica showed %d rows (%v) and consumed %v", n, err, a.metric("realtimeRowsConsumed"))
	}
	a.fs.Inject(nil)
	m.agree()
}

func TestDeletedKeyStaysDeletedAfterARestartFromAnOldSnapshot(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a := m.add("a")
	m.create(layout{top: fullUpsert, rows: 2})
	m.put(1, version{time: 5})
	m.put(2, version{time: 5})
	path := filepath.Join(a.dir(), "tables", m.table().ID, "partition-0.keys")
	var old []byte
	m.eventually(func() (err error) {
		old, err = os.ReadFile(path)
		return err
	})
	m.put(1, version{time: 9, gone: true})
	m.put(3, version{time: 9})
	m.put(1, version{time: 7})
	m.put(4, version{time: 9})
	m.awaitDone(3)
	for i, snapshot := range [][]byte{nil, old, old[:len(old)-1]} {
		a.stop()
		if snapshot != nil {
			m.ok(os.WriteFile(path, snapshot, 0o666))
		}
		a.start()
		m.put(1, version{time: 8})
		m.put(int64(10+i), version{time: 9})
		m.agree()
	}
}

func TestLostSegmentIsReplayedAgainstTheKeysAsTheyWere(t *testing.T) {
	forEachKind(t, []string{"partial", "dedup"}, func(t *testing.T, kind string) {
		m := newModel(t, kind, 1)
		a := m.add("a")
		m.create(layout{top: kind, rows: 10, protocol: pauseless})
		for i := range int64(30) {
			if i == 18 {
				m.awaitDone(1)
				a.failBuilds()
			}
			m.put(i*2/3, version{time: i, v: i})
		}
		a.awaitProblem("no space left")
		m.agree()
		a.stop()
		a.fs.Inject(nil)
		a.start()
		m.awaitDone(2)
		m.agree()
	})
}

func TestShortReplayOfAnOrderSensitiveTableNeedsDisasterRecovery(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	a.refuse(completion.CommitEnd)
	r.create(layout{top: dedup, protocol: pauseless})
	r.produce(0, 130)
	a.awaitProblem("not accepted")
	a.stop()
	a.intercept(nil)
	r.ok(os.RemoveAll(a.dir()))
	r.stream.Expire(0, 25)
	a.start()
	r.ok(a.Reingest(r.segments()[0].Name))
	a.awaitProblem("set disasterRecoveryMode to ALWAYS")
	if _, err := a.count(routeOf(r.table())); !errors.Is(err, errIncomplete) || a.metric("realtimePartitionUnrecoverable") != 1 {
		t.Fatalf("the count gave %v, and the metric %v", err, a.metric("realtimePartitionUnrecoverable"))
	}
	r.update(layout{top: dedup, protocol: pauseless + `"disasterRecoveryMode": "ALWAYS",`})
	a.awaitIDs(r.ids[25:])
}

func TestTimeFarAheadMovesNoTTL(t *testing.T) {
	t.Parallel()
	m := newModel(t, dedup, 1)
	a := m.add("a")
	m.create(layout{top: `"dedupConfig": {"metadataTTL": 1000},`, rows: 2})
	m.put(1, version{})
	m.put(2, version{time: time.Now().AddDate(1, 0, 0).UnixMilli() - epoch})
	m.put(1, version{time: 1})
	m.put(3, version{time: 1})
	m.agree()
	if n := a.metric("keyTimesInTheFuture"); n != 1 {
		t.Errorf("%v times are counted as too far ahead, want 1", n)
	}
}

func TestUpsertSurvivesAReloadThatSortsAndTheDeletionOfASegment(t *testing.T) {
	t.Parallel()
	m := newModel(t, fullUpsert, 1)
	a := m.add("a")
	m.create(layout{top: fullUpsert, rows: 10, indexes: sortedByNote})
	for i := range int64(35) {
		m.put(min(i, 10+i%9), version{v: 100 - i, note: fmt.Sprint(i * 7 % 10)})
	}
	m.awaitDone(3)
	m.update(layout{top: fullUpsert, rows: 10, indexes: `"sortedColumn": ["v"],`})
	must(m.ctl.Segments.Reload(background, "t", "", false))(t)
	for _, s := range m.segments()[:3] {
		m.until("it is reloaded", func() bool { return m.table().Replica(s.Name, "a").Reload > 0 })
	}
	m.put(12, version{v: 7})
	m.agree()

	must(m.ctl.Segments.Delete(background, "t", []string{m.segments()[0].Name}, nil))(t)
	maps.DeleteFunc(m.keys, func(key int64, _ version) bool { return key < 10 })
	m.agree()
	m.until("its keys are forgotten", func() bool { return a.metric("upsertPrimaryKeysCount") == 9 })
	m.put(3, version{time: -5})
	m.agree()
	a.stop()
	m.ok(os.Remove(filepath.Join(a.dir(), "tables", m.table().ID, "partition-0.keys")))
	a.start()
	m.agree()
}
