package controller

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/ingest/completion"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

// failOver kills the leader, and goes on with another controller.
func (r *rig) failOver() { r.handOver(r.addController("after "+r.leader.Self.ID, r.connect())) }

func (r *rig) handOver(next *Controller) {
	r.refused(next.Consumption.Pause(r.ctx, "events", ""), refusal.Unavailable, "not the leader")
	r.Close()
	r.leader.Cache.Close()
	r.ok(r.connect().Apply(r.ctx, store.Delete("/live/"+url.PathEscape(r.leader.Self.ID), store.AnyVersion)))
	r.Controller = next
	r.await("the other controller leads", func(*meta.View) bool { return next.leader.Leading() })
}

// frozen is a session that hears no news, as that of a process which has just woken.
type frozen struct{ store.Store }

func (frozen) Watch(context.Context, string) (<-chan struct{}, error)         { return nil, nil }
func (frozen) WatchChildren(context.Context, string) (<-chan struct{}, error) { return nil, nil }

func TestALeaderThatWasReplacedUnawaresCanWriteNothing(t *testing.T) {
	r := newRig(t)
	r.addTable(config.Realtime, 1)
	r.addTable(config.Offline, 1)
	r.ingest("s", daysAgo(1))
	must(r.Segments.Delete(r.ctx, offline, nil, nil))(t)
	r.Close()
	r.leader.Cache.Close()
	r.ok(r.connect().Apply(r.ctx, store.Delete("/live/first", store.AnyVersion)))
	for name, act := range map[string]func(*Controller) error{
		"commit": func(c *Controller) error { return second(startCommit(r.ctx, c, 0, 99)) },
		"drop":   func(c *Controller) error { return second(c.Tables.Delete(r.ctx, "events", nil)) },
		"purge": func(c *Controller) error {
			r.elapsed.Add(int64(8 * 24 * time.Hour))
			return c.Segments.purger.Purge(r.ctx)
		},
	} {
		session := r.connect().(*store.Session)
		sleeper := r.addController("sleeper", frozen{session})
		sleeper.Close()
		sleeper.leader.Cache.Close()
		session.Expire()
		session = r.connect().(*store.Session)
		successor := r.addController("successor", session)
		if !sleeper.leader.Leading() || !successor.leader.Leading() {
			t.Fatal("both should think that they lead")
		}
		if err := act(sleeper); err == nil || sleeper.leader.Leading() {
			t.Errorf("%s: the old leader got %v", name, err)
		}
		successor.Close()
		successor.leader.Cache.Close()
		session.Close()
	}
	r.Controller = r.addController("last", r.connect())
	r.expectStarts("0", "0")
	r.expectFiles(r.table(offline).ID, 1)
}

func TestACrashAtAnyWriteOfACommitLeavesOneSuccessorAtTheEndOffset(t *testing.T) {
	for _, lands := range []bool{false, true} {
		for crashAt := range 2 {
			r := newRig(t)
			r.addTable(config.Realtime, 1)
			flaky := &metatest.Flaky{Store: r.connect()}
			r.handOver(r.addController("doomed", flaky))
			ctx, crash := context.WithCancel(r.ctx)
			arm := func(write int) {
				if write == crashAt {
					flaky.Intercept(func(apply func() error) error {
						crash()
						if lands {
							_ = apply()
						}
						return metatest.ErrConnectionLost
					})
				}
			}
			arm(0)
			req, err := startCommit(ctx, r.Controller, 0, 10)
			arm(1)
			if errors.Join(err, send(ctx, r.Controller, req, completion.CommitEnd, completion.CommitSuccess)) == nil {
				t.Fatal("the commit did not fail")
			}
			r.failOver()

			// The replica does as it would: it asks again, and carries on if it is told to.
			if !r.table(realtime).Segment(req.Segment).Complete() {
				r.ok(send(r.ctx, r.Controller, req, completion.Consumed, completion.Commit))
				r.ok(send(r.ctx, r.Controller, req, completion.CommitStart, completion.CommitContinue))
			}
			r.finish(req, daysAgo(0), daysAgo(0))
			r.ok(r.sweep(r.ctx))
			r.expectStarts("10", "0")
			if s := r.table(realtime).Segment(req.Segment); s.Location == "" || s.Hash == "" || r.table(realtime).NumSegments() != 3 {
				t.Errorf("a crash at write %d left %+v among %d segments", crashAt, s, r.table(realtime).NumSegments())
			}
		}
	}
}

// gauged is a store that notes the largest node and list that it has been asked for.
type gauged struct {
	store.Store
	largest *atomic.Int64
}

