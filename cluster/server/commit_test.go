package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/commit"
	"github.com/gamaydb/gamay/cluster/controller"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/testkit/vfstest"
)

type sender = func(completion.Request) completion.Reply

func inBothModes(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for name, mode := range commitModes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func isBuild(op vfstest.Op) bool { return op.Kind == "create" && !strings.Contains(op.Path, "push") }

// holdBuilds makes the server's builds wait, until release or the end of the test.
func (n *node) holdBuilds() (started <-chan struct{}, release func()) {
	waiting, released := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(waiting) })
	n.fs.Inject(func(op vfstest.Op) error {
		if isBuild(op) {
			announce()
			<-released
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	n.rig.Cleanup(release)
	return waiting, release
}

func (n *node) failBuilds() {
	n.fs.Inject(func(op vfstest.Op) error {
		if isBuild(op) {
			return vfstest.DiskFull(op)
		}
		return nil
	})
}

func TestReplicasSealAtTheSameRowsWithTheSameBytes(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 2)
		r.add("a")
		r.add("b")
		r.create(layout{replicas: 2, protocol: mode})
		r.produce(0, 250)
		r.produce(1, 100)
		r.awaitDone(3)
		r.awaitAll()
		r.wantRanges("0-100:100 100-200:100 0-100:100")
	})
}

func TestLostRepliesDoNotStopACommit(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		lost := map[completion.Kind]bool{}
		r.add("a").intercept(func(_ context.Context, request completion.Request, send sender) completion.Reply {
			if reply := send(request); lost[request.Kind] {
				return reply
			}
			lost[request.Kind] = true
			return completion.Reply{Status: completion.Failed}
		})
		r.create(layout{protocol: mode})
		r.produce(0, 150)
		r.awaitDone(1)
		r.awaitAll()
		r.wantRanges("0-100:100")
	})
}

func TestFrozenCommitterIsReplacedAndAdoptsTheCommittedFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a, b := r.add("a"), r.add("b")
	frozen, thaw, answer := make(chan struct{}), make(chan struct{}), make(chan completion.Status, 1)
	a.intercept(func(_ context.Context, request completion.Request, send sender) completion.Reply {
		if request.Kind != completion.CommitEnd {
			return send(request)
		}
		close(frozen)
		<-thaw
		reply := send(request)
		answer <- reply.Status
		return reply
	})
	a.visible.Store(40)
	b.neverWin()
	r.create(layout{replicas: 2, protocol: blocking})
	r.produce(0, 60)
	a.awaitIDs(r.ids[:40])
	b.awaitIDs(r.ids)
	r.forceCommit()

	<-frozen // with its file of 40 rows uploaded
	r.skew.Store(int64(2 * commit.Lease))
	b.intercept(nil)
	r.until("b has committed", func() bool {
		r.skew.Add(int64(time.Second))
		return r.segments()[0].Complete()
	})
	committed := r.segments()[0]
	a.visible.Store(60)
	close(thaw)
	if status := <-answer; status == completion.CommitSuccess {
		t.Fatal("the late commit was accepted")
	}
	r.awaitDone(1)
	r.awaitAll()
	r.wantRanges("0-60:60")
	r.until("a has removed its own file", func() bool { return len(a.files()) == 1 })
	if r.segments()[0].Hash != committed.Hash {
		t.Errorf("the record went from %+v to %+v", committed, r.segments()[0])
	}
}

func (n *node) files() []string {
	return must(filepath.Glob(filepath.Join(n.dir(), "tables/*/*.gamay")))(n.rig)
}

func TestReplicasBehindAndAheadEndWithTheChosenRows(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		behind, chosen, ahead := r.add("a"), r.add("b"), r.add("c")
		behind.visible.Store(90)
		chosen.visible.Store(100)
		behind.neverWin()
		ahead.neverWin()
		r.create(layout{replicas: 3, rows: 1000, protocol: mode})
		r.produce(0, 110)
		behind.awaitIDs(r.ids[:90])
		chosen.awaitIDs(r.ids[:100])
		ahead.awaitIDs(r.ids)
		stale := routeOf(r.table())

		r.forceCommit()
		r.until("the segment is closed", func() bool { return r.ranges() != "" })
		r.wantRanges("0-100:100")
		if _, err := behind.count(routeOf(r.table())); !errors.Is(err, errIncomplete) {
			t.Errorf("a replica with 90 of 100 committed rows answered: %v", err)
		}
		behind.visible.Store(110)
		chosen.visible.Store(110)
		for range 50 {
			for _, route := range []ScanRequest{stale, routeOf(r.table())} {
				if ids := must(ahead.readIDs(route))(t); len(ids) < 100 || !slices.Equal(ids, r.ids[:len(ids)]) {
					t.Fatalf("the replica that overshot shows %v", ids)
				}
			}
		}
		r.awaitDone(1)
		r.awaitAll()
	})
}

