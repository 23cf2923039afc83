package server

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gamaydb/gamay/engine"
)

// gapFinder is a planner that keeps what its scan lacked.
type gapFinder struct {
	planner
	gaps *Gaps
}

func (g gapFinder) Table(string) (engine.Table, error) { return g, nil }

func (g gapFinder) Scan(ctx context.Context, scan *engine.Scan) (engine.Gathered, error) {
	partial, gaps, err := g.asks.Scan(ctx, scan, ScanRequest{TableID: g.table.ID, Segments: []SegmentRef{{Name: "first", Rows: 1}}})
	*g.gaps = gaps
	return engine.Gathered{Partials: []*engine.Partial{partial}}, err
}

func (n *node) staleCauses() string {
	var gaps Gaps
	result := n.config.Engine.Run(background, engine.Request{SQL: "SELECT COUNT(*) FROM t"}, gapFinder{planner{n.rig.table(), n}, &gaps})
	defer result.Release()
	n.rig.ok(result.Err())
	return fmt.Sprint(gaps.Stale)
}

func TestAServerThatMissedAnOverwriteSaysSoUntilItHasTheNewFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	held := &heldStore{Store: r.deep}
	a := r.add("a", func(c *Config) { c.DeepStore = held })
	r.create(layout{offline: true})
	r.load("first", 0, 1)

	var loading sync.WaitGroup
	held.Lock()
	r.skew.Store(int64(-time.Minute)) // so the server hears of it a minute late
	loading.Go(func() { r.load("first", 1, 2) })
	r.until("the answer is flagged", func() bool { return strings.Contains(a.staleCauses(), "first of t_OFFLINE has been overwritten") })
	held.Unlock()
	loading.Wait()
	if causes := a.staleCauses(); causes != "[]" {
		t.Errorf("with the new file loaded, the answer is stale for %s", causes)
	}
}

func TestAReplicaIsNotCurrentOnTheStrengthOfRowsThatACommitLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	behind, ahead := r.add("behind"), r.add("ahead")
	behind.visible.Store(10)
	ahead.neverWin()
	r.create(layout{replicas: 2})
	r.produce(0, 20)
	lagging := func(from int) bool {
		return must(ahead.table(r.table().ID))(t).Lagging(background, Tail{From: from}, time.Hour) != nil
	}
	ahead.awaitIDs(r.ids)
	behind.awaitIDs(r.ids[:10])
	r.until("it is current", func() bool { return !lagging(0) })
	if !lagging(1) {
		t.Error("it passes for current to a broker that knows of a commit which it does not")
	}

	ahead.cutOff.Store(true)
	r.forceCommit()
	r.awaitDone(1)
	r.until("it no longer passes for current", func() bool { return lagging(0) })
	ahead.cutOff.Store(false)
	r.until("it is current again", func() bool { return !lagging(1) })
}
