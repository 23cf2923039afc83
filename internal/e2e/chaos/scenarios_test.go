//go:build integration

package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/meta/store"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/metatest"
)

func (c *cluster) awaitSegments(what string, n int, counts func(segment) bool) {
	c.Helper()
	apitest.Eventually(c, func() error {
		all := slices.Collect(maps.Values(segments(c, c.controllers[0].Client)))
		if got := slices.DeleteFunc(all, func(s segment) bool { return !counts(s) }); len(got) != n {
			return fmt.Errorf("%d segments are %s, want %d", len(got), what, n)
		}
		return nil
	})
}

func TestIntegrationSegmentsWhoseEveryReplicaIsLostWhileCommittingAreReplayed(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	for _, server := range c.servers {
		server.Kill()
		server.BuildDelay = time.Hour
		server.Start()
	}
	c.produce(segmentRows + 10)
	c.awaitSegments("committing", partitions, func(s segment) bool { return s.Status == "COMMITTING" })
	c.awaitRows()
	for _, server := range c.servers {
		c.wipe(server)
	}
	c.produce(segmentRows)
	for _, server := range c.servers {
		server.BuildDelay = 0
		server.Start()
	}
	c.expectAtRest()
}

func TestIntegrationFilesThatOnlyReplicasHadAreReplayedOnceThoseAreLostToo(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.deepStore.Cut()
	c.produce(segmentRows + 10)
	c.awaitSegments("done without a copy", partitions, func(s segment) bool { return s.Status == "DONE" && s.Location == "" })
	for _, server := range c.servers {
		c.wipe(server)
	}
	for _, server := range c.servers {
		server.Start()
	}
	c.awaitRows()
	c.deepStore.Mend()
	c.expectAtRest()
}

func TestIntegrationQueriesGoOnWhileZooKeeperIsFrozenAtARollover(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.produce(segmentRows - 10)
	c.awaitRows()
	c.zooKeeper.Signal(syscall.SIGSTOP)
	c.produce(3 * segmentRows)

	// Each partition fills its segment and stops there, however long the outage lasts.
	full := fmt.Sprintf("[[%d]]", partitions*segmentRows)
	for _, wait := range []time.Duration{0, 2 * sessionTimeout} {
		time.Sleep(wait)
		for _, broker := range c.controllers {
			broker.AwaitRows("SET maxStalenessMs = 3600000; "+countEvents, full)
		}
	}
	expectStale(t, c.controllers[0], countEvents, "ZooKeeper")
	c.zooKeeper.Signal(syscall.SIGCONT)
	c.expectAtRest()
}

func TestIntegrationALeaderAndAServerWhoseSessionsExpiredComeBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	leader, other := c.leader()
	leader.Signal(syscall.SIGSTOP)
	c.servers[0].Signal(syscall.SIGSTOP)
	c.produce(2*segmentRows + 10)
	apitest.Eventually(t, func() error { return c.complete(other, int(c.produced.Load())) })
	if nodes := other.Get("/tables/events/externalview"); strings.Contains(nodes, id(c.servers[0])+`":"ONLINE`) {
		t.Errorf("the frozen server is said to have sealed segments: %s", nodes)
	}

	leader.Signal(syscall.SIGCONT)
	c.servers[0].Signal(syscall.SIGCONT)
	c.produce(segmentRows)
	c.expectAtRest()
	if now, _ := c.leader(); now != other {
		t.Error("the old leader took the lead back")
	}
}

func TestIntegrationARollingRestartAndADrainUnderLoadFailNoQuery(t *testing.T) {
	c := startCluster(t, "--session-timeout", "30s") // a stall must not take a second server away
	broker := c.controllers[1]
	stopProducing := c.repeat(50*time.Millisecond, func() { c.produce(12) })
	stopAsking := c.repeat(10*time.Millisecond, func() {
		if err := c.complete(broker, 0); err != nil {
			t.Errorf("%s: %v", time.Now().Format("15:04:05.000"), err)
		}
	})
	for _, node := range append([]*apitest.Process{c.controllers[0]}, c.servers...) {
		c.awaitRecovery()
		node.Stop()
		node.Start()
		node.AwaitHealthy()
	}
	drained := "/instances/Server_" + id(c.servers[0])
	broker.Expect(200, "PUT", drained+"/state?state=disable", "")
	apitest.Eventually(t, func() error {
		if strings.Contains(broker.Get("/tables/events/idealstate"), id(c.servers[0])) {
			return errors.New("the drained server still has segments")
		}
		return nil
	})
	broker.Expect(200, "PUT", drained+"/state?state=enable", "")
	job := apitest.Decode[struct{ JobID string }](t, broker.Post("/tables/events/rebalance?type=REALTIME", ""))
	broker.AwaitBody("/rebalanceStatus/"+job.JobID, `"DONE"`)
	stopProducing()
	stopAsking()
	c.expectAtRest()
}

func TestIntegrationABackupOfAClusterIsRestoredOnOneNodeAndReadsOn(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.produce(segmentRows + 10)
	c.awaitRows()
	backup := c.controllers[1].Post("/backup", "")
	c.topic.Expire(0, segmentRows+10)
	c.produce(segmentRows)

	alone := serveAlone(t)
	alone.Post("/restore", backup)
	apitest.Eventually(t, func() error { return c.complete(alone, int(c.produced.Load())) })
}

// BenchmarkFailover kills the leader while every partition needs a commit. It reports the time from the end of that
// leader's session, as ZooKeeper announces it, until rows that lie beyond those commits can be queried.
func BenchmarkFailover(b *testing.B) {
	c := startCluster(b)
	session, err := store.OpenZooKeeper(b.Context(), c.zooKeeper.Address+"/gamay", store.ZooKeeperOptions{})
	if err != nil {
		b.Fatal(err)
	}
	onlooker := metatest.Open(b, session)
	var waits []time.Duration
	for b.Loop() {
		leader, other := c.leader()
		name := onlooker.View().Leader.ID
		leader.Kill()
		c.produce(segmentRows + 1)
		metatest.Await(b, onlooker, "the leader's session ends", func(v *meta.View) bool { return v.Instance(name) == nil })
		expired := time.Now()
		apitest.Eventually(b, func() error { return c.complete(other, int(c.produced.Load())) })
		waits = append(waits, time.Since(expired))
		leader.Start()
		c.expectAtRest()
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(waits[len(waits)/2].Seconds(), "s-median")
	b.ReportMetric(waits[len(waits)-1].Seconds(), "s-max")
}