func TestOnlyReplicaRetriesABuildThatCannotBeWritten(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		a := r.add("a")
		a.failBuilds()
		r.create(layout{protocol: mode})
		r.produce(0, 100)
		a.awaitProblem("no space left")
		a.awaitIDs(r.ids)
		for name, info := range a.Consuming(background, r.table().ID) {
			if info.Healthy || !strings.Contains(info.Cause, "no space left") {
				t.Errorf("%s is shown as %+v", name, info)
			}
		}
		if a.metric("realtimePartitionUnhealthy") != 1 || a.metric("segmentBuildFailure") == 0 {
			t.Error("the metrics do not show the failure")
		}
		a.fs.Inject(nil)
		r.produce(0, 50)
		r.awaitDone(1)
		r.awaitAll()
		r.until("the problem is gone", func() bool { return a.problem() == "" })
	})
}

func TestLiveBuilderOutlastsItsLease(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		a := r.add("a")
		var renewals, elections atomic.Int64
		a.intercept(func(_ context.Context, request completion.Request, send sender) completion.Reply {
			if request.Kind == completion.ExtendLease {
				r.skew.Add(int64(commit.Lease / 3))
			}
			reply := send(request)
			reply.Lease /= 1000
			switch reply.Status {
			case completion.Processed:
				renewals.Add(1)
			case completion.Commit:
				elections.Add(1)
			}
			return reply
		})
		_, release := a.holdBuilds()
		r.create(layout{protocol: mode})
		r.produce(0, 100)
		r.until("three leases have passed", func() bool { return renewals.Load() >= 9 })
		release()
		r.awaitDone(1)
		if elections.Load() != 1 {
			t.Errorf("the builder had to be elected %d times", elections.Load())
		}
	})
}

func TestDeadBuilderIsReplaced(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		a, b := r.add("a"), r.add("b")
		b.neverWin()
		a.refuse(completion.CommitEnd)
		r.create(layout{replicas: 2, protocol: mode})
		r.produce(0, 120)
		a.awaitProblem("not accepted")
		a.stop()
		r.skew.Store(int64(2 * commit.Lease))
		b.intercept(nil)
		r.awaitDone(1)
		r.awaitAll()
	})
}

func TestRestartWhileCommitting(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T) (*rig, *node) {
		r := newRig(t, 1)
		a := r.add("a")
		a.refuse(completion.CommitEnd)
		r.create(layout{})
		r.produce(0, 130)
		a.awaitProblem("not accepted")
		a.stop()
		a.intercept(nil)
		return r, a
	}
	t.Run("the built file is used, so the stream is not needed", func(t *testing.T) {
		r, a := start(t)
		r.stream.Expire(0, 100)
		a.start()
		r.awaitDone(1)
		r.awaitAll()
	})
	t.Run("a lost file is replayed", func(t *testing.T) {
		r, a := start(t)
		r.ok(os.RemoveAll(a.dir()))
		a.start()
		r.awaitDone(1)
		r.awaitAll()
		r.wantRanges("0-100:100")
	})
	t.Run("a replay that falls short is a recorded loss", func(t *testing.T) {
		r, a := start(t)
		r.ok(os.RemoveAll(a.dir()))
		r.stream.Expire(0, 25)
		_, release := a.holdBuilds() // the controller may ask for a replay too, and a finished segment takes no request
		a.start()
		r.ok(a.Reingest(r.segments()[0].Name))
		release()
		r.awaitDone(1)
		a.awaitIDs(r.ids[25:])
		if lost := r.segments()[0].Stream.LostRows; lost != 25 {
			t.Errorf("%d rows are recorded as lost, want 25", lost)
		}
	})
}

func TestReplicaThatOvershotReplaysWhenTheWinnerIsLost(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	winner, ahead := r.add("a"), r.add("b")
	winner.visible.Store(10)
	winner.failBuilds()
	ahead.neverWin()
	r.create(layout{replicas: 2, top: `"upsertConfig": {"mode": "FULL"},`})
	r.produce(0, 30)
	winner.awaitIDs(r.ids[:10])
	ahead.awaitIDs(r.ids)
	r.forceCommit()
	winner.awaitProblem("no space left")
	winner.stop()
	r.eventually(func() error { return ahead.Reingest(r.segments()[0].Name) }) // while it cannot yet commit
	r.skew.Store(int64(2 * commit.Lease))
	ahead.intercept(nil)
	r.awaitDone(1)
	r.awaitAll()
	r.wantRanges("0-10:10")
}

func TestPauseSealsOnceAndSurvivesARestart(t *testing.T) {
	inBothModes(t, func(t *testing.T, mode string) {
		r := newRig(t, 1)
		a := r.add("a")
		r.create(layout{protocol: mode})
		r.produce(0, 30)
		r.awaitAll()
		a.stop()
		r.ok(r.ctl.Consumption.Pause(background, "t", ""))
		a.start()
		r.awaitDone(1)
		r.produce(0, 20)
		a.restart()
		a.awaitIDs(r.ids[:30])
		r.ok(r.ctl.Consumption.Resume(background, "t", controller.ResumeOptions{}))
		r.awaitAll()
		r.wantRanges("0-30:30")
	})
}

func TestDrainFinishesTheCommitInProgress(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	started, release := a.holdBuilds()
	r.create(layout{})
	r.produce(0, 100)
	<-started
	time.AfterFunc(20*time.Millisecond, release)
	r.ok(a.Drain(background))
	if status := r.segments()[0].Status; status != meta.Done {
		t.Fatalf("the drain ended with the segment %s", status)
	}
	r.produce(0, 100)
	r.awaitAll()
	r.wantRanges("0-100:100")
}