func (g gauged) note(size int) {
	for was := g.largest.Load(); int64(size) > was && !g.largest.CompareAndSwap(was, int64(size)); was = g.largest.Load() {
	}
}

func (g gauged) Get(ctx context.Context, path string) (store.Node, error) {
	node, err := g.Store.Get(ctx, path)
	g.note(len(node.Data))
	return node, err
}

func (g gauged) List(ctx context.Context, path string) ([]string, error) {
	names, err := g.Store.List(ctx, path)
	g.note(len(strings.Join(names, "1234")))
	return names, err
}

// checkHugeTable has hundreds of partitions commit at once in a table with many segments, and a new node read it all.
func checkHugeTable(r *rig, segments int) {
	const partitions = 300
	for range partitions - 2 {
		r.stream.AddPartition()
	}
	r.addTable(config.Realtime, 1)
	r.fill(realtime, segments)
	var commits sync.WaitGroup
	for partition := range partitions {
		commits.Go(func() {
			req, err := startCommit(r.ctx, r.Controller, partition, 10)
			if err = errors.Join(err, send(r.ctx, r.Controller, req, completion.CommitEnd, completion.CommitSuccess)); err != nil {
				r.Error(err)
			}
		})
	}
	commits.Wait()

	var largest atomic.Int64
	metatest.Await(r, metatest.Open(r, gauged{r.connect(), &largest}), "a new node sees every replica", func(v *meta.View) bool {
		return v.Table(realtime).NumSegments() == segments+2*partitions && !slices.ContainsFunc(slices.Collect(v.Table(realtime).Segments()),
			func(s *meta.Segment) bool { return !v.Table(realtime).Replica(s.Name, "a").Serving() })
	})
	r.Logf("the largest reply had %d bytes", largest.Load())
	if largest.Load() > store.MaxWrite {
		r.Error("that is too large")
	}
}

func TestHundredsOfPartitionsCommitAtOnce(t *testing.T) { checkHugeTable(newRig(t), 2000) }

func (r *rig) loads(table string) string {
	load := map[string]int{}
	for s := range r.table(table).Segments() {
		for _, server := range s.Servers {
			load[server]++
		}
	}
	return fmt.Sprint(load)
}

func (r *rig) awaitLoads(want string) {
	r.Helper()
	r.await("the loads are "+want, func(*meta.View) bool { return r.loads(offline) == want })
}

func TestServersAreAddedDrainedAndRemovedWithoutASegmentGoingUnserved(t *testing.T) {
	r := offlineRig(t)
	r.fill(offline, 600)
	ctx, stop := context.WithCancel(r.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		if v, err := r.leader.Cache.Await(ctx, func(v *meta.View) bool {
			table := v.Table(offline)
			return slices.ContainsFunc(slices.Collect(table.Segments()), func(s *meta.Segment) bool { return serving(table, s) == 0 })
		}); err == nil {
			t.Errorf("a segment went unserved at revision %d", v.Revision)
		}
	})

	b, c := r.addServer("b"), r.addServer("c")
	plan := must(r.Servers.Rebalance(r.ctx, "events", true))(t)
	if plan.Description != "Dry-run mode: 400 replicas would be added" || r.loads(offline) != "map[a:600]" {
		t.Errorf("a dry run says %q, and leaves %s", plan.Description, r.loads(offline))
	}
	b.reportInstead(&meta.Replica{})
	job := must(r.Servers.Rebalance(r.ctx, "events", false))(t).JobID
	r.awaitLoads("map[a:400 b:200 c:200]")
	if status := must(r.Servers.RebalanceStatus(job))(t); status.Description != "200 segments are still moving" {
		t.Errorf("the status is %+v", status)
	}
	b.reportInstead(nil)
	r.awaitLoads("map[a:200 b:200 c:200]")
	status, again := must(r.Servers.RebalanceStatus(job))(t), must(r.Servers.Rebalance(r.ctx, "events", false))(t)
	if status.Status != "DONE" || again.Status != "NO_OP" {
		t.Errorf("the status is %s, and that of another rebalance %s", status.Status, again.Status)
	}

	r.ok(r.Servers.SetDrained(r.ctx, "a", true))
	r.awaitLoads("map[b:300 c:300]")
	stop()
	watching.Wait()

	r.refused(r.Servers.Remove(r.ctx, "c"), refusal.Conflict, "still running")
	c.kill()
	r.await("c is gone", func(v *meta.View) bool { return v.Instance("c") == nil })
	r.ok(r.Servers.Remove(r.ctx, "c"))
	r.awaitLoads("map[b:600]")
	r.refused(r.Servers.SetDrained(r.ctx, "b", true), refusal.Conflict, "last server")
}
