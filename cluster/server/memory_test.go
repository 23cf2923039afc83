package server

import (
	"context"
	"testing"

	"github.com/gamaydb/gamay/engine/budget"
	"github.com/gamaydb/gamay/ingest/completion"
)

const smallMemory = 2 << 20

func withSmallMemory(c *Config) { c.Engine.Budget().SetShare(budget.Rows, smallMemory) }

func TestBacklogIsSealedAndThrottledWithinTheMemoryLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	a := r.add("a", withSmallMemory)
	started, release := a.holdBuilds()
	r.create(layout{rows: 1 << 30})
	r.produce(0, 50_000)
	r.produce(1, 50_000)
	<-started
	r.until("memory is exhausted", func() bool { return a.metric("realtimeMemoryBytes") >= smallMemory })
	for range 20 {
		if used := a.metric("realtimeMemoryBytes"); used > 2*smallMemory {
			t.Fatalf("%v bytes are held, with a limit of %d", used, smallMemory)
		}
	}
	if n := must(a.count(routeOf(r.table())))(t); n == len(r.ids) {
		t.Fatal("the backlog fitted into memory, so nothing was shown")
	}
	release()
	r.awaitAll()
}

func TestPartitionThatCannotCommitHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	a := r.add("a", withSmallMemory)
	a.intercept(func(_ context.Context, request completion.Request, send sender) completion.Reply {
		if request.Partition == 0 {
			return completion.Reply{Status: completion.Failed, Cause: "unreachable"}
		}
		return send(request)
	})
	r.create(layout{rows: 1 << 30})
	r.produce(0, 50_000)
	a.awaitProblem("unreachable")
	r.produce(1, 50_000)
	r.until("the other partition is read", func() bool {
		n, _ := a.count(ScanRequest{TableID: r.table().ID, Tails: []Tail{{Partition: 1}}})
		return n == 50_000
	})
	a.intercept(nil)
	r.awaitAll()
}

func TestUnbuiltSegmentsAreCapped(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	a := r.add("a")
	a.failBuilds()
	r.create(layout{})
	r.produce(0, 1000)
	r.until("builds have failed for a while", func() bool { return a.metric("segmentBuildFailure") >= 6 })
	a.awaitIDs(r.ids[:200])
	a.fs.Inject(nil)
	r.awaitAll()
}

func TestReplicaWithoutMemoryToCatchUpDownloads(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.add("a")
	small := r.add("b", func(c *Config) { c.Engine.Budget().SetShare(budget.Rows, 1) })
	small.visible.Store(0)
	small.neverWin()
	r.create(layout{replicas: 2, rows: 10_000})
	r.produce(0, 10_000)
	r.until("the segment is done", func() bool { return r.segments()[0].Complete() })
	r.ok(small.config.Cache.Sync(background)) // until it knows of the file, it rightly reads on
	r.ok(small.catchUp())
	small.visible.Store(10_000)
	r.awaitDone(1)
	r.awaitAll()
	if n := small.metric("realtimeRowsConsumed"); n >= 10_000 {
		t.Errorf("the replica consumed %v rows", n)
	}
}
